from pathlib import Path

import needs
import pytest


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # which the tests of maps do without

    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
    path = needs.chromium()
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=quiet)


@pytest.fixture
def visit(browser):
    """Opens a report. Afterwards, it must have caused no error and no request."""
    page, troubles = browser.new_page(), []
    page.on("console", lambda message: message.type == "error" and troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("dialog", lambda dialog: troubles.append(dialog))
    page.on(
        "request", lambda request: request.is_navigation_request() or troubles.append(request.url)
    )

    def open_report(path):
        page.goto(Path(path).resolve().as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_report
    page.close()
    assert not troubles
