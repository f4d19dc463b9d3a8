import gzip
import json

import pytest

from rotscope_collector.readers import NotATrace
from rotscope_collector.server.encoding import request_of
from rotscope_collector.telemetry.otlp import records
from rotscope_collector.telemetry.otlp_json import request_to_json
from rotscope_collector.telemetry.records import LogRecord, Span, SpanEvent
from support.traffic import chat, conversation, local, request
from support.transcripts import ClaudeLog


@pytest.fixture
def service(tmp_path):
    with local(tmp_path) as service:
        yield service


def piece_bytes(service):
    return service.store.database.value("SELECT sum(octet_length(data)) FROM pieces")


def test_importing_again_adds_nothing(service):
    first = service.import_bytes(chat("旅行计划", 3), "trip.jsonl")
    size = piece_bytes(service)
    again = service.import_bytes(gzip.compress(chat("旅行计划", 3)), "trip.jsonl.gz")
    assert (first.added, again.added, piece_bytes(service)) == (True, False, size)
    assert service.wait_for_analysis().runs == 1
    assert service.run(first.runs[0]).source == "trip.jsonl"
    assert again.runs == first.runs


def test_a_copy_under_another_name_leads_to_the_stored_run(service):
    first = service.import_bytes(chat("the trip", 3), "trip.jsonl")
    assert service.import_bytes(chat("the trip", 3), "copy.jsonl").runs == first.runs


def test_a_grown_file_adds_only_its_new_turns(service):
    (id,) = service.import_bytes(chat("the trip", 500)[:-9], "trip.jsonl").runs
    service.wait_for_analysis()
    size = piece_bytes(service)
    assert service.import_bytes(chat("the trip", 502), "trip.jsonl").runs == [id]
    assert (service.wait_for_analysis().runs, service.stats().files) == (1, 1)
    assert len(service.run(id).turns) == 502
    assert piece_bytes(service) - size < size / 5


def test_an_older_copy_does_not_shorten_a_run(service):
    for turns in (5, 2):
        service.import_bytes(chat("the trip", turns), "trip.jsonl")
        service.wait_for_analysis()
    assert [run.turn_count for run in service.listed()] == [5]


def test_files_that_open_alike_stay_apart(service):
    service.import_bytes(chat("the trip", 3), "a/trip.jsonl")
    service.wait_for_analysis()
    other = service.import_bytes(chat("the trip", 3).replace(b"Step 1", b"Leap 1"), "b/trip.jsonl")
    service.wait_for_analysis()
    assert service.run(other.runs[0]).source == "b/trip.jsonl"
    assert {run.source for run in service.listed()} == {"a/trip.jsonl", "b/trip.jsonl"}


def test_span_files_pool_with_each_other_and_with_live_spans(service):
    spans = conversation("Read the notes", 6)
    spans[0].kind = 3  # OTLP has more fields than the analysis reads
    service.send(spans[3:])
    service.import_bytes(request(spans[:1]).SerializeToString(), "a.pb")
    imported = service.import_bytes(json.dumps(request_to_json(request(spans[:4]))).encode(), "b")
    assert (service.wait_for_analysis().spans, service.stats().runs) == (6, 1)
    assert len(service.run(imported.runs[0]).turns) == 6
    assert len(b"".join(service.export()).splitlines()) == 6
    assert b'"kind":3' in b"".join(service.export())


def test_a_file_that_is_no_trace_is_not_stored(service):
    with pytest.raises(NotATrace):
        service.import_bytes(b'{"name": "package"}', "package.json")
    assert service.stats().files == 0


def test_records_of_other_formats_survive_as_otlp():
    values = {"a": ["汉", 1, 2.5, True, None, b"\0", {"b": []}], "empty": ""}
    shared = {"trace_id": "ab" * 16, "span_id": "cd" * 8, "attributes": values, "scope": "s"}
    for record in (
        Span(**shared, name="n", end_ns=9, failed=True, events=[SpanEvent("e", 5, values)]),
        LogRecord(**shared, event_name="e", time_ns=5, body=values, resource=values),
    ):
        assert list(records(request_of(record))) == [record]


def test_warnings_that_differ_only_in_their_turns_are_one_lack(service):
    for turns in (2, 3):
        log = ClaudeLog()
        log.user(f"Job {turns}")
        for turn in range(turns):
            log.reply("Done.", window=90_000 if turn < turns - 1 else 9_000)
        lines = (json.dumps(line | {"sessionId": f"s{turns}"}) for line in log.lines)
        service.import_bytes("\n".join(lines).encode(), f"{turns}.jsonl")
    service.wait_for_analysis()
    [lack] = service.queries.warnings()
    assert lack.runs == 2
    assert lack.message.startswith("The window shrank, and the file does not say")
