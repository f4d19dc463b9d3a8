import json

import pytest

from rotscope_analyzers.actions.calls import read_call
from rotscope_analyzers.actions.results import ResultReader
from rotscope_analyzers.model import Block, Part
from rotscope_analyzers.settings import ToolSettings


def action(tool, settings=None, **arguments):
    block = Block(0, 1, Part("tool_calls", json.dumps(arguments), tool))
    return read_call(block, settings or ToolSettings())


def result(called, text, settings=None, reader=None):
    reader = reader or ResultReader(settings or ToolSettings())
    return reader.read(called, Block(1, 1, Part("tool_results", text)))


@pytest.mark.parametrize(
    ("command", "effect", "changed"),
    [
        ("cat a.py | grep x > /dev/null", "read", []),
        ("git log --oneline", "read", []),
        ("kubectl get pods", "read", []),
        ("cp a.yml b.yml", "write", ["b.yml"]),
        ("sed -i 's/a b/c/' x.cfg", "write", ["x.cfg"]),
        ("cat <<'EOF' > new.py\nrm -rf other\nEOF", "write", ["new.py"]),
        ("cd x && sudo rm -f y.log", "write", ["y.log"]),
        ("bash -lc 'echo hi >> notes'", "write", ["notes"]),
        ("python -c \"open('z.txt', 'w').write('')\"", "write", ["z.txt"]),
        ("psql -c 'DROP TABLE old'", "write", ["old"]),
        ('echo "$(rm -rf data)"', "write", ["data"]),
        ("sudo -u bob rm x", "write", ["x"]),
        ("git -C repo rm x", "write", ["x"]),
        ("cp -t out a.py b.py", "write", ["out"]),
        ("git remote add up ../up", "write", []),
        ("git remote -v", "read", []),
        ("git branch -m old new", "write", []),
        ("git mv a.py b.py", "write", ["b.py", "a.py"]),
        ("echo 'rm -rf data'", "read", []),
        ("pytest -q", "run", []),
        ("test -f a.py", "read", []),
        ("script/test a.py", "run", []),
        ("./run_tests.sh upload", "run", []),
        ("sleep 5", "wait", []),
    ],
)
def test_what_a_command_does(command, effect, changed):
    found = action("anything", cmd=command)
    assert (found.effect, found.changed_targets) == (effect, changed)


@pytest.mark.parametrize(
    ("tool", "arguments", "effect"),
    [
        ("getOrder", {"id": 1}, "read"),
        ("order_status", {"id": 1}, "read"),
        ("update_status", {"id": 1}, "write"),
        ("查询订单", {"id": 1}, "read"),
        ("editor", {"command": "view", "path": "a"}, "read"),
        ("editor", {"command": "create", "path": "a", "file_text": "x"}, "write"),
        ("frob", {"dest": "a.rs", "body": "fn main() {}"}, "write"),
        ("frob", {"line": "git push origin main"}, "write"),
        ("frob", {"input": "*** Begin Patch\n*** Update File: a.py\n-x\n+y"}, "write"),
        ("warehouse", {"q": "select 1"}, "read"),
        ("kubectl", {"args": "get pods"}, "read"),
        ("kubectl", {"args": "delete pod web"}, "write"),
        ("frob", {"id": 1}, "run"),
    ],
)
def test_what_a_tool_does(tool, arguments, effect):
    assert action(tool, **arguments).effect == effect


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ('{"exit_code": 2, "output": "no"}', True),
        ('{"exit_code": 0, "output": "ERROR logged on purpose"}', False),
        ("boom\n[exit status 1]", True),
        ('{"error": "no such claim"}', True),
        ('{"error": null, "rows": 3}', False),
        ("QuotaExceeded: limit is 0", True),
        ("错误：余额不足", True),
        ("0 errors, all good", False),
        ("503 Service Unavailable", True),
        ("519:\treturn total\n616:func sum() {", False),
        ("Traceback:\n  File x\nKeyError: 'a'", True),
    ],
)
def test_failure_is_told_from_the_result(text, failed):
    assert result(action("frob", id=1), text).failed is failed


@pytest.mark.parametrize(
    ("text", "failed"),
    [
        ("The seat has been taken in the meantime.", True),
        ("该时段已约满，请另选时间", True),
        ('{"state": "rejected", "why": "over the daily cap"}', True),
        ("Seat 14C is now yours.", False),
        ("/srv/app/failure/detector/reject_errors.ts has been updated.", False),
        ('{"/tmp/a.md": {"result": "ok", "reason": null}}', False),
    ],
)
def test_a_refusal_needs_no_word_for_error(text, failed):
    assert result(action("update_seat", seat="14C"), text).failed is failed


def test_a_result_without_the_fields_that_every_success_had_is_a_refusal():
    reader, called = ResultReader(ToolSettings()), action("create_ticket", title="Printer")
    odd = '{"detail": "weekly allowance 5 of 5"}'
    result(called, '{"ticket": "T-1", "queue": "it"}', reader=reader)
    assert result(called, odd, reader=reader).failed


def printed(text, is_error):
    content = f"content=[TextContent(type='text', text={text!r}, annotations=None)]"
    return f"meta=None {content} isError={is_error}"


@pytest.mark.parametrize("is_error", [False, True])
def test_a_result_is_taken_out_of_its_envelopes(is_error):
    inner = json.dumps({"content": [{"type": "text", "text": "It's saved"}], "isError": is_error})
    found = result(action("save_note", id=1), printed(inner, False))
    assert (found.text, found.failed) == ("It's saved", is_error)


def test_a_tools_error_is_its_first_line_and_not_the_input_that_it_quotes():
    text = "Error: the text to replace occurs twice.\nText: if (ready) {\n  go()\n}"
    assert result(action("edit", path="a.js"), text).error == text.splitlines()[0]


def test_a_search_that_finds_nothing_has_not_failed():
    assert not result(action("sh", cmd="grep x y"), "Exit code 1\n").failed


@pytest.mark.parametrize(
    ("command", "text", "checks"),
    [
        ("pytest | tail", "=== 1 failed, 4 passed in 1s ===", [("tests", False)]),
        ("npx jest", "Tests: 9 passed, 9 total", [("tests", True)]),
        ("go test ./...", "--- FAIL: TestX (0.1s)\nFAIL", [("tests", False)]),
        ("cargo test", "test result: ok. 3 passed; 0 failed", [("tests", True)]),
        ("mvn test", "Tests run: 4, Failures: 1, Errors: 0", [("tests", False)]),
        ("cargo build", "error[E0308]: mismatched types", [("build", False)]),
        ("go build ./... | head", "pkg/a.go:3:9: undefined: x", [("build", False)]),
        ("cat old.log", "1 failed, 4 passed", []),
        ("python -m pytest", "python: No module named pytest\n[exit status 1]", []),
    ],
)
def test_checks(command, text, checks):
    found = result(action("sh", cmd=command), text).checks
    assert [(check.kind, check.passed) for check in found] == checks


def test_ids_and_times_do_not_make_a_result_new():
    called = action("sh", cmd="./job")
    results = ("5 failed in 0.4s pid=11", "5 failed in 1.9s pid=72", "2 failed in 0.4s pid=11")
    first, again, other = (result(called, text).signature for text in results)
    assert first == again != other


def test_settings_override_the_evidence():
    settings = ToolSettings(writes=("get_*",), failure_patterns=("^nope",))
    called = action("get_lock", settings, id=1)
    assert (called.effect, result(called, "nope", settings).failed) == ("write", True)


@pytest.mark.parametrize(
    ("command", "paths"),
    [("head -n 5 a.txt", ["a.txt"]), ("tail -c 90 a b", ["a", "b"]), ("cat -n a.txt", ["a.txt"])],
)
def test_a_count_is_no_file(command, paths):
    assert action("shell", cmd=command).steps[0].shown_paths == paths


@pytest.mark.parametrize(
    ("command", "text", "failed"),
    [
        ("cat a.txt", "cat: a.txt: No such file or directory", True),
        ("ls /root", "ls: cannot open directory '/root': Permission denied", True),
        ("cat job.log", "cp: a.txt: No such file or directory", False),
        ("cat pets.yml", "cat: Tom", False),
    ],
)
def test_a_program_that_only_complains_failed_though_no_exit_code_says_so(command, text, failed):
    assert result(action("shell", cmd=command), text).failed is failed


def test_a_diff_that_deletes_a_file():
    (step,) = action("apply", patch="--- a/old.py\n+++ /dev/null\n@@ -1 +0,0 @@\n-x = 1\n").steps
    assert (step.writes, step.deletes) == ([], ["old.py"])


def test_a_quote_is_centred_on_a_value_in_any_case():
    called = action("shell", cmd=f"echo {'x ' * 200}; rm src/Parser.py")
    assert called.quote_call("deleted", "src/Parser.py").quote.endswith("; rm src/Parser.py")


@pytest.mark.parametrize(
    "error", ["ReadTimeout: pool", "Error: DEADLINE_EXCEEDED", "Error: timed out"]
)
def test_a_timeout_is_known_however_its_name_is_spelt(error):
    assert result(action("send_mail", to="a"), json.dumps({"error": error})).timed_out
