"""Find candidates in a paste by their form: message template, error code and frame."""

import re

from index.entry import Entry
from index.template import codes_in, parse_template
from rag.alignment import Text, align
from rag.candidate import Candidate, Scope
from rag.paste import Frame, Message

_FRAMES_COMPARED = 6
# Codes are distinctive in themselves (E0597, arg-type), or by where they stand ([type=missing]).
_MAYBE_CODE = re.compile(
    r"(?<![\w-])(?:[A-Z]{4,30}|(?=[A-Za-z]{0,30}[\d_-])[\w-]{3,60}|[A-Z][a-z]+[A-Z]\w{1,60})(?![\w-])"
    r"|(?<=[\[=])[a-z]{3,30}(?=[\],])"
)
_RAISES = re.compile(r"(?:raise|assert|throw)\b")


def possible_codes(text: str) -> dict[str, str]:
    """As written, by their lower case. A text of one word may itself be a code."""
    codes = (
        _MAYBE_CODE.findall(text)[:40]
        if " " in text.strip()
        else [text.strip(" ?"), *codes_in(text)]
    )
    return {
        code.lower(): code
        for code in codes
        if not code.isdigit() or len(code) > 3 or " " not in text
    }


def shared_code(entry: Entry, codes: dict[str, str]) -> str:
    if not codes:
        return ""
    own = [entry.error_code, *(codes_in(entry.message[:200]) if entry.documented else [])]
    return next((code for code in own if code.lower() in codes), "")


def by_form(scope: Scope, message: Message, text: Text) -> list[Candidate]:
    # Each clause of a chain may be a record of its own.
    limit = 8 + 3 * min(len(text.breaks) - 2, 10)
    hits = scope.search.by_template(text.words, limit, scope.only)
    hits |= scope.search.by_code(possible_codes(text.text), scope.only)
    found = examine(scope, scope.lookup.entries(hits), message, text)
    # Between copies, a frame tells more than their punctuation does.
    located = {c.entry.family for c in found if c.place}
    return [c for c in found if c.place or c.code or c.entry.family not in located]


def by_frame(scope: Scope, message: Message, text: Text) -> list[Candidate]:
    """Records of the innermost frame's file whose message is the one that the frame raises."""
    if not message.frames or not _RAISES.match(source := message.frames[0].source):
        return []
    entries = [] if source.endswith("(") else in_raising_file(scope, message)
    return examine(scope, [e for e in entries if _raises(source, e.message)], message, text)


def in_raising_file(scope: Scope, message: Message) -> list[Entry]:
    return [
        entry
        for frame in message.frames[:1]
        for entry in scope.lookup.entries(scope.search.by_file(frame.path, scope.only))
    ]


def examine(scope: Scope, entries: list[Entry], message: Message, text: Text) -> list[Candidate]:
    """Gather the evidence that these entries printed this message."""
    codes, rarity = possible_codes(text.text), scope.search.rarity
    if not entries:
        return []
    candidates = [
        Candidate(
            entry,
            message,
            align(parse_template(entry.message), text, rarity),
            code=shared_code(entry, codes),
        )
        for entry in entries
    ]
    if frames := message.frames[:_FRAMES_COMPARED]:
        _locate(scope, candidates, frames)
    return candidates


def _locate(scope: Scope, candidates: list[Candidate], frames: list[Frame]) -> None:
    """Of each candidate's copies, choose the one nearest to the innermost frame."""
    by_number = {candidate.entry.number: candidate for candidate in candidates}
    nearest: dict[int, tuple[int, int, int]] = {}
    for place in scope.lookup.places(by_number, {frame.file_name for frame in frames}):
        for depth, frame in enumerate(frames):
            shared = _shared_folders(place.path, frame.path)
            candidate = by_number[place.entry]
            if shared < 0 or _in_another_package(frame, place.path, candidate.entry.package):
                continue
            lines_off = abs((place.line or 0) - (frame.line or 0))
            distance = (depth, -shared, lines_off)
            if distance < nearest.get(place.entry, (len(frames), 0, 0)):
                nearest[place.entry] = distance
                candidate.place = place
                candidate.frame_depth, candidate.lines_off = depth, lines_off
                candidate.quoted = not depth and _raises(frame.source, candidate.entry.message)


def _in_another_package(frame: Frame, path: str, package: str) -> bool:
    """Every project has a utils.py, and projects copy whole folders from each other."""
    _, installed, inside = frame.path.rpartition("-packages/")
    folders = inside.lower().split("/")[:-1]
    return (
        bool(installed and folders)
        and package not in folders
        and folders[0] not in path.lower().split("/")
    )


def _shared_folders(ours: str, theirs: str) -> int:
    """How many folders above the file agree; -1 if the file's name doesn't."""
    count = -1
    for a, b in zip(reversed(ours.split("/")), reversed(theirs.split("/")), strict=False):
        if a != b:
            break
        count += 1
    return count


def _raises(source: str, message: str) -> bool:
    """Whether this source line holds the message, as a string or as the variable it formats."""
    if not source:
        return False
    if any(f"{quote}{message}{quote}" in source for quote in "\"'"):
        return True
    variable = re.fullmatch(r"\{([^{}]+)\}", message)
    return bool(variable and f"({variable[1]})" in source)
