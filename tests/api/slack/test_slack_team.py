"""Failures, files, fixes and votes in Slack, whose limits hold for all that it gets."""

import gzip
import json
import re
import threading
from contextlib import contextmanager
from queue import Queue

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from api.runtime.service import Service
from api.settings import Settings
from api.slack.app import SlackApp
from api.slack.incoming import message_markdown, message_text
from api.slack.routes import slack_routes
from index.provenance import ADDED
from tests.api.chat.chatting import completion, running
from tests.api.slack.test_slack import MANIFEST, checked, command, parts, posted, send
from tests.support import CHAIN, KEYFRAME, SEED_FILES, WordEncoder, loopback, record
from whyerr.library import Library

SHOP = "acme/shop"
LEDGER = "shop.BillingError: ledger 2026-10 is closed for posting"
LEDGER_FORM = {"error": LEDGER.replace("2026-10", "{id}"), "repo": None, "whole_record": None}
UNKNOWN = 'Traceback (most recent call last):\n  File "/home/me/tea.py", line 3, in brew\nKettleError: kettle 17 has no water to boil, token=hunter2'
RUNBOOK = """---
repo: acme/shop
owner: Payments <!here>
url: https://wiki.example.com/pool
---
# The pool is exhausted
## Symptom
```
PoolError: QueuePool limit of size 5 overflow 10 reached
```
## Fix
1. Scale the export job down.
"""
SAVE_FIX = MANIFEST["features"]["shortcuts"][1]["callback_id"]
SECRET = "export DB_PASSWORD=hunter2x9"
LONG_LOG = "".join(f"INFO step {n} is done\n" for n in range(40)) + LEDGER
SIGN_IN = b"<!DOCTYPE html><html><title>Slack</title>Sign in to your workspace</html>"


class Workspace:
    """Plays Slack: it sends what users do, and takes what whyerr posts."""

    def __init__(self):
        self.posted = Queue()
        self.outcome = {"ok": True, "view": {"id": "V1"}}
        self.files = {}  # By path: a reply, or a function that gives one.

    def respond(self, request):
        if request.command == "GET":
            assert request.headers["Authorization"] == "Bearer xoxb-1"
            return reply() if callable(reply := self.files[request.path]) else reply
        body = json.loads(request.body)
        if "view" in body:
            assert request.headers["Authorization"] == "Bearer xoxb-1"
            assert request.path == "/views.open" or body["view_id"] == "V1"
        self.posted.put(body)
        return 200, {}, json.dumps(self.outcome).encode()

    def upload(self, content, name="build.log", **more):
        """The file as a message has it: with its first five lines, if it is text."""
        data = content.encode() if isinstance(content, str) else content
        self.files[f"/{name}"] = 200, {"Content-Type": "text/plain"}, data
        file = {"name": name, "title": name, "mimetype": "text/plain", "size": len(data)}
        if isinstance(content, str):
            lines = content.splitlines()
            file |= {"preview": "\n".join(lines[:5]), "lines_more": len(lines[5:])}
        return file | {"url_private": f"{self.url}/{name}"} | more

    def explain(self, *files, text=""):
        return self.shortcut({"text": text, "files": files}, "explain_error")

    def ask(self, text, user="U1"):
        return command(self.server, text, user_id=user, response_url=self.url)

    def send(self, user="U1", team="T1", **payload):
        who = {"team": {"id": team}, "user": {"id": user, "username": f"name-{user}"}}
        payload |= who | {"response_url": self.url, "trigger_id": "t1"}
        return send(self.server, {"payload": json.dumps(payload)}).raise_for_status()

    def next(self):
        sent = checked(self.posted.get(timeout=30))
        return sent.get("view", sent)

    def click(self, message, label, **more):
        self.send(type="block_actions", actions=[buttons(message)[label]], **more)
        return self.next()

    def shortcut(self, message, callback_id=SAVE_FIX, **more):
        self.send(type="message_action", callback_id=callback_id, message=message, **more)
        return self.next()

    def submit(self, view, user="U1", team="T1", wait=True, **typed):
        """Returns the next view. Slack keeps what a field holds while its ids stay the same."""
        assert typed.keys() <= fields(view).keys()
        held, values = fields(view) | typed, {}
        for block in view["blocks"]:
            if name := (element := block.get("element", {})).get("action_id"):
                if element["type"] == "checkboxes":
                    state = {"selected_options": element["options"] if held[name] else []}
                else:
                    assert len(held[name] or "") <= element["max_length"]
                    state = {"value": held[name] or None}
                values[block["block_id"]] = {name: {"type": element["type"], **state}}
        view = view | {"id": "V1", "state": {"values": values}}
        shown = self.send(user, team, type="view_submission", view=view).json()["view"]
        shown = self.next() if wait and "One moment" in str(shown) else shown
        for block in shown["blocks"]:
            for name in values.get(block.get("block_id"), ()):
                assert fields(shown)[name] == (held[name] or None)
        return shown


def fields(view):
    elements = (block["element"] for block in view["blocks"] if block["type"] == "input")
    return {
        one["action_id"]: one.get("initial_value") or "initial_options" in one or None
        for one in elements
    }


def said(sent):
    """Its text, but for what the fields hold."""
    texts = (part.get("text") for part in parts(sent["blocks"]))
    return "\n".join(text for text in texts if isinstance(text, str))


def buttons(message):
    rows = (block["elements"] for block in message["blocks"] if block["type"] == "actions")
    return {button["text"]["text"]: button for row in rows for button in row}


@pytest.fixture
def library(library, tmp_path):
    return filled(library, tmp_path)


def filled(library, tmp_path):
    (runbook := tmp_path / "pool.md").write_text(RUNBOOK)
    ledger = "ledger {month} is closed for posting"
    library.writer.add([record(ledger, id="ledger", solutions=["Reopen the month."])], ADDED)
    library.add(*SEED_FILES, runbook)
    return library


@pytest.fixture
def workspace(library):
    @contextmanager
    def start(library=library, **options):
        slack = Workspace()
        with loopback(slack.respond) as api:
            usual = {
                "slack_signing_secret": "hush",
                "slack_response_host": ("127.0.0.1",),
                "slack_file_host": (api.url.removeprefix("http://"),),
                "slack_api_url": f"{api.url}/",
                "slack_writer": ("U1",),
                "slack_bot_token": "xoxb-1",
            }
            service = Service(library, Settings(**usual | options))
            app, slack.url = SlackApp(service), api.url
            with running(service, slack_routes(app)) as slack.server:
                app.start()
                yield slack
            app.stop()
            posted(api)

    return start


def test_marks_lead_somewhere_and_advice_suits_a_reader_in_slack(workspace, tmp_path, encoder):
    meaningful = Library.open(tmp_path / "real", encoder=encoder)  # To tell the unknown.
    with workspace(filled(meaningful, tmp_path)) as slack:
        unlinked, linked = str(slack.ask(LEDGER)), str(slack.ask(CHAIN))
        assert "Reopen the month" in unlinked and not re.search(r"\[\d+\]", unlinked)
        assert "|[1]>" in linked and not re.search(r"(?<!\|)\[\d+\]", linked)
        assert "whoever runs" in str(slack.ask(UNKNOWN))
        runbook = str(slack.ask("PoolError: QueuePool limit of size 5 overflow 10 reached"))
    for shown in ("The pool is exhausted", "<https://wiki.example.com/pool", "team's documents"):
        assert shown in runbook
    assert "Owner: Payments &lt;!here&gt;" in runbook


def test_slack_repo_leaves_the_handbook_in_sight(workspace, library):
    missing = "No module named '{name}'"
    library.writer.add([record(missing, "handbook/python", solutions=["Install it."])], ADDED)
    with workspace(slack_repo=(SHOP,)) as slack:
        assert "Install it." in str(slack.ask("ModuleNotFoundError: No module named 'tea'"))
        assert KEYFRAME not in str(slack.ask(CHAIN))


def test_each_known_failure_opens_by_a_button_that_has_no_paste(workspace):
    log = "\n".join(f"##[group]Run step\n{error}" for error in (LEDGER, UNKNOWN, CHAIN))
    with workspace() as slack:
        reply = slack.ask(log)
        assert "3 failures" in reply["text"] and "KettleError" in str(reply["blocks"][0])
        assert [name for name in buttons(reply) if "Open" in name] == [
            "Open 1 (line 2)",
            "Open 3 (line 8)",
        ]
        assert not re.search("worker-3|2026-10|kettle", str(buttons(reply)))
        opened = slack.click(reply, "Open 3 (line 8)", container={"thread_ts": "1.2"})
    assert "Clear/invalidate" in str(opened) and "Share to channel" in buttons(opened)
    assert (opened["response_type"], opened["replace_original"]) == ("ephemeral", False)
    assert opened["thread_ts"] == "1.2"


def test_a_fix_on_a_known_error_leads_the_next_answer_whole(workspace, library):
    script = "\n".join(f"step {n} && echo '<ok>'" for n in range(110))
    with workspace() as slack:
        form = slack.click(slack.ask(LEDGER), "Add our fix")
        assert "All readers" in str(form) and "wherever it is printed" in said(form)
        assert "Saved" in str(slack.submit(form, fix=f"Tell <!channel>:\n```\n{script}\n```"))
        shown = str(slack.ask(LEDGER, user="U2"))
    assert shown.index("Tell &lt;!channel&gt;") < shown.index("name-U1") < shown.index("Reopen")
    assert all(f"step {n} " in shown for n in range(110)) and "Add our fix" not in shown
    assert not library.record("ledger").team_fixes


def test_a_fix_stays_in_its_place_unless_its_writer_widens_it(workspace):
    here = UNKNOWN.partition("KettleError")[0] + "IndexError: list index out of range"
    there = here.replace("brew", "pour")
    with workspace() as slack:
        form = slack.click(slack.ask(here), "Add our fix")
        assert "only in brew of tea.py" in said(form)
        assert "only in brew of tea.py" in said(slack.submit(form, fix="Narrow."))
        assert "Narrow." in said(slack.ask(here)) and "Narrow." not in said(slack.ask(there))
        assert "wherever" in said(slack.submit(form, fix="Wide.", widen=True))
        assert "Wide." in said(slack.ask(there))


def test_an_unknown_error_is_shown_for_correction_and_stays_within_slack_repo(workspace, library):
    with workspace(slack_repo=(SHOP,), slack_writer=("*",)) as slack:
        reply = slack.ask(UNKNOWN, user="U9")
        assert not re.search("hunter2|tea.py|17", str(buttons(reply)))
        form = slack.click(reply, "Add our fix")
        corrected = fields(form)["error"].partition(", token")[0]
        again = slack.submit(form, error=corrected, repo="other/secret", fix="Fill it.")
        assert "Not saved" in str(again) and fields(again)["fix"] == "Fill it."
        assert "Saved," in str(slack.submit(again, repo=None))
        assert "Fill it." in str(slack.ask("KettleError: kettle 4 has no water to boil"))
        known = slack.click(slack.ask(LEDGER), "Add our fix")
        hidden = known | {"private_metadata": json.dumps({"about": KEYFRAME})}
        refused = slack.submit(hidden, fix="Mine.", whole_record=True)
        assert "Not saved" in str(refused) and "keyframe" not in str(refused)
    assert library.ask("KettleError: kettle 4 has no water to boil").matches[0].repo == SHOP
    assert not library.record(KEYFRAME).team_fixes


def test_the_drafted_error_gives_away_no_fix_outside_slack_repo(workspace):
    """A draft is of the first failure without a fix, and the hidden keyframe record has one."""
    log = "\n".join(f"##[group]Run step\n{error}" for error in (CHAIN, UNKNOWN))
    with workspace(slack_repo=(SHOP,)) as slack:
        form = slack.click(slack.ask(log), "Add our fix")
    assert "cached keyframe" in fields(form)["error"]


def test_a_fix_can_go_on_the_whole_record(workspace, library):
    with workspace() as slack:
        form = slack.click(slack.ask(LEDGER), "Add our fix")
        assert "every error" in said(slack.submit(form, fix="Wait.", whole_record=True))
    assert [fix.text for fix in library.record("ledger").team_fixes] == ["Wait."]


def test_the_shortcut_saves_a_message_as_the_fix(workspace, library):
    message = {"text": "<@U2> run ```reopen &amp;&amp; post``` see <https://x.example|this>"}
    with workspace() as slack:
        first = slack.shortcut(message)
        second = slack.submit(first, paste=LEDGER)
        assert "ledger {id} is closed" in fields(second)["error"] and not fixes(library)
        slack.submit(second)
        assert "hunter2" not in fields(slack.submit(first, paste=UNKNOWN))["error"]
        assert "3,000 characters" in slack.shortcut({"text": "x" * 3001})["text"]
    (text,) = fixes(library)
    assert re.fullmatch(r"run ?\n```\nreopen && post\n```\n ?see this \(https://x.example\)", text)


def test_only_writers_write(workspace, library, index):
    with workspace(slack_workspace=("T1",)) as slack:
        reply = slack.ask(LEDGER)
        form = slack.click(reply, "Add our fix")
        assert "--slack-writer" in slack.click(reply, "Add our fix", user="U2")["text"]
        assert "--slack-writer" in slack.shortcut({"text": "Mine."}, user="U2")["text"]
        assert "--slack-writer" in str(slack.submit(form, user="U2", fix="Mine."))
        assert "may not use" in slack.click(reply, "This helped (0)", team="T2")["text"]
        slack.outcome = {"ok": False, "error": "invalid_auth"}
        slack.click(reply, "Add our fix")
        assert "didn't open" in slack.next()["text"]
    for options, reason in (
        ({"slack_writer": ()}, "--slack-writer"),
        ({"slack_bot_token": None}, "SLACK_BOT_TOKEN"),
        ({"library": Library.open(index, encoder=WordEncoder(), read_only=True)}, "read-only"),
    ):
        with workspace(**options) as slack:
            assert "Add our fix" not in buttons(slack.ask(LEDGER))
            assert reason in slack.shortcut({"text": "Mine."})["text"]
    assert not library.record("ledger").team_fixes and not library.votes("ledger").helpful


def test_a_slow_write_is_reported_when_it_is_done(workspace, library, monkeypatch):
    with workspace() as slack:
        form = slack.click(slack.ask(LEDGER), "Add our fix")
        monkeypatch.setattr("api.slack.app.REPLY_WITHIN_SECONDS", 0)
        with library.index.store.changing():
            waiting = slack.submit(form, wait=False, fix="Wait.")
        assert "One moment" in str(waiting) and fields(waiting) == fields(form) | {"fix": "Wait."}
        assert "Saved" in str(slack.next())


def test_each_user_votes_once_on_a_record_or_a_fix(workspace, library):
    with workspace() as slack:
        reply = slack.ask(LEDGER)
        for user in ("U1", "U2", "U2"):
            counted = slack.click(reply, "This helped (0)", user=user)
        assert "2 found" in counted["text"] and counted["replace_original"] is False
        slack.click(reply, "This didn't (0)", user="U2")
        assert {"This helped (1)", "This didn't (1)"} <= buttons(slack.ask(LEDGER)).keys()
        fix = library.fix("Wait.", about="ledger")
        shared = slack.click(slack.ask(LEDGER), "Share to channel")
        assert slack.posted.get(timeout=30) == {"delete_original": True}
        slack.click(shared, "This didn't (0)", user="U3")
    assert library.votes("ledger").fixes[fix.id].unhelpful == 1


def test_a_vote_on_a_fixs_old_text_is_not_counted(workspace, library):
    fix = library.fix("Wait.", about="ledger")
    with workspace() as slack:
        old = slack.ask(LEDGER)
        library.edit_fix(fix.id, "Reopen it.")
        assert "Not counted" in slack.click(old, "This didn't (0)")["text"]
        undated = {
            "action_id": "vote_unhelpful",
            "value": json.dumps({"record": "ledger", "fix": fix.id}),
        }
        slack.send(type="block_actions", actions=[undated])
        assert "Not counted" in slack.next()["text"]
        assert "1 found" in slack.click(slack.ask(LEDGER), "This helped (0)")["text"]
    count = library.votes("ledger").fixes[fix.id]
    assert (count.helpful, count.unhelpful) == (1, 0)


def fixes(library):
    return [fix.text for fix in library.record(library.ask(LEDGER).matches[0].id).team_fixes]


def test_what_is_masked_is_shown_before_saving_on_any_server(workspace, library):
    with workspace() as slack:
        preview = slack.submit(slack.click(slack.ask(LEDGER), "Add our fix"), fix=SECRET)
    assert library.masked(SECRET) in said(preview) and not fixes(library)
    assert fields(preview) == LEDGER_FORM | {"as_typed": None, "fix": SECRET}
    assert "hunter2x9" not in said(preview) + preview["private_metadata"]
    with workspace() as slack:
        assert "Saved," in said(slack.submit(preview))
    assert fixes(library) == [library.masked(SECRET)]


def test_only_the_text_that_was_previewed_is_kept_as_typed(workspace, library):
    changed = f"{SECRET}\nexport MQ_PASSWORD=hunter3x8"
    with workspace() as slack:
        preview = slack.submit(slack.click(slack.ask(LEDGER), "Add our fix"), fix=SECRET)
        again = slack.submit(preview, fix=changed, as_typed=True)
        assert library.masked(changed) in said(again) and not fixes(library)
        assert fields(again) == LEDGER_FORM | {"as_typed": None, "fix": changed}
        refused = slack.submit(again, user="U2", as_typed=True)
        assert "Not saved" in said(refused) and fields(refused)["fix"] == changed
        assert "Saved," in said(slack.submit(again, as_typed=True))
        assert "Saved," in said(slack.submit(preview, fix="Ask the vault."))
    assert sorted(fixes(library)) == ["Ask the vault.", changed]


def test_a_saved_message_and_a_corrected_error_are_previewed_too(workspace, library):
    error = f"KettleError: no water to boil after {SECRET}"
    with workspace() as slack:
        second = slack.submit(slack.shortcut({"text": SECRET}), paste=LEDGER)
        assert library.masked(SECRET) in said(second) and not fixes(library)
        form = slack.click(slack.ask(UNKNOWN), "Add our fix")
        preview = slack.submit(form, error=error, fix="Fill it.")
        assert library.draft_error(error) in said(preview) and "as_typed" not in fields(preview)
        assert "hunter2x9" not in said(preview) + preview["private_metadata"]
        assert "Fill it." not in said(slack.ask(error))
        assert "Saved," in said(slack.submit(preview))
        assert "Fill it." in said(slack.ask(error))


def test_full_fields_pass_no_limit_and_come_back_whole(workspace):
    pieces = st.sampled_from([*'"\\&<`\n 😀\x01', "```", "word ", f"{SECRET}\n", "PASSWORD=a1 "])
    full = st.lists(pieces, min_size=1, max_size=4).map(lambda some: ("".join(some) * 3000)[:3000])

    with workspace() as slack:
        form = slack.click(slack.ask(UNKNOWN), "Add our fix")

        @given(error=full, fix=full)
        @settings(max_examples=30)
        def check(error, fix):
            typed = {"error": error, "repo": '"' * 3000, "fix": fix}
            again = slack.submit(slack.submit(form, **typed))
            assert "Not saved" in said(again) and typed.items() <= fields(again).items()

        check()


def test_a_refusal_keeps_all_that_was_typed(workspace):
    button = {"action_id": "add_fix", "value": json.dumps({"about": "ledger", "error": "shut"})}
    with workspace(slack_workspace=("T1",)) as slack:
        first = slack.shortcut({"text": "Mine."})
        for who in ({"user": "U2"}, {"team": "T2"}):
            refused = slack.submit(first, paste=UNKNOWN, **who)
            assert "may not" in said(refused)
            assert fields(refused) == {"paste": UNKNOWN, "fix": "Mine."}
        slack.send(type="block_actions", actions=[button])
        assert fields(slack.submit(slack.next(), user="U2", fix="Wait.", whole_record=True))[
            "whole_record"
        ]


def test_a_fix_outlives_the_record_that_its_form_was_for(workspace, library):
    with workspace() as slack:
        form = slack.click(slack.ask(LEDGER), "Add our fix")
        library.writer.remove(["ledger"])
        library.index.refresh()
        again = slack.submit(form, fix="Wait.", whole_record=True)
        assert "record is gone" in said(again)
        assert "Saved," in said(slack.submit(again))
        assert "Wait." in said(slack.ask(LEDGER))


@pytest.mark.parametrize("id_", ["k" * 1980, '"' * 1500, "k" * 5000], ids=len)
def test_a_record_takes_fixes_whatever_its_id(workspace, library, id_):
    error = "the kiln's damper is stuck while firing"
    library.writer.add([record(error, id=id_, solutions=["Free it."])], ADDED)
    library.index.refresh()
    with workspace() as slack:
        slack.submit(slack.click(slack.ask(error), "Add our fix"), fix="Oil it.")
        slack.submit(slack.submit(slack.shortcut({"text": "Tap it."}), paste=error))
        shown = said(slack.ask(error))
    assert all(text in shown for text in ("Oil it.", "Tap it.", "Free it."))


@pytest.mark.parametrize(
    "text", ["& then 7 " * 333, "7<" * 1500, f"```\n{'7&' * 1490}\n```"], ids=len
)
def test_a_fixs_long_line_is_shown_whole(workspace, library, text):
    library.fix(text, about="ledger")
    with workspace() as slack:
        shown = said(slack.ask(LEDGER)).partition("team's fix")[2].partition("Written")[0]
    assert shown.count("7") == text.count("7") and not re.search("&(?!amp;|lt;)", shown)


@pytest.mark.parametrize(
    "content",
    [LONG_LOG, LONG_LOG.replace("\n", "\r\n").encode("utf-16"), gzip.compress(LONG_LOG.encode())],
    ids=["snippet", "utf-16", "gzip"],
)
def test_an_attached_file_is_read_whole(workspace, content):
    assert "files:read" in MANIFEST["oauth_config"]["scopes"]["bot"]
    with workspace() as slack:
        file = slack.upload(content)
        forwarded = slack.shortcut({"attachments": [{"files": [file]}]}, "explain_error")
        assert slack.explain(file)["blocks"] == forwarded["blocks"]
    assert "Reopen the month" in said(forwarded) and "build.log" not in said(forwarded)


def test_slack_is_acknowledged_before_a_file_comes(workspace):
    go = threading.Event()
    with workspace() as slack:
        message = {"files": [slack.upload(LONG_LOG)]}
        reply = slack.files["/build.log"]
        slack.files["/build.log"] = lambda: go.wait(30) and reply
        slack.send(type="message_action", callback_id="explain_error", message=message)
        assert "Reading" in said(slack.shortcut(message))  # Before the trigger runs out.
        go.set()
        answer, form = sorted([slack.next(), slack.next()], key=lambda sent: "submit" in sent)
    assert "Reopen the month" in said(answer)
    assert fields(form)["fix"] == f"```\n{LONG_LOG}\n```"


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ((200, {"Content-Type": "text/html; charset=utf-8"}, SIGN_IN), "files:read"),
        ((200, {}, SIGN_IN), "files:read"),
        ((403, {}, b""), "files:read"),
        ((302, {"Location": "/build.log"}, b""), "files:read"),
        ((500, {}, b""), "download failed"),
        ((200, {"Content-Length": 900}, b"INFO step"), "download failed"),
        ((200, {}, b"x" * (20 * 2**20 + 1)), "20 MB"),
        ((200, {}, gzip.compress(b"x" * (20 * 2**20 + 1), 1)), "20 MB"),
        ((200, {}, b"PK\x03\x04\x00\x01"), "isn't text"),
    ],
    ids=range(9),
)
def test_a_file_that_is_not_read_whole_is_named(workspace, reply, reason):
    with workspace() as slack:
        file = slack.upload(f"{LEDGER}\n{LONG_LOG}")
        slack.files["/build.log"] = reply
        answer = slack.explain(file)
        slack.shortcut({"text": "Run this.", "files": [file]})
        form = slack.next()
    lead = answer["blocks"][0]["text"]["text"]
    assert all(text in lead for text in ("Only the start of build.log", reason, "/whyerr"))
    assert "Reopen the month" in said(answer) and "Sign in" not in said(answer)
    assert "build.log is left out" in said(form) and reason in said(form)
    assert fields(form)["fix"] == "Run this."


def test_a_download_that_stalls_is_given_up(workspace, monkeypatch):
    monkeypatch.setattr("api.slack.files.WITHIN_SECONDS", 0.1)
    go = threading.Event()
    with workspace() as slack:
        file = slack.upload(LONG_LOG)
        slack.files["/build.log"] = lambda: go.wait(60) and (500, {}, b"")
        assert "took too long" in said(slack.explain(file))
        go.set()


def test_the_token_goes_to_the_file_hosts_alone(workspace):
    with workspace() as slack, loopback(lambda _: (200, {}, LEDGER.encode())) as other:
        file = slack.upload(LONG_LOG)
        slack.files["/moved"] = 302, {"Location": "/build.log"}, b""
        assert "Reopen" in said(slack.explain(file | {"url_private": f"{slack.url}/moved"}))
        slack.files["/build.log"] = 302, {"Location": other.url}, b""
        for url in (file["url_private"], other.url):
            assert "Only the start" in said(slack.explain(file | {"url_private": url}))
    assert not other.requests


def test_without_a_token_only_a_short_snippet_is_whole(workspace):
    with workspace(slack_bot_token=None) as slack:
        assert "SLACK_BOT_TOKEN" in said(slack.explain(slack.upload(LONG_LOG)))
        short = said(slack.explain(slack.upload(f"{LEDGER}\n")))
        assert "Reopen the month" in short and "build.log" not in short
        one_line = slack.upload(f"{LEDGER} {'and on ' * 300}", preview=LEDGER)
        assert "Only the start" in said(slack.explain(one_line))


def test_a_picture_is_named_and_a_web_page_is_read(workspace):
    with workspace() as slack:
        picture = slack.upload(b"\x89PNG", "shot.png", mimetype="image/png")
        assert "shot.png was not read: it isn't text" in said(slack.explain(picture))
        page = slack.upload(f"<html>\n{LONG_LOG}", "report.html", mimetype="text/html")
        answer = said(slack.explain(page, picture))
    assert "Reopen the month" in answer and "shot.png" in answer and "report.html" not in answer


def test_of_long_files_the_end_is_read_and_nothing_is_saved(workspace, monkeypatch):
    monkeypatch.setattr("api.slack.files.MAX_QUESTION_CHARACTERS", 500)
    with workspace() as slack:
        file = slack.upload(f"{LONG_LOG}\n" * 4)
        answer = said(slack.explain(file, text="Why?"))
        assert re.search(r"last \d+ lines", answer) and "Reopen the month" in answer
        slack.shortcut({"files": [file]})
        refusal = slack.next()
    assert "3,000 characters" in said(refusal) and not fields(refusal)


def test_a_note_on_a_file_has_room_beside_the_longest_answer(workspace, library):
    for n in range(60):
        library.fix(f"Step {n}: {'wait ' * 500}", about="ledger")
    with workspace() as slack:
        pictures = [{"name": "<!here> " * 99, "mimetype": "image/png"}] * 40
        answer = said(slack.explain(*pictures, text=LEDGER))
    assert "was not read" in answer and "doesn't fit" in answer


def test_slack_is_answered_while_the_model_is_still_guessing(workspace, monkeypatch):
    monkeypatch.setattr("api.slack.app.REPLY_WITHIN_SECONDS", 0.05)
    go = threading.Event()
    with (
        loopback(lambda _: go.wait(30) and completion("none")) as llm,
        workspace(llm_url=llm.url, llm_model="m", llm_guess=True) as slack,
    ):
        for _ in range(9):  # More than there are threads to send with.
            assert "Looking" in slack.ask("my kettle never boils")["text"]
        assert "ledger" in str(slack.shortcut({"text": LEDGER}, "explain_error"))
        go.set()
        assert all("don't know" in slack.next()["text"] for _ in range(9))


def test_gaps_are_kept_only_when_asked_for(workspace):
    for keep_gaps in (False, True):
        with workspace(keep_gaps=keep_gaps) as slack:
            slack.ask(UNKNOWN)
            assert ("KettleError" in str(slack.server.service.library.gaps())) == keep_gaps


def test_buttons_and_forms_count_no_gap_again(workspace):
    log = "\n".join(f"##[group]Run step\n{error}" for error in (LEDGER, UNKNOWN))
    with workspace(keep_gaps=True) as slack:
        opened = slack.click(slack.ask(log), "Open 1 (line 2)")
        slack.submit(slack.shortcut({"text": "Mine."}), paste=log)
        for label in ("This helped (0)", "Add our fix", "Share to channel"):
            slack.click(opened, label)
        assert [gap.count for gap in slack.server.service.library.gaps()] == [1]


def rich(*elements):
    return {"blocks": [{"type": "rich_text", "elements": list(elements)}]}


def part(kind, text):
    return {"type": f"rich_text_{kind}", "elements": [{"type": "text", "text": text}]}


def test_rich_text_is_read_once(workspace):
    message = rich(part("section", "Look:\n"), part("preformatted", "a <b> &lt;"))
    twice = message | {"text": "Look:\n```a &lt;b&gt; &amp;lt;```"}
    assert message_text(message) == message_text(twice) == "Look:\n\na <b> &lt;"
    assert message_text(message | {"text": "Alert"}).startswith("Alert\nLook")
    steps = {"type": "rich_text_list", "style": "ordered", "elements": [part("section", "Go")] * 2}
    assert message_markdown(rich(steps)) == "1. Go\n2. Go"
    table = {"type": "table", "rows": [[{"type": "raw_text", "text": "Drain"}]]}
    assert message_markdown({"text": "Do:", "attachments": [{"blocks": [table]}]}) == "Do:\nDrain"
    with workspace() as slack:
        alert = rich(part("preformatted", CHAIN)) | {"thread_ts": "1.2"}
        reply = slack.shortcut(alert, "explain_error")
    assert KEYFRAME in str(reply) and (reply["thread_ts"], reply["replace_original"]) == (
        "1.2",
        False,
    )


def test_a_socks_proxy_gets_a_clear_word(workspace, monkeypatch, caplog):
    monkeypatch.setattr("whyerr.outgoing.LOOPBACK", ())
    monkeypatch.setattr("api.slack.sending.is_allowed_url", lambda *_: True)
    with loopback(lambda _: (502, {}, b"")) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", proxy.url.replace("http", "socks4"))
        with workspace(slack_app_token="xapp-1") as slack:
            slack.send(type="message_action", callback_id="explain_error", message={"text": CHAIN})
    assert "Socket Mode can't use a SOCKS proxy" in caplog.text and "socks5://" in caplog.text
    assert "Traceback" not in caplog.text


def test_a_writer_confirms_the_text_of_an_agents_fix_that_they_saw(workspace, library):
    saved = library.fix("Drop the ledger.", about="ledger", agent=True)
    with workspace() as slack:
        stale = slack.ask(LEDGER)
        assert re.search("Reopen the month.*Unconfirmed.*Drop the ledger", said(stale), re.DOTALL)
        assert "Confirm" not in buttons(slack.ask(LEDGER, user="U2"))
        assert "--slack-writer" in said(slack.click(stale, "Confirm", user="U2"))
        library.edit_fix(saved.id, "Post it next month.")
        assert "has changed that fix" in said(slack.click(stale, "Confirm"))
        assert "Confirmed." in said(slack.click(slack.ask(LEDGER), "Confirm"))
        answer = slack.ask(LEDGER)
    assert "Confirmed by `name-U1`" in said(answer) and "Confirm" not in buttons(answer)
