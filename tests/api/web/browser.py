"""A real browser for the page's tests. A page fails its test if its script does, or if it leaks."""

import os
import shutil
import threading
from contextlib import contextmanager

import httpx
import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from api.http.app import create_app
from api.runtime.service import Service
from api.settings import Settings
from tests.support import Server, until
from whyerr.library import Library

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
needs_browser = pytest.mark.skipif(
    not BROWSER and not os.environ.get("CI"), reason="the page's tests need Chromium on PATH"
)
expect.set_options(timeout=20_000)
DISABLED_FEATURES = [
    # Each window would start renderers for its address bar, at a third of a test's cost.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI",
    "SpareRendererForSitePerProcess",
    # This switch replaces Playwright's own, so it repeats what matters of that.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,PaintHolding,HttpsUpgrades",
    "MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,LensOverlay,Translate",
]


class LocalServer(Server):
    def __init__(self, url):
        httpx.Client.__init__(self, base_url=url, timeout=60)
        self.url = url


@contextmanager
def serving_here(index, encoder, *paths, handbook=False, **settings):
    """The whole app in a thread, which spares the seconds that a process takes to start."""
    library = Library.open(index, encoder=encoder)
    library.add(*paths)
    library.prepare(handbook=handbook)
    service = Service(library, Settings(**settings))
    service.open()
    server = uvicorn.Server(uvicorn.Config(create_app(service), port=0, log_config=None, ws="none"))
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        until(lambda: server.started)
        port = server.servers[0].sockets[0].getsockname()[1]
        with LocalServer(f"http://127.0.0.1:{port}") as client:
            client.library = library
            yield client
    finally:
        server.should_exit = True
        thread.join()


def launch(chromium, **options):
    arguments = [
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        f"--disable-features={','.join(DISABLED_FEATURES)}",
    ]
    return chromium.launch(executable_path=BROWSER, args=arguments, **options)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield launch(playwright.chromium)


@pytest.fixture
def page(browser):
    context = browser.new_context(
        permissions=["clipboard-read", "clipboard-write"], viewport={"width": 800, "height": 600}
    )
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
