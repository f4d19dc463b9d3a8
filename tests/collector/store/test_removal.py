import time

import pytest

from rotscope_collector.responses import Busy, Conflict, NotFound
from rotscope_collector.store import database, store
from rotscope_collector.store.entries import request_entries
from rotscope_collector.store.feed import Feed
from rotscope_collector.store.results import Position, Results, Stale
from rotscope_collector.telemetry.otlp import new_request
from support.traffic import chat, conversation, local, request, span, stored_bytes

SHARED = "Both conversations were told this. " * 40


def told(task):
    return [*conversation(task), span(task, 99, {"note": SHARED})]


def test_deleting_a_run_removes_its_text_and_keeps_what_others_share(tmp_path):
    with local(tmp_path) as service:
        service.send([*told("zebra plans"), *told("yak plans")])
    assert b"zebra" in (tmp_path / "store.duckdb").read_bytes()
    with local(tmp_path) as service:
        (zebra,), (yak,) = service.listed(q="zebra"), service.listed(q="yak")
        kept = b"".join(service.export(yak.id))
        assert service.delete(zebra.id).runs == [zebra.id]
        assert not any(b"zebra" in file.read_bytes() for file in tmp_path.iterdir())
        assert b"".join(service.export()) == kept
        assert SHARED.encode() in kept
        assert (service.stats().spans, service.stats().runs) == (5, 1)
        with pytest.raises(NotFound):
            service.run(zebra.id)
    assert b"zebra" not in stored_bytes(tmp_path / "store.duckdb")
    with local(tmp_path) as service:
        service.delete(yak.id)
    assert b"were told this" not in stored_bytes(tmp_path / "store.duckdb")


def test_a_deleted_run_can_be_sent_again(tmp_path):
    for _ in range(2):
        with local(tmp_path) as service:
            service.send(conversation("zebra plans"))
            (run,) = service.listed()
            assert run.turn_count == 4
            service.delete(run.id)


def test_runs_that_share_a_file_go_only_when_that_is_confirmed(tmp_path):
    lines = [b'{"messages": [%s]}' % b",".join(chat(task, 2).splitlines()) for task in "AB"]
    with local(tmp_path) as service:
        first, second = service.import_bytes(b"\n".join(lines), "both.jsonl").runs
        with pytest.raises(Conflict, match=second):
            service.delete(first)
        assert service.stats().runs == 2
        assert set(service.delete(first, with_related=True).runs) == {first, second}
        assert service.stats().files == 0


def test_retention_counts_from_a_conversations_last_span(tmp_path):
    going_on = conversation("yak plans")
    with local(tmp_path) as service:
        service.send([*conversation("zebra plans"), *going_on[:2], span("no model call")])
        then = time.time()
        service.send(going_on[2:])
        service.expire(then)
        assert [(run.task, run.turn_count) for run in service.listed()] == [("yak plans", 4)]
        assert service.stats().spans == 4
    assert b"zebra" not in stored_bytes(tmp_path / "store.duckdb")


def test_plain_logs_expire_while_others_keep_coming(tmp_path):
    def log(text):
        made = new_request("logs")
        made.resource_logs.add().scope_logs.add().log_records.add().body.string_value = text
        service.store.archive.add(request_entries(made))

    with local(tmp_path) as service:
        log("zebra signed in")
        then = time.time()
        log("yak signed in")
        service.expire(then)
        assert service.stats().logs == 1
    assert b"zebra" not in stored_bytes(tmp_path / "store.duckdb")


def no_room(*_):
    raise OSError("No space left on device")


def test_a_delete_that_finds_no_room_changes_nothing(tmp_path, monkeypatch):
    with local(tmp_path) as service:
        service.send(conversation("zebra plans"))
        (run,), before = service.listed(), b"".join(service.export())
        with monkeypatch.context() as patch, pytest.raises(Busy, match=r"changed nothing.*is full"):
            patch.setattr(database, "_copy", no_room)
            service.delete(run.id)
        assert (service.listed(), b"".join(service.export())) == ([run], before)
        assert service.delete(run.id).runs == [run.id]
    assert b"zebra" not in stored_bytes(tmp_path / "store.duckdb")


def test_retention_that_finds_no_room_removes_in_place_and_finishes_later(tmp_path, monkeypatch):
    with local(tmp_path) as service:
        service.send(conversation("zebra plans"))
    with local(tmp_path) as service, monkeypatch.context() as patch:
        patch.setattr(database, "_copy", no_room)
        service.expire(time.time())
        assert (service.stats().spans, service.stats().runs) == (0, 0)
    with local(tmp_path) as service:
        service.store.reclaim_space()
    assert b"zebra" not in stored_bytes(tmp_path / "store.duckdb")


def test_spans_that_arrive_during_a_delete_are_kept_with_the_text_they_share(tmp_path, monkeypatch):
    with local(tmp_path) as service:
        service.send(told("zebra plans"))
        copy, late = database._copy, [request_entries(request(told("yak plans")))]

        def copy_while_spans_arrive(cursor, table, omitted):
            copy(cursor, table, omitted)
            if table == "pieces" and late:
                service.store.archive.add(late.pop())

        monkeypatch.setattr(database, "_copy", copy_while_spans_arrive)
        service.delete(service.listed()[0].id)
    with local(tmp_path) as service:
        assert (service.wait_for_analysis().spans, service.wait_for_analysis().runs) == (5, 1)
        assert SHARED.encode() in b"".join(service.export())


def test_reports_from_before_a_removal_are_refused(tmp_path):
    with local(tmp_path) as service:
        service.send(conversation("zebra plans"))
        feed = Feed(service.store)
        service.delete(service.listed()[0].id)
        with pytest.raises(Stale):
            feed.save(Results(Position(4)))


def test_replaced_reports_do_not_pile_up(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "LEAST_DEAD_BYTES", 0)
    with local(tmp_path) as service:
        for each in conversation("zebra plans", 8, padding=2000):
            service.send([each])
        file = service.store.database.path
        before = file.stat().st_ino
        service.store.reclaim_space()
        assert file.stat().st_ino != before
        rewritten = file.stat().st_ino
        service.store.reclaim_space()
        assert file.stat().st_ino == rewritten
        assert len(service.run(service.listed()[0].id).turns) == 8
