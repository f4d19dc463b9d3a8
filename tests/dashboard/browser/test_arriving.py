"""Uploads, a store's first run, and signing in and out."""

import json

import pytest
from playwright.sync_api import expect

from support import chats
from support.dashboard import link, lone_dashboard, send, throttle
from support.serving import free_ports, serve

pytestmark = pytest.mark.browser


def upload(page, files):
    page.locator("input[type=file]").set_input_files(
        [
            {"name": name, "mimeType": "application/json", "buffer": json.dumps(data).encode()}
            for name, data in files.items()
        ]
    )


def request(spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def test_two_files_of_one_trace_both_open_its_run(page, server):
    spans = chats.spans(chats.healthy(6, task="Count the cellar."), "cellar", one_trace=True)
    page.goto(f"{server.dashboard_url}/connect")
    upload(page, {"late.json": request(spans[3:]), "early.json": request(spans[:3])})
    for number in range(2):
        page.get_by_role("link", name="Open the run").nth(number).click()
        expect(page.locator(".page-head")).to_contain_text("7 turns")
        page.go_back()


def test_a_file_that_comes_again_under_another_name_leads_to_its_runs(page, server):
    two = [chats.spans(chats.healthy(task=f"Count the {n}."), n) for n in ("attic", "loft")]
    page.goto(f"{server.dashboard_url}/connect")
    for name, outcome in (("first.json", "Added"), ("second.json", "Already here")):
        upload(page, {name: request([*two[0], *two[1]])})
        expect(page.locator(".uploads .chip")).to_have_text([outcome])
    link(page, "See the runs").click()
    expect(page.locator(".task")).to_have_count(2)


def test_the_first_page_keeps_the_outcomes_of_the_files_that_filled_it(page, tmp_path):
    with serve(tmp_path, dashboard=True) as server:
        page.goto(server.dashboard_url)
        expect(page.locator("h1")).to_have_text("No runs yet")
        throttle(page)
        upload(page, {f"{n}.json": chats.healthy(task=f"Count hall {n}.") for n in range(5)})
        expect(page.locator(".task")).to_have_count(5)
        send(server, chats.stuck(), "live")
        expect(page.locator(".task")).to_have_count(6)
        expect(page.locator(".uploads .chip")).to_have_text(["Added"] * 5)
        assert page.url == f"{server.dashboard_url}/"
        page.get_by_role("button", name="Close").click()
        expect(page.locator(".uploads")).to_have_count(0)


def test_the_first_run_to_arrive_is_listed_where_the_reader_is(page, tmp_path):
    with serve(tmp_path, dashboard=True) as server:
        page.goto(server.dashboard_url)
        expect(page.locator("input[type=file]")).to_be_attached()
        throttle(page)
        for count in (1, 2):
            send(server, chats.stuck(task=f"Deploy shop {count}."), f"shop {count}")
            expect(page.locator(".task")).to_have_count(count)
        assert page.url == f"{server.dashboard_url}/"


def test_a_server_that_comes_back_with_a_token_asks_for_it(page, tmp_path):
    [port], token = free_ports(1), "a-token-for-this-test"
    with lone_dashboard(tmp_path, port=port) as (url, _):
        page.goto(f"{url}/fleet")
        expect(page.locator(".notice h2")).to_be_visible()
    with lone_dashboard(tmp_path, token, port):
        page.get_by_label("token").fill(f" {token} ")
        page.get_by_role("button", name="Sign in").click()
        expect(page).to_have_url(f"{url}/fleet")
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("token")).to_be_visible()
        page.goto(f"{url}/fleet")
        expect(page.get_by_label("token")).to_be_visible()
