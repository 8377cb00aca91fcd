import itertools
import re

import pytest
from playwright.sync_api import expect

from tests.api.web.browser import (
    ask,
    browser,
    come_back,
    launch,
    needs_browser,
    page,
    press,
    serving_here,
    stop_clock,
    stored,
)
from tests.support import CHAIN, KEYFRAME, RPC, SEED_FILES, many, until

__all__ = ["browser", "page"]  # Fixtures.
pytestmark = needs_browser
KEY = "write+me"
WRITER = {"Authorization": f"Bearer {KEY}"}
SECRET = "Log in:\n```\nexport DB_PASSWORD=hunter2x9\ndb connect\n```"
SEEDS = itertools.count()


@pytest.fixture(scope="module")
def team(tmp_path_factory, encoder):
    index = tmp_path_factory.mktemp("fixes") / "index"
    with serving_here(index, encoder, *SEED_FILES, write_key=KEY, keep_gaps=True) as server:
        yield server.wait_until_embedded()


def unknown_error():
    name, message = many(1, seed=next(SEEDS))[0]["errorMessage"].split(" ", 1)
    return f"{name.title()}Error: {message}"


class Fix:
    """One for a new error, as a teammate writes and changes it."""

    def __init__(self, team, text="Rewind the spool."):
        self._team, self.error = team, unknown_error()
        saved = team.post("/api/fixes", json={"error": self.error, "text": text}, headers=WRITER)
        self.id, self.record_id = saved.json()["id"], saved.json()["recordId"]

    def edit(self, text):
        reply = self._team.put(f"/api/fixes/{self.id}", json={"text": text}, headers=WRITER)
        reply.raise_for_status()

    def delete(self):
        self._team.delete(f"/api/fixes/{self.id}", headers=WRITER).raise_for_status()

    def texts(self):
        return texts(self._team, self.record_id)

    def votes(self):
        return self._team.get(f"/api/votes/{self.record_id}").json()["fixes"][self.id]


@pytest.fixture
def writer(page, team):
    """A tab with the write key."""
    stop_clock(page)
    page.goto(f"{team.url}/#key={KEY}")
    expect(page.locator("#index-status")).to_contain_text("records")
    return page


@pytest.fixture
def fix(writer, team):
    """It leads the answer in the writer's tab."""
    fix = Fix(team)
    ask(writer, fix.error)
    expect(writer.locator(".fix")).to_contain_text("Rewind the spool.")
    return fix


def texts(team, record_id):
    record = team.get(f"/api/errors/{record_id}").json().get("record", {})
    return [fix["text"] for fix in record.get("teamFixes", [])]


def gap_counts(team, error):
    gaps = team.get("/api/gaps", headers=WRITER).json()["gaps"]
    return [gap["count"] for gap in gaps if gap["message"] == error]


def save_fix(page, text):
    page.get_by_label("What fixed it?").fill(text)
    press(page, "Save")


def test_a_fix_of_a_known_error_is_added_edited_and_deleted(page, team):
    page.goto(f"{team.url}/#key={KEY}")
    expect(page).to_have_url(f"{team.url}/")
    ask(page, CHAIN)
    press(page, "Add our fix")
    page.get_by_label("Every error that this record answers").check()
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


def test_a_fix_under_an_answer_stays_with_its_paste_unless_it_is_widened(writer, team):
    line = "IndexError: spindle index out of range"
    known = {"id": "spindle", "repo": "loom", "errorMessage": line, "solutions": ["Count them."]}
    team.post("/api/records", json=known, headers=WRITER).raise_for_status()
    here = f'Traceback (most recent call last):\n  File "/app/loom.py", line 3, in weave\n{line}'
    there = here.replace("weave", "spin")
    ask(writer, here)
    press(writer, "Add our fix")
    expect(writer.get_by_role("dialog")).to_contain_text("only in weave of loom.py")
    save_fix(writer, "Narrow.")
    expect(writer.locator(".fix")).to_contain_text("Narrow.")
    expect(writer.locator(".answer")).to_contain_text("Count them.")
    assert team.ask(there)["matches"][0]["id"] == "spindle" and not texts(team, "spindle")
    press(writer, "Add our fix")
    writer.get_by_label("with any values, in any place").check()
    save_fix(writer, "Wide.")
    expect(writer.locator("#notice")).to_contain_text("wherever it is printed")
    assert "Wide." in team.ask(there)["answer"]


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


def test_a_fix_changed_on_its_records_page_is_changed_in_every_thread(writer, team, fix):
    ask(writer, f"again\n{fix.error}")
    expect(writer.locator(".paste h3")).to_have_text("In your paste, line 2")
    writer.goto(f"{team.url}/errors/{fix.record_id}")
    press(writer, "Edit")
    save_fix(writer, "Swap the bobbin.")
    expect(writer.locator(".fix")).to_contain_text("Swap the bobbin.")
    writer.get_by_role("link", name="Ask", exact=True).click()
    expect(writer.locator(".answer .fix")).to_contain_text("Swap the bobbin.")
    writer.reload()
    expect(writer.locator(".answer .fix")).to_contain_text("Swap the bobbin.")

    writer.go_back()
    expect(writer.locator(".record .fix")).to_contain_text("Swap the bobbin.")
    press(writer, "Delete")
    press(writer.get_by_role("dialog"), "Delete")
    expect(writer.get_by_text("The fix is deleted.")).to_be_visible()
    assert not re.search("spool|bobbin", stored(writer))
    for _ in range(2):
        writer.go_back()
        expect(writer.locator(".no-match")).to_be_visible()


def test_back_doesnt_take_a_fix_from_the_browsers_cache(browser, team):
    fix = Fix(team)
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{team.url}/errors/{fix.record_id}")
        expect(page.locator(".fix")).to_contain_text("Rewind the spool.")
        page.goto(f"{team.url}/healthz")
        fix.edit("Swap the bobbin.")
        page.go_back()
        page.locator(".fix").wait_for()
        assert "Swap the bobbin." in page.locator(".fix").inner_text()


def test_back_renews_a_page_that_the_browser_kept_in_memory(browser, team):
    fix, switch = Fix(team), "--disable-back-forward-cache"
    with launch(browser.browser_type, ignore_default_args=[switch]) as as_installed:
        page = as_installed.new_page()
        page.goto(team.url)
        ask(page, fix.error)
        expect(page.locator(".fix")).to_contain_text("Rewind the spool.")
        page.evaluate(
            "addEventListener('pageshow', () => (window.shown = document.body.innerText))"
        )
        page.goto(f"{team.url}/errors/{fix.record_id}")
        with page.expect_event("framenavigated"):
            page.evaluate("history.back()")
        assert "spool" not in until(lambda: page.evaluate("window.shown"))


def test_an_open_answer_follows_a_teammates_edit_and_delete(writer, fix):
    assert "spool" not in stored(writer)
    fix.edit("Swap the bobbin.")
    writer.clock.fast_forward(5000)
    expect(writer.locator(".fix")).to_contain_text("Swap the bobbin.")
    expect(writer.locator("#notice")).to_contain_text("Someone has just edited")
    fix.delete()
    come_back(writer)
    expect(writer.locator(".no-match")).to_be_visible()
    expect(writer.locator("#notice")).to_contain_text("Someone has just deleted")


def test_back_shows_no_old_fix_while_the_server_is_away(writer, fix):
    writer.get_by_role("link", name="Records").click()
    expect(writer.locator(".projects").first).to_be_visible()
    fix.edit("Swap the bobbin.")
    writer.route("**/api/ask", lambda route: route.abort(), times=1)
    writer.go_back()
    expect(writer.get_by_role("alert")).to_contain_text("isn't answering")
    expect(writer.locator(".answered")).not_to_contain_text("spool")
    writer.clock.fast_forward(5000)
    expect(writer.locator(".fix")).to_contain_text("Swap the bobbin.")


def test_no_wrong_key_locks_the_tab(page, index, encoder):
    with serving_here(index, encoder, api_key="reads", write_key=KEY) as server:
        page.goto(f"{server.url}/#key=reads")
        page.get_by_role("link", name="Gaps").click()
        prompt = page.get_by_role("dialog", name="Key")
        for key, reason in (
            ("wrong", "refused that key"),
            ("reads", "only reads"),
            ("a \x1b[31mpasted log " * 9000, "refused that key"),
            ("reads", "only reads"),
        ):
            prompt.get_by_label("write key").fill(key)
            page.keyboard.press("Enter")
            expect(prompt).to_contain_text(reason)
        page.reload()
        prompt.get_by_label("write key").fill(KEY)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Errors that got no fix")).to_be_visible()


def test_a_paste_counts_once_as_a_gap_however_often_the_page_asks(writer, team):
    error, other = unknown_error(), unknown_error()

    def asks(action):
        with writer.expect_response("**/api/ask"):
            action()
        expect(writer.locator(".no-match")).to_be_visible()
        assert until(lambda: gap_counts(team, error)) == [1]

    asks(lambda: ask(writer, error))
    writer.get_by_label("Project").fill("nowhere")
    asks(lambda: writer.keyboard.press("Enter"))
    asks(lambda: press(writer, "Ask in all projects"))
    asks(writer.reload)
    asks(lambda: press(writer, "Ask"))
    press(writer, "Add our fix")
    writer.get_by_label("The error's message").fill(unknown_error())
    asks(lambda: save_fix(writer, "Rewind the spool."))

    writer.get_by_label("Describe the error").fill(other)
    writer.get_by_label("Project").fill("team")
    writer.keyboard.press("Enter")
    expect(writer.locator(".no-match")).to_be_visible()
    assert until(lambda: gap_counts(team, other)) == [1]


def test_a_gap_is_dismissed(writer, team):
    error = unknown_error()
    team.ask(error)
    until(lambda: gap_counts(team, error))
    writer.get_by_role("link", name="Gaps").click()
    gap = writer.locator(".gap", has_text=error)
    press(gap, "Dismiss")
    expect(writer.get_by_role("dialog")).to_contain_text(error)
    writer.keyboard.press("Enter")
    expect(gap).to_have_count(0)
    assert not gap_counts(team, error)
    expect(writer.locator("#page")).to_be_focused()


def test_an_edit_outlasts_escape_and_reload_until_it_is_discarded(writer, fix):
    text = writer.get_by_label("What fixed it?")
    press(writer, "Edit")
    text.fill("Half a thought")
    writer.keyboard.press("Escape")
    writer.reload()
    press(writer, "Edit")
    expect(text).to_have_value("Half a thought")
    press(writer, "Discard it")
    expect(text).to_have_value("Rewind the spool.")
    assert not re.search("spool|Half a", stored(writer))


@pytest.mark.parametrize(
    "pastes",
    [
        [f"rendering stopped after the {one} restarted" for one in ("process", "worker")],
        ["my loom hums " + "very " * 50, "my kiln hums " + "very " * 50],
    ],
    ids=["the same nearest record", "questions that end alike"],
)
def test_a_draft_stays_whole_with_its_own_error(writer, pastes):
    def open_draft(paste):
        ask(writer, paste)
        press(writer, "Add our fix")
        expect(message).not_to_be_empty()

    text, message = map(writer.get_by_label, ["What fixed it?", "The error's message"])
    open_draft(pastes[0])
    text.fill("Half a thought")
    message.fill("my own {wording}")
    press(writer, "Cancel")
    open_draft(pastes[1])
    expect(text).to_be_empty()
    writer.keyboard.press("Escape")
    open_draft(pastes[0])
    expect(text).to_have_value("Half a thought")
    expect(message).to_have_value("my own {wording}")


def test_a_draft_is_offered_after_its_error_has_got_a_record(writer, team):
    ask(writer, paste := "ERROR grumd cannot unseal the archive vault")
    press(writer, "Add our fix")
    writer.get_by_label("What fixed it?").fill("Half a thought")
    writer.keyboard.press("Escape")
    fix = {"error": paste, "text": "Turn the wheel."}
    team.post("/api/fixes", json=fix, headers={"Authorization": f"Bearer {KEY}"}).raise_for_status()
    writer.reload()
    expect(writer.locator(".fix")).to_contain_text("Turn the wheel.")
    press(writer, "Add our fix")
    expect(writer.get_by_label("What fixed it?")).to_have_value("Half a thought")


def test_a_vote_counts_only_for_the_text_that_was_read(writer, fix):
    press(writer, "This helped")
    expect(writer.get_by_role("button", name="This helped 1", pressed=True)).to_be_visible()
    writer.get_by_role("link", name="Source 1", exact=True).click()
    record = writer.get_by_role("dialog", name="Record")
    expect(record).to_contain_text("Rewind the spool.")
    fix.edit("Swap the bobbin.")
    press(record, "This didn't")
    expect(record).to_contain_text("your vote wasn't counted")
    expect(writer.locator(".fix")).to_contain_text(["Swap the bobbin."] * 2)
    assert fix.votes() == {"helpful": 0, "unhelpful": 0}
    expect(record.get_by_role("button", name="This helped", pressed=False)).to_be_visible()
    press(record, "This didn't")
    until(lambda: fix.votes() == {"helpful": 0, "unhelpful": 1})


def test_no_word_that_the_server_is_gone_stays_once_it_is_back(writer, fix):
    gone = writer.get_by_text("isn't answering")
    press(writer, "Edit")
    writer.get_by_label("What fixed it?").fill("Swap the bobbin.")
    writer.keyboard.press("Escape")
    writer.route("**/api/{ask,votes,fixes/**}", lambda route: route.abort())
    press(writer, "This helped")
    press(writer, "That didn't work")
    expect(gone).to_have_count(2)
    press(writer, "Edit")
    save_fix(writer, "Swap the bobbin.")
    expect(gone).to_have_count(3)
    writer.unroute_all()
    writer.clock.fast_forward(5000)
    expect(gone).to_have_count(0)
    writer.keyboard.press("Escape")
    press(writer, "Try again")
    expect(writer.locator(".answer")).to_have_count(2)


def test_a_writer_sees_what_is_masked_before_it_is_saved_and_chooses(writer, team):
    writer.set_viewport_size({"width": 360, "height": 700})
    error, masking = unknown_error(), writer.get_by_role("region", name="looks like a secret")
    ask(writer, error)
    press(writer, "Add our fix")
    save_fix(writer, SECRET)
    expect(masking.locator("pre")).to_have_text(
        ["export DB_PASSWORD=hunter2x9", "export DB_PASSWORD=[masked]"]
    )
    expect(masking).to_be_focused()
    assert writer.get_by_role("dialog").evaluate("node => node.scrollWidth <= node.clientWidth")
    assert team.ask(error)["verdict"] == "no-match"
    press(writer, "Save masked")
    expect(writer.locator(".fix")).to_contain_text("DB_PASSWORD=[masked]")
    assert "hunter2x9" not in stored(writer)

    press(writer, "Edit")
    save_fix(writer, SECRET)
    expect(masking).to_be_visible()
    save_fix(writer, f"{SECRET}\nThen wait.")  # Another text is shown anew.
    press(writer, "Save as typed")
    expect(writer.locator(".fix")).to_contain_text("Then wait.")
    assert texts(team, team.ask(error)["matches"][0]["id"]) == [f"{SECRET}\nThen wait."]


def test_a_corrected_message_is_shown_again_if_it_is_masked(writer, team):
    error, message = unknown_error(), writer.get_by_label("The error's message")
    ask(writer, error)
    press(writer, "Add our fix")
    expect(message).to_have_value(error)
    message.fill(f"{error} DB_PASSWORD=hunter2x9")
    save_fix(writer, SECRET)
    expect(message).to_have_value(f"{error} DB_PASSWORD={{secret}}")
    press(writer, "Save")
    press(writer, "Save as typed")
    writer.get_by_role("link", name="this record").click()
    expect(writer.locator(".record h2")).to_have_text(f"{error} DB_PASSWORD={{secret}}")
    expect(writer.locator(".fix")).to_contain_text("DB_PASSWORD=hunter2x9")


def test_the_second_of_two_editors_is_shown_the_others_text_and_keeps_theirs(writer, fix):
    text, theirs = writer.get_by_label("What fixed it?"), writer.locator(".theirs")
    press(writer, "Edit")
    text.fill("Oil the treadle.")
    for other in ("Swap the bobbin.", "Swap both bobbins."):
        fix.edit(other)
        writer.keyboard.press("Control+Enter")
        expect(theirs).to_contain_text(other)
        expect(text).to_have_value("Oil the treadle.")
        assert fix.texts() == [other]
    writer.reload()
    press(writer, "Edit")
    expect(theirs).to_contain_text("Swap both bobbins.")
    press(writer, "Replace it with mine")
    expect(writer.locator(".fix")).to_contain_text("Oil the treadle.")
    assert fix.texts() == ["Oil the treadle."] and "treadle" not in stored(writer)


def test_an_edit_of_a_fix_that_was_deleted_can_be_saved_as_a_new_one(writer, fix):
    press(writer, "Edit")
    writer.get_by_label("What fixed it?").fill("Oil the treadle.")
    fix.delete()  # Its record goes with it.
    press(writer, "Save")
    expect(writer.get_by_role("dialog")).to_contain_text("Someone has deleted this fix")
    writer.keyboard.press("Escape")
    expect(writer.locator("dialog")).to_have_count(0)  # Nothing is offered while one is there.
    come_back(writer)
    press(writer, "Open my text")
    press(writer, "Save as a new fix")
    expect(writer.locator(".fix")).to_contain_text("Oil the treadle.")
    assert fix.texts() == ["Oil the treadle."] and "treadle" not in stored(writer)


def test_the_unsaved_edit_of_a_deleted_fix_doesnt_stay_in_the_tab_unseen(writer, fix):
    press(writer, "Edit")
    writer.get_by_label("What fixed it?").fill("Rewind the spool twice.")
    press(writer, "Cancel")
    fix.delete()
    writer.reload()
    press(writer, "Discard it")
    assert "spool" not in stored(writer)


def test_a_fix_that_has_changed_is_shown_before_it_is_deleted(writer, fix):
    dialog = writer.get_by_role("dialog")
    press(writer, "Edit")
    writer.get_by_label("What fixed it?").fill("Rewind the spool twice.")
    writer.keyboard.press("Escape")
    press(writer.locator(".fix"), "Delete")
    fix.edit("Swap the bobbin.")
    press(dialog, "Delete")
    expect(dialog).to_contain_text("Swap the bobbin.")
    box = dialog.get_by_role("button", name="Delete it anyway").bounding_box()
    writer.mouse.move(box["x"] + 9, box["y"] + 9)
    writer.mouse.down(click_count=2)  # The rest of a double click confirms nothing.
    writer.mouse.up(click_count=2)
    assert dialog.locator("form").get_attribute("aria-busy") == "false"
    assert fix.texts() == ["Swap the bobbin."]
    press(dialog, "Delete it anyway")
    expect(writer.locator(".no-match")).to_be_visible()
    expect(writer.locator(".turn")).to_be_focused()
    assert not fix.texts() and not re.search("spool|bobbin", stored(writer))


def test_an_agents_fix_is_confirmed_as_it_was_shown(writer, team):
    error = unknown_error()
    warned = {"repo": "team/runbooks", "errorMessage": error, "warnings": ["Never cut it."]}
    team.library.add_records([warned])
    saved = team.library.fix("Cut the spool.", error=error, agent=True)
    ask(writer, error)
    expect(writer.locator(".candidates")).to_contain_text("A coding agent's fix, unconfirmed")
    expect(writer.get_by_role("heading", name="Unconfirmed fix")).to_be_visible()
    dialog = writer.get_by_role("dialog", name="Confirm this fix?")
    press(writer.locator(".fix"), "Confirm")
    expect(dialog.locator(".warning")).to_contain_text("Never cut it.")
    expect(dialog.locator("pre")).to_have_text("Cut the spool.")
    team.library.edit_fix(saved.id, "Rewind the spool.")
    press(dialog, "Confirm")
    expect(writer.get_by_text("edited that fix, so it wasn't confirmed")).to_be_visible()
    expect(writer.locator(".fix")).to_contain_text("Rewind the spool.")

    writer.locator(".fix .citation").first.click()
    record = writer.get_by_role("dialog", name="Record")
    press(record, "Confirm")
    dialog.get_by_label("Your name").fill("ops")
    press(dialog, "Confirm")
    expect(record.locator(".fix")).to_contain_text("confirmed by ops")
    expect(writer.locator(".answer .fix")).to_contain_text("Confirmed by ops")
    expect(writer.locator(".fix button", has_text="Confirm")).to_have_count(0)
