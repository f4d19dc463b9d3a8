"""What a reader does, against a real collector, in a real browser."""

import gzip
import json
import re

import pytest
from playwright.sync_api import expect

from support import chats
from support.dashboard import drag_to_zoom, link, lone_dashboard, point_at_turn, send
from support.serving import serve

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def poisoned(samples):
    return samples["poisoned-wrong-bucket"]


def test_from_the_list_to_the_onset_its_text_its_origin_and_the_brief(page, server, poisoned):
    onset = poisoned.onset
    page.goto(server.dashboard_url)
    expect(page.locator(".runs tbody tr").first).to_contain_text("Poisoned")
    link(page, poisoned.task).click()

    expect(page.locator(".why h2")).to_have_text(
        f"Poisoned at turn {onset.turn}, first visible at turn {onset.symptom_turn}"
    )
    expect(page.locator(".figure")).to_contain_text(f"began at turn {onset.turn}")
    expect(page.locator(".remedy")).to_contain_text(f"Restart from turn {onset.turn - 1}")
    for answer in (".why", ".answer .stat", ".remedy", ".figure"):
        expect(page.locator(answer)).to_be_in_viewport(ratio=0.99)

    page.mouse.click(*point_at_turn(page, onset.symptom_turn))
    expect(page.locator(".sought .count")).to_have_text(str(onset.symptom_turn))
    page.locator(".sought .count").click()
    expect(page.locator(".turn-bar h2")).to_contain_text(f"Turn {onset.symptom_turn} of")
    expect(page.locator(".message mark").first).to_be_visible()

    page.get_by_role("button", name="This is wrong").click()
    expect(page.locator(".candidates")).to_contain_text(f"Turn {onset.turn}")
    page.reload()
    page.locator(".candidates").get_by_role("link", name=f"Turn {onset.turn}").first.click()
    expect(page.locator(".sought .count")).to_have_text(str(onset.turn))

    link(page, "Run").click()
    page.get_by_role("button", name="Copy the brief").click()
    expect(page.locator("[data-copied]")).to_have_count(1)
    assert page.evaluate("navigator.clipboard.readText()") == server.client.brief(poisoned.id)

    page.go_back()
    expect(page.locator(".sought .count")).to_have_text(str(onset.turn))


def test_selected_words_are_traced_back(page, server):
    data = json.dumps(chats.poisoned()).encode()
    [run_id] = server.client.import_bytes(data, "order.json").runs
    server.client.wait_for_analysis(60)
    page.goto(f"{server.dashboard_url}/turn?id={run_id}&turn=4")
    text = page.locator(".message", has_text="Call to pay").locator(".text")
    text.evaluate(
        """(element) => {
            const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
            while (!walker.nextNode().data.includes("475"));
            const node = walker.currentNode, start = node.data.indexOf("475");
            getSelection().setBaseAndExtent(node, start, node, start + 3);
        }"""
    )
    text.dispatch_event("mouseup")
    link(page, "Trace this back").click()
    expect(page.locator(".candidates li").first).to_contain_text("Turn 2")
    expect(page.get_by_label("The words that are wrong")).to_have_value("475")


def test_chinese_can_be_searched_and_the_search_shared(page, server, poisoned):
    task = next(run.task for run in server.client.runs().runs if re.match("[一-鿿]", run.task))
    page.goto(server.dashboard_url)
    page.get_by_placeholder("Search").fill(task[-6:-1])
    expect(page.locator(".task")).to_have_text([task])
    page.reload()
    expect(page.locator(".task")).to_have_text([task])


def test_a_filter_goes_into_the_address(page, server, poisoned):
    page.goto(server.dashboard_url)
    page.get_by_text(re.compile(r"^Clean \d+$")).click()
    expect(page).to_have_url(re.compile(r"\?verdict=clean$"))
    expect(page.locator(".runs .chip").first).to_have_text("Clean")
    assert set(page.locator(".runs .chip").all_inner_texts()) == {"Clean"}


def test_a_compaction_shows_the_rule_that_it_lost(page, server, poisoned):
    reports = (server.client.run(run.id) for run in server.client.runs().runs)
    report, rule = next(
        (report, report.beliefs[index])
        for report in reports
        for audit in report.compactions
        for index in audit.dropped
        if report.beliefs[index].kind == "rule"
    )
    page.goto(f"{server.dashboard_url}/beliefs?id={report.id}&turn=1")
    expect(page.locator("#compactions section").first).to_contain_text(rule.text)
    page.locator(".choices a", has_text="Rules").click()
    state = page.locator(".lane", has_text=rule.text).locator("> :last-child")
    expect(state).to_have_count(1)
    expect(state).to_have_text(re.compile("Stated|not yet"))
    page.get_by_role("slider").fill(str(report.compactions[0].turn))
    expect(state).to_have_text("Evicted")


def test_sub_agents_link_both_ways(page, server, poisoned):
    child = next(run for run in server.client.runs().runs if run.kind == "subagent")
    page.goto(f"{server.dashboard_url}/run?id={child.id}")
    page.get_by_role("link", name="Sub-agent of").click()
    expect(page.locator("h1")).to_have_text(server.client.summary(child.parent_id).task)
    expect(page.locator(".sought .note a")).to_have_text(child.task)
    link(page, "Run").click()
    expect(page.locator(".why h2")).to_have_text(f"Clean, but a sub-agent is {child.verdict}")
    whole = child.totals.cost_usd + server.client.summary(child.parent_id).totals.cost_usd
    expect(page.locator(".family")).to_have_text(f"${whole:.2f} with 1 sub-agent")
    drag_to_zoom(page, 3, 9)
    link(page, child.task).click()
    expect(page.locator("h1")).to_have_text(child.task)
    expect(page.locator(".figure .main-svg").first).to_be_in_viewport()
    expect(page.get_by_test_id("stMain")).to_have_js_property("scrollTop", 0)
    expect(page.get_by_role("button", name="Whole run")).to_be_hidden()


def test_fleet_shows_the_rate_of_the_chosen_finding(page, server, poisoned):
    page.goto(f"{server.dashboard_url}/fleet")
    page.locator(".intervals a", has_text="Loop").click()
    expect(page.get_by_role("heading", name="Loop by model")).to_be_visible()
    expect(page.locator(".compared")).to_contain_text("too little data")


def test_a_live_run_grows_and_the_reader_keeps_their_place(page, server):
    messages = chats.stuck(40, task="Roll out the live service.")
    page.goto(f"{server.dashboard_url}/?q=live service")
    expect(page.locator(".choices")).to_be_visible()
    send(server, messages[:42], "live")
    page.locator(".task").click()
    expect(page.locator(".page-head")).to_contain_text("20 turns")

    drag_to_zoom(page, 3, 9)
    place = """() => [
        document.querySelector("[data-testid=stMain]").scrollTop,
        document.querySelector(".figure").layout.xaxis.range,
    ]"""
    page.get_by_test_id("stMain").evaluate("main => main.scrollTo(0, 150)")
    before = page.evaluate(place)

    send(server, messages, "live")
    expect(page.locator(".page-head")).to_contain_text("40 turns")
    page.wait_for_function("() => document.querySelector('.figure').data[0].x.length === 40")
    assert page.evaluate(place) == before
    assert before[0] == 150


def test_an_unfolded_message_stays_so_through_an_update(page, server):
    messages = chats.healthy(9, task="Count these shelves: " + "north, " * 200)
    send(server, messages[:8], "folds")
    [run] = server.client.runs(q="Count these shelves").runs
    page.goto(f"{server.dashboard_url}/turn?id={run.id}&turn=2")
    page.get_by_label("The words that are wrong").fill("half typed")
    request = page.locator(".message", has_text="Count these shelves")
    expect(request.locator(".text")).to_be_hidden()
    request.locator("summary").click()
    send(server, messages, "folds")
    expect(page.locator(".turn-bar h2")).to_have_text("Turn 2 of 10")
    expect(request.locator(".text")).to_be_visible()
    expect(page.get_by_label("The words that are wrong")).to_have_value("half typed")


def test_figures_follow_the_theme(page, server, poisoned):
    page.goto(f"{server.dashboard_url}/run?id={poisoned.id}")
    bar, swatch = page.locator(".barlayer path").first, page.locator(".legend .swatch").first
    background = "element => getComputedStyle(element).backgroundColor"
    light = swatch.evaluate(background)
    expect(bar).to_have_css("fill", light)
    page.emulate_media(color_scheme="dark")
    expect(swatch).not_to_have_css("background-color", light)
    expect(bar).to_have_css("fill", swatch.evaluate(background))


@pytest.mark.parametrize("path", ["run", "run?id=nope", "turn?id={}&turn=9999", "beliefs?id=%2F"])
def test_a_bad_link_gets_a_plain_answer(page, server, poisoned, path):
    page.goto(f"{server.dashboard_url}/{path.format(poisoned.id)}")
    expect(page.locator(".notice h2")).to_have_text("Not found")


def test_a_turn_without_text_says_so_and_claims_nothing_else(page, server):
    spans = chats.spans(chats.healthy(), "counts only")
    for span in spans:
        kept = [item for item in span["attributes"] if "messages" not in item["key"]]
        span["attributes"] = [
            *kept,
            {"key": "gen_ai.usage.input_tokens", "value": {"intValue": 90}},
        ]
    body = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    server.http.post("/v1/traces", json=body).raise_for_status()
    server.client.wait_for_analysis(60)
    run = server.client.runs(verdict="unknown").runs[0]
    page.goto(f"{server.dashboard_url}/turn?id={run.id}")
    expect(page.locator(".notice h2")).to_have_text("The trace holds no message of this turn")
    expect(page.get_by_text("Nothing entered")).to_have_count(0)


def test_signing_in_to_an_empty_store_and_uploading(page, tmp_path):
    def file(name, data):
        return {"name": name, "mimeType": "application/octet-stream", "buffer": data}

    token, chat = "a-token-for-this-test", gzip.compress(json.dumps(chats.stuck()).encode())
    with serve(tmp_path, dashboard=True, token=token) as server:
        page.goto(server.dashboard_url)
        page.get_by_label("token").fill(token)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("h1")).to_have_text("No runs yet")
        expect(page.locator(".snippet").last).to_contain_text(server.url)
        assert token not in page.content()

        files = [file("notes.txt", b"shopping list"), file("部署.json.gz", chat)]
        page.locator("input[type=file]").set_input_files(files)
        expect(page.locator(".uploads li")).to_contain_text(["Not read", "Added"])
        link(page, "Connect").click()
        page.locator("input[type=file]").set_input_files(files[1:])
        expect(page.locator(".st-key-upload li")).to_contain_text(["Already here"])
        link(page, "Open the run").click()
        expect(page.locator(".why h2")).to_contain_text("Stuck since turn 1")


def test_the_page_says_when_the_collector_is_down_and_comes_back(page, tmp_path):
    with lone_dashboard(tmp_path) as (url, port):
        page.goto(f"{url}/fleet")
        expect(page.locator(".notice h2")).to_have_text("The collector is down")
        link(page, "Runs").click()
        with serve(tmp_path, http_port=port):
            expect(page.locator("h1")).to_have_text("No runs yet")
        expect(page.locator(".notice h2")).to_have_text("The collector is down")
    shown = "body => getComputedStyle(body, '::before').content"
    assert "rotscope serve" in page.locator("[role=dialog] > div").evaluate(shown)
