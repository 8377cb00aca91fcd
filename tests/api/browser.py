"""A real browser for the page's tests. A page fails its test if its script does, or if it leaks."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
needs_browser = pytest.mark.skipif(
    not BROWSER and not os.environ.get("CI"), reason="the page's tests need Chromium on PATH"
)
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=BROWSER, args=["--disable-background-networking"]
        )


@pytest.fixture
def page(browser):
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    page, trouble, addresses = context.new_page(), [], []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: trouble.append(dialog.message))
    page.on(
        "console",
        lambda message: "Content Security Policy" in message.text and trouble.append(message.text),
    )
    page.on("request", lambda request: addresses.append(request.url))
    yield page
    context.close()
    assert not trouble
    assert all(
        url.startswith(("http://127.0.0.1:", "data:")) and "worker-3" not in url
        for url in addresses
    )


def ask(page, text):
    page.get_by_label("Describe the error").fill(text)
    page.keyboard.press("Control+Enter")


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def clipboard(page):
    return page.evaluate("navigator.clipboard.readText()")
