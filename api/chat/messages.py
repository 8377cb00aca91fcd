"""Chat messages, and splitting them into the user's words and attached logs."""

import base64
import re
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote_to_bytes

from pydantic import BaseModel, Field

from whyerr.pastes import decode
from whyerr.text import printable

_MAX_SOURCES = 10_000
# Open WebUI wraps a file's text in a prompt of its own, and puts the user's words after it.
_CONTEXT = re.compile(r"<context>\s*(?=<source\b)")
_SOURCE = re.compile(
    r'\s*<source(?: [\w-]+="[^"]*")*>(?:<source_id>[^<]*</source_id>)?(?:<source_context>)?'
)
_FILE_NAMES = re.compile(r"<attached_files>(?:\s*<file [^<>]*>)*\s*</attached_files>")
# Unquoted whole, a text takes 250 bytes of memory for each escape.
_ESCAPED_PIECE = re.compile(r".{1,50000}[^%]*", re.DOTALL)


class File(BaseModel):
    file_data: str | None = None  # One that is given by id or address is never fetched.


class Part(File):
    type: str | None = None
    text: str | None = None  # Images and the like have none, and are passed over.
    file: File | None = None


class ChatMessage(BaseModel):
    role: str
    content: str | Annotated[list[Part], Field(fail_fast=True)] | None = None

    @property
    def raw_text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(part.text for part in self.content if part.text)
        return self.content or ""

    @property
    def size(self) -> int:
        """The work of reading it, measured in characters."""
        parts = self.content if isinstance(self.content, list) else []
        files = sum(len((part.file or part).file_data or "") for part in parts)
        return len(self.raw_text) + files + 20 * len(parts)

    @property
    def text(self) -> str:
        return printable(self.raw_text)


@dataclass(frozen=True)
class Content:
    words: str
    files: str  # The text of the files that came with this message.
    context: str  # The text of all the chat's files, which the client adds to each new message.
    unread: bool  # Whether it names a file whose text is missing.


def read(message: ChatMessage) -> Content:
    parts = message.content if isinstance(message.content, list) else []
    files = [_file_text(part.file or part) for part in parts if part.type in ("file", "input_file")]
    text, named = _FILE_NAMES.subn("", message.text)
    words, context = _without_context(text)
    return Content(words, "\n".join(filter(None, files)), context, bool(named) or None in files)


def _without_context(text: str) -> tuple[str, str]:
    start, end = _CONTEXT.search(text), text.rfind("</context>")
    if not start or end < start.end() or "<chat_history>" in text[: start.start()]:
        return text, ""
    sources = [
        source[tag.end() :].removesuffix("</source_context>")
        for source in text[start.end() : end].split("</source>", _MAX_SOURCES)
        if (tag := _SOURCE.match(source))
    ]
    # Older versions have the words twice, first in a tag.
    before, _, after = text[end:].removeprefix("</context>").rpartition("</user_query>")
    words = after.strip() or before.partition("<user_query>")[2].strip()
    return words, "\n".join(sources)


def _file_text(file: File) -> str | None:
    """Decode a data: URL or plain base64. Return None if it isn't text."""
    head, encoded = ";base64", file.file_data or ""
    if encoded.startswith("data:"):
        head, _, encoded = encoded.partition(",")
    try:
        if head.endswith(";base64"):
            data = base64.b64decode(encoded.replace("\n", "").replace("\r", ""), validate=True)
        else:
            data = b"".join(map(unquote_to_bytes, _ESCAPED_PIECE.findall(encoded)))
    except ValueError:
        return None
    text = decode(data)
    is_binary = "\0" in text[:1000] or text.startswith("%PDF")
    return printable(text) if text.strip() and not is_binary else None
