import csv
import io
import json
import os
import pty
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from unittest.mock import Mock

import psutil
import pyarrow.parquet as pq
import pytest

from support import chats
from support.serving import eventually

ROTSCOPE = [sys.executable, "-m", "rotscope"]


@pytest.fixture(autouse=True)
def runs(own_folder):
    chats.save(Path("runs/good.json"), chats.healthy())
    chats.save(Path("runs/stuck.json"), chats.stuck())


def test_json_keeps_the_contract(cli):
    done = cli("analyze", "runs", "--format", "json")
    good, stuck = done.json["runs"]
    assert (done.code, done.err, done.json["schema_version"], done.json["errors"]) == (0, "", 1, [])
    assert (good["source"], good["verdict"], good["onset"]) == ("runs/good.json", "clean", None)
    assert {"id", "conversation_id", "parent_id", "warnings"} <= good.keys()
    assert (stuck["onset"]["turn"], stuck["onset"]["symptom_turn"]) == (1, 3)
    for turn in stuck["turns"]:
        assert sum(turn["composition"].values()) == turn["input_tokens"]
        assert {"output_tokens", "cache_read_tokens", "cost_usd", "tokens_estimated"} <= turn.keys()
    (finding,) = stuck["findings"]
    assert [finding[key] for key in ("kind", "origin_turn", "turn", "last_turn")] == [
        "loop",
        1,
        3,
        5,
    ]
    assert {"severity", "summary", "advice", "wasted_tokens", "wasted_usd"} <= finding.keys()
    assert {"turn", "quote"} <= finding["evidence"][0].keys()


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("runs", 0),
        ("runs --fail-on warning", 1),
        ("runs --fail-on info --format csv", 1),
        ("runs/good.json --fail-on info", 0),
        ("runs absent.json --fail-on warning", 2),
        ("runs --fail-on severe", 2),
        ("runs --jobs 0", 2),
        ("runs --jobs 2 --scheduler tcp://127.0.0.1:0", 2),
        ("runs --format parquet", 2),
        ("runs --output runs", 2),
        ("", 2),
    ],
)
def test_exit_codes(cli, arguments, code):
    assert cli("analyze", *arguments.split()).code == code


def test_a_failed_gate_names_the_first_runs_that_failed_it(cli):
    for number in range(11):
        chats.save(Path(f"runs/t{number}.json"), chats.stuck(task=f"Deploy service {number}."))
    heading, first, *named, rest = cli(
        "analyze", "runs", "--fail-on", "warning", "-o", "rot.csv"
    ).err.splitlines()
    assert heading.startswith("Failed: 12 runs")
    assert first.startswith("  runs/stuck.json, turn 3, loop: ")
    assert (len(named), rest) == (9, "  and 2 more")


def test_a_gate_does_not_pass_runs_without_content(cli):
    spans = chats.spans(chats.stuck(), "deploy", one_trace=True)
    for span in spans:
        span["attributes"] = [a for a in span["attributes"] if not a["key"].endswith("messages")]
    chats.save_spans(Path("blind.json"), spans)
    done = cli("analyze", "blind.json", "--fail-on", "warning")
    assert done.out.startswith("UNKNOWN")
    assert (done.code, "no run with message content" in done.err) == (2, True)
    assert cli("analyze", "blind.json", "runs/good.json", "--fail-on", "warning").code == 0


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ("-o out.json", '{"schema_version"'),
        ("-o out.HTML", "<!doctype html"),
        ("-o out.csv", "run_id,"),
        ("-o out.txt", "clean"),
        ("-o out.json -f text", "clean"),
    ],
)
def test_the_format_follows_the_name_of_the_output(cli, arguments, start):
    cli("analyze", "runs/good.json", *arguments.split())
    assert Path(arguments.split()[1]).read_text("utf-8-sig").lower().startswith(start)


def test_an_unreadable_file_does_not_hide_the_others(cli):
    Path("notes.txt").write_text("no trace")
    done = cli("analyze", "absent.json", "notes.txt", "runs/good.json", "-f", "json")
    assert (done.code, len(done.json["runs"])) == (2, 1)
    assert [error["source"] for error in done.json["errors"]] == ["absent.json", "notes.txt"]
    assert "rotscope: absent.json: cannot be read: no such file" in done.err


def test_strays_in_a_folder_get_a_few_notes(cli):
    for number in range(8):
        Path(f"runs/{number}.txt").write_text("no trace")
    done = cli("analyze", "runs", "-f", "json")
    assert (done.code, len(done.json["runs"])) == (0, 2)
    assert done.err.splitlines()[4:] == [
        "Skipped runs/4.txt: it is not a trace.",
        "Skipped 3 more files.",
    ]


def test_a_gate_with_nothing_to_check_does_not_pass(cli):
    Path("empty").mkdir()
    chats.save_spans(Path("web.json"), chats.spans([], "web", one_trace=True))
    assert cli("analyze", "empty") == (2, "", "rotscope: empty: holds no trace\n")
    assert cli("analyze", "web.json").code == 0
    assert cli("analyze", "web.json", "--fail-on", "critical").code == 2


def test_the_output_never_eats_an_input(cli):
    before = Path("runs/good.json").read_bytes()
    assert cli("analyze", "runs/good.json", "-o", "runs/../runs/good.json").code == 2
    assert cli("analyze", "runs", "-o", "runs/good.json").code == 2
    assert Path("runs/good.json").read_bytes() == before
    for _ in range(2):
        assert cli("analyze", "runs", "-f", "json", "-o", "runs/report.json") == (0, "", "")
        assert len(json.loads(Path("runs/report.json").read_bytes())["runs"]) == 2


@pytest.mark.parametrize("kind", ["text", "json", "csv", "html", "parquet"])
def test_every_format_takes_odd_names_and_text(cli, kind):
    name = os.fsdecode(b"odd\xff\x1b[31m.json")
    chats.save(Path(name), chats.stuck(error="Error: \ud800 \x00 \x1b[2J 密钥已过期"))
    assert cli("analyze", name, "-f", kind, "-o", "out/report") == (0, "", "")
    if kind == "parquet":
        written = str(pq.read_table("out/report/findings.parquet").to_pylist())
    elif kind == "json":
        written = str(json.loads(Path("out/report").read_bytes()))
    else:
        written = Path("out/report").read_text("utf-8")
    assert "密钥已过期" in written


def test_csv_has_a_row_for_each_finding(cli):
    (row,) = csv.DictReader(io.StringIO(cli("analyze", "runs", "-f", "csv").out))
    assert (row["source"], row["kind"], row["turn"]) == ("runs/stuck.json", "loop", "3")
    assert "the deploy key has expired" in row["evidence"]


def test_parquet_agrees_with_json(cli):
    runs = cli("analyze", "runs", "-f", "json").json["runs"]
    cli("analyze", "runs", "-f", "parquet", "-o", "tables")
    tables = {p.stem: pq.read_table(p).to_pylist() for p in Path("tables").iterdir()}
    assert [(r["run_id"], r["verdict"], r["onset_turn"]) for r in tables["runs"]] == [
        (runs[0]["id"], "clean", None),
        (runs[1]["id"], "stuck", 1),
    ]
    assert [(t["input_tokens"], t["user_tokens"]) for t in tables["turns"]] == [
        (t["input_tokens"], t["composition"]["user"]) for run in runs for t in run["turns"]
    ]
    assert [f["summary"] for f in tables["findings"]] == [runs[1]["findings"][0]["summary"]]


def test_version(cli):
    assert cli("--version") == (0, f"rotscope {version('rotscope')}\n", "")


def test_standard_input_on_an_ascii_terminal_loads_no_server_library():
    data = json.dumps(chats.stuck(error="错误：密钥已过期")).encode()
    argv = [sys.executable, "-X", "importtime", *ROTSCOPE[1:], "analyze", "-"]
    variables = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(argv, input=data, env=variables, capture_output=True, check=True)
    assert done.stdout.decode("ascii").startswith("STUCK at turn 1, first visible at turn 3")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "msgspec" in loaded
    assert not loaded & {"streamlit", "grpc", "duckdb", "pyarrow", "distributed", "plotly"}


@pytest.mark.parametrize("kind", ["text", "json", "csv"])
def test_a_closed_pipe_is_quiet_and_the_gate_still_holds(kind):
    for number in range(4):
        chats.save(Path(f"runs/a{number}.json"), chats.healthy(30))
    reader, writer = os.pipe()
    os.close(reader)
    argv = [*ROTSCOPE, "analyze", "runs", "--all", "-f", kind, "--fail-on", "warning"]
    with os.fdopen(writer) as pipe:
        done = subprocess.run(argv, stdout=pipe, stderr=subprocess.PIPE, text=True)
    heading, *named = done.stderr.splitlines()
    assert (done.returncode, heading) == (1, "Failed: 1 run with a finding at warning or above.")
    assert len(named) == (kind != "text")


def test_ctrl_c_while_a_command_loads_is_quiet(cli, monkeypatch):
    monkeypatch.setattr("rotscope.cli.resolve_name", Mock(side_effect=KeyboardInterrupt))
    assert cli("analyze", "runs") == (130, "", "")


def test_ctrl_c_while_the_workers_load_is_quiet():
    def has_worker():
        return any("spawn_main" in " ".join(child.cmdline()) for child in process.children())

    def listen():  # a test run in the background ignores the signal
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    argv = [*ROTSCOPE, "analyze", "runs", "--jobs", "2"]
    with psutil.Popen(argv, stderr=subprocess.PIPE, process_group=0, preexec_fn=listen) as process:
        eventually(has_worker)
        time.sleep(0.05)  # until Python has put its own handler in place
        os.killpg(process.pid, signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"", 130)


def test_closed_streams_are_no_obstacle():
    command = shlex.join([*ROTSCOPE, "analyze", "runs", "absent", "-f", "json", "-o", "out"])
    assert subprocess.run(f"{command} >&- 2>&-", shell=True).returncode == 2
    assert len(json.loads(Path("out").read_bytes())["runs"]) == 2


def test_progress_goes_to_a_terminal_on_standard_error():
    screen, terminal = pty.openpty()
    argv = [*ROTSCOPE, "analyze", "runs", "-f", "json"]
    variables = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=terminal, env=variables) as process:
        os.close(terminal)
        shown = b""
        with suppress(OSError), os.fdopen(screen, "rb", 0) as file:
            while chunk := file.read(4096):
                shown += chunk
        assert len(json.load(process.stdout)["runs"]) == 2
    assert b"2/2" in shown


def test_an_error_keeps_its_exit_code_when_no_one_reads_the_message():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "rotscope", "analyze", "absent.json"]
    done = subprocess.run(command, stdout=writing, stderr=writing, check=False)
    os.close(writing)
    assert done.returncode == 2
