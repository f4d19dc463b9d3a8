import re
import subprocess
import sys
from html.parser import HTMLParser

from rotscope_analyzers.report import Remedy, Report, SourceError, Totals
from rotscope_dashboard.html_report import render
from support import chats
from support.reports import analysed, finding, report


class Page(HTMLParser):
    def __init__(self, *runs, errors=()):
        super().__init__()
        self.attributes, self.words = [], []
        self.feed(render(Report(runs=list(runs), errors=list(errors))))
        self.text = re.sub(r"\s+", " ", "".join(self.words))

    def handle_starttag(self, tag, attrs):
        self.attributes += attrs

    def handle_data(self, data):
        if self.lasttag not in ("script", "style"):
            self.words.append(data)

    def values(self, name):
        return [value for key, value in self.attributes if key == name]


def test_it_tells_the_story_with_the_quotes_and_the_figure():
    _, run = analysed(chats.poisoned())
    page = Page(run)
    assert "Poisoned at turn 2, first visible at turn 4" in page.text
    assert "Fix the agent" in page.text
    assert all(e.quote in page.text for f in run.findings for e in f.evidence)
    assert len(page.values("data-figure")) == 1


def test_runs_come_worst_first_and_every_link_stays_inside():
    parent, child = report(id="parent"), report(finding(), id="child", parent_id="parent")
    orphan = report(id="orphan", parent_id="elsewhere", verdict="unknown")
    page = Page(parent, child, orphan)
    ids = page.values("id")
    assert [id for id in ids if id.startswith("run-")] == ["run-child", "run-parent", "run-orphan"]
    assert len(ids) == len(set(ids))
    assert {f"#{id}" for id in ids} >= set(page.values("href")) > set()
    assert page.values("src") == []


def test_a_diluted_run_says_what_masking_would_have_saved():
    remedy = Remedy(action="compact", advice="Mask logs.", saved_tokens=52_000, saved_usd=0.31)
    page = Page(report(finding("dead_weight"), verdict="diluted", remedy=remedy))
    assert "would have saved ~52.0k tokens, $0.31" in page.text


def test_savings_are_not_offered_for_a_broken_rule():
    remedy = Remedy(action="restate", advice="Repeat it.", saved_tokens=52_000, saved_usd=0.31)
    broken = finding("broken_constraint", advice="Repeat it.")
    page = Page(report(broken, verdict="diluted", remedy=remedy))
    assert "Restate what matters" in page.text
    assert "would have saved" not in page.text


def test_a_run_that_recovered_is_not_told_to_restart():
    closed = finding("refuted_belief", closed_turn=6, advice="Restart from before turn 2.")
    page = Page(report(closed, verdict="recovered"))
    assert "Recovered, after going wrong at turn 2" in page.text
    assert "Restart" not in page.text


def test_an_estimated_total_is_marked():
    assert "turns24.2k input" in Page(report(totals=Totals(input_tokens=24_220))).text
    guessed = Totals(input_tokens=24_220, tokens_estimated=True)
    assert "~24.2k input" in Page(report(totals=guessed)).text


def test_an_unknown_price_is_not_shown_as_zero():
    totals = Totals(input_tokens=900, wasted_tokens=300)
    page = Page(report(finding(), totals=totals))
    assert "~300 tokens33% of 900 tokensThe model's price is unknown" in page.text
    assert "$" not in page.text


def test_no_runs_no_turns_and_unreadable_files():
    assert "a.json: not JSON" in Page(errors=[SourceError("a.json", "not JSON")]).text
    assert "0 turns" in Page(report(turn_count=0, verdict="unknown")).text


def test_it_does_not_load_streamlit():
    code = "import sys, rotscope_dashboard.html_report; sys.exit('streamlit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
