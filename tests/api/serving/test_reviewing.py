"""The judge in a real collector."""

import json

import pytest

from rotscope_collector.responses import Conflict, OutcomeEntry
from support.chats import healthy, stuck
from support.judge import ANSWER, endpoint, misread
from support.serving import eventually, serve


def add(server, messages):
    data = json.dumps({"messages": messages}).encode()
    [id] = server.client.import_bytes(data, "chat.json").runs
    server.client.wait_for_analysis()
    return id


def test_suspect_runs_are_reviewed_and_a_silent_model_holds_nothing_up(tmp_path):
    with (
        endpoint() as model,
        serve(tmp_path, settings=model.settings(tmp_path, 'when = "suspect"')) as server,
    ):
        client = server.client
        model.may_answer.clear()
        fine, failed = add(server, healthy()), add(server, misread())
        client.set_outcomes([OutcomeEntry(run_id=failed, passed=False)])
        eventually(lambda: model.requests)
        assert client.review_state(failed).in_progress
        looping = add(server, stuck())
        assert [client.run(id).verdict for id in (failed, looping)] == ["clean", "stuck"]
        client.delete(looping)
        model.may_answer.set()
        eventually(lambda: client.run(failed).verdict == "poisoned")
        assert len(model.requests) == 1

        assert client.review_cost(fine).requests == 1
        client.start_review(fine)
        eventually(lambda: not client.review_state(fine).in_progress)
        assert "quotes" in client.run(fine).warnings[-1]
        assert "127.0.0.1" in server.log.read_text()


def test_a_collector_with_no_model_takes_a_review_from_the_command_line(tmp_path, rotscope):
    with serve(tmp_path) as server:
        id = add(server, misread())
        with pytest.raises(Conflict, match="no model"):
            server.client.start_review(id)
        assert server.http.put(f"/api/runs/{id}/review", content=b"[]").status_code == 400
        rotscope(f"review {id} --url {server.url} --export asked")
        [request] = (tmp_path / "asked").iterdir()
        request.with_suffix(".json").write_text(ANSWER)
        assert "POISONED" in rotscope(f"review {id} --url {server.url} --answers asked")[1]
        assert server.client.run(id).review.last_turn == 2
