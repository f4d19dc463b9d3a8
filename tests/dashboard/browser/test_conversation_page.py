"""Reading a run from start to end, searching it, and following a belief or a quote."""

import pytest
from playwright.sync_api import expect

from support import chats
from support.dashboard import link, store_chat, throttle

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def shelves(server):
    run_id = store_chat(server, chats.healthy(120, task="Count the annex."), "annex.json")
    return f"{server.dashboard_url}/conversation?id={run_id}"


def test_a_run_is_read_to_its_end_with_its_calls_folded(page, shelves):
    page.goto(shelves)
    expect(page.locator(".speech.user")).to_contain_text("Count the annex.")
    call = page.locator("#turn-2 .folded")
    expect(call.locator(".line")).to_have_text("count_shelf 2")
    expect(call.get_by_text("Shelf 2 holds")).to_be_hidden()
    call.locator("summary").click()
    expect(call.get_by_text("Shelf 2 holds")).to_be_visible()
    for first in (41, 81, 121):
        page.get_by_role("link", name="Read on").click()
        expect(page.locator(f"#turn-{first}")).to_be_in_viewport()
    expect(page.get_by_text("The end of the run")).to_be_visible()
    page.locator(".map").click()
    expect(page.locator(".sought .count")).to_have_text("61")


def test_a_search_marks_the_first_turn_and_keys_step_through_the_rest(page, shelves):
    page.goto(shelves)
    throttle(page)
    page.get_by_label("Search this run").fill("shelf 11")
    expect(page.locator(".status")).to_have_text("1 of 11: turn 11")
    expect(page.locator(".focus mark")).to_be_in_viewport()
    for key in ("Enter", "Escape", "n", "n", "p"):
        page.keyboard.press(key)
    expect(page.locator(".status")).to_have_text("3 of 11: turn 111")
    expect(page.locator("#turn-111 mark")).to_be_in_viewport()
    expect(page.locator(".map")).to_be_in_viewport()


def test_a_belief_is_followed_from_its_origin_to_its_refutation(page, server):
    report = server.client.run(store_chat(server, chats.poisoned(), "sum.json"))
    index, belief = next((n, b) for n, b in enumerate(report.beliefs) if b.refuted_by)
    address = f"/conversation?id={report.id}"
    page.goto(server.dashboard_url + address)
    page.get_by_label("Follow a belief").select_option(f"{address}&belief={index}")
    for change in belief.history:
        expect(page.locator(".status")).to_contain_text(f"{change.state} at turn {change.turn}")
        expect(page.locator(".focus mark").first).to_contain_text("475")
        page.keyboard.press("n")
    expect(page.locator(".note", has_text="Refuted belief begins here").first).to_be_visible()


def test_each_quote_of_a_finding_lands_on_its_words(page, server, samples):
    report = samples["poisoned-wrong-bucket"]
    finding = report.findings[report.episodes[report.onset.episode].findings[0]]
    page.goto(f"{server.dashboard_url}/run?id={report.id}")
    story = page.locator(".finding").first
    expect(story.locator(".believed")).to_contain_text(finding.belief)
    story.get_by_text("Found by").click()
    expect(story.locator(".detector pre")).to_contain_text(f'off = ["{finding.detector}"]')
    for number, evidence in enumerate(finding.evidence):
        story.locator(".chain .turn").nth(number).click()
        expect(page.locator(f"#turn-{evidence.turn} .focus mark").first).to_be_in_viewport()
        page.go_back()


def test_a_blame_candidate_in_a_long_block_is_marked_and_in_view(page, server):
    filler = "".join(f"line {n} is fine\n" for n in range(3000))
    messages = [
        *chats.opening("Find the port of the gateway."),
        *chats.step(1, "logs", {}, f"{filler}gateway listens on port 48213\n{filler}"),
        {"role": "assistant", "content": "The gateway uses port 48213."},
    ]
    run_id = store_chat(server, messages, "gateway.json")
    page.goto(f"{server.dashboard_url}/turn?id={run_id}&turn=2&text=48213")
    link(page.locator(".candidates"), "Turn 1").click()
    expect(page.locator(".focus mark")).to_contain_text("48213")
    expect(page.locator(".focus mark")).to_be_in_viewport()
