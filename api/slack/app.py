"""The command, the shortcuts and the buttons, on Bolt, for HTTP and Socket Mode."""

import logging
import re
import threading
import time
from collections.abc import Callable, Sequence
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
from api.slack.team import Team, confirm_buttons, user_id
from whyerr.access import Access, slack_access
from whyerr.errors import Invalid
from whyerr.model import Answer, Intent, Question, Verdict, make_question
from whyerr.text import printable

# Slack allows 3 seconds, its network included.
REPLY_WITHIN_SECONDS = 1.8
AT_ONCE = 64
log = logging.getLogger("whyerr")


class _AnswerIds(BaseModel):
    ids: list[str] = Field(min_length=1, max_length=25)
    intent: Intent
    chosen: bool = False
    warning: list[str] = Field(default=[], max_length=25)


def _authorize(enterprise_id: str | None, team_id: str | None) -> AuthorizeResult:
    """Accept any workspace: replies go by response_url, so there is no token to look up."""
    return AuthorizeResult(enterprise_id=enterprise_id, team_id=team_id)


class SlackApp:
    def __init__(self, service: Service) -> None:
        self._service, self.settings = service, service.settings
        self._sender = Sender(self.settings)
        self._downloader = files.Downloader(self.settings)
        self._team = Team(service, self._sender, self._downloader)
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
        self.bolt.message_shortcut(re.compile(r"\S+"))(self._if_admitted(self._shortcut))
        self.bolt.action(re.compile("^share"))(self._if_admitted(self._share))
        self.bolt.action(re.compile("^open_"))(self._if_admitted(self._open))
        self.bolt.action(re.compile("^vote_"))(self._if_admitted(self._team.vote))
        self.bolt.action("add_fix")(self._if_admitted(self._team.open_form))
        self.bolt.action("confirm_fix")(self._if_admitted(self._team.confirm))
        self.bolt.view(forms.CALLBACK)(self._save_fix)
        self.bolt.error(lambda error: log_failure("answering Slack", error))

    def start(self) -> None:
        if token := self.settings.slack_app_token:
            self._socket = SocketModeHandler(self.bolt, token, self._silent, concurrency=AT_ONCE)
            threading.Thread(target=self._connect, args=[self._socket], daemon=True).start()

    def _connect(self, socket: SocketModeHandler) -> None:
        """Retry until connected. From then on, the client reconnects by itself."""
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
        self._downloader.threads.shutdown()
        self._team.writers.shutdown()
        self._sender.threads.shutdown()

    def _access(self, body: Json, context: BoltContext) -> Access:
        return slack_access(
            user_id(body),
            [context.team_id, context.enterprise_id],
            workspaces=self.settings.slack_workspace,
            writers=self.settings.slack_writer,
            repos=self.settings.slack_repo,
            read_only=self._service.library.read_only,
        )

    def _if_admitted(self, handle: Callable[[Json, Access], None]) -> Callable[..., None]:
        """Make a listener for a click or a shortcut, which handles only users who may read."""

        def listener(ack: Ack, body: Json, context: BoltContext) -> None:
            ack()  # For these, Slack shows nothing from this reply.
            access = self._access(body, context)
            if denial := access.denial("read"):
                self._sender.reply(body, blocks.notice(str(denial)))
            else:
                handle(body, access)

        return listener

    def _command(self, ack: Ack, body: Json, context: BoltContext) -> None:
        text, repo = split_repo(plain_text(body.get("text") or ""))
        reply = self._ask(self._access(body, context), "" if text.lower() == "help" else text, repo)
        if wait([reply], _time_left(context)).done:
            ack(reply.result())
        else:
            ack(blocks.notice("Looking that up…"))
            reply.add_done_callback(lambda done: self._sender.reply(body, done.result()))

    def _shortcut(self, body: Json, access: Access) -> None:
        message = body.get("message") or {}
        if body.get("callback_id") == forms.CALLBACK:
            self._team.open_form_with_message(body, access, message)
            return
        words = message_text(message)

        def explain(read: Sequence[files.File]) -> None:
            text, note = files.as_question(words, read)
            reply = self._ask(access, text, None, note)
            reply.add_done_callback(lambda done: self._sender.reply(body, done.result()))

        if attached := attached_files(message):
            self._downloader.read(attached).add_done_callback(lambda done: explain(done.result()))
        else:
            explain([])

    def _share(self, body: Json, access: Access) -> None:
        if answer := self._clicked_answer(body, access):
            message = blocks.shared_message(answer, self._team.vote_buttons(access, answer))
            self._sender.reply(body, message, {"delete_original": True})
        else:
            gone = blocks.notice("That answer can't be shared any more. Ask again.")
            self._sender.reply(body, gone)

    def _open(self, body: Json, access: Access) -> None:
        """Explain a log's failure, or a candidate."""
        answer = self._clicked_answer(body, access)
        gone = blocks.notice("That record is gone. Ask again.")
        self._sender.reply(body, self._private(access, answer, None) if answer else gone)

    def _save_fix(self, ack: Ack, body: Json, context: BoltContext) -> None:
        self._team.submit_form(ack, body, self._access(body, context), _time_left(context))

    def _clicked_answer(self, body: Json, access: Access) -> Answer | None:
        """Rebuild an answer from a button's record ids, so that it holds nothing of the paste."""
        action = body["actions"][0]
        try:
            value = _AnswerIds.model_validate_json(action.get("value") or "")
        except ValidationError:
            return None
        sure = action["action_id"] != blocks.SHARE_ACTIONS["unsure"]
        verdict: Verdict = "answered" if sure else "unsure"
        return self._service.library.explain(
            value.ids,
            value.intent,
            verdict,
            chosen=value.chosen,
            warning=value.warning,
            access=access,
        )

    def _ask(self, access: Access, text: str, repo: str | None, note: str = "") -> Future[Json]:
        """Return the reply as a future, so that no thread waits for a slow language model."""
        reply: Future[Json] = Future()

        def fail(error: Exception) -> None:
            log_failure("answering Slack", error)
            reply.set_result(blocks.notice("whyerr failed on that. Its log says where."))

        def render(answered: Future[Answer]) -> None:
            try:
                reply.set_result(self._private(access, answered.result(), question, note))
            except Exception as error:
                fail(error)

        try:
            repos = access.allowed_repos()
            if not text:
                reply.set_result(blocks.notice(blocks.escape(note) or blocks.USAGE))
                return reply
            question = make_question(question=printable(text), repo=repo)
            self._service.submit(question, repos, can_run_commands=False).add_done_callback(render)
        except (Invalid, Overloaded) as error:
            reply.set_result(blocks.notice(blocks.escape(str(error))))
        except RuntimeError as error:  # The server has stopped during a download.
            fail(error)
        return reply

    def _private(
        self, access: Access, answer: Answer, question: Question | None, note: str = ""
    ) -> Json:
        add_fix = self._team.fix_button(access, answer, question)
        buttons = self._team.vote_buttons(access, answer)
        for fix_id, confirm in confirm_buttons(access, answer).items():
            buttons[fix_id] = confirm + buttons.get(fix_id, [])
        return blocks.private_message(answer, buttons, add_fix, note)


def _time_left(context: BoltContext) -> float:
    waited: float = time.monotonic() - context.get("arrived", time.monotonic())
    return max(0.0, REPLY_WITHIN_SECONDS - waited)
