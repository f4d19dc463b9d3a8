import json

import pytest

from rotscope_analyzers.report import TimelineEvent
from rotscope_analyzers.views.summary import summarize
from rotscope_dashboard.figures.base import plain
from rotscope_dashboard.figures.timeline import EVENT_SLOTS, MAX_POINTS, timeline
from rotscope_dashboard.links import RunLinks
from rotscope_dashboard.panels.chains import episode_card
from rotscope_dashboard.panels.run_list import sparkline
from support.reports import finding, report, turn_report


def drawn(run, standalone=False):
    return json.loads(timeline(run, RunLinks(run.id, standalone)).to_json())


def rectangles(figure):
    shapes = figure["layout"].get("shapes", [])
    return {(s["fillcolor"], s["x0"], s["x1"]) for s in shapes if s["type"] == "rect"}


@pytest.mark.parametrize(("count", "kind"), [(1, "bar"), (10, "bar"), (2000, "scatter")])
def test_the_stack_has_every_turn_and_one_colour_for_each_category(count, kind):
    parts = {"user": 30, "system": 70}
    turns = [turn_report(n, 100, composition=parts) for n in range(1, count + 1)]
    stack = [trace for trace in drawn(report(turns=turns))["data"] if "name" in trace]
    assert [(t["type"], t.get("fillcolor") or t["marker"]["color"], t["y"]) for t in stack] == [
        (kind, "var(--system)", [70] * count),
        (kind, "var(--user)", [30] * count),
    ]


def test_a_huge_run_is_thinned_and_keeps_its_spike():
    turns = [turn_report(n, 9000 if n == 4321 else 100) for n in range(1, 6001)]
    events = [TimelineEvent(kind="retrieval", turn=n, summary="doc") for n in range(1, 6001)]
    window, *_, marks = drawn(report(turns=turns, events=events))["data"]
    assert len(window["x"]) <= MAX_POINTS
    assert window["x"][window["y"].index(9000)] == 4321
    assert len(marks["x"]) == EVENT_SLOTS


def test_the_onset_is_tinted_to_the_end_and_a_loop_is_a_band():
    run = report(finding("refuted_belief", origin=3, turn=6), finding(origin=7, turn=9, last=9))
    assert rectangles(drawn(run)) == {("var(--stuck)", 2.5, 10.5), ("var(--loop)", 6.5, 9.5)}


def test_the_tint_ends_where_the_run_recovered():
    run = report(finding("contradiction", closed_turn=6), verdict="recovered")
    assert rectangles(drawn(run)) == {("var(--recovered)", 1.5, 6.5)}


def test_an_arc_joins_origin_and_symptom_and_both_ends_are_links():
    run = report(finding(origin=2, turn=8))
    *_, arc, ends = drawn(run)["data"]
    assert (arc["x"][0], arc["x"][-1]) == (2, 8)
    assert ends["customdata"] == [f"/conversation?id=run&turn={turn}" for turn in (2, 8)]
    assert drawn(run, standalone=True)["data"][-1]["customdata"] == ["#finding-0-run"] * 2


def test_two_findings_on_one_turn_do_not_write_over_each_other():
    same_turn = [finding(kind, origin=20, turn=20) for kind in ("broken_constraint", "dead_weight")]
    layout = drawn(report(finding(), *same_turn, turn_count=40))["layout"]
    assert [label["text"] for label in layout["annotations"] if label["x"] == 20] == [
        "Broken constraint"
    ]


@pytest.mark.parametrize(("limit", "shown"), [(1200, True), (200_000, False), (None, False)])
def test_the_limit_is_drawn_only_when_it_is_near(limit, shown):
    layout = drawn(report(turns=[turn_report(1, 1000, window_limit=limit)]))["layout"]
    assert any(shape["y0"] == limit for shape in layout.get("shapes", [])) == shown
    assert layout["yaxis"]["range"][1] < 1500


def test_hover_text_is_inert_and_wrapped():
    assert plain("<a href=x>&lt;%{y} var(--ink)") == (
        "&lt;a href=x&gt;&amp;lt;%&#123;y} var&#40;--ink)"
    )
    assert max(map(len, plain("长" * 100).split("<br>"))) <= 30


def test_the_final_purity_is_not_shown_over_a_zoom_on_earlier_turns():
    turns = [turn_report(number, 100, purity=1 - number / 20) for number in range(1, 11)]
    [label] = drawn(report(turns=turns))["layout"]["annotations"]
    assert (label["text"], label.get("xref"), round(label["x"])) == ("50% live", None, 10)


@pytest.mark.parametrize(("verdict", "tinted"), [("recovered", 5), ("stuck", 9)])
def test_a_sparkline_is_tinted_until_the_run_recovers(verdict, tinted):
    summary = summarize(report(finding(origin=2, closed_turn=6), verdict=verdict))
    assert str(sparkline(summary, summary.sparkline)).count('class="after"') == tinted


@pytest.mark.parametrize(
    ("closed", "said"), [(4, "Came to light at turn 4"), (6, "Got past it at turn 6")]
)
def test_an_episode_that_ends_as_it_shows_is_not_called_a_recovery(closed, said):
    run = report(finding(turn=4, closed_turn=closed), verdict="recovered")
    assert said in str(episode_card(run, run.episodes[0], RunLinks(run.id)))
