import json

import pytest

from rotscope_analyzers.judge.review import Review
from rotscope_analyzers.settings import AnalysisSettings
from rotscope_collector.judge.reviewer import Reviewer, recorded_review
from rotscope_collector.settings import RedactSettings
from support.chats import healthy, spans
from support.judge import ANSWER, BELIEF, misread
from support.traffic import local, stored_bytes


def add(service, found, name="spans.json"):
    document = {"resourceSpans": [{"scopeSpans": [{"spans": found}]}]}
    service.import_bytes(json.dumps(document).encode(), name)
    service.wait_for_analysis()
    return next(run.id for run in service.listed() if "lamp" in run.task)


def review_of(service, run_id):
    plan = Reviewer(AnalysisSettings(), RedactSettings()).plan(service.content(run_id).run, None)
    return recorded_review(plan, ANSWER, "m")


@pytest.fixture
def run_id(tmp_path):
    with local(tmp_path) as service:
        id = add(service, spans(misread(), "lamp") + spans(healthy(), "count"))
        service.save_review(id, review_of(service, id), 2)
        assert (service.run(id).verdict, service.stats().pending) == ("poisoned", 0)
    return id


def test_it_outlives_growth_new_settings_a_rebuild_and_a_failure(tmp_path, run_id):
    with local(tmp_path, fingerprint="other") as service:
        add(service, spans(misread(2), "lamp"))
        service.store.drop_reports()
        service.save_review(
            service.wait_for_analysis() and run_id, Review("n", warnings=("Down.",)), 4
        )
        report = service.run(run_id)
        assert (len(report.turns), report.review.last_turn, report.warnings[-1]) == (4, 2, "Down.")
        assert [finding.belief for finding in report.findings] == [BELIEF]


def test_it_goes_with_its_run_and_with_no_other(tmp_path, run_id):
    with local(tmp_path) as service:
        service.delete(next(run.id for run in service.listed() if run.id != run_id))
        assert service.content(run_id).review.reviewer == "m"
        service.delete(run_id)
        assert service.store.database.value("SELECT count(*) FROM reviews") == 0
    assert BELIEF.encode() not in stored_bytes(tmp_path / "store.duckdb")


def test_one_that_arrives_while_the_worker_remakes_its_run_is_not_missed(tmp_path, run_id):
    with local(tmp_path, fingerprint="other") as service:
        save, late = service.store.save, [Review("m", warnings=("Late.",))]

        def save_after_a_review(results):
            if late:
                service.store.save_review(run_id, late.pop(), 2)
            save(results)

        service.store.save = save_after_a_review
        assert service.wait_for_analysis().pending == 0
        assert service.run(run_id).warnings[-1] == "Late."
