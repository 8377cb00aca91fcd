"""Split a record's text into paragraphs, list items and fenced code."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([\w+#-]{0,30})[^`]*")
_ITEM = re.compile(r"\s{0,8}(?:\d{1,2}[.)]|[-*•]) +")
# Programs that change nothing, whatever number they are given.
_READER = r"(?:lsof|ss|netstat|ps|pgrep|grep|head|tail|cat|ls|stat|findstr|tasklist|sed -n)"
_ARGUMENTS = r"(?: [\w {}:=.,/'+*-]*)?"
_READ_ONLY = re.compile(rf"(?:sudo )?{_READER}{_ARGUMENTS}(?:\| ?{_READER}{_ARGUMENTS})*")
_WRITES = re.compile(r"\bss\b.* (?:-\w*K|--kill)|\bsed\b.* (?:-\w*i|--in)")
_CODE_SPAN = re.compile(r"(?<=`)[^`\n]{1,200}(?=`)")
_NUMBER = re.compile(r"[0-9]{1,10}")


class Piece(NamedTuple):
    kind: Literal["text", "bullet", "code"]
    text: str
    language: str = ""


def pieces(text: str) -> Iterator[Piece]:
    lines = iter(text.split("\n"))
    kind: Literal["text", "bullet"] = "text"
    paragraph: list[str] = []
    for line in lines:
        fence, item = _FENCE.fullmatch(line), _ITEM.match(line)
        if fence or item or not line.strip():
            if paragraph:
                yield Piece(kind, " ".join(paragraph))
            kind, paragraph = "bullet" if item else "text", []
        if fence:
            yield Piece("code", textwrap.dedent("\n".join(_until(lines, fence[1]))), fence[2])
        elif line.strip():
            paragraph.append(line[item.end() if item else 0 :].strip())
    if paragraph:
        yield Piece(kind, " ".join(paragraph))


def lines_and_code(text: str) -> Iterator[Piece]:
    """Split what a person typed: nothing but a fence is markup, and each line stays a line."""
    lines = iter(text.splitlines())
    for line in lines:
        if fence := _FENCE.fullmatch(line):
            yield Piece("code", "\n".join(_until(lines, fence[1])), fence[2])
        elif line.strip():
            yield Piece("text", line.strip())


def _until(lines: Iterator[str], fence: str) -> Iterator[str]:
    for line in lines:
        if line.strip().startswith(fence) and not line.strip().strip(fence[0]):
            return
        yield line


def with_numbers(piece: Piece, values: Mapping[str, str]) -> Piece:
    """Put the paste's numbers into read-only commands. Nothing else goes into a command."""
    numbers = {name: value for name, value in values.items() if _NUMBER.fullmatch(value)}

    def filled(command: str) -> str:
        is_read_only = len(command) <= 200 and _READ_ONLY.fullmatch(command.strip())
        if not is_read_only or _WRITES.search(command):
            return command
        return re.sub(r"\{(\w+)\}", lambda slot: numbers.get(slot[1], slot[0]), command)

    if not numbers or "{" not in piece.text:
        return piece
    if piece.kind == "code":
        # A line of a longer script may feed the next.
        return piece if "\n" in piece.text else piece._replace(text=filled(piece.text))
    return piece._replace(text=_CODE_SPAN.sub(lambda span: filled(span[0]), piece.text))
