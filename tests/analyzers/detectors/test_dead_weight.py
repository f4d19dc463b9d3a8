import base64
from random import Random

import pytest

from rotscope_analyzers.detectors.dead_weight import DeadWeight
from rotscope_analyzers.ledger.ledger import Ledger
from rotscope_analyzers.model import Part
from support.metered import SETTINGS, Metered, prose

KIND = "dead_weight"
EXPORT = "编号,名称,数量\n" + "".join(f"A{n},垫圈,{n * 7}\n" for n in range(300))


def twice(tokens, second=EXPORT, **options):
    return Metered(**options).fetch(tokens, EXPORT).work(2).fetch(tokens, second).work(2)


def test_a_second_copy_is_traced_to_the_first():
    [found] = twice(6_000).findings(KIND)
    assert (found.severity, found.origin_turn, found.turn, found.last_turn) == ("warning", 1, 4, 6)
    assert [(e.turn, e.label) for e in found.evidence] == [(1, "first read"), (4, "duplicate")]
    assert (found.wasted_tokens, found.wasted_usd) == (12_000, 12_000)


def test_the_same_layout_with_other_data_is_quiet():
    assert twice(6_000, EXPORT.replace("垫圈", "螺母")).findings(KIND) == []


def test_small_amounts_are_quiet():
    assert twice(400).findings(KIND) == []
    assert twice(6_000, unseen=50_000).severities(KIND) == ["info"]


def test_a_compaction_closes_it():
    [found] = twice(6_000).compact().work(2).findings(KIND)
    assert (found.last_turn, found.closed_turn) == (6, 7)


def test_reading_again_after_a_compaction_is_no_copy():
    script = Metered().fetch(6_000, EXPORT).work(1).compact().fetch(6_000, EXPORT).work(2)
    assert script.findings(KIND) == []


def test_many_copies_are_one_finding():
    script = Metered()
    for _ in range(6):
        script.fetch(1_000, EXPORT)
    [found] = script.call().findings(KIND)
    assert (found.severity, found.turn) == ("warning", 3)
    assert "5 copies" in found.summary


def test_junk_is_flagged_and_readable_text_of_its_size_is_not():
    encoded = base64.b64encode(Random(0).randbytes(6_000)).decode()
    [found] = Metered().work(2).fetch(6_000, encoded, "download").work(2).findings(KIND)
    assert (found.severity, found.turn, found.tool) == ("warning", 3, "download")
    assert "encoded data" in found.summary
    assert [(e.turn, e.label) for e in found.evidence] == [(3, "asked"), (3, "junk")]
    assert Metered().work(2).fetch(6_000, prose(1_200), "download").work(2).findings(KIND) == []


def test_encoded_data_that_the_user_pasted_is_no_warning():
    encoded = base64.b64encode(Random(0).randbytes(6_000)).decode()
    script = Metered(Part("user", f"What is in this? {encoded}", tokens=6_000))
    assert script.work(3).severities(KIND) == ["info"]


@pytest.mark.parametrize(
    ("files", "stale", "severities"),
    [(1, 8, ["warning"]), (1, 4, ["info"]), (1, 2, []), (10, 8, ["info"])],
)
def test_stale_reads_are_a_warning_only_when_newer_reads_have_replaced_most_of_the_window(
    files, stale, severities
):
    script = Metered()
    for number in range(10):
        script.fetch(4_000, page=number % files + 1)
    meter = script.call().meter()
    for turn in range(1, stale + 1):
        meter.mark_dead(script.result(turn), "superseded", turn + 2)
    alarms = list(DeadWeight(Ledger(SETTINGS), meter, SETTINGS).alarms())
    assert [alarm.severity for alarm in alarms] == severities
    assert all(len(alarm.waste.blocks) == stale for alarm in alarms)


@pytest.mark.parametrize(
    ("unused", "turns", "severities"),
    [(60, 6, ["warning"]), (15, 6, ["info"]), (4, 6, []), (60, 2, [])],
)
def test_tools_that_are_never_called(unused, turns, severities):
    names = ["lookup", *(f"tool_{number}" for number in range(unused))]
    tools = [Part("tool_definitions", f"Does {name}.", name, tokens=200) for name in names]
    found = Metered(*tools).work(turns).findings(KIND)
    assert [finding.severity for finding in found] == severities
    assert all(finding.wasted_tokens == unused * 200 * turns for finding in found)
