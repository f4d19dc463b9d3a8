"""The demo's chats on the Fleet page and the first page, and the runs behind each figure."""

import re

import pytest
from playwright.sync_api import expect

from rotscope.serving import demo
from support import chats
from support.dashboard import link
from support.serving import serve

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def desk(browser, tmp_path_factory):
    with serve(tmp_path_factory.mktemp("desk"), dashboard=True) as server:
        for path in (demo.FLEET, *demo.samples()):
            server.post(path.read_bytes()).raise_for_status()
        server.client.wait_for_analysis(300)
        yield server


def expect_runs(page, count):
    expect(page.locator(".narrowing")).to_be_visible()
    chosen = page.locator(".choices [aria-current]")
    expect(chosen).to_have_text(re.compile(rf"^\w+ {count}$"))


def test_the_first_page_leads_to_the_worse_version_and_its_day(page, desk):
    page.goto(desk.dashboard_url)
    expect(page.locator(".lead")).to_contain_text(["refund fails", "1.10", "would have saved"])
    page.locator(".lead", has_text="What got worse").click()
    for words in ("returns-desk 1.10 against returns-desk 1.9", "A step on 12 Mar 2026"):
        expect(page.locator(".changes li", has_text=words).locator(".chip")).to_have_text("Worse")


def test_each_figure_opens_the_runs_that_it_counts(page, desk):
    page.goto(f"{desk.dashboard_url}/fleet")
    version = page.locator(".intervals > div", has_text="returns-desk 1.10")
    for figure in (
        page.locator(".overview .value a").first,
        page.locator(".overview .key", has_text="clean"),
        page.get_by_role("link", name="side call"),
        page.locator(".changes a").first,
        version.locator(".quiet a").first,
        page.locator(".intervals > div", has_text="gpt-4.1").locator(".quiet a").last,
        page.locator("a.waster .quiet").first,
    ):
        count = re.findall(r"\d+", figure.inner_text())[-1]
        figure.click()
        expect_runs(page, count)
        page.go_back()
    day = page.locator(".figure .point").first
    day.hover(force=True)
    count = re.search(r"(\d+) of", page.locator(".hovertext tspan.line").nth(1).text_content())[1]
    day.click(force=True)
    expect_runs(page, count)


def test_the_list_is_searched_sorted_and_paged_by_what_it_shows(page, desk):
    stuck = desk.client.runs(verdict=["stuck"], agent="returns-desk").total
    for words in ("loop desk", "stuck desk 1.", "“amount must be a number” loop"):
        page.goto(f"{desk.dashboard_url}/?q={words}")
        expect(page.locator(".choices")).to_contain_text(f"Stuck {stuck}")
        expect(page.locator(".choices")).not_to_contain_text("Clean")
    page.goto(f"{desk.dashboard_url}/?sort=waste")
    wasted = page.locator(".runs td:last-child > :first-child")
    expect(wasted).to_have_count(25)
    dollars = [float(text.strip("~$–") or 0) for text in wasted.all_inner_texts()]
    assert dollars == sorted(dollars, reverse=True)
    page.goto(f"{desk.dashboard_url}/?offset=500")
    total = desk.client.runs().total
    expect(page.locator(".pager")).to_contain_text(
        f"{(total - 1) // 25 * 25 + 1}–{total} of {total}"
    )


def test_runs_that_could_not_be_judged_get_no_all_clear(page, desk):
    spans = chats.spans(chats.healthy(), "counts only")
    for span in spans:
        kept = [item for item in span["attributes"] if "messages" not in item["key"]]
        usage = {"key": "gen_ai.usage.input_tokens", "value": {"intValue": 90}}
        span["attributes"] = [*kept, usage]
    body = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    desk.http.post("/v1/traces", json=body).raise_for_status()
    desk.client.wait_for_analysis(60)
    page.goto(f"{desk.dashboard_url}/fleet?where=verdict%3Dunknown")
    expect(page.locator(".notice h2")).to_have_text("None of these runs could be judged")
    expect(page.locator(".stat", has_text="Wasted")).to_contain_text("Unknown")
    expect(page.get_by_text("went wrong")).to_have_count(0)
    link(page, "See what they lack").click()
    expect(page.locator(".lack").first).to_be_visible()
