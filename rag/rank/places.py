"""Where in the user's own code a failure happened. Line numbers move, so they are left out."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from index.entry import language_of
from rag.parse import Frame, Message, Paste
from rag.parse.languages import is_runtime_path, library_of
from rag.parse.messages import MessageReader

_MAX_LINE = 500  # As much as an answer's list of failures has of a message.
_NEAR, _JUST_ABOVE = 60, 6  # Lines between a failure and its test's name or file.
_LONG_TRACE = 300
# How a compiler or a linter starts its message. A gap has placeholders there.
_DIAGNOSTIC = re.compile(
    r"(?P<path>\S{1,300}?\.[A-Za-z]{1,6}|\{path\})(?:[:(,](?:\d{1,6}|\{number\})){1,2}\)?(?::| -) +"
    r"(?:(?:fatal )?error:? +)?(?=\S)"
)
_FILE_AND_LINE = re.compile(r"(?<![\w./\\-])([\w./\\-]{1,300}\.[a-z]{1,4}):\d{1,6}\b")
_FUNCTION = re.compile(
    r"[,:]? in [`']?([\w.<>#?!]{1,200})'?(?::|$)|^at (?:async |new )?([^\s(]+) ?\("
)
# How pytest, unittest, Go, Cargo, Jest and TAP name the test that failed.
_TEST = re.compile(
    r"_+ (?:ERROR at \w+ of )?([\w.]+)(?:\[.*\])? _+$|(?:FAIL|ERROR): (\w+) \(|--- FAIL: (\w+)"
    r"|---- (\S+) stdout|● (\w.*)|not ok \d+ - (.+)"
)
_CASE = re.compile(r"^(Test\w*(?=/)|[\w.]+(?=\[.*\]$)).*")  # A subtest, or a test's parameters.
_COMPILED = (".pyx", ".pxi")  # A library's, whose paths don't say so.
_SAYS_NOTHING = ("index", "__init__", "mod", "page", "route")  # Without its folder.


class Place(NamedTuple):
    file: str
    function: str  # Or the test.
    inside: str = ""  # The function that a test failed in.


def line_of(message: Message) -> str:
    """Return a message's first line, without the place that a compiler puts before it."""
    line = " ".join(message.headline.split())
    return without_place(line if len(line) <= _MAX_LINE else f"{line[: _MAX_LINE - 1].rstrip()}…")


def without_place(line: str) -> str:
    return line[found.end() :] if (found := _diagnostic(line)) else line


def diagnosed_file(message: Message) -> str:
    """Return the file that a compiler names before its message, or ""."""
    found = _diagnostic(message.headline)
    return found["path"] if found and found["path"] != "{path}" else ""


def _diagnostic(line: str) -> re.Match[str] | None:
    """A host with its port looks like a file with its line."""
    found = _DIAGNOSTIC.match(line)
    is_a_file = found and (language_of(found["path"]) or not re.search(r"\.\w+:\d+: $", found[0]))
    return found if is_a_file else None


def place_of(message: Message, paste: Paste) -> Place:
    """Return the innermost of the user's own files with its function, or the failed test."""
    if path := diagnosed_file(message):
        return Place(_short(path), "")
    test = failed_test(message, paste)
    if frame := next((one for one in _frames(message, paste) if is_own(one.path)), None):
        function = _function(frame, message, paste)
        return Place(_short(frame.path), test or function, function)
    # A test runner names the file in a line of its own.
    near = (x for x in paste.lines if test and -_JUST_ABOVE < x.number - message.number < _NEAR)
    ordered = sorted(near, key=lambda line: line.number < message.number)
    paths = (found[1] for line in ordered if (found := _FILE_AND_LINE.search(line.text)))
    return Place(_short(next(filter(is_own, paths), "")), test)


def is_own(path: str) -> bool:
    is_a_file = not path.startswith("<") and not path.endswith(_COMPILED)
    return is_a_file and not is_runtime_path(path) and not library_of(path)


def _frames(message: Message, paste: Paste) -> Iterator[Frame]:
    """Yield its frames, then its wrappers'. The paste's messages lack one that repeats its text."""
    yield from message.frames
    yield from (f for one in paste.messages if one.chain == message.chain for f in one.frames)
    if message.frames:
        below = (line for line in paste.lines if 0 <= line.number - message.number < _LONG_TRACE)
        read = MessageReader(below).messages
        yield from (frame for one in read if one.chain == read[0].chain for frame in one.frames)
    yield from message.logged_at


def _short(path: str) -> str:
    """Return as much of a path as is the same on each machine."""
    parts = path.replace("\\", "/").split("/")
    return "/".join(parts[-2 if parts[-1].partition(".")[0] in _SAYS_NOTHING else -1 :])


def failed_test(message: Message, paste: Paste) -> str:
    if paste.finding and paste.finding.test:
        return _CASE.sub(r"\1", paste.finding.test)
    for line in reversed([line for line in paste.lines if line.number <= message.number]):
        if found := _TEST.match(line.text):
            return found[found.lastindex or 0]
        if line.starts_section or message.number - line.number > _NEAR:
            break
    return ""


def _function(frame: Frame, message: Message, paste: Paste) -> str:
    """Return the function that the frame's line names, without its class or module."""
    shows_frame = re.compile(rf"{re.escape(frame.file_name)}\D{{1,9}}{frame.line}\b").search
    lines = [
        line for line in paste.lines if frame.file_name in line.text and shows_frame(line.text)
    ]
    lines.sort(key=lambda line: abs(line.number - message.number))
    found = next(filter(None, (_FUNCTION.search(line.text) for line in lines)), None)
    return (found[1] or found[2]).rpartition(".")[2] if found else ""
