"""Start the dashboard by itself, and a browser to read it with."""

import json
import shutil
import subprocess
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from rotscope_dashboard import launch
from support import chats
from support.serving import eventually, free_ports, is_listening

LAPTOP = {"width": 1366, "height": 768}
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
]
STAY_ON_LOOPBACK = """
import pathlib, sys
log = pathlib.Path(__file__).with_name("strangers.txt")
log.touch()
def refuse_strangers(event, arguments):
    place = {"socket.connect": 1, "socket.getaddrinfo": 0}.get(event)
    if place is not None and "'127.0.0.1'" not in repr(arguments[place]):
        log.write_text(repr(arguments))
        raise OSError("only loopback")
sys.addaudithook(refuse_strangers)
"""


def chromium_path():
    names = ("chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium():
    if not chromium_path():
        raise SystemExit("Chromium is not on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path(), args=QUIET) as browser,
    ):
        yield browser


@contextmanager
def lone_dashboard(home, token=None, port=None):
    """Gives its address, and the free port on which it expects a collector.

    The test fails if the process looks up or connects to anything but 127.0.0.1.
    """
    any_port, collector_port = free_ports(2)
    port = port or any_port
    argv, variables = launch.command("127.0.0.1", port, f"http://127.0.0.1:{collector_port}", token)
    (home / "sitecustomize.py").write_text(STAY_ON_LOOPBACK)
    variables |= {"HOME": str(home), "PYTHONPATH": str(home)}
    with subprocess.Popen(argv, env=variables) as process:
        try:
            eventually(lambda: is_listening(port))
            yield f"http://127.0.0.1:{port}", collector_port
        finally:
            process.terminate()
    assert (home / "strangers.txt").read_text() == ""


def send(server, messages, name):
    """Send a chat as OTLP spans, and wait for its analysis."""
    body = {"resourceSpans": [{"scopeSpans": [{"spans": chats.spans(messages, name)}]}]}
    server.http.post("/v1/traces", json=body).raise_for_status()
    server.client.wait_for_analysis(60)


def place_of_turn(page, turn, lane="yaxis"):
    """Where a turn is on the screen, in one lane of the timeline."""
    figure = page.locator(".figure:has(.main-svg)").first
    figure.scroll_into_view_if_needed()
    return figure.evaluate(
        """(figure, [turn, lane]) => {
            const {xaxis, [lane]: yaxis} = figure._fullLayout;
            const {left, top} = figure.getBoundingClientRect();
            const middle = yaxis._offset + yaxis._length / 2;
            return [left + xaxis._offset + xaxis.d2p(turn), top + middle];
        }""",
        [turn, lane],
    )


def point_at_turn(page, turn, lane="yaxis"):
    x, y = place_of_turn(page, turn, lane)
    page.mouse.move(x - 1, y)
    page.mouse.move(x, y)
    page.locator(".hoverlayer .hovertext").first.wait_for()
    return x, y


def link(page, name):
    return page.get_by_role("link", name=name, exact=True).first


def drag_to_zoom(page, first, last):
    start, end = point_at_turn(page, first), point_at_turn(page, last)
    page.mouse.down()
    page.mouse.move(start[0], end[1], steps=5)
    page.mouse.up()
    page.get_by_role("button", name="Whole run").wait_for()


def store_chat(server, messages, name):
    """Returns the id of the run."""
    data = json.dumps({"model": "gpt-4o", "messages": messages}).encode()
    [run_id] = server.client.import_bytes(data, name).runs
    server.client.wait_for_analysis(60)
    return run_id


def throttle(page):
    """Slow the browser down, as a busy machine does."""
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setCPUThrottlingRate", {"rate": 4})
