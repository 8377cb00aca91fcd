import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import CHAIN, KEYFRAME, serving

BROWSER = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(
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


def test_a_paste_from_answer_to_record(page, server):
    assert "script-src 'self';" in page.goto(server.url).headers["content-security-policy"]
    expect(page.locator("#index-status")).to_have_text("4 records")
    ask(page, CHAIN)
    expect(page.get_by_role("heading", name="Answered")).to_be_visible()
    expect(page.locator(".chain .role")).to_have_text(["Wrapper", "Root cause"])
    expect(page.locator(".paste mark.value").first).to_have_text("worker-3")
    expect(page.locator(".paste mark.matched").last).to_contain_text("cached keyframe")
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()").startswith("// before")

    page.locator("ol li", has_text="Clear/invalidate").get_by_role("link").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("mark")).to_contain_text("Clear/invalidate")
    expect(dialog.locator(".raises")).to_contain_text("raise ValueError(")
    expect(dialog.locator(".raises .keyword")).to_have_text("raise")
    page.keyboard.press("Escape")

    page.get_by_role("button", name="How do I prevent it?").click()
    expect(page.locator(".answer").last).to_contain_text("Invalidate the extra-key cache")
    page.goto(f"{server.url}/errors/{KEYFRAME}")
    expect(page.locator(".record h2")).to_contain_text("cached keyframe")


def test_examples_filter_and_verdicts(page, server):
    page.goto(server.url)
    page.locator("#examples button", has_text="cached keyframe").click()
    expect(page.locator(".answered")).to_be_visible()
    ask(page, "image generation stopped after the process restarted")
    expect(page.locator(".unsure")).to_contain_text("may not apply")
    expect(page.locator(".candidates li").first).to_contain_text("likely")
    page.get_by_label("Project").fill("other/project")
    page.keyboard.press("Enter")
    expect(page.locator(".no-match")).to_contain_text("without the filter")


def test_a_dropped_log_is_asked(page, server):
    page.goto(server.url)
    script = "bytes => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(bytes)], 'a.log')); return d; }"
    page.dispatch_event(
        "#question",
        "drop",
        {"dataTransfer": page.evaluate_handle(script, list(CHAIN.encode("utf-16")))},
    )
    expect(page.locator(".answered")).to_contain_text("cached keyframe")


def test_hostile_text_stays_text_and_fits_a_phone(page, server):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(server.url)
    ask(page, "gremlin invasion detected in sector <b>7</b> <img src=x onerror=alert(1)>")
    expect(page.locator(".answer")).to_contain_text("<script>alert(1)</script>")
    page.get_by_role("link", name="Source 1", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text("<svg onload")
    assert not page.locator("body :is(img, script, svg, b, i, a[href^=javascript])").count()
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_it_asks_for_the_key_and_says_when_the_server_is_gone(page, index, encoder):
    with serving(index, WHYERR_API_KEY="sesame") as server:
        page.goto(server.url)
        for key, then in (("wrong", "refused that key"), ("sesame", "Try one from this index")):
            page.get_by_label("needs its API key").fill(key)
            page.keyboard.press("Enter")
            expect(page.get_by_text(then)).to_be_visible()
    ask(page, CHAIN)
    expect(page.get_by_role("alert")).to_contain_text("whyerr serve")


def test_the_api_docs_load_from_this_server_alone(page, server):
    page.goto(f"{server.url}/docs")
    expect(page.get_by_text("/api/ask").first).to_be_visible()
