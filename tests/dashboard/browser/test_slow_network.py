"""Streamlit fetches the script of each kind of element separately, so they come in any order."""

import re

import pytest
from playwright.sync_api import expect

from support.dashboard import link

pytestmark = pytest.mark.browser

SCRIPT_OF_ST_HTML = re.compile(r"/static/js/Html\.")
# Notes whether the panels have their styles, each time the page changes.
WATCH_STYLES = """
window.styled = new Set();
new MutationObserver(() => {
    for (const panel of document.querySelectorAll(".rs")) {
        styled.add(getComputedStyle(panel).getPropertyValue("--ink") !== "");
    }
}).observe(document, {childList: true, subtree: true});
"""


def test_a_panel_is_never_shown_without_its_styles(page, server, samples):
    page.route(SCRIPT_OF_ST_HTML, lambda route: None)  # never answered
    page.add_init_script(WATCH_STYLES)
    page.goto(f"{server.dashboard_url}/run?id={samples['stuck-dependency-conflict'].id}")
    expect(page.locator(".xtick").first).to_be_visible()
    link(page, "Beliefs").click()
    expect(page.locator(".lane").first).to_be_visible()
    assert page.evaluate("[...styled]") == [True]
