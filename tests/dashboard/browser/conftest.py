import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from rotscope.serving import demo
from support.dashboard import LAPTOP, chromium, chromium_path
from support.serving import serve


# Playwright keeps an event loop running, in which no other test could start its own.
@pytest.fixture(scope="module")
def browser():
    if not chromium_path():
        if os.environ.get("CI") == "true":
            pytest.fail("Chromium is not on PATH, and CI must run the browser tests")
        pytest.skip("Chromium is not on PATH, so the browser tests did not run")
    expect.set_options(timeout=40_000)  # nothing here is timed, and CI machines are slow
    with chromium() as started:
        yield started


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with serve(tmp_path_factory.mktemp("dashboard"), dashboard=True) as started:
        yield started


@pytest.fixture(scope="package")
def samples(server):
    """By its name, the report of each sample's main run."""
    imported = {
        path.name.partition(".")[0]: server.client.import_bytes(path.read_bytes(), path.name)
        for path in demo.samples()
    }
    server.client.wait_for_analysis(120)
    reports = ((name, server.client.run(id)) for name, each in imported.items() for id in each.runs)
    return {name: report for name, report in reports if report.kind == "main"}


@pytest.fixture
def page(browser):
    """A page that fails its test if it throws, or so much as tries to reach another host."""
    faults = []

    def stop_strangers(route):
        faults.append(route.request.url)
        route.abort()

    def is_stranger(url):
        return urlsplit(url).hostname not in ("127.0.0.1", None)

    permissions = ["clipboard-read", "clipboard-write"]
    with browser.new_context(viewport=LAPTOP, permissions=permissions) as context:
        context.set_default_timeout(40_000)
        context.route(is_stranger, stop_strangers)
        opened = context.new_page()
        opened.on("pageerror", lambda error: faults.append(str(error)))
        opened.on("websocket", lambda s: is_stranger(s.url) and faults.append(s.url))
        # The policy stops a request before it is made, and says so on the console.
        opened.on("console", lambda m: "Security Policy" in m.text and faults.append(m.text))
        yield opened
        assert opened.get_by_test_id("stException").count() == 0
    assert faults == []
