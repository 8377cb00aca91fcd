"""Match a paste's stack frames with the places where records are raised."""

import re

from index.entry import Entry
from rag.parse import Frame, Message
from rag.retrieve.candidate import FrameMatch
from rag.retrieve.view import IndexView

# Further out, a trace is in the caller's code and in frameworks, which raised nothing.
_FRAMES_COMPARED = 6
_RAISES = re.compile(r"(?:raise|assert|throw)\b")


def in_raising_file(view: IndexView, message: Message) -> list[Entry]:
    if not message.frames:
        return []
    return view.lookup.entries(view.snapshot.by_file(message.frames[0].path, view.filter))


def raised_by_last_frame(view: IndexView, message: Message) -> list[Entry]:
    """Return the entries of the innermost frame's file whose message its source line raises."""
    source = message.frames[0].source if message.frames else ""
    if not _RAISES.match(source) or source.endswith("("):
        return []
    return [entry for entry in in_raising_file(view, message) if _raises(source, entry.message)]


def match_frames(view: IndexView, entries: list[Entry], message: Message) -> dict[int, FrameMatch]:
    """Return, by entry number, the match with the innermost frame that is in the entry's file."""
    frames = (message.frames or message.logged_at)[:_FRAMES_COMPARED]
    if not frames or not entries:
        return {}
    by_number = {entry.number: entry for entry in entries}
    nearest: dict[int, tuple[int, int, int]] = {}
    matches = {}
    for place in view.lookup.places(by_number, {frame.file_name for frame in frames}):
        entry = by_number[place.entry]
        for depth, frame in enumerate(frames):
            shared = _shared_folders(place.path, frame.path)
            if shared < 0 or _in_another_package(frame, place.path, entry.package):
                continue
            lines_off = abs((place.line or 0) - (frame.line or 0))
            distance = (depth, -shared, lines_off)
            if distance < nearest.get(place.entry, (len(frames), 0, 0)):
                nearest[place.entry] = distance
                quotes_raise = not depth and _raises(frame.source, entry.message)
                matches[place.entry] = FrameMatch(
                    place, depth, frame.line, shared, lines_off, quotes_raise
                )
    return matches


def _in_another_package(frame: Frame, path: str, package: str) -> bool:
    """Whether the frame is another installed package's: every project has a utils.py."""
    _, installed, inside = frame.path.rpartition("-packages/")
    folders = inside.lower().split("/")[:-1] if installed else []
    return bool(folders) and package not in folders and folders[0] not in path.lower().split("/")


def _shared_folders(ours: str, theirs: str) -> int:
    """Return how many folders above the file agree, or -1 if the file's name doesn't."""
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
