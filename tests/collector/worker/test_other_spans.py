"""Spans that are no model or tool calls."""

import pytest

from rotscope_collector.assembly import RecordParser, incremental
from rotscope_collector.server.encoding import request_of
from rotscope_collector.store.entries import request_entries
from rotscope_collector.store.records import PieceReader
from rotscope_collector.telemetry.otlp import records
from rotscope_collector.worker import decoding
from rotscope_collector.worker.crash_marker import CrashMarker
from rotscope_collector.worker.decoding import Decoder
from support.telemetry import CAPTURE_NAMES, capture
from support.traffic import conversation, local, request, span


def test_they_are_neither_read_one_by_one_nor_assembled(tmp_path, monkeypatch):
    read, parse = [], RecordParser.parse
    monkeypatch.setattr(RecordParser, "parse", lambda *a: read.append(a) or parse(*a))
    sizes, find = [], incremental.find_threads
    monkeypatch.setattr(incremental, "find_threads", lambda *a: sizes.append(len(a[0])) or find(*a))
    queries = [
        span("query", n, {"db.query.text": f"SELECT {n}"}, trace=("Read it", n)[n % 2])
        for n in range(200)
    ]
    with local(tmp_path) as service:
        service.send([*conversation("Read it", 3), *queries])
        assert (service.stats().spans, service.stats().runs) == (203, 1)
    assert (len(read), sizes) == (4, [3])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (0, 2, 1), (1, 0, 2)])
@pytest.mark.parametrize("forgetful", [False, True])
def test_they_still_join_a_call_to_its_agent_and_go_with_it(tmp_path, order, forgetful):
    agent = span("t", 7, {"gen_ai.agent.name": "librarian"})
    between, (call,) = span("t", 8, {"http.route": "/ask"}), conversation("t", 1)
    between.parent_span_id, call.parent_span_id = agent.span_id, between.span_id
    with local(tmp_path) as service:
        for position in order:
            service.send([(agent, between, call)[position]])
            if forgetful:
                service.restart_worker()
        (run,) = service.listed()
        assert run.agent == "librarian"
        service.delete(run.id)
        assert service.stats().spans == 0


@pytest.mark.parametrize("small", [0, 2**30], ids=["by pieces", "by shape"])
def test_a_shortcut_gives_the_digest_that_reading_does(tmp_path, monkeypatch, small):
    monkeypatch.setattr(decoding, "SMALL_SPAN_BYTES", small)
    requests = [request_of(record) for name in CAPTURE_NAMES for record in capture(name)]
    requests += [
        request(
            [span("same shape", n, {"gen_ai.operation.name": operation, "session.id": session})]
        )
        for n, (operation, session) in enumerate([("other", "a"), ("other", "b"), ("chat", "a")])
    ]
    entries = {entry.digest: (entry, r) for r in requests for entry in request_entries(r)}
    with local(tmp_path) as service:
        archive = service.store.archive
        archive.add([entry for entry, _ in entries.values()])
        items = Decoder(PieceReader(archive.pieces), CrashMarker()).decode(archive.all())
        expected = (RecordParser().parse(next(records(each))) for _, each in entries.values())
        assert [item.parsed for item in items] == list(expected)
