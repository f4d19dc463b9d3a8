import json

import pytest
from playwright.sync_api import expect

from support.judge import FINDING, completion, endpoint, misread
from support.serving import serve

pytestmark = pytest.mark.browser


def open_run(page, server):
    [id] = server.client.import_bytes(json.dumps(misread()).encode(), "lamp.json").runs
    server.client.wait_for_analysis()
    page.goto(f"{server.dashboard_url}/run?id={id}")
    expect(page.get_by_text("Not reviewed: no rule looks for")).to_be_visible()


def test_the_button_names_the_price_before_it_sends_and_the_answer_stays_text(page, tmp_path):
    belief = "<b>Lamps</b> **can** be [refunded](x)"
    with endpoint() as model:
        model.script = [completion(json.dumps({"findings": [FINDING | {"belief": belief}]}))]
        settings = model.settings(tmp_path, 'when = "asked"')
        with serve(tmp_path, dashboard=True, settings=settings) as server:
            open_run(page, server)
            page.get_by_role("button", name="Review").click()
            expect(page.get_by_text("This sends")).to_contain_text("gpt-4o at 127.0.0.1")
            assert not model.requests
            page.get_by_role("button", name="Send").click()
            expect(page.locator(".answer")).to_contain_text(belief)
            expect(page.locator(".st-key-review")).to_have_count(0)
            page.goto("about:blank")


def test_with_no_model_it_says_how_to_set_one(page, server):
    open_run(page, server)
    expect(page.locator(".st-key-review")).to_contain_text('command = "claude-code"')
    expect(page.get_by_role("button", name="Review")).to_have_count(0)
