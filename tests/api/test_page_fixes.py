import pytest
from playwright.sync_api import expect

from tests.api.browser import ask, browser, needs_browser, page, press
from tests.support import CHAIN, KEYFRAME, RPC, SEED_FILES, serving, until

__all__ = ["browser", "page"]  # Fixtures.
pytestmark = needs_browser
KEY = "write+me"
WRITER = {"Authorization": f"Bearer {KEY}"}


@pytest.fixture(scope="module")
def team(tmp_path_factory, encoder):
    index = tmp_path_factory.mktemp("fixes") / "index"
    options = ["--write-key", KEY, "--keep-gaps", "--no-handbook"]
    with serving(index, *SEED_FILES, *options) as server:
        yield server.wait_until_embedded()


def save_fix(page, text):
    page.get_by_label("What fixed it?").fill(text)
    press(page, "Save")


def test_a_fix_of_a_known_error_is_added_edited_and_deleted(page, team):
    page.goto(f"{team.url}/#key={KEY}")
    expect(page).to_have_url(f"{team.url}/")
    ask(page, CHAIN)
    press(page, "Add our fix")
    page.get_by_label("Your name").fill("<b>on call</b>")
    save_fix(page, "Flush <img src=x onerror=alert(1)>:\n```\ncache flush\ncache warm\n```")
    fix = page.locator(".answer .fix")
    expect(fix.locator("pre")).to_have_text("cache flush\ncache warm")
    expect(fix).to_contain_text("<b>on call</b>")
    assert not page.locator("body :is(img, b)").count()

    press(fix, "Edit")
    expect(page.get_by_label("What fixed it?")).to_have_value(
        team.get(f"/api/errors/{KEYFRAME}").json()["record"]["teamFixes"][0]["text"]
    )
    save_fix(page, "Restart the stage.")
    expect(fix).to_contain_text("Restart the stage.")

    page.get_by_role("link", name="Source 1", exact=True).click()
    press(page.get_by_role("dialog", name="Record"), "Delete")
    press(page.get_by_role("dialog", name="Delete this fix?"), "Delete")
    expect(page.locator(".fix")).to_have_count(0)
    assert not team.get(f"/api/errors/{KEYFRAME}").json()["record"].get("teamFixes")


def test_an_unknown_error_is_drafted_for_correction_once_the_key_is_given(page, team):
    page.goto(team.url)
    ask(page, "INFO mail to ann@example.com\nQuotaError: tenant 4411 ran out of marmalade jars")
    press(page, "Add our fix")
    page.get_by_label("needs the write key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_text("refused that key")).to_be_visible()
    page.get_by_label("needs the write key").fill(KEY)
    page.keyboard.press("Enter")
    message = page.get_by_label("The error's message")
    expect(message).not_to_be_empty()
    drafted = message.input_value()
    assert "marmalade jars" in drafted and "4411" not in drafted and "ann@" not in drafted
    message.fill(drafted.replace("marmalade", "{flavour}"))
    save_fix(page, "Order more jars.")
    expect(page.locator(".answered .fix")).to_contain_text("Order more jars.")
    other = team.ask("QuotaError: tenant 9 ran out of honey jars")
    assert other["verdict"] == "answered" and "{flavour}" in other["matches"][0]["message"]


def test_a_browser_votes_once(page, team):
    page.goto(f"{team.url}/errors/{RPC}")
    press(page, "This helped")
    press(page, "This helped 1")
    page.reload()
    expect(page.get_by_role("button", name="This helped 1", pressed=True)).to_be_visible()
    press(page, "This didn't")
    expect(page.locator(".votes button")).to_have_text(["This helped", "This didn't 1"])


def test_gaps_and_failing_fixes_are_listed_and_a_gap_is_closed_from_there(page, team):
    for shard in (3, 4):
        team.ask(f"ShardError: shard {shard} has wandered off the map")
    body = {"error": "KilnError: the kiln is too cold for glazing", "text": "Wait a while."}
    fix = team.post("/api/fixes", json=body, headers=WRITER).json()
    for voter in "abc":
        vote = {"recordId": fix["recordId"], "fixId": fix["id"], "helpful": False, "voter": voter}
        team.post("/api/votes", json=vote).raise_for_status()
    until(lambda: '"count":2' in team.get("/api/gaps", headers=WRITER).text)

    page.goto(f"{team.url}/#key={KEY}")
    expect(page.get_by_text("This server keeps gaps")).to_be_visible()
    page.get_by_role("link", name="Gaps").click()
    expect(page.locator("li", has_text="Wait a while.")).to_contain_text("didn't help 3")
    gap = page.locator(".gap", has_text="wandered off")
    expect(gap).to_contain_text("2 times")
    press(gap, "Add our fix")
    save_fix(page, "Call it back.")
    expect(gap).to_have_count(0)
    assert "Call it back." in team.ask("ShardError: shard 8 has wandered off the map")["answer"]


def test_a_server_without_a_write_key_says_so_before_anything_is_typed(page, server):
    page.goto(f"{server.url}/errors/{RPC}")
    press(page, "Add our fix")
    expect(page.get_by_role("alert")).to_contain_text("--write-key")
    expect(page.get_by_role("link", name="Gaps")).to_be_hidden()
