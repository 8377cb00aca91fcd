"""The command, the shortcuts and the buttons, on Bolt, for HTTP and Socket Mode."""

import logging
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future, wait

from pydantic import BaseModel, Field, ValidationError
from slack_bolt import Ack, App, BoltContext
from slack_bolt.adapter.socket_mode import SocketModeHandler
from slack_bolt.authorization import AuthorizeResult
from slack_sdk import WebClient

from api.runtime.background import log_failure
from api.runtime.service import Overloaded, Service
from api.slack import blocks, files, forms
from api.slack.blocks import Json
from api.slack.incoming import attached_files, message_text, plain_text, split_repo
from api.slack.sending import Sender
from api.slack.sending import is_allowed_url as is_allowed_url
from api.slack.team import Team
from whyerr.model import Answer, Intent, Question, describe
from whyerr.text import printable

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
        self._repos = (*allowed, *service.library.handbook_repos()) if allowed else ()
        self._sender = Sender(self.settings)
        self._reader = files.Reader(self.settings)
        self._team = Team(service, self._sender, self._reader, self._repos)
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
        self.bolt.action(re.compile("^open_"))(self._open_failure)
        self.bolt.action(re.compile("^vote_"))(self._vote)
        self.bolt.action("add_fix")(self._add_fix)
        self.bolt.view(forms.CALLBACK)(self._save_fix)
        self.bolt.error(lambda error: log_failure("answering Slack", error))

    def start(self) -> None:
        if token := self.settings.slack_app_token:
            self._socket = SocketModeHandler(self.bolt, token, self._silent, concurrency=AT_ONCE)
            threading.Thread(target=self._connect, args=[self._socket], daemon=True).start()

    def _connect(self, socket: SocketModeHandler) -> None:
        """Once connected, the client reconnects by itself."""
        if (self.bolt.client.proxy or "").lower().startswith("socks"):
            log.error(
                "Slack's Socket Mode can't use a SOCKS proxy. Set HTTPS_PROXY to an HTTP one."
            )
            return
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
        self._reader.threads.shutdown()
        self._team.writers.shutdown()
        self._sender.threads.shutdown()

    def _command(self, ack: Ack, body: Json, context: BoltContext) -> None:
        text, repo = split_repo(plain_text(body.get("text") or ""))
        reply = self._ask(body, context, "" if text.lower() == "help" else text, repo)
        if wait([reply], _time_left(context)).done:
            ack(reply.result())
        else:
            ack(blocks.notice("Looking that up…"))
            reply.add_done_callback(lambda done: self._sender.reply(body, done.result()))

    def _shortcut(self, ack: Ack, body: Json, context: BoltContext) -> None:
        if not self._admit(ack, body, context):
            return
        message = body.get("message") or {}
        if body.get("callback_id") == forms.CALLBACK:
            self._team.open_form_with_message(body, message)
            return
        words = message_text(message)

        def explain(read: Sequence[files.File]) -> None:
            text, note = files.as_question(words, read)
            reply = self._ask(body, context, text, None, note)
            reply.add_done_callback(lambda done: self._sender.reply(body, done.result()))

        if attached := attached_files(message):
            self._reader.read(attached).add_done_callback(lambda done: explain(done.result()))
        else:
            explain([])

    def _share(self, ack: Ack, body: Json, action: Json, context: BoltContext) -> None:
        if not self._admit(ack, body, context):
            return
        if answer := self._shared_answer(action):
            message = blocks.shared_message(answer, self._team.vote_buttons(answer))
            self._sender.reply(body, message, {"delete_original": True})
        else:
            gone = blocks.notice("That answer can't be shared any more. Ask again.")
            self._sender.reply(body, gone)

    def _open_failure(self, ack: Ack, body: Json, action: Json, context: BoltContext) -> None:
        if self._admit(ack, body, context):
            answer = self._shared_answer(action)
            gone = blocks.notice("That record is gone. Ask again.")
            self._sender.reply(body, self._private(body, answer, None) if answer else gone)

    def _vote(self, ack: Ack, body: Json, action: Json, context: BoltContext) -> None:
        if self._admit(ack, body, context):
            self._team.vote(body, action)

    def _add_fix(self, ack: Ack, body: Json, action: Json, context: BoltContext) -> None:
        if self._admit(ack, body, context):
            self._team.open_form(body, action)

    def _save_fix(self, ack: Ack, body: Json, context: BoltContext) -> None:
        draft = forms.submitted(body["view"])
        if refusal := self._refusal(context):
            ack(response_action="update", view=forms.form(draft, None, refusal["text"]))
        else:
            self._team.submit_form(ack, body, draft, _time_left(context))

    def _admit(self, ack: Ack, body: Json, context: BoltContext) -> bool:
        ack()  # For a click or a shortcut, Slack shows nothing from this reply.
        if refusal := self._refusal(context):
            self._sender.reply(body, refusal)
        return not refusal

    def _shared_answer(self, action: Json) -> Answer | None:
        """Written anew from record ids, so it holds nothing of the paste and needs no state."""
        try:
            shared = _Shared.model_validate_json(action.get("value") or "")
        except ValidationError:
            return None
        sure = action["action_id"] != blocks.SHARE_ACTIONS["unsure"]
        return self._service.library.engine.explain(
            shared.ids, shared.intent, "answered" if sure else "unsure", self._repos
        )

    def _refusal(self, context: BoltContext) -> Json | None:
        allowed = set(self.settings.slack_workspace)
        if allowed and allowed.isdisjoint([context.team_id, context.enterprise_id]):
            return blocks.notice("This workspace may not use whyerr. Ask whoever runs it.")
        return None

    def _ask(
        self, body: Json, context: BoltContext, text: str, repo: str | None, note: str = ""
    ) -> Future[Json]:
        """The message to reply with. No thread waits for it, as a language model may be slow."""
        reply: Future[Json] = Future()

        def fail(error: Exception) -> None:
            log_failure("answering Slack", error)
            reply.set_result(blocks.notice("whyerr failed on that. Its log says where."))

        def render(answered: Future[Answer]) -> None:
            try:
                reply.set_result(self._private(body, answered.result(), question, note))
            except Exception as error:
                fail(error)

        if (refusal := self._refusal(context)) or not text:
            reply.set_result(refusal or blocks.notice(blocks.escape(note) or blocks.USAGE))
            return reply
        try:
            question = Question(question=printable(text), repo=repo)
            answer = self._service.submit(question, self._repos, can_run_commands=False)
            answer.add_done_callback(render)
        except ValidationError as error:
            reply.set_result(blocks.notice(blocks.escape(describe(error.errors()))))
        except Overloaded as error:
            reply.set_result(blocks.notice(str(error)))
        except RuntimeError as error:  # The server has stopped during a download.
            fail(error)
        return reply

    def _private(
        self, body: Json, answer: Answer, question: Question | None, note: str = ""
    ) -> Json:
        team = self._team
        add_fix = team.fix_button(body, answer, question)
        return blocks.private_message(answer, team.vote_buttons(answer), add_fix, note)


def _time_left(context: BoltContext) -> float:
    waited: float = time.monotonic() - context.get("arrived", time.monotonic())
    return max(0.0, REPLY_WITHIN_SECONDS - waited)
