"""Every page, and the report, on a phone and a tablet."""

import pytest
from playwright.sync_api import expect

from rotscope_analyzers.report import Report
from rotscope_dashboard import html_report

pytestmark = [pytest.mark.browser, pytest.mark.parametrize("width", [390, 768])]

PAGES = {
    "": ".task",
    "run?id={}": ".xtick",
    "conversation?id={}": ".exchange",
    "turn?id={}": ".blocks",
    "beliefs?id={}": ".lane",
    "fleet": ".xtick",
    "problems": ".problem",
    "spend": ".waster",
    "connect": ".snippet",
}
FAULTS = """() => {
    const all = (selector) => [...document.querySelectorAll(selector)];
    const box = (element) => element.getBoundingClientRect();
    const page = document.querySelector("[data-testid=stMain]") ?? document.documentElement;
    const lines = (text) => box(text).height / parseFloat(getComputedStyle(text).lineHeight);
    const overprints = (tick) => tick.nextSibling && box(tick).right > box(tick.nextSibling).left
        && box(tick).left < box(tick.nextSibling).right;
    return [
        ...(page.scrollWidth > page.clientWidth ? ["the page scrolls sideways"] : []),
        ...all(".task").filter((task) => box(task).width < 200).map(() => "a task is squeezed"),
        ...all(".xtick").filter(overprints).map((tick) => `${tick.textContent} overprints`),
        ...all(".stat .value")
            .filter((value) => !value.innerText.includes(" ") && lines(value) > 1.5)
            .map((value) => `${value.innerText} is broken`),
    ];
}"""


def test_the_pages_are_readable(page, server, samples, width):
    page.set_viewport_size({"width": width, "height": 2400})
    for path, ready in PAGES.items():
        page.goto(f"{server.dashboard_url}/{path.format(samples['stuck-dependency-conflict'].id)}")
        expect(page.locator(ready).first).to_be_visible()
        assert page.evaluate(FAULTS) == [], path


def test_the_report_is_readable(page, samples, tmp_path, width):
    path = tmp_path / "report.html"
    runs = [samples["stuck-dependency-conflict"], samples["healthy-pagination"]]
    path.write_text(html_report.render(Report(runs=runs)), encoding="utf-8")
    page.set_viewport_size({"width": width, "height": 2400})
    page.goto(path.as_uri())
    expect(page.locator(".xtick").first).to_be_visible()
    assert page.evaluate(FAULTS) == []
