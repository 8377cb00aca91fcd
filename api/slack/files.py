"""A message's snippets and attached files. Slack sends only their first lines along with it."""

import io
import logging
import time
import zlib
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import httpx

from api.runtime.background import log_failure
from api.settings import Settings
from api.slack.blocks import Json
from api.slack.sending import is_allowed_url
from whyerr import outgoing
from whyerr.errors import WhyerrError
from whyerr.model import MAX_QUESTION_CHARACTERS
from whyerr.pastes import open_text
from whyerr.rendering import one_line
from whyerr.text import printable

MAX_BYTES, WITHIN_SECONDS = 20 * 2**20, 10.0  # For all the files of one message.
_MAX_REDIRECTS = 3
_NO_TOKEN = "whyerr has no bot token. Whoever runs it can set SLACK_BOT_TOKEN."
_REFUSED = (
    "Slack didn't hand it over. whyerr must be in this channel, and have the scope files:read."
)
_ELSEWHERE = "Slack gave no address for it on its own file hosts."
_NOT_TEXT = "it isn't text."
_TOO_LARGE = f"whyerr reads at most {MAX_BYTES // 2**20} MB of a message's files."
_TOO_SLOW = "the download took too long."
_FAILED = "the download failed."
log = logging.getLogger("whyerr")


class File(NamedTuple):
    name: str
    text: str
    problem: str = ""  # Why the text is only its first lines, or nothing.


class _Unread(Exception):
    pass


class Downloader:
    """Downloads files in background threads, so that no listener waits."""

    def __init__(self, settings: Settings) -> None:
        self._token, self._hosts = settings.slack_bot_token, settings.slack_file_host
        self.threads = ThreadPoolExecutor(8, "slack-file")

    def read(self, attached: Sequence[Json]) -> Future[list[File]]:
        return self.threads.submit(self._read, attached, time.monotonic() + WITHIN_SECONDS)

    def _read(self, attached: Sequence[Json], deadline: float) -> list[File]:
        files, room = [], MAX_BYTES
        for file in attached:
            name = one_line(printable(file.get("name") or file.get("title") or "the file"), 80)
            text, problem = file.get("preview") or "", ""
            try:
                if not _preview_is_whole(file):
                    text = _as_text(self._download(file, room, deadline), room)
            except _Unread as unread:
                problem = str(unread)
            except httpx.TimeoutException:
                problem = _TOO_SLOW
            except outgoing.FAILURES as error:
                log.warning("A file in Slack could not be read (%s).", outgoing.reason(error))
                problem = _FAILED
            except Exception as error:
                log_failure("reading a file in Slack", error)
                problem = _FAILED
            files.append(File(name, text, problem))
            room -= len(text)
        return files

    def _download(self, file: Json, room: int, deadline: float) -> bytes:
        if (file.get("mimetype") or "").startswith(("image/", "audio/", "video/")):
            raise _Unread(_NOT_TEXT)
        if (file.get("size") or 0) > room:
            raise _Unread(_TOO_LARGE)
        if not self._token:
            raise _Unread(_NO_TOKEN)
        url = file.get("url_private") or ""
        if not is_allowed_url(url, self._hosts):
            raise _Unread(_ELSEWHERE)
        headers = {"Authorization": f"Bearer {self._token}", "Accept-Encoding": "identity"}
        for _ in range(_MAX_REDIRECTS + 1):
            options = {"timeout": _time_left(deadline), **outgoing.client_options(url)}
            with httpx.stream("GET", url, headers=headers, **options) as response:
                outgoing.log_request(response)
                if not response.next_request:
                    return _content(response, file, room, deadline)
                url = str(response.next_request.url)
            if not is_allowed_url(url, self._hosts):  # As a rule, the workspace's sign-in page.
                break
        raise _Unread(_REFUSED)


def as_question(words: str, files: Sequence[File]) -> tuple[str, str]:
    """Return a message's `words` and files as a question, and a note on what was not read."""
    notes = [
        f"Only the start of {file.name} was read: {file.problem}"
        if file.text
        else f"{file.name} was not read: {file.problem}"
        for file in files
        if file.problem
    ]
    text = "\n".join(file.text for file in files)
    if len(text) > (room := MAX_QUESTION_CHARACTERS - len(words) - 1) > 0:
        end = text[-room:]  # A log's failure is mostly at its end.
        text = end.partition("\n")[2] or end
        lines = len(text.splitlines())
        notes.append(f"What is attached is over 1 MB, so only its last {lines:,} lines were read.")
    advice = ["If the error is in what wasn't read, paste it after /whyerr."] if notes else []
    return f"{words}\n{text}".strip(), "\n".join(notes + advice)


def as_fix(words: str, files: Sequence[File]) -> tuple[str, str]:
    """Return a message's `words` and its whole files as a fix, and a note on those left out."""
    whole = [_fenced(file.text) for file in files if not file.problem and file.text.strip()]
    notes = [f"{file.name} is left out: {file.problem}" for file in files if file.problem]
    advice = ["Paste what is needed of it into the fix."] if notes else []
    return "\n".join([words, *whole]).strip(), "\n".join(notes + advice)


def _fenced(text: str) -> str:
    fence, text = "```", text.strip("\n")
    while fence in text:
        fence *= 2
    return f"{fence}\n{text}\n{fence}"


def _preview_is_whole(file: Json) -> bool:
    if file.get("lines_more") or file.get("preview_is_truncated") or not file.get("preview"):
        return False
    # It lacks the last newline.
    return 0 < (file.get("size") or 0) <= len(file["preview"].encode(errors="replace")) + 1


def _content(response: httpx.Response, file: Json, room: int, deadline: float) -> bytes:
    if response.status_code in (401, 403, 404):
        raise _Unread(_REFUSED)
    data = bytearray()
    for chunk in response.raise_for_status().iter_bytes():
        _time_left(deadline)
        data += chunk
        if len(data) > room:
            raise _Unread(_TOO_LARGE)
    # Slack's sign-in page comes with 200. A file that really is a web page has the size it should.
    is_page = response.headers.get("content-type", "").startswith("text/html")
    is_page = is_page or data[:100].lstrip().lower().startswith((b"<!doctype html", b"<html"))
    if is_page and len(data) != file.get("size"):
        raise _Unread(_REFUSED)
    return bytes(data)


def _as_text(data: bytes, room: int) -> str:
    try:
        text = open_text(io.BytesIO(data)).read(room + 1)
    except (OSError, EOFError, zlib.error, WhyerrError) as error:  # A damaged gzip file.
        raise _Unread(_NOT_TEXT) from error
    if len(text) > room:
        raise _Unread(_TOO_LARGE)
    if "\0" in text[:1000] or text.startswith("%PDF"):
        raise _Unread(_NOT_TEXT)
    return text


def _time_left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise _Unread(_TOO_SLOW)
    return seconds
