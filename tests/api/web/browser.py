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


def launch(chromium, **options):
    arguments = ["--disable-background-networking"]
    return chromium.launch(executable_path=BROWSER, args=arguments, **options)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright.chromium)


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


def stop_clock(page):
    """The page then polls the server only when a test moves its clock on."""
    page.clock.install(time=0)
    page.clock.pause_at(60)


def stored(page):
    return page.evaluate("JSON.stringify([sessionStorage, localStorage])")


def come_back(page):
    """As from another tab. A headless browser hides none."""
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
