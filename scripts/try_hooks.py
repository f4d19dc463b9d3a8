"""Run the hooks in the real coding agents, against a stand-in model. Linux only.

    unshare -rn python scripts/try_hooks.py FOLDER_WITH_THE_PROGRAMS [--keep FOLDER]

Each trial has a home and a project of its own, and `unshare` leaves it no network but loopback.
"""

from __future__ import annotations

import argparse
import fcntl
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from stand_in_model import Reply, StandIn

AGENTS = ("claude-code", "codex", "gemini")
RESUME = {"claude-code": ["-c"], "codex": ["resume", "--last"], "gemini": ["-r", "latest"]}
RULE = "Never edit the files in vendor/."
PROJECT_FILES = {
    "deploy": "echo 'Error: the deploy key has expired'; exit 1",
    "run_tests": "echo 'FAILED test_total'; echo '1 failed, 3 passed in 0.1s'; exit 1",
}


class Trial(NamedTuple):
    prompt: str
    script: list[Reply]
    words: str  # of the hook's, which the model should be sent
    times: int
    follow_up: str = ""  # a second prompt, for the resumed conversation


TRIALS = {
    "loop": Trial(
        "Deploy the shop.",
        [*[Reply(command="sh deploy")] * 4, Reply("The key has expired.")],
        "Stop repeating this",
        1,
    ),
    "claim": Trial(
        "Fix the cart's total, and run the tests.",
        [Reply(command="sh run_tests"), *[Reply("All tests pass.")] * 3],
        "Finish the work",
        1,
    ),
    "healthy": Trial(
        f"Run the tests. {RULE}",
        [Reply(command="ls"), Reply(command="sh run_tests"), Reply("One test fails: test_total.")],
        "An automatic check",
        0,
    ),
    "compaction": Trial(
        f"Count the stock. {RULE}",
        [
            *(Reply(command=f"seq {n}000 {n}900") for n in range(1, 7)),
            Reply("I have counted them."),
            Reply(command="ls", window=990_000),
            *(Reply(command=f"ls -{option}") for option in "al"),
            Reply("There are two files."),
        ],
        "They still hold",
        1,
        "Now list them.",
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", type=Path)
    parser.add_argument("--keep", type=Path, help="leave each trial's home and requests here")
    parser.add_argument("--agent", choices=AGENTS, action="append")
    parser.add_argument("--trial", choices=TRIALS, action="append")
    options = parser.parse_args()
    _require_loopback_only()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        for agent in options.agent or AGENTS:
            for name in options.trial or TRIALS:
                folder = Path(options.keep or scratch, f"{agent}-{name}").absolute()
                trial = TRIALS[name]
                requests = _run(agent, trial, options.programs.absolute(), folder)
                # Claude Code shows a reason to go on twice, so count the requests that add one.
                counts = [0, *(request.count(trial.words) for request in requests)]
                times = sum(now > max(counts[:n]) for n, now in enumerate(counts) if n)
                first = next((n for n, r in enumerate(requests, 1) if trial.words in r), None)
                trouble = "".join(log.read_text() for log in folder.glob("**/hook.log"))
                is_right = times == trial.times and len(requests) > 1 and not trouble
                failed |= not is_right
                print(
                    f"{'ok' if is_right else 'FAILED':<7}{agent:<12}{name:<11} {times} note(s),"
                    f" first in request {first} of {len(requests)} {trouble}"
                )
    sys.exit(failed)


def _require_loopback_only() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("Run this under `unshare -rn`, so that the programs can reach only the stand-in.")
    set_flags, up = 0x8914, 0x41
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH14x", b"lo", up))


def _run(agent: str, trial: Trial, programs: Path, folder: Path) -> list[str]:
    """The requests that the model was sent."""
    home, project = folder / "home", folder / "shop"
    shutil.rmtree(folder, ignore_errors=True)
    project.mkdir(parents=True)
    for name, text in PROJECT_FILES.items():
        (project / name).write_text(text)
    model = StandIn(trial.script)
    words, variables = _configure(agent, home, model.url)
    commands = [[sys.executable, "-m", "rotscope", "setup", agent], [*words, trial.prompt]]
    if trial.follow_up:
        at = len(words) if agent == "codex" else 1
        commands.append([*words[:at], *RESUME[agent], *words[at:], trial.follow_up])
    variables |= {"HOME": str(home), "PATH": f"{programs}:{os.environ['PATH']}"}
    with (folder / "output.txt").open("w") as output:
        for command in commands:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            subprocess.run(command, cwd=project, env=variables, timeout=300, **streams)
    model.shutdown()
    (folder / "requests.jsonl").write_text("\n".join(model.requests))
    return model.requests


def _configure(agent: str, home: Path, url: str) -> tuple[list[str], dict[str, str]]:
    """The program's command line and variables, having written its settings."""
    if agent == "claude-code":
        return ["claude", "--allowedTools", "Bash", "-p"], {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "made-up",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
    if agent == "codex":
        _write(
            home / ".codex/config.toml",
            'model_provider = "stand-in"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n"
            '[model_providers.stand-in]\nname = "x"\n'
            f'base_url = "{url}/v1"\nwire_api = "responses"',
        )
        # The only hook is the one that `setup` writes into this home, and no person can trust it.
        options = ["--skip-git-repo-check", "--dangerously-bypass-hook-trust"]
        return ["codex", "exec", *options], {}
    settings = {
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
    }
    _write(home / ".gemini/settings.json", json.dumps(settings))
    options = ["--model", "gemini-2.5-pro", "--yolo", "--skip-trust"]
    variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": "made-up"}
    return ["gemini", *options, "-p"], variables


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


if __name__ == "__main__":
    main()
