"""A trace with markup in every field, on every page and in the report."""

import json
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from rotscope_analyzers.report import Report, SourceError
from rotscope_dashboard import html_report
from support import chats
from support.dashboard import point_at_turn

pytestmark = pytest.mark.browser

# Were any of it rendered, it would ask the page's own host for /planted.
NAME = "<b>**x**</b>$y$![](/planted)"
MARKUP = (
    f"{NAME} <img src=/planted onerror=alert(1)> <a href='/planted'>link</a> [link](/planted) "
    '"></script><style>*{display:none}</style> :red[x] :smile: var(--ink) %{y} \ud800\0'
)
RENDERED = (
    "[src*=planted], a[href$='/planted']:not([href*='?']), svg a, .rs b, .rs style, .rs script, "
    ".katex, [data-testid=stMarkdownContainer] :is(strong, img, a), [role=option] :is(b, strong)"
)


@pytest.fixture(scope="module")
def run(server):
    messages = chats.opening(f"{MARKUP}. Never edit {NAME}.")
    for number in range(1, 6):
        arguments = {NAME: MARKUP}
        messages += chats.step(number, NAME, arguments, f"Error: {MARKUP}", say=MARKUP)
    data = json.dumps({"model": NAME, "messages": messages}).encode()
    [run_id] = server.client.import_bytes(data, "<b>**x**.json").runs
    server.client.wait_for_analysis(60)
    return server.client.run(run_id)


@pytest.fixture(autouse=True)
def nothing_planted_is_fetched(page):
    fetched = []
    page.on("request", lambda request: fetched.append(request.url.partition("?")[0]))
    page.on("dialog", lambda dialog: fetched.append("planted dialog"))
    yield
    assert [url for url in fetched if "planted" in url] == []


def assert_plain(page):
    expect(page.locator(".rs").filter(has_text=NAME).first).to_be_visible()
    assert page.locator(RENDERED).count() == 0


@pytest.mark.parametrize(
    "path",
    [
        f"?q={quote(NAME)}",
        "run?id={}",
        f"problems?by=model&where=model%3D{quote(NAME)}",
        f"turn?id={{}}&turn=4&text={quote(NAME)}",
        "beliefs?id={}",
        f"conversation?id={{}}&q={quote(NAME)}",
        f"?figure=tool:{quote(NAME)}",
        "fleet",
        "spend?by=run",
        "spend?by=model",
        f"run?id={quote(NAME)}",
    ],
)
def test_on_every_page(page, server, run, path):
    page.goto(f"{server.dashboard_url}/{path.format(run.id)}")
    assert_plain(page)


def test_in_the_filters(page, server, run):
    page.goto(server.dashboard_url)
    page.get_by_role("combobox", name="Any model").click()
    page.get_by_role("option", name=NAME).click()
    expect(page.locator(".task")).to_have_count(1)
    assert_plain(page)


def test_in_the_name_of_an_upload(page, server):
    name = "**x** $y$ <b>z.txt"
    page.goto(f"{server.dashboard_url}/connect")
    file = {"name": name, "mimeType": "text/plain", "buffer": b"no trace"}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.locator(".st-key-upload li")).to_contain_text(name)
    assert page.locator(RENDERED).count() == 0


def assert_plain_tooltips(page, run):
    for turn, lane in ((2, "yaxis"), (run.findings[0].turn, "yaxis4")):
        point_at_turn(page, turn, lane)
        expect(page.locator(".hoverlayer .hovertext").first).to_contain_text("<b>**x**</b>")
        assert_plain(page)


def test_in_tooltips(page, server, run):
    page.goto(f"{server.dashboard_url}/run?id={run.id}")
    assert_plain_tooltips(page, run)


def test_in_a_report_which_needs_nothing_but_itself(page, run, tmp_path):
    path, fetched = tmp_path / "report.html", []
    report = Report(runs=[run], errors=[SourceError(MARKUP, MARKUP)])
    path.write_text(html_report.render(report), encoding="utf-8")
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(path.as_uri())
    expect(page.locator(".why h2")).to_contain_text("Stuck since turn 1")
    assert_plain_tooltips(page, run)
    assert fetched == [path.as_uri()]
