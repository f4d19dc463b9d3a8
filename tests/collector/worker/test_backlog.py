"""What was sent comes before rebuilds and imports."""

import pytest

from rotscope_collector.store import archive, derived, partitions
from rotscope_collector.store.entries import request_entries
from rotscope_collector.worker import engine
from support.traffic import chat, conversation, local, request

TASKS = [f"Read notes {n}" for n in range(8)]


@pytest.fixture(autouse=True)
def small_rounds(monkeypatch):
    monkeypatch.setattr(partitions, "OUTDATED_BYTES", 1)
    monkeypatch.setattr(engine, "BACKLOG_WEIGHT", 1)
    monkeypatch.setattr(archive, "PAGE_RECORDS", 6)


@pytest.fixture
def folder(tmp_path):
    with local(tmp_path) as service:
        service.send([span for task in TASKS for span in conversation(task, 3)[:2]])
    return tmp_path


def flags_a_live_loop_in_one_step(service):
    service.store.archive.add(request_entries(request(conversation("Build it", 6, loops=True))))
    service.engine.step()
    return len(service.listed(verdicts=["stuck"])) == 1 and service.stats().pending > 0


def test_old_reports_stay_until_replaced_and_live_runs_come_first(folder):
    with local(folder, fingerprint="other thresholds") as service:
        assert (service.stats().runs, service.stats().pending) == (8, 16)
        before = {run.id: service.queries.revision(run.id) for run in service.listed()}
        assert flags_a_live_loop_in_one_step(service)
        assert (service.stats().runs, service.stats().pending) == (9, 14)
    with local(folder, fingerprint="other thresholds") as service:
        assert service.stats().pending == 14
        assert (service.wait_for_analysis().runs, service.stats().pending) == (9, 0)
        assert all(service.queries.revision(id) > revision for id, revision in before.items())


def test_a_run_that_goes_on_during_a_rebuild_keeps_its_history(folder):
    with local(folder, fingerprint="other thresholds") as service:
        service.store.archive.add(request_entries(request(conversation(TASKS[-1], 3))))
        service.engine.step()
        assert [run.turn_count for run in service.listed(q=TASKS[-1], sort="turns")][:1] == [3]
        assert service.stats().runs == 8


def test_settings_that_are_changed_back_cost_nothing(folder):
    with local(folder, fingerprint="other thresholds"):
        pass
    with local(folder) as service:
        assert service.stats().pending == 0


def test_reports_of_another_layout_are_made_again_behind_live_runs(folder, monkeypatch):
    monkeypatch.setattr(derived, "layout", lambda: "that of a later release")
    with local(folder) as service:
        assert (service.stats().runs, service.stats().pending) == (0, 16)
        assert flags_a_live_loop_in_one_step(service)
        assert (service.wait_for_analysis().runs, service.stats().pending) == (9, 0)


def test_imports_wait_behind_live_runs(tmp_path):
    with local(tmp_path) as service:
        for task in TASKS:
            service.import_bytes(chat(task, 2), f"{task}.jsonl")
        assert service.stats().pending == 8
        assert flags_a_live_loop_in_one_step(service)
        assert (service.wait_for_analysis().runs, service.stats().pending) == (9, 0)
