import csv
import inspect
import io
import json
import shlex
import sys
from pathlib import Path

import pytest

import rotscope
from rotscope.cli.analyze import analyze
from rotscope.cli.review import review
from support.chats import healthy, save, step, stuck
from support.judge import ANSWER, BELIEF, FINDING, completion, endpoint, misread

NOTHING = '{"findings": []}'


@pytest.fixture(autouse=True)
def chat(own_folder):
    return save(Path("chat.json"), misread())


@pytest.fixture
def model(tmp_path, chat):
    with endpoint() as server:
        server.configure = lambda more: Path("rotscope.toml").write_text(
            server.settings(tmp_path, more)
        )
        server.configure('when = "asked"')
        yield server


def reviewed(cli, *arguments):
    [run] = cli("review", *arguments, "--format", "json").json["runs"]
    return run


def answer(cli, target, text=ANSWER, encoding="utf-8", *options):
    assert cli("review", target, "--export", "asked", *options).code == 0
    [request] = Path("asked").glob("*.txt")
    request.with_suffix(".json").write_text(text, encoding)
    return request


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_export_sends_nothing_and_answers_are_reported_as_analyze_would(cli, model, encoding):
    answer(cli, "chat.json", ANSWER, encoding)
    done = cli("review", "chat.json", "--answers", "asked", "--fail-on", "warning")
    assert (done.code, model.requests) == (1, [])
    assert "POISONED at turn 2" in done.out
    assert "by the judge" in done.out
    assert BELIEF in cli("brief", "chat.json", "--answers", "asked").out


def test_a_request_with_no_answer_is_a_warning_that_names_its_file(cli):
    request = answer(cli, "chat.json")
    request.with_suffix(".json").unlink()
    run = reviewed(cli, "chat.json", "--answers", "asked")
    assert (run["verdict"], run["review"]) == ("clean", None)
    assert f"{request.stem}.json for turns 1 to 2 is missing" in run["warnings"][-1]


def test_secrets_are_redacted_before_they_leave_and_a_quote_may_span_one(cli):
    secret, pattern = "Xq7madeUp9Zk4", "ACCT-55120"
    messages = misread()
    messages[-1]["content"] = f"Log in with password: {secret} and you may return it."
    for n in range(3, 8):
        messages += step(n, "sh", {"command": f"mysql -p{secret} {pattern}"}, "Error: refused")
    save(Path("chat.json"), messages)
    Path("rotscope.toml").write_text("[server.redact]\npatterns = ['ACCT-\\d+']")
    origin = {"turn": 2, "quote": "Log in with password: [secret] and you may"}
    sent = answer(cli, "chat.json", json.dumps({"findings": [FINDING | {"origin": origin}]}))
    assert "by rules" in sent.read_text()
    assert secret not in sent.read_text() and pattern not in sent.read_text()
    [finding] = (
        f for f in reviewed(cli, "chat.json", "--answers", "asked")["findings"] if f["by_judge"]
    )
    assert finding["evidence"][-1]["quote"] == "Log in with password:…and you may"


def test_the_models_sentence_stays_text(cli):
    belief = "=cmd() <script>alert(1)</script> \x1b[2J[bold]{belief}"
    answer(cli, "chat.json", json.dumps({"findings": [FINDING | {"belief": belief}]}))
    out = {
        kind: cli("review", "chat.json", "--answers", "asked", "-f", kind).out
        for kind in ("text", "html", "csv")
    }
    assert "\x1b[2J" not in out["text"] and "[bold]{belief}" in out["text"]
    assert "<script>alert" not in out["html"] and "&lt;script&gt;alert" in out["html"]
    assert not [c for row in csv.reader(io.StringIO(out["csv"])) for c in row if c[:1] == "="]


def test_it_says_what_it_will_send_and_then_pays_only_for_what_is_new(cli, model):
    dry = cli("review", "chat.json", "--dry-run")
    assert dry.err.startswith("Would send 1 request to gpt-4o at 127.0.0.1: about ")
    assert "about $0.00" in dry.err and not model.requests
    assert cli("review", "chat.json").err == dry.err.replace("Would send", "Sending")
    assert cli("review", "chat.json").err == "There is nothing new to send.\n"
    save(Path("chat.json"), misread(2))
    model.script = [completion(NOTHING)]
    run = reviewed(cli, "chat.json")
    assert (len(model.requests), run["verdict"], run["review"]["last_turn"]) == (2, "poisoned", 4)
    earlier, new = model.prompts[1].split("=== The run ===\n")
    assert new.startswith("# Turn 3") and BELIEF in earlier


def test_other_commands_show_a_review_and_ask_for_none(cli, model):
    assert "Not reviewed" in cli("analyze", "chat.json").out
    assert not model.requests
    cli("review", "chat.json")
    assert "Reviewed by gpt-4o." in cli("analyze", "chat.json").out
    assert BELIEF in cli("brief", "chat.json").out
    assert len(model.requests) == 1


def test_a_url_alone_still_switches_the_judge_on_for_every_run(cli, model):
    model.configure("calls_per_run = 5\nexcerpt_chars = 6000\nanswer_tokens = 1000\nretries = 0")
    done = cli("analyze", "chat.json")
    assert "Sending 1 request" in done.err and "POISONED" in done.out
    assert rotscope.analyze(misread(1)).runs[0].findings[0].by_judge


def test_it_can_be_held_to_runs_that_failed_or_have_an_alarm(cli, model):
    model.configure('when = "suspect"')
    save(Path("runs/fine.json"), healthy())
    save(Path("runs/stuck.json"), stuck())
    Path("runs/failed.json").write_text(json.dumps({"passed": False, "messages": misread()}))
    cli("analyze", "runs")
    assert sorted(("lamp" in p, "billing" in p) for p in model.prompts) == [(0, 1), (1, 0)]


@pytest.mark.parametrize(
    ("response", "warning"),
    [
        (completion(""), "is empty"),
        (completion(ANSWER, "length"), "raise judge.answer_tokens"),
        (completion("No."), "is not JSON"),
        (completion(ANSWER.replace("lamp back", "sofa back")), "quotes"),
        ((500, "broken", {}), "HTTP 500"),
    ],
)
def test_a_bad_answer_is_a_warning_loses_nothing_and_is_not_kept(cli, model, response, warning):
    model.configure('when = "asked"\nretries = 0')
    save(Path("chat.json"), misread() + stuck()[1:])
    plain, model.script = cli("analyze", "chat.json", "-f", "json").json["runs"][0], [response]
    run = reviewed(cli, "chat.json")
    assert warning in run["warnings"].pop()
    assert run == plain
    assert reviewed(cli, "chat.json")["verdict"] == "poisoned"


def test_a_server_that_silently_drops_most_of_the_request_is_not_believed(cli, model):
    save(Path("chat.json"), misread(400))
    model.script = [completion(prompt_tokens=2048)]
    assert "larger window" in reviewed(cli, "chat.json")["warnings"][-1]


def test_the_budgets_hold(cli, model):
    save(Path("chat.json"), misread(60))
    model.configure("daily_tokens = 4000")
    assert "judge.daily_tokens" in reviewed(cli, "chat.json")["warnings"][-1]
    assert not model.requests
    model.configure("excerpt_chars = 1000\ncalls_per_run = 2")
    assert "judge.calls_per_run" in reviewed(cli, "chat.json")["warnings"][-1]
    reviewed(cli, "chat.json")
    assert len(set(model.prompts)) == len(model.prompts) == 4


def test_a_command_comes_from_the_user_and_never_from_the_working_folder(cli, tmp_path):
    command = shlex.join([sys.executable, "-c", f"print({ANSWER!r})"])
    assert "no model is set" in cli("review", "chat.json").err
    assert reviewed(cli, "chat.json", "--command", command)["verdict"] == "poisoned"
    Path("rotscope.toml").write_text(f"[judge]\ncommand = {json.dumps(command)}")
    for options in ([], ["--config", tmp_path / "rotscope.toml"]):
        done = cli("review", "chat.json", *options)
        assert (done.code, "judge.command cannot be set" in done.err) == (2, True)
    own = Path(done.err.split("set it in ")[1].strip())
    own.parent.mkdir(parents=True)
    Path("rotscope.toml").rename(own)
    assert reviewed(cli, "chat.json")["verdict"] == "poisoned"


def test_the_conversation_of_a_review_is_in_no_report(cli):
    prompt = answer(cli, "chat.json").read_text()
    said = [{"role": "user", "content": prompt}, {"role": "assistant", "content": ANSWER}]
    save(Path("own.json"), said)
    assert len(cli("analyze", "own.json", "chat.json", "-f", "json").json["runs"]) == 1


def test_a_stored_run_keeps_its_review_in_the_store_alone(cli, model, tmp_path):
    cli("import", "chat.json", "--db", "s.duckdb")
    id = cli("analyze", "chat.json", "-f", "json").json["runs"][0]["id"]
    for _ in range(2):
        assert reviewed(cli, id, "--db", "s.duckdb")["verdict"] == "poisoned"
    assert BELIEF in cli("brief", id, "--db", "s.duckdb").out
    assert len(model.requests) == 1
    assert BELIEF.encode() not in (tmp_path / "cache/judge.sqlite").read_bytes()


def test_it_has_the_options_of_analyze():
    options = [set(inspect.signature(command).parameters) for command in (analyze, review)]
    assert options[0] - options[1] == {"paths"}
