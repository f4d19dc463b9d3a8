import copy
import pickle
import random
from collections import defaultdict
from itertools import pairwise

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rotscope_analyzers.analysis import analyze_all
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.assembly import assemble, links
from rotscope_collector.telemetry.records import Span
from support.telemetry import (
    CAPTURE_NAMES,
    Recording,
    answer,
    ask,
    capture,
    parsed_records,
    runs_of,
)

quick = settings(derandomize=True, deadline=None, database=None)
ODD = [None, "", "\0", "\ud800", "[", "{", '"', "[[", '[{"', "[1,", "null", "[null]", "{}", "[]"]
ODD += [-1, 2**63 - 1, float("nan"), True, b"\xff", [], [None], {}, {"type": []}, "[" * 5000]
ODD += ["9" * 5000, f"[{'9' * 5000}]", '[{"role":NaN}]', '["\\ud800"]', "[{'a': {1}}]"]


def components(found):
    groups = defaultdict(list)
    for parsed in found:
        groups[parsed.group].append(parsed)
    merged = []
    for members in groups.values():
        keys = links(members)
        for other in [other for other in merged if other[0] & keys]:
            merged.remove(other)
            keys, members = keys | other[0], members + other[1]
        merged.append((keys, members))
    return [members for _, members in merged]


def by_id(runs):
    return {run.id: run for run in runs}


@pytest.mark.parametrize("name", CAPTURE_NAMES)
def test_shuffling_repeating_and_rebatching_change_no_run(name):
    records, rng = capture(name), random.Random(name)
    sent = [*records, *rng.choices(records, k=len(records) // 2)]
    rng.shuffle(sent)
    cuts = [0, *sorted(rng.sample(range(len(sent)), 3)), len(sent)]
    # Each batch is digested apart and then sent on, as by the workers of a cluster.
    batches = [pickle.dumps(parsed_records(sent[a:b])) for a, b in pairwise(cuts)]
    found = [parsed for batch in batches for parsed in pickle.loads(batch)]

    assert assemble(found) == runs_of(records)
    assert by_id(r for part in components(found) for r in assemble(part)) == by_id(assemble(found))


@settings(quick, max_examples=15)
@given(st.lists(st.sampled_from(CAPTURE_NAMES), min_size=1, max_size=3), st.integers(0, 2**32))
def test_nor_any_report_even_in_a_pool_that_lost_records(names, seed):
    rng = random.Random(seed)
    records = [record for name in names for record in capture(name) if rng.random() < 0.9]
    sent = rng.sample(records * 2, len(records) * 2)
    apart = by_id(run for part in components(parsed_records(sent)) for run in assemble(part))

    runs = runs_of(records)

    assert apart == by_id(runs)
    assert analyze_all(runs_of(sent), AnalysisSettings()) == analyze_all(runs, AnalysisSettings())


@pytest.mark.parametrize(
    "name", [n for n in CAPTURE_NAMES if not n.startswith(("litellm", "otel-v2"))]
)
def test_earlier_turns_stay_equal_as_a_run_grows(name):
    spans = sorted(capture(name), key=lambda r: r.end_ns if isinstance(r, Span) else r.time_ns)
    found = parsed_records(spans)
    before, after = (assemble(found[: len(found) * n // 10])[:1] for n in (5, 7))
    for early, late in zip(before, after, strict=False):
        assert late.turns[: len(early.turns) - 1] == early.turns[:-1]
    assert after


@pytest.mark.parametrize("conversation", [False, True])
def test_like_conversations_share_no_link(conversation):
    recording = Recording()
    for number in range(200):
        scope = {"conversation": f"c{number}"} if conversation else {}
        chat = recording.chat("You are a help desk. " * 20, f"Where is order {number}?", **scope)
        chat.turn(ask("call_0"), answer("call_0", "ok"))
        chat.turn("It is on its way.", "Thanks.")
        chat.turn("You are welcome! Is there anything else that I can help you with today?")

    assert [len(part) for part in components(parsed_records(recording.spans))] == [3] * 200


def mangled(value, rng):
    """One change, at any depth, even within a string of JSON."""
    if isinstance(value, str) and value[:1] in "[{" and rng.random() < 0.7:
        try:
            inner = mangled(msgspec.json.decode(value), rng)
            return msgspec.json.encode(inner).decode()
        except (ValueError, RecursionError):
            pass
    if isinstance(value, dict | list) and value and rng.random() < 0.85:
        value = copy.copy(value)
        key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
        if rng.random() < 0.15:
            del value[key]
        else:
            value[key] = mangled(value[key], rng)
        return value
    if isinstance(value, str) and rng.random() < 0.4:
        return value[: rng.randrange(len(value) + 1)]
    return rng.choice(ODD)


def mangled_record(record, others, rng):
    record = copy.copy(record)
    for _ in range(rng.randrange(4)):
        if isinstance(changed := mangled(record.attributes, rng), dict):
            record.attributes = changed
    record.dropped_attributes = int(rng.random() < 0.1)
    if not isinstance(record, Span):
        record.body = mangled(record.body, rng)
        return record
    record.events = [mangled_record_event(event, rng) for event in record.events]
    if rng.random() < 0.1:
        record.parent_id = rng.choice(others).span_id
        record.start_ns = rng.choice([0, 2**64 - 1, record.start_ns])
    return record


def mangled_record_event(event, rng):
    changed = mangled(event.attributes, rng) if rng.random() < 0.2 else None
    return msgspec.structs.replace(event, attributes=changed) if type(changed) is dict else event


@settings(quick, max_examples=120)
@given(st.sampled_from(CAPTURE_NAMES), st.integers(0, 2**32))
def test_mangled_attributes_never_raise(name, seed):
    rng, records = random.Random(seed), capture(name)
    found = parsed_records([mangled_record(record, records, rng) for record in records])

    runs = assemble(found)

    assert sum(map(len, components(found))) == len(found)
    assert all(run.turns for run in runs)
    assert msgspec.json.encode(runs)  # so no text holds a lone surrogate
