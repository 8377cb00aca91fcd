"""What is sent to Slack outside of a reply: to a response_url, and to its API."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx

from api.settings import Settings
from api.slack.blocks import Json, notice
from whyerr import outgoing

log = logging.getLogger("whyerr")


class Sender:
    """Sends in background threads, so that no listener waits for Slack."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.threads = ThreadPoolExecutor(8, "slack-reply")

    def reply(self, body: Json, *messages: Json) -> None:
        """Answer the request `body`, in its thread, and leave the message that it came from."""
        origin = (body.get("message") or {}) | (body.get("container") or {})
        thread = {"thread_ts": origin["thread_ts"]} if "thread_ts" in origin else {}
        first, *others = messages
        self.threads.submit(self._post, body, first | thread | {"replace_original": False}, *others)

    def open_view(self, body: Json, view: Json, then: Future[Json] | None = None) -> None:
        """Open `view` within Slack's three seconds, and replace it once `then` is ready."""

        def call(method: str, arguments: Json) -> Json | None:
            if not (outcome := self._call(method, arguments)):
                text = "The form didn't open. Try again, or ask whoever runs whyerr to see its log."
                self.reply(body, notice(text))
            return outcome

        def open_and_replace() -> None:
            opened = call("views.open", {"trigger_id": body.get("trigger_id"), "view": view})
            if opened and then:
                which = {"view_id": opened["view"]["id"]}
                then.add_done_callback(
                    lambda _: call("views.update", which | {"view": then.result()})
                )

        self.threads.submit(open_and_replace)

    def update_view(self, view_id: str, view: Json) -> None:
        def update() -> None:
            time.sleep(0.5)  # Else it could overtake the reply, whose view would then replace it.
            self._call("views.update", {"view_id": view_id, "view": view})

        self.threads.submit(update)

    def _post(self, body: Json, *messages: Json) -> None:
        url = str(body.get("response_url"))
        if not is_allowed_url(url, self._settings.slack_response_host):
            log.warning("A Slack reply was not sent: its response_url is not on an allowed host.")
            return
        try:
            for message in messages:
                _send(url, message)
        except outgoing.FAILURES as error:
            log.warning("A Slack reply could not be sent (%s).", outgoing.reason(error))

    def _call(self, method: str, arguments: Json) -> Json | None:
        url = f"{self._settings.slack_api_url.rstrip('/')}/{method}"
        headers = {"Authorization": f"Bearer {self._settings.slack_bot_token}"}
        try:
            outcome: Json = _send(url, arguments, headers).json()
        except outgoing.FAILURES as error:
            log.warning("Slack's %s failed (%s).", method, outgoing.reason(error))
            return None
        if not outcome.get("ok"):
            problem = str(outcome.get("error"))
            advice = " Check SLACK_BOT_TOKEN." * ("auth" in problem or "token" in problem)
            log.warning("Slack refused %s (%.80r).%s", method, problem, advice)
            return None
        return outcome


def _send(url: str, json: Json, headers: dict[str, str] | None = None) -> httpx.Response:
    options = outgoing.client_options(url)
    response = httpx.post(url, json=json, headers=headers, timeout=10, **options)
    outgoing.log_request(response)
    return response.raise_for_status()


def is_allowed_url(url: str, hosts: tuple[str, ...]) -> bool:
    """Return whether a URL is on one of these hosts, and is https unless it is on loopback."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    secure = parts.scheme == "https" or parts.hostname in outgoing.LOOPBACK
    return (
        secure and "@" not in parts.netloc and not {parts.hostname, parts.netloc}.isdisjoint(hosts)
    )
