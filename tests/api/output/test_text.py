from io import StringIO
from pathlib import Path

import pytest
from rich.cells import cell_len

from rotscope.output.run_text import sparkline
from rotscope.output.screen import PIPE_WIDTH, Screen
from support import chats
from support.docs import ROOT


def test_one_run_says_where_why_what_it_cost_and_what_to_do(cli):
    chats.save(Path("run.json"), chats.poisoned())
    (run,) = cli("analyze", "run.json", "-f", "json").json["runs"]
    text = cli("analyze", "run.json").out
    flowing = " ".join(text.split())
    assert text.startswith("POISONED at turn 2, first visible at turn 4, 6 turns in all\n")
    assert "█" in text
    finding = run["findings"][0]
    for link in finding["evidence"]:
        assert f"turn {link['turn']} {link['label']}" in flowing
        assert " ".join(link["quote"].split()) in flowing
    assert f"Wasted ~{run['totals']['wasted_tokens']:,} tokens, $" in flowing
    assert flowing.endswith(f"Do {run['remedy']['advice']}")  # a customer's chat has no restart


def test_a_run_that_can_be_restarted_gives_the_command_for_its_brief(cli):
    chats.save(Path("run.json"), [m for m in chats.poisoned() if m["role"] != "system"])
    assert "rotscope brief run.json" in cli("analyze", "run.json").out


@pytest.mark.parametrize(
    ("sample", "is_shown"), [("diluted-log-dump", True), ("rule-lost-to-compaction", False)]
)
def test_what_masking_saves_follows_only_advice_about_bulk(cli, sample, is_shown):
    text = cli("analyze", str(ROOT / "sample_traces" / f"{sample}.pb.gz")).out
    assert text.startswith("DILUTED")
    assert ("would have saved" in text) == is_shown


def test_many_runs_give_a_digest_of_bounded_length(cli):
    for number in range(60):
        messages = chats.stuck() if number % 2 else chats.healthy()
        chats.save(Path(f"runs/{number}.json"), messages)
    chats.save(Path("runs/worst.json"), chats.poisoned())
    text = cli("analyze", "runs").out
    assert text.startswith("POISONED")
    assert "and 11 more" in text
    assert "61 runs, 306 turns: 1 poisoned, 30 stuck, 30 clean" in text
    assert len(text.splitlines()) < 70
    assert max(map(cell_len, text.splitlines())) <= PIPE_WIDTH
    assert cli("analyze", "runs", "--all").out.count("STUCK at turn 1") == 30


def test_trace_text_is_neither_markup_nor_an_escape(cli):
    error = "Error: [red]:smile:[/] \x1b]0;x\x07 \x9b2J \u202e\rfake"
    chats.save(Path("run.json"), chats.stuck(task=error, error=error))
    for command in ("analyze run.json", "brief run.json", "blame run.json --turn 5 --text smile"):
        text = cli(*command.split()).out
        assert "[red]:smile:[/]" in text
        assert not set(text) & set("\x1b\x07\x9b\u202e\r")


def test_chinese_wraps_and_lines_up():
    screen = Screen(file := StringIO())
    screen.paragraph([screen.pad("用户", 6)], "总价不对" * 20)
    screen.row(screen.pad("ab", 6), "总价不对" * 20)
    first, second, row = file.getvalue().splitlines()
    assert [cell_len(line[: line.index("总")]) for line in (first, row)] == [6, 6]
    assert second == " " * 6 + ("总价不对" * 20)[47:]
    assert cell_len(first) == PIPE_WIDTH >= cell_len(row)


def test_a_sparkline_keeps_a_spike():
    assert sparkline([1] * 500 + [800] + [1] * 499, 4) == "▁▁█▁"
    assert sparkline([0, 0], 2) == "▁▁"


def test_waste_in_runs_with_no_price_is_not_called_free(cli):
    chats.save(Path("runs/priced.json"), chats.healthy())
    chats.save(Path("runs/unpriced.json"), chats.stuck(), model="our-own-model")
    for number in range(5):
        chats.save(Path(f"runs/{number}.json"), chats.healthy(5 + number))
    *_, total = (line for line in cli("analyze", "runs").out.splitlines() if "  Wasted  " in line)
    assert total.endswith(" tokens")
