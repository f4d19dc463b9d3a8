"""Outcomes and dismissals in the store, and the filters over its runs."""

import gzip
from contextlib import closing
from pathlib import Path

import pytest

from rotscope_analyzers.dismissals import Dismissal, dismissal_of
from rotscope_analyzers.model import Outcome
from rotscope_collector.dismissal_files import read_copy
from rotscope_collector.errors import InputError
from rotscope_collector.responses import OutcomeEntry
from rotscope_collector.store.overviews import Filters
from rotscope_collector.store.store import Store
from support.traffic import conversation, local, stored_bytes

FIXTURES = Path(__file__).parent / "fixtures"


def verdicts(service):
    service.wait_for_analysis()
    return {run.task: run.verdict for run in service.listed()}


def labelled(task, **attributes):
    spans = conversation(task)
    for span in spans:
        for key, value in attributes.items():
            span.attributes.add(key=key.replace("_", ".")).value.string_value = value
    return spans


def dismiss(service, task, **changes):
    report = service.run(next(run.id for run in service.listed() if run.task == task))
    return service.dismiss(dismissal_of(report, report.findings[0], **changes))


def test_a_dismissal_survives_late_spans_growth_a_rebuild_and_an_upgrade(tmp_path):
    first, *middle, last = conversation("One", 7, loops=True)
    wanted = {"One": "clean", "Two": "stuck"}
    with local(tmp_path) as service:
        service.send([*middle, *conversation("Two", 6, loops=True)])
        dismissal = dismiss(service, "One")
        assert verdicts(service) == wanted
        for late in (last, first):  # the first changes the run's id and its turn numbers
            service.send([late])
            assert verdicts(service) == wanted
        service.store.drop_reports()
        assert verdicts(service) == wanted
    with local(tmp_path, fingerprint="a later release") as service:
        service.store.database.query("UPDATE dismissals SET fingerprint = ?", "0" * 16)
    with local(tmp_path, fingerprint="a release with other fingerprints") as service:
        assert verdicts(service) == wanted
        (kept,) = service.dismissals()
        assert kept.run_id != dismissal.run_id
        service.restore(kept.id)
        assert verdicts(service) == {"One": "stuck", "Two": "stuck"}


def test_a_mute_holds_for_past_and_future_runs(tmp_path):
    with local(tmp_path) as service:
        service.send(conversation("One", 6, loops=True))
        (problem,) = service.problems().problems
        service.dismiss(Dismissal(fingerprint=problem.fingerprint))
        assert (service.problems().problems, service.problems().muted) == ([], 1)
        service.send(conversation("Two", 6, loops=True))
        assert verdicts(service) == {"One": "clean", "Two": "clean"}
        service.restore(problem.fingerprint)
        assert verdicts(service) == {"One": "stuck", "Two": "stuck"}


def test_deleting_a_run_takes_what_was_said_of_it_along_and_leaves_the_mutes(tmp_path):
    with local(tmp_path) as service:
        service.send(conversation("One", 6, loops=True))
        run_id = dismiss(service, "One", reason="a private remark").run_id
        service.set_outcomes([OutcomeEntry(run_id, False, attributes={"user": "a private name"})])
        mute = service.dismiss(Dismissal(fingerprint="f" * 16))
        service.delete(run_id)
        assert service.dismissals() == [mute]
    assert b"a private" not in stored_bytes(tmp_path / "store.duckdb")
    assert [each.id for each in read_copy(tmp_path / "store.duckdb")] == [mute.id]


def test_an_outcome_may_come_before_its_run_outlives_a_rebuild_and_can_be_taken_back(tmp_path):
    first, *rest = labelled("One", session_id="chat-1", user_id="ann")
    with local(tmp_path) as service:
        answer = service.set_outcomes([OutcomeEntry("chat-1", False, 0.2, {"task": "t7"})])
        assert (answer.matched, answer.unmatched) == (0, ["chat-1"])
        for step in (
            lambda: service.send(rest),
            lambda: service.send([first]),
            service.store.drop_reports,
        ):
            step()
            service.wait_for_analysis()
            (run,) = service.listed(q="t7", scope=Filters(where=("outcome=failed", "task=t7")))
            assert run.outcome == service.run(run.id).outcome == Outcome(False, 0.2)
        revision = service.queries.revision(run.id)
        assert service.set_outcomes([OutcomeEntry(run.id)]).matched == 1
        (run,) = service.listed()
        assert (run.outcome, run.attributes) == (None, {"user": "ann"})
        assert service.queries.revision(run.id) != revision


def test_lists_the_fleet_and_the_split_follow_the_filters(tmp_path):
    with local(tmp_path) as service:
        service.send([*labelled("One", user_id="ann"), *labelled("Two", user_id="b=o'b")])
        service.send(conversation("Three", 9, loops=True))

        def tasks(*where, **times):
            return sorted(run.task for run in service.listed(scope=Filters(**times, where=where)))

        assert tasks("user=ann", "user=b=o'b") == ["One", "Two"]
        assert tasks("user=ann", "verdict=stuck") == tasks(until="2025-10-01") == []
        assert tasks(since="2025-10-09T08:54:20Z") == ["Three"]
        assert [run.task for run in service.listed(q="no rule loop")] == ["Three"]
        page = service.queries.runs(verdicts=["stuck"], scope=Filters(where=("user=ann",)))
        assert (page.total, page.verdicts) == (0, {"clean": 1})
        assert service.queries.fleet(Filters(where=("user=ann",))).verdicts == {"clean": 1}
        rows = service.queries.overviews.split(Filters(), "user").rows
        assert [(row.value, row.runs, row.rotten.count) for row in rows] == [
            ("ann", 1, 0),
            ("b=o'b", 1, 0),
        ]
        with pytest.raises(InputError, match="no run has the key 'usr'"):
            tasks("usr=ann")


def unpacked(folder, version):
    data = gzip.decompress((FIXTURES / f"format-{version}.duckdb.gz").read_bytes())
    (folder / "store.duckdb").write_bytes(data)
    return data


def test_the_second_format_gives_back_what_users_entered(tmp_path):
    unpacked(tmp_path, 2)
    with local(tmp_path) as service:
        service.wait_for_analysis()
        run = service.run("2bb02c552e669ed2")
        assert (run.outcome, run.attributes) == (Outcome(False, 0.25), {"task": "笔记"})
        assert [(d.id, d.reason) for d in service.dismissals()] == [
            ("0123456789abcdef", "expected")
        ]


def test_the_first_format_can_be_read_without_being_changed(tmp_path):
    data = unpacked(tmp_path, 1)
    with closing(Store(tmp_path / "store.duckdb", "tests", read_only=True)) as store:
        assert (store.archive.span_count, store.dismissals) == (9, [])
    assert (tmp_path / "store.duckdb").read_bytes() == data
