import re
import time
from pathlib import Path

import msgspec
import pytest

from rotscope import cache
from rotscope.coding_agents.snapshot import LatestEvent, snapshot_of
from support.conversations import Conversation, with_a_break

WINDOW = '[models."claude-*"]\nwindow = 200000'


@pytest.fixture(autouse=True)
def small_window(own_folder):
    Path("rotscope.toml").write_text(WINDOW)


def working(files, **envelope):
    talk = Conversation(clock=time.time(), **envelope)
    return talk.ask("Work out how the cart is priced.").read(files).say("It is priced by part.")


def stale():
    talk = working(16)
    for number in range(3, 19):
        talk.edit(f"part{number}.py")
    return talk


NEW_TASK = "Write a haiku generator for the marketing newsletter, with seasonal vocabulary."


@pytest.mark.parametrize(
    ("talk", "advice"),
    [
        (working(3), "carry on: there is room"),
        (working(50), r"compact: the window is 7\d% full"),
        (stale(), r"compact: \d\d% of the window is stale or repeated"),
        (working(30).ask(NEW_TASK).read(1), r"clear and restart: a new task began on \d+k"),
        (working(30).ask("换个话题，帮我写一首诗。").read(1), "clear and restart: a new task"),
        (working(3).ask(NEW_TASK).read(1), "carry on"),
        (working(30).ask(NEW_TASK).read(8, lines=5), "carry on"),
        (working(30).ask("Also document that in the marketing newsletter draft."), "carry on"),
        (working(50).summarise("The cart is priced by part."), "carry on"),
    ],
)
def test_status_and_analyze_give_the_same_advice(cli, analyses, talk, advice):
    line = cli("status", log := talk.save()).out
    assert re.match(advice, line.split(" · ")[-1]) and line.count("\n") == 1
    (report,) = cli("analyze", log, "-f", "json").json["runs"]
    assert line.endswith(f"{report['outlook']['reason']}\n")
    assert report["remedy"]["action"] == report["outlook"]["action"].replace("carry_on", "none")
    assert line.split(" · ")[-1].strip() in " ".join(cli("analyze", log).out.split())


def test_the_line_has_each_figure(cli, analyses):
    talk = working(20)
    full, dead, turns, cold, _ = cli("status", talk.save()).out.split(" · ")
    growth = (talk.window - 15_000) / 21
    assert (full, dead) == (f"{talk.window / 2e5:.0%} full ({talk.window / 1e3:.0f}k)", "0% dead")
    assert int(turns[1:].split()[0]) == pytest.approx((167_000 - talk.window) / growth, abs=3)
    assert cold == f"next turn ${talk.window * 6.25e-6:.2f} if cold"
    assert "cache cold, next turn $" in cli("status", with_a_break().save()).out


def test_a_status_lines_json_names_the_log_and_the_window(piped):
    given = {"transcript_path": str(working(50).save()), "prompt_cache": {"warm": False}}
    line = piped(given | {"context_window": {"context_window_size": 1_000_000}}, "status").out
    assert re.fullmatch(r"1\d% full .* cache cold, .* carry on: there is room\n", line)


def test_a_status_line_is_never_blank(piped):
    Path("new.jsonl").write_text('{"type": "file-history-snapshot"}\n')
    for log in ("absent.jsonl", "new.jsonl"):
        assert piped({"transcript_path": log}, "status")[:2] == (
            0,
            "carry on: nothing has been sent yet\n",
        )
    Path("rotscope.toml").write_text("[")
    assert "not valid TOML" in piped({"transcript_path": "new.jsonl"}, "status").out
    assert "not a status line's JSON" in piped(b"hello", "status").err


def test_status_and_brief_take_this_folders_newest_conversation(piped):
    working(50, session="other").save()
    assert "found no conversation of a coding agent in" in piped(b"", "status").err
    working(3, session="mine", folder=Path.cwd()).ask("Round the total up.").save()
    Conversation("just-cleared", Path.cwd()).ask("/clear").save()
    assert "carry on" in piped(b"", "status").out
    assert "Round the total up." in piped(b"", "brief").out


def test_only_a_change_is_analysed(cli, analyses):
    log = working(3).save()
    first = cli("status", log).out
    assert (cli("status", log).out, len(analyses)) == (first, 1)
    assert cli("status", working(4).save()).out != first
    Path("rotscope.toml").write_text(WINDOW.replace("200000", "30000"))
    assert "compact" in cli("status", log).out.split(" · ")[-1]


def test_another_process_takes_up_the_saved_analysis():
    talk = (
        working(10)
        .run("sh deploy", "Error: no key", failed=True)
        .run("sh deploy", "Error: no key", True)
    )
    assert not snapshot_of(talk.save()).loops
    (saved,) = cache.private_folder().glob("*.analysis")
    written = saved.read_bytes()
    resumed = snapshot_of(log := talk.run("sh deploy", "Error: no key", failed=True).save())
    assert resumed.loops and saved.read_bytes() == written
    saved.unlink()
    afresh = snapshot_of(log, newest=LatestEvent(result="so that it is not the cached one"))
    assert msgspec.to_builtins(resumed) == msgspec.to_builtins(afresh)
