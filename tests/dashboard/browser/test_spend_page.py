import pytest
from playwright.sync_api import expect

from support.conversations import with_a_break
from support.transcripts import jsonl

pytestmark = pytest.mark.browser


def test_from_a_project_to_its_dearest_run_and_what_to_do_there(page, server):
    talk = with_a_break().ask("New task: name the release.").read(1)
    (run_id,) = server.client.import_bytes(jsonl(talk.lines), "s1.jsonl").runs
    cost = (
        f"${server.client.wait_for_analysis(60) and server.client.run(run_id).totals.cost_usd:.2f}"
    )
    page.goto(f"{server.dashboard_url}/spend")
    page.get_by_role("link", name="shop", exact=True).click()
    expect(page.get_by_role("heading", name="By run")).to_be_visible()
    expect(page.locator(".totals")).to_contain_text(cost)
    expect(page.get_by_text("Clear before a break")).to_be_visible()

    page.get_by_role("link", name="Work out how the cart is priced.").click()
    expect(page.locator(".remedy .value")).to_have_text("Clear and restart")
    expect(page.get_by_text(f"{cost} at list prices")).to_be_visible()
    expect(page.get_by_text("claude --resume s1")).to_be_visible()
    server.client.delete(run_id)
