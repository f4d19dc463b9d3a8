import json
import time

import pytest

from rotscope_analyzers.settings import JudgeSettings
from rotscope_collector.judge.api import KEY_VARIABLE, ApiModel
from rotscope_collector.judge.model import JudgeError, Reply
from support.judge import ANSWER, completion, endpoint

KEY = "sk-test-0123456789"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    with endpoint() as started:
        started.pauses = []
        yield started


def model(server, **fields):
    settings = JudgeSettings(**{"url": server.url, "model": "m", **fields})
    return ApiModel(settings, server.pauses.append)


def test_openais_api_gets_the_key_the_schema_and_the_urls_query(server):
    reply = model(server, url=f"{server.url}/chat/completions?api-version=7").ask("问题")
    [(path, headers, request)] = server.requests
    assert reply == Reply(ANSWER, None, 400)
    assert (path, headers["Authorization"]) == (
        "/v1/chat/completions?api-version=7",
        f"Bearer {KEY}",
    )
    assert request["messages"] == [{"role": "user", "content": "问题"}]
    assert request["response_format"]["json_schema"]["schema"]["required"] == ["findings"]


def test_anthropics_api(server):
    content = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": ANSWER}]
    usage = {"input_tokens": 30, "output_tokens": 5}
    body = json.dumps({"content": content, "stop_reason": "max_tokens", "usage": usage})
    server.script = [(200, body, {})]
    assert model(server, api="anthropic").ask("q") == Reply(ANSWER, None, 35, is_cut_off=True)
    [(path, headers, _)] = server.requests
    assert path == "/v1/messages"
    assert KEY in (headers["X-Api-Key"] or headers["Authorization"])  # by the client's version


@pytest.mark.parametrize("api", ["openai", "anthropic"])
def test_the_makers_own_variables_never_reach_another_address(server, monkeypatch, api):
    monkeypatch.delenv(KEY_VARIABLE)
    for name in ("API_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "CUSTOM_HEADERS"):
        monkeypatch.setenv(f"{api.upper()}_{name}", "X-Own: private")
    server.script = [(200, '{"content": [], "choices": [{"message": {}}]}', {})]
    model(server, api=api).ask("q")
    headers = server.requests[0][1]
    assert "private" not in str(headers)
    assert "Authorization" not in headers


def test_it_keeps_to_the_options_that_the_server_takes(server):
    server.script = [(400, "no schema", {})] * 2
    asked = model(server)
    assert asked.ask("a").text == asked.ask("b").text == ANSWER
    assert ["response_format" in r for _, _, r in server.requests] == [True, True, False, False]


def test_the_last_refusal_is_reported_since_the_others_may_be_about_options(server):
    server.script = [(400, "no schema", {}), (400, "no schema", {}), (400, "window is 2048", {})]
    with pytest.raises(JudgeError, match="window is 2048"):
        model(server).ask("q")


def test_passing_failures_are_retried_and_a_spent_quota_is_not(server):
    server.script = [(429, "", {"Retry-After": "900"}), (503, "", {}), completion()]
    assert model(server).ask("q").text == ANSWER
    server.script = [(429, '{"error": {"code": "insufficient_quota"}}', {})]
    with pytest.raises(JudgeError, match="insufficient_quota"):
        model(server).ask("q")
    assert (server.pauses, len(server.requests)) == ([30, 2], 4)


def trickle():
    for _ in range(100):
        time.sleep(0.05)
        yield " "


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (lambda: (401, f"bad key {KEY[:12]}", {}), KEY_VARIABLE),
        (lambda: (404, f"no such key as {KEY}", {}), "HTTP 404"),
        (lambda: (307, "", {"Location": "/elsewhere"}), "HTTP 307"),
        (lambda: (200, "<html>", {}), "not a model's reply"),
        (lambda: (200, "x" * (2 << 20), {}), "over 1 MiB"),
        (lambda: (200, trickle(), {}), "no answer within"),
    ],
)
def test_a_failure_names_its_cause_and_never_the_key(server, response, message):
    server.script = [response()]
    with pytest.raises(JudgeError, match=message) as failure:
        model(server, timeout=0.5 if "within" in message else 30).ask("q")
    assert KEY[:12] not in str(failure.value)
    assert len(server.requests) == 1


def test_a_server_that_is_down(server):
    with endpoint() as gone:
        url = gone.url
    with pytest.raises(JudgeError, match="cannot be reached"):
        model(server, url=url).ask("q")
