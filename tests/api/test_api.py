import json
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

import rotscope
from rotscope.testing import assert_no_rot
from support import chats


class TextBlock(BaseModel):
    type: str = "text"
    text: str
    citations: None = None


def test_paths_messages_and_requests_agree():
    messages = chats.stuck()
    path = chats.save(Path("run.json"), messages)
    reports = [
        *map(rotscope.analyze, (path, "run.json", [path], ".")),
        rotscope.analyze(iter(messages), model="gpt-4o"),
        rotscope.analyze({"model": "gpt-4o", "messages": messages}),
    ]
    first, *others = (report.runs[0] for report in reports)
    assert first.verdict == "stuck"
    assert all((run.findings, run.totals) == (first.findings, first.totals) for run in others)


def test_sdk_objects_are_read_inside_dicts_too():
    def chat(block):
        return [*chats.opening("Hello."), {"role": "assistant", "content": [block]}]

    plain = rotscope.analyze(chat({"type": "text", "text": "Hi there."}))
    assert rotscope.analyze(chat(TextBlock(text="Hi there."))) == plain


def test_config_may_be_a_dict():
    config = {"thresholds": {"loop_repeats": 9}}
    assert rotscope.analyze(chats.stuck(), config=config).runs[0].verdict == "clean"


def test_one_bad_file_among_good_ones_is_listed():
    report = rotscope.analyze([chats.save(Path("run.json"), chats.healthy()), "absent.json"])
    assert (len(report.runs), [error.source for error in report.errors]) == (1, ["absent.json"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("absent.json", "absent.json: cannot be read"),
        (None, "not NoneType"),
        ([1], "not int"),
        ([{"text": "no role"}, {"kind": "reply"}], "none of the messages has a role"),
        ({"model": "gpt-4o"}, "needs a list under 'messages'"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises(rotscope.RotscopeError, match=message):
        rotscope.analyze(given)


def test_importing_the_package_loads_no_library():
    code = "import sys, rotscope; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not set(loaded) & {"pydantic", "opentelemetry", "streamlit", "grpc", "duckdb"}
    assert all(getattr(rotscope, name).__name__ == name for name in rotscope.__all__)


def test_the_assertion_prints_the_chain():
    with pytest.raises(AssertionError) as caught:
        assert_no_rot(chats.poisoned())
    assert "POISONED at turn 2" in str(caught.value)
    assert "the order total is 615" in str(caught.value)


def test_the_assertion_passes_what_it_is_told_to():
    assert assert_no_rot(chats.healthy(), fail_on="info").runs[0].verdict == "clean"
    assert (
        assert_no_rot(rotscope.analyze(chats.stuck()), ignore=["loop"]).runs[0].verdict == "stuck"
    )
    with pytest.raises(ValueError, match="fail_on"):
        assert_no_rot(chats.healthy(), fail_on="error")


def test_the_assertion_fails_when_it_cannot_see():
    with pytest.raises(AssertionError, match="no model call"):
        assert_no_rot(chats.opening("Hello."))
    with pytest.raises(AssertionError, match="could not read absent"):
        assert_no_rot([chats.save(Path("run.json"), chats.healthy()), "absent"])


def test_spans_with_no_model_call_say_what_was_seen(caplog):
    span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "GET /cart"}
    path = Path("spans.json")
    path.write_text(json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]}))
    assert rotscope.analyze(path).runs == []
    assert "spans.json" in caplog.text
    assert "GET /cart" in caplog.text
