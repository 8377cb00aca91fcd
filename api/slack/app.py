"""The command, the message shortcut and the share button, on Bolt, for HTTP and Socket Mode."""

import logging
import re
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any
from urllib.parse import urlsplit

import httpx
from pydantic import BaseModel, Field, ValidationError
from slack_bolt import Ack, App, BoltContext
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient

from api.service import Overloaded, Service
from api.slack import blocks
from api.slack.blocks import Json
from api.slack.incoming import message_text, plain_text, split_repo
from api.upkeep import log_failure
from rag.model import Answer, Intent, Question
from rag.paste.cleaning import printable
from whyerr.problems import describe

# Slack allows 3 seconds, its network included.
REPLY_WITHIN_SECONDS = 1.8
AT_ONCE = 64
log = logging.getLogger("whyerr")


class _Shared(BaseModel):
    ids: list[str] = Field(min_length=1, max_length=25)
    intent: Intent


def _authorize(enterprise_id: str | None, team_id: str | None) -> AuthorizeResult:
    """Replies go by response_url, so there is no token to look up."""
    return AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id)


class SlackApp:
    def __init__(self, service: Service) -> None:
        self._service, self.settings = service, service.settings
        allowed = self.settings.slack_repo
        self._repos = (*allowed, *service.catalog.handbook_repos()) if allowed else ()
        self._senders = ThreadPoolExecutor(8, "slack-reply")
        self._socket: SocketModeHandler | None = None
        # Bolt logs whole requests, pastes and all, so it gets a logger that leads nowhere.
        self._silent = logging.Logger("slack", logging.CRITICAL + 1)
        self.bolt = App(
            name="bolt",  # Bolt silences the logger of this name too, so it must not be ours.
            logger=self._silent,
            # With a client of our own, Bolt ignores SLACK_BOT_TOKEN, and never calls auth.test.
            client=WebClient(base_url=self.settings.slack_api_url, logger=self._silent),
            authorize=_authorize,
            process_before_response=True,
            request_verification_enabled=False,  # routes.py verifies, before anything is parsed.
        )
        self.bolt.command(re.compile(r"/\S+"))(self._command)
        self.bolt.message_shortcut(re.compile(r"\S+"))(self._shortcut)
        self.bolt.action(re.compile("^share"))(self._share)
        self.bolt.error(lambda error: log_failure("answering Slack", error))

    def start(self) -> None:
        if token := self.settings.slack_app_token:
            self._socket = SocketModeHandler(self.bolt, token, self._silent, concurrency=AT_ONCE)
            threading.Thread(target=self._connect, args=[self._socket], daemon=True).start()

    def _connect(self, socket: SocketModeHandler) -> None:
        """Once connected, the client reconnects by itself."""
        while self._socket:
            try:
                socket.connect()  # type: ignore[no-untyped-call]
            except Exception as error:
                reason = getattr(error, "response", {}).get("error") or type(error).__name__
                log.error(
                    "Can't connect to Slack (%s). Check SLACK_APP_TOKEN. Trying again in a minute.",
                    reason,
                )
                time.sleep(60)
            else:
                log.info("Connected to Slack in Socket Mode.")
                return

    def stop(self) -> None:
        if socket := self._socket:
            self._socket = None
            socket.close()  # type: ignore[no-untyped-call]
        self._senders.shutdown()

    def _command(self, ack: Ack, body: Json, context: BoltContext) -> None:
        text, repo = split_repo(plain_text(body.get("text") or ""))
        reply = self._ask(context, "" if text.lower() == "help" else text, repo)
        if isinstance(reply, Future):
            waited = time.monotonic() - context.get("arrived", time.monotonic())
            if wait([reply], max(0.0, REPLY_WITHIN_SECONDS - waited)).not_done:
                self._follow_up(body, reply)
                reply = blocks.notice("Looking that up…")
        ack(_rendered(reply))

    def _shortcut(self, ack: Ack, body: Json, context: BoltContext) -> None:
        ack()  # Slack shows nothing from this reply.
        message = body.get("message") or {}
        thread = {"thread_ts": message["thread_ts"]} if "thread_ts" in message else {}
        self._follow_up(body, self._ask(context, message_text(message), None), thread)

    def _share(self, ack: Ack, body: Json, action: Json, context: BoltContext) -> None:
        ack()
        answer = None if self._refusal(context) else self._shared_answer(action)
        if answer is None:
            gone = blocks.notice("That answer can't be shared any more. Ask again.")
            self._senders.submit(self._post, body, gone | {"replace_original": False})
            return
        thread = {k: v for k, v in (body.get("container") or {}).items() if k == "thread_ts"}
        self._senders.submit(
            self._post, body, blocks.shared_message(answer) | thread, {"delete_original": True}
        )

    def _shared_answer(self, action: Json) -> Answer | None:
        """Written anew from record ids, so it holds nothing of the paste and needs no state."""
        try:
            shared = _Shared.model_validate_json(action.get("value") or "")
        except ValidationError:
            return None
        sure = action["action_id"] == blocks.SHARE_ACTIONS["answered"]
        return self._service.engine.explain(
            shared.ids, shared.intent, "answered" if sure else "unsure", self._repos
        )

    def _refusal(self, context: BoltContext) -> Json | None:
        allowed = set(self.settings.slack_workspace)
        if allowed and allowed.isdisjoint([context.team_id, context.enterprise_id]):
            return blocks.notice("This workspace may not use whyerr. Ask whoever runs it.")
        return None

    def _ask(self, context: BoltContext, text: str, repo: str | None) -> Json | Future[Answer]:
        if refusal := self._refusal(context):
            return refusal
        if not text:
            return blocks.notice(blocks.USAGE)
        try:
            question = Question(question=printable(text), repo=repo)
            return self._service.submit(question, self._repos)
        except ValidationError as error:
            return blocks.notice(blocks.escape(describe(error.errors())))
        except Overloaded as error:
            return blocks.notice(str(error))

    def _follow_up(
        self, body: Json, reply: Json | Future[Answer], extra: Json | None = None
    ) -> None:
        self._senders.submit(lambda: self._post(body, _rendered(reply) | (extra or {})))

    def _post(self, body: Json, *messages: Json) -> None:
        url = str(body.get("response_url"))
        if not is_allowed_url(url, self.settings.slack_response_host):
            log.warning("A Slack reply was not sent: its response_url is not on an allowed host.")
            return
        try:
            for message in messages:
                httpx.post(url, json=message, timeout=10).raise_for_status()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            log.warning("A Slack reply could not be sent (%s).", type(error).__name__)


def is_allowed_url(url: str, hosts: tuple[str, ...]) -> bool:
    """Slack's SDK posts wherever it is told. Plain http is for loopback alone."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    secure = parts.scheme == "https" or parts.hostname in ("127.0.0.1", "localhost", "::1")
    return (
        secure and "@" not in parts.netloc and not {parts.hostname, parts.netloc}.isdisjoint(hosts)
    )


def _rendered(reply: Json | Future[Answer]) -> dict[str, Any]:
    if not isinstance(reply, Future):
        return reply
    if error := reply.exception():
        log_failure("answering Slack", error)
        return blocks.notice("whyerr failed on that. Its log says where.")
    return blocks.private_message(reply.result())
