"""The Run and Turn pages: what a click leads to, what is compared, and the reader's place."""

import re

import pytest
from playwright.sync_api import expect

from support import chats
from support.dashboard import drag_to_zoom, link, place_of_turn, store_chat, throttle

pytestmark = pytest.mark.browser


def click_timeline(page, turn, lane="yaxis"):
    page.mouse.click(*place_of_turn(page, turn, lane))
    opened = int(page.locator(".sought .count").inner_text())
    page.go_back()
    return opened


def test_a_click_on_the_timeline_opens_what_is_under_it(page, server, samples):
    stuck = samples["stuck-dependency-conflict"]
    page.goto(f"{server.dashboard_url}/run?id={stuck.id}")
    assert click_timeline(page, stuck.onset.turn + 8) == stuck.onset.turn + 8  # in the loop's band
    drag_to_zoom(page, 2, 8)
    assert click_timeline(page, 4, "yaxis4") == 4  # no finding is on screen
    compacted = samples["rule-lost-to-compaction"]
    page.goto(f"{server.dashboard_url}/run?id={compacted.id}")
    turn = compacted.compactions[0].turn
    assert click_timeline(page, turn - 0.55) == turn


def test_back_returns_to_the_zoom_and_the_scroll(page, server, samples):
    page.goto(f"{server.dashboard_url}/run?id={samples['poisoned-wrong-bucket'].id}")
    drag_to_zoom(page, 3, 9)
    throttle(page)
    zoom = "() => document.querySelector('.figure').layout?.xaxis.range"
    before, main = page.evaluate(zoom), page.get_by_test_id("stMain")
    quote = page.locator(".chain .turn").first
    quote.evaluate("link => link.scrollIntoView({block: 'center'})")
    top = main.evaluate("main => main.scrollTop")
    quote.click()
    expect(page.locator(".focus mark").first).to_be_visible()
    page.go_back()
    expect(page.get_by_role("button", name="Whole run")).to_be_visible()
    expect(main).to_have_js_property("scrollTop", top)
    assert top > 0
    assert page.wait_for_function(zoom).json_value() == before


def test_a_search_that_is_typed_slowly_is_one_step_back(page, server, samples):
    page.goto(server.dashboard_url)
    field = page.get_by_placeholder("Search")
    field.click()
    throttle(page)
    entries = page.evaluate("history.length")
    field.press_sequentially("React", delay=500)
    expect(page.locator(".task")).to_have_text([samples["stuck-dependency-conflict"].task])
    expect(page).to_have_url(re.compile("q=React$"))
    assert page.evaluate("history.length") == entries + 1
    page.go_back()
    expect(field).to_have_value("")


def test_figures_that_overlap_say_so(page, server, samples):
    report = samples["diluted-log-dump"]
    assert sum(f.wasted_tokens for f in report.findings) > report.totals.wasted_tokens
    page.goto(f"{server.dashboard_url}/run?id={report.id}")
    expect(page.locator(".overlap")).to_contain_text(f"${report.totals.wasted_usd:.2f}")


def test_a_call_and_its_result_are_compared_by_word(page, server):
    messages = chats.opening("Pin the picker.")
    for number, version in enumerate(("2.8.1", "3.0.0"), 1):
        arguments = {"path": "package.json", "line": f'"picker": "{version}"'}
        messages += chats.step(number, "pin", arguments, f"Pinned the picker at {version}")
    page.goto(f"{server.dashboard_url}/turn?id={store_chat(server, messages, 'pin.json')}&turn=2")
    expect(page.locator(".diff del")).to_have_text(["2.8.1", "2.8.1"])
    expect(page.locator(".diff ins")).to_have_text(["3.0.0", "3.0.0"])
    expect(page.locator("pre.diff").first).to_contain_text('line: "picker": "')


def test_in_a_loop_the_previous_attempt_is_the_loops_last_call(page, server):
    messages = chats.opening("Build the site.")
    messages += chats.step(1, "shell", {"command": "make site --jobs 4"}, "Built 4 pages")
    for number, word in enumerate(("docs", "feed", "blog", "shop"), 2):
        messages += chats.step(number, "read", {"path": f"{word}.md"}, f"All about the {word}")
    commands = ["make site"] * 5 + ["make site --jobs 4", "make site"]
    for number, command in enumerate(commands, 6):
        messages += chats.step(number, "shell", {"command": command}, "Error: no rule for site")
    page.goto(f"{server.dashboard_url}/turn?id={store_chat(server, messages, 'site.json')}&turn=11")
    expect(page.locator(".card", has_text="Previous attempt").locator(".turn")).to_have_text(
        "Turn 10"
    )


def test_all_of_a_windows_blocks_are_listed_on_request_by_their_file(page, server):
    messages = chats.opening("Read the modules.")
    for number in range(1, 13):
        text = f"def rule_{number}(): pass\n" * (20 + number)
        messages += chats.step(number, "Read", {"file_path": f"src/m{number}.py"}, text)
    page.goto(f"{server.dashboard_url}/turn?id={store_chat(server, messages, 'all.json')}&turn=12")
    names = page.locator("#largest .name")
    expect(names.first).to_have_text("Result of Read: src/m11.py")
    link(page.locator("#largest"), "Show all 24").click()
    expect(names).to_have_count(24)
