import json
import re
import threading
import time
from queue import Queue
from urllib.parse import urlencode

import pytest
import yaml
from slack_sdk.models.blocks import Block
from slack_sdk.models.views import View
from slack_sdk.signature import SignatureVerifier
from websockets.sync.server import serve

from api.runtime.service import Service
from api.settings import Settings
from api.slack import blocks
from api.slack.app import SlackApp
from api.slack.incoming import plain_text
from api.slack.routes import slack_routes
from api.slack.sending import is_allowed_url
from index.provenance import ADDED
from tests.api.chat.chatting import running
from tests.runbooks import CLIENTS, NO_RESTART, POSTGRES, add_runbooks
from tests.support import (
    CHAIN,
    HOSTILE,
    KEYFRAME,
    ROOT,
    RPC,
    SEED_FILES,
    loopback,
    serving,
    until,
    write_lines,
)
from tests.unsure import fixes_in, kilns, unsure_question

MANIFEST = yaml.safe_load((ROOT / "docs/slack-manifest.yaml").read_text())


def send(server, form, secret="hush", age=0):
    body, stamp = urlencode(form), str(int(time.time()) - age)
    signature = SignatureVerifier(secret).generate_signature(timestamp=stamp, body=body)
    headers = {
        "X-Slack-Request-Timestamp": stamp,
        "X-Slack-Signature": signature,
        "Content-Type": "application/x-www-form-urlencoded",
    }
    reply = server.post("/slack/events", content=body, headers=headers)
    if reply.is_success and reply.content:
        checked(reply.json())
    return reply


def form(text, **more):
    return {
        "command": MANIFEST["features"]["slash_commands"][0]["command"],
        "text": text,
        "team_id": "T1",
        "user_id": "U1",
        "channel_id": "C1",
    } | more


def command(server, text, **more):
    return send(server, form(text, **more)).raise_for_status().json()


def interact(server, slack, **payload):
    payload = {"team": {"id": "T1"}, "user": {"id": "U1"}, "response_url": slack.url} | payload
    send(server, {"payload": json.dumps(payload)}).raise_for_status()


def checked(sent):
    """Slack's limits, on a message or a view. Its SDK knows most of them."""
    if view := sent.get("view"):
        View(**view).validate_json()
        assert "submit" in view or all(block["type"] != "input" for block in view["blocks"])
    elif "delete_original" not in sent:
        assert 0 < len(sent["blocks"]) <= 50 and 0 < len(sent["text"]) <= 4000
    blocks = (view or sent).get("blocks", [])
    for block in Block.parse_all(blocks):
        block.to_dict()  # It validates each of the block's parts.
    for part in parts(blocks):
        if part.get("type") in ("mrkdwn", "plain_text"):
            assert part["text"].strip() and len(part["text"]) <= 3000
            assert part["type"] == "plain_text" or part["verbatim"]
        if part.get("type") == "plain_text_input":
            assert len(part.get("initial_value", "")) <= part["max_length"] <= 3000
        if part.get("type") == "checkboxes":
            assert all(len(option["text"]["text"]) <= 75 for option in part["options"])
            assert all(option in part["options"] for option in part.get("initial_options", []))
        assert distinct(part.get("elements", []), "action_id")
    assert distinct(blocks, "block_id")
    return sent


def parts(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from parts(inner)


def distinct(items, key):
    names = [item[key] for item in items if key in item]
    return len(names) == len(set(names))


def posted(slack, count=0):
    until(lambda: len(slack.requests) >= count)
    return [checked(json.loads(request.body)) for request in slack.requests if request.body]


@pytest.fixture
def slack():
    with loopback(lambda _: (200, {}, b"ok")) as running:
        yield running
    posted(running)


def test_signatures(server):
    assert send(server, form("help")).status_code == 200
    assert send(server, form("help"), secret="wrong").status_code == 401
    assert send(server, form("help"), age=400).status_code == 401
    for headers in ({}, {"X-Slack-Request-Timestamp": "soon", "X-Slack-Signature": "v0=0"}):
        assert server.post("/slack/events", data=form("help"), headers=headers).status_code == 401
    assert server.post("/slack/events", data={"ssl_check": "1"}).status_code == 200


def test_the_answer_is_private_and_comes_in_the_reply(server):
    reply = command(server, f"```{CHAIN}```")
    assert reply["response_type"] == "ephemeral"
    assert all(
        text in str(reply) for text in ("*What it means*", "1. Clear/invalidate", "canvas.py#L158|")
    )
    assert "/whyerr" in command(server, "")["text"] and command(server, "Help") == command(
        server, ""
    )
    assert "don't know" in command(server, f"repo:other/project {CHAIN}")["text"]


def test_slacks_escaping_is_undone():
    assert (
        plain_text("<@U1> ```a &lt;b&gt; &amp;lt; <http://x.io|x.io> <https://y.io>```")
        == "a <b> &lt; x.io https://y.io"
    )


def test_hostile_text_stays_text_and_within_limits(server):
    reply = command(
        server,
        "gremlin invasion detected in sector &lt;!here&gt; &lt;img src=x onerror=alert(1)&gt;",
    )
    text = json.dumps(reply)
    assert "&lt;!channel&gt;" in text and "&lt;!here&gt;" in text
    assert not re.search("<(?!https://github.com/|https://errors.standardbeagle.com/)", text)


def test_a_shared_answer_holds_nothing_of_the_paste(server, slack):
    button = command(server, f"how do I fix this?\n{CHAIN}")["blocks"][-1]["elements"][0]
    assert json.loads(button["value"]) == {"ids": [KEYFRAME, RPC], "intent": "fix"}
    interact(server, slack, type="block_actions", actions=[button])
    shared, deletion = posted(slack, 2)
    assert shared["response_type"] == "in_channel" and deletion == {"delete_original": True}
    assert "Clear/invalidate" in str(shared) and "worker-3" not in str(shared)


def test_candidates_have_buttons_and_are_shared_without_steps(library, slack):
    library.writer.add(kilns(), ADDED)
    second = library.ask(question := unsure_question(library)).candidates[1]
    settings = Settings(slack_signing_secret="hush", slack_response_host=("127.0.0.1",))
    service = Service(library, settings)
    with running(service, slack_routes(SlackApp(service))) as server:

        def click(message, label, replies):
            (button,) = (one for one in parts(message) if one.get("text") == blocks.label(label))
            before = len(slack.requests)
            interact(server, slack, type="block_actions", actions=[button])
            return posted(slack, before + replies)[before]

        private = command(server, question)
        shared = click(private, "Share to channel", 2)
        assert str(shared).count("has seized") == 3 and not fixes_in(str([private, shared]))
        opened = click(shared, "Open candidate 2", 1)
        assert opened["response_type"] == "ephemeral" and fixes_in(str(opened)) == [second]
        for message in (opened, click(opened, "Share to channel", 2)):
            assert message["text"].startswith("You are asking about")


def test_a_runbooks_warning_is_shared_with_a_fix(library, slack):
    add_runbooks(library, POSTGRES | {"warnings": [NO_RESTART, "<!here>"]})
    # The fix is for the error inside, so only the paste ties it to the runbook.
    library.fix("Bounce it.", error=(inner := "PoolError: lease 7 was revoked by the broker"))
    settings = Settings(slack_signing_secret="hush", slack_response_host=("127.0.0.1",))
    service = Service(library, settings)
    with running(service, slack_routes(SlackApp(service))) as server:
        private = command(server, f"{CLIENTS}\nCaused by: {inner}")
        (share,) = (one for one in parts(private) if one.get("action_id") == "share")
        interact(server, slack, type="block_actions", actions=[share])
        for text in map(str, (private, posted(slack, 2)[0])):
            assert text.index(f"> • {NO_RESTART}") < text.index("Bounce it.")
            assert "<!here>" not in text


def test_the_shortcut_explains_an_alert_privately_in_its_thread(server, slack):
    alert = {
        "text": "Job failed",
        "thread_ts": "1.2",
        "attachments": [{"fields": [{"value": CHAIN}]}],
    }
    interact(
        server,
        slack,
        type="message_action",
        callback_id=MANIFEST["features"]["shortcuts"][0]["callback_id"],
        message=alert,
    )
    (reply,) = posted(slack, 1)
    assert (reply["response_type"], reply["thread_ts"]) == (
        "ephemeral",
        "1.2",
    ) and KEYFRAME in str(reply)


def test_replies_go_to_slacks_hosts_alone(server, slack):
    interact(
        server,
        slack,
        type="message_action",
        callback_id="x",
        message={"text": CHAIN},
        response_url=slack.url.replace("127.0.0.1", "localhost"),
    )
    until(lambda: "not on an allowed host" in server.log)
    assert not slack.requests
    hosts = ("hooks.slack.com",)
    assert is_allowed_url("https://hooks.slack.com/commands/1", hosts)
    for url in (
        "http://hooks.slack.com/",
        "https://hooks.slack.com.example.com/",
        "https://hooks.slack.com@example.com/",
        "https://[",
    ):
        assert not is_allowed_url(url, hosts)


def test_under_load_it_acknowledges_and_follows_up(library, slack, monkeypatch):
    library.prepare(handbook=False)
    monkeypatch.setattr("api.slack.app.REPLY_WITHIN_SECONDS", 0.1)
    settings = Settings(slack_signing_secret="hush", slack_response_host=("127.0.0.1",))
    service, go = Service(library, settings), threading.Event()
    with running(service, slack_routes(SlackApp(service))) as server:
        with monkeypatch.context() as patch:
            answer = service.library.answer
            patch.setattr(
                service.library, "answer", lambda *a, **k: go.wait(30) and answer(*a, **k)
            )
            assert "Looking" in command(server, CHAIN, response_url=slack.url)["text"]
        go.set()
        assert KEYFRAME in str(posted(slack, 1)[0])


def test_limits_on_workspaces_and_repositories_and_socket_mode(index, tmp_path, slack, encoder):
    replies = Queue()

    def socket_mode(connection):
        connection.send(
            json.dumps(
                {
                    "type": "slash_commands",
                    "envelope_id": "e1",
                    "accepts_response_payload": True,
                    "payload": form(CHAIN),
                }
            )
        )
        replies.put(json.loads(connection.recv()))

    with serve(socket_mode, "127.0.0.1", 0) as sockets:
        threading.Thread(target=sockets.serve_forever, daemon=True).start()
        opened = json.dumps(
            {"ok": True, "url": f"ws://127.0.0.1:{sockets.socket.getsockname()[1]}/link?a=1"}
        ).encode()
        with loopback(lambda _: (200, {}, opened)) as api:
            options = [
                "--slack-workspace",
                "T1",
                "--slack-repo",
                "sgl-project/sglang",
                "--slack-response-host",
                "127.0.0.1",
                "--slack-api-url",
                f"{api.url}/",
            ]
            env = {
                "SLACK_SIGNING_SECRET": "hush",
                "SLACK_APP_TOKEN": "xapp-1",
                "SLACK_BOT_TOKEN": "xoxb-unused",
            }
            with serving(
                index, *SEED_FILES, write_lines(tmp_path / "r", [HOSTILE]), *options, **env
            ) as server:
                reply = replies.get(timeout=30)
                assert reply["envelope_id"] == "e1" and KEYFRAME in str(checked(reply["payload"]))
                assert "may not use" in command(server, CHAIN, team_id="T2")["text"]
                assert "gremlin" not in str(command(server, HOSTILE["errorMessage"]))
                button = {
                    "type": "button",
                    "action_id": "share",
                    "value": '{"ids": ["hostile"], "intent": "cause"}',
                }
                interact(server, slack, type="block_actions", actions=[button])
                assert "can't be shared" in posted(slack, 1)[0]["text"]
            assert {request.path for request in api.requests} == {"/apps.connections.open"}
