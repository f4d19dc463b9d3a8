"""From the Problems page to a problem's runs, and what a reader can say of them."""

import pytest
from playwright.sync_api import expect

from rotscope_collector.responses import OutcomeEntry
from support import chats
from support.dashboard import send

pytestmark = pytest.mark.browser

ERROR = "Error: the warehouse gate is welded shut"


@pytest.fixture(scope="module")
def run_ids(server):
    for number in range(3):
        send(server, chats.stuck(6, f"Open gate {number}.", ERROR), f"gate {number}")
    ids = [run.id for run in server.client.runs(q="welded").runs]
    entries = [
        OutcomeEntry(id, False, attributes={"site": f"s{n % 2}"}) for n, id in enumerate(ids)
    ]
    server.client.set_outcomes(entries)
    yield ids
    for id in ids:
        server.client.delete(id)


def test_a_problem_leads_to_its_runs_and_can_be_muted_and_brought_back(page, server, run_ids):
    page.goto(f"{server.dashboard_url}/problems")
    page.get_by_role("combobox", name="Filter").fill("site=s0")
    page.get_by_role("option", name="site=s0").first.click()
    page.keyboard.press("Escape")
    card = page.locator(".problem").filter(has_text="welded shut")
    card.get_by_role("link", name="2 of 2").click()
    expect(page.locator(".runs tbody tr")).to_have_count(2)
    page.go_back()
    card.get_by_role("button", name="Mute").click()
    expect(card).to_have_count(0)
    server.client.wait_for_analysis(60)
    assert server.client.summary(run_ids[0]).verdict == "clean"
    page.get_by_role("button", name="Undo").click()
    expect(card).to_have_count(1)


def test_the_run_page_takes_an_outcome_and_a_dismissal(page, server, run_ids):
    page.goto(f"{server.dashboard_url}/run?id={run_ids[1]}")
    page.get_by_role("button", name="Passed").click()
    expect(page.get_by_role("button", name="Passed")).to_have_attribute("aria-pressed", "true")
    assert server.client.summary(run_ids[1]).outcome.passed
    page.get_by_role("button", name="Dismiss").click()
    expect(page.get_by_text("No evidence of rot")).to_be_visible()
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_role("button", name="Dismiss")).to_be_visible()


def test_the_fleet_splits_by_a_key(page, server, run_ids):
    page.goto(f"{server.dashboard_url}/fleet?by=site")
    page.get_by_role("link", name="s1").first.click()
    expect(page.locator(".runs tbody tr")).to_have_count(1)
