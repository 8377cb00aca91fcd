"""Cut a log of any length down to a question: the first of each of its failures, and its end.

As the log streams by, clustering.py counts its similar lines and keeps the surroundings of each
cluster's first, and landmarks.py keeps a build's steps. Only those are parsed, at the end.
"""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain

from index.text.characters import LINE_BREAK
from rag.parse import parse
from rag.parse.builds.log import GAP
from rag.parse.cleaning import MAX_LINE, clean_lines
from rag.parse.clustering import Block, Cluster, Clusterer
from rag.parse.failures import MAX_FAILURES, dedup_key
from rag.parse.landmarks import Kept, Landmarks, lines_between
from rag.parse.languages import LANGUAGES
from rag.parse.messages import MessageReader
from rag.parse.model import Line, Message, Salience

_MAX_WHOLE = 4 * 2**20  # Bytes that may still be a megabyte of characters.
_MAX_LINES = 8000  # A paste with more is quicker condensed than read whole.
_BLOCK = 2**15  # Also how far a traceback is followed, at least, on each side of its message.
_LONG_LINE = 2**16
_FAILURE_IN_LINE = re.compile(rb"Error:|Exception:|ERROR|FATAL|error:|fatal:|panic:")
_FAILED_TEST = re.compile("FAIL|not ok|●|✖|✗|Assert|: error|^E  ".encode())
_CONTEXT, _END_CONTEXT = 10, 40  # In messages.
_NEAR = 25  # Lines that mostly hold a failure and its context.
_MAX_SUSPICIOUS = 12  # Lines that are only worded like failures.
_ENDING = 500  # Lines that may show at once that it is a build's log.
_IN_A_BUILD, _ABOVE, _BELOW = 24, 40, 60  # Clusters that are kept, and their lines.
# One failure may have many error lines, so as many are taken as the list of failures has room for.
_TRIES = (12, 24, 48, 96, 192)


@dataclass(frozen=True)
class Extract:
    """A log, condensed if it was too long to be a question."""

    text: str
    line_numbers: list[int] | None = None  # In the log, of each line. None if they are the same.
    counts: list[int] | None = None  # How often the whole log has each of the text's failures.


def fitted(paste: str) -> Extract:
    """Return a paste as it is to be parsed: condensed if it has very many lines."""
    returns = paste.count("\r") - paste.count("\r\n")
    if paste.count("\n") + returns > _MAX_LINES < sum(map(bool, paste.splitlines())):
        condenser = Condenser(whole=False)
        condenser.feed(paste.encode())
        return condenser.extract(len(paste))
    if not returns or "\n" not in paste:
        return Extract(paste)
    # After a lone carriage return, as in a progress bar, a line is read anew but not counted.
    breaks = (found != "\r" for found in LINE_BREAK.findall(paste))
    return Extract(LINE_BREAK.sub("\n", paste), list(accumulate(breaks, initial=1)))


class Condenser:
    def __init__(self, *, whole: bool = True) -> None:
        """Unless `whole` is set, even a log that is short enough is condensed."""
        self._whole = bytearray() if whole else None
        self._pending = bytearray()
        self._after_return = self._in_long_line = False
        self._position, self._number = 0, 1
        self._around: list[Block] = []  # The last block, and the one before it.
        self._clusterer, self._landmarks = Clusterer(), Landmarks()

    def feed(self, data: bytes) -> None:
        """Take the next part of the log, in UTF-8."""
        if self._whole is not None:
            self._whole += data
            self._whole = self._whole if len(self._whole) <= _MAX_WHOLE else None
        data = b"\r" * self._after_return + data
        self._after_return = data.endswith(b"\r")  # A line feed may follow.
        # The return is kept, to mark a line that has no number of its own.
        self._pending += data.removesuffix(b"\r").replace(b"\r\n", b"\n").replace(b"\r", b"\n\r")
        while len(self._pending) > _BLOCK + _LONG_LINE:
            self._take_block()

    def extract(self, limit: int) -> Extract:
        """End the log and return it, condensed to `limit` characters.

        One failure with its context may take up to 200,000.
        """
        if self._whole is not None and len(text := self._whole.decode(errors="replace")) <= limit:
            return Extract(text)
        if not self._pending.endswith(b"\n"):
            self._pending += b"\n"
        while self._pending:
            self._take_block()
        clusters = self._clusterer.clusters()
        if not self._landmarks.has_steps and (found := _extract(clusters, self._around, limit)):
            return found
        return _extract_build(clusters, self._landmarks, limit)

    def _take_block(self) -> None:
        pending = self._pending
        end = pending.find(b"\n", 0, _LONG_LINE)
        is_one_line = end < 0 or self._in_long_line
        if not is_one_line:
            near = pending.find(b"\n", _BLOCK, _LONG_LINE)
            end = near if near >= 0 else pending.rfind(b"\n", 0, _LONG_LINE)
        self._in_long_line = end < 0
        data = bytes(pending[: _LONG_LINE if end < 0 else end])
        taken = len(data) + (end >= 0)
        if is_one_line:
            pieces = list(_pieces(data))
            if end < 0 and len(pieces[-1]) < MAX_LINE:  # Its message goes on in the next block.
                taken -= len(pieces.pop())
            data = b"\n".join(_shortened(piece) for piece in pieces)
        del pending[:taken]
        block = Block(data, self._position, self._number, is_one_line)
        self._position += data.count(b"\n") + 1
        self._number += 0 if is_one_line else data.count(b"\n") - data.count(b"\n\r")
        self._number += end >= 0 and not pending.startswith(b"\r")
        self._around.append(block)  # The clusters that began in the last block share this list.
        self._around = self._around[-2:]
        self._clusterer.add(block, self._around)
        self._landmarks.add(block)


def _pieces(line: bytes) -> Iterator[bytes]:
    """Split a long line before each word that names a failure."""
    start = 0
    for found in _FAILURE_IN_LINE.finditer(line):
        reach = max(0, found.start() - 120)
        space = max(line.rfind(mark, reach, found.start()) for mark in b' "[')
        cut = space + 1 if space >= 0 or not reach else found.start()
        if cut > start:
            yield line[start:cut]
            start = cut
    yield line[start:]


def _shortened(piece: bytes) -> bytes:
    half = MAX_LINE // 2
    return piece if len(piece) <= MAX_LINE else piece[:half] + b" " + piece[1 - half :]


class _Window:
    """Neighbouring blocks, read as a paste. Its lines count from 1."""

    def __init__(self, blocks: list[Block]) -> None:
        self.offset = blocks[0].position - 1  # From a line here to its position in the log.
        self.lines = [line for block in blocks for line in block.lines()]
        self._near: dict[int, list[Message]] = {}  # The messages around a line.

    def _clean(self, first: int, last: int) -> list[Line]:
        text = "\n".join(text for _, text in self.lines[first - 1 : last])
        return [line for line in clean_lines(text, first) if line.text]

    @cached_property
    def messages(self) -> list[Message]:
        return MessageReader(self._clean(1, len(self.lines))).messages

    def messages_at(self, number: int) -> list[Message]:
        """Return the messages that start at this line, parsing only the few lines around it."""
        for first in (max(1, number - 4), number):
            messages = MessageReader(self._clean(first, number + 1)).messages
            if said := [message for message in messages if message.number == number]:
                return said
        return []

    def span(self, number: int, chosen: set[int], context: int) -> range:
        """Return the lines of the failure here and its context, up to any unchosen failure."""
        first, last = max(1, number - _NEAR), min(len(self.lines), number + _NEAR)
        if number not in self._near:
            self._near[number] = MessageReader(self._clean(first, last)).messages
        near = self._span(self._near[number], number, chosen, context)
        # Only a long trace, or a line at the window's edge, needs all of the window read.
        is_inside = first < near.start and near.stop <= last
        return near if is_inside else self._span(self.messages, number, chosen, context)

    def _span(self, messages: list[Message], number: int, chosen: set[int], context: int) -> range:
        wanted = {m.chain for m in messages if m.number + self.offset in chosen}
        own = {m.chain for m in messages if m.number == number}
        inside = [number, *(m.number for m in messages if m.chain in own)]
        before = messages[: bisect_left(messages, min(inside), key=lambda m: m.number)]
        after = messages[bisect_left(messages, max(inside) + 1, key=lambda m: m.number) :]

        def stop(neighbours: list[Message]) -> Message | None:
            for n, message in enumerate(neighbours):
                if n >= context or (_is_failure(message) and message.chain not in wanted):
                    return message
            return None

        above = stop(before[::-1])
        below = min([*inside, *(m.number for m in before if not above or m.number > above.number)])
        first = min(above.last_line + 1, below) if above else 1
        for line in self._clean(first, below - 1):  # The frames under that message.
            if any(x.read_frame(line.text) for x in LANGUAGES if not x.frames_first):
                first = line.number + 1
        last = len(self.lines)
        if beyond := stop(after):
            last = beyond.number - 1
            since = max([*inside, *(m.number for m in after if m.number < beyond.number)])
            gap = self._clean(since + 1, last)  # The frames over that message.
            last = next((line.number - 1 for line in gap if "Traceback (" in line.text), last)
        return range(first, last + 1)


def _window(blocks: list[Block], known: dict[int, _Window]) -> _Window:
    return known.get(id(blocks)) or known.setdefault(id(blocks), _Window(blocks))


def _is_failure(message: Message) -> bool:
    return message.salience >= Salience.ERROR and not message.is_summary


def _cluster_key(message: Message) -> tuple[str, str]:
    name, text = dedup_key(message)
    return name, text.partition("\n")[0].strip()


def _extract(clusters: list[Cluster], end: list[Block], limit: int) -> Extract | None:
    """Return the extract of a program's log, or None if it turns out to be a build's."""
    windows: dict[int, _Window] = {}
    if parse("\n".join(text for _, text in _window(end, windows).lines[-_ENDING:])).finding:
        return None
    counts: Counter[tuple[str, str]] = Counter()
    errors: dict[frozenset[tuple[str, str]], Cluster] = {}
    suspicious = []
    for cluster in clusters:
        window = _window(cluster.around, windows)
        said = window.messages_at(cluster.position - window.offset)
        if names := frozenset(_cluster_key(m) for m in said if _is_failure(m)):
            counts.update(dict.fromkeys(names, cluster.count))
            if cluster.position < errors.setdefault(names, cluster).position:
                errors[names] = cluster
        elif b"FAIL" in cluster.line or any(m.salience >= Salience.SUSPICIOUS for m in said):
            suspicious.append(cluster)
    # The rare ones are the news, but the most frequent say how the log's program was doing.
    frequent = sorted(errors, key=lambda names: -min(counts[name] for name in names))[:3]
    ranked = [errors[names] for names in dict.fromkeys([*frequent, *errors])]
    best = None
    for size in _TRIES:
        chosen = [*ranked[:size], *suspicious[:_MAX_SUSPICIOUS]]
        text, numbers = _join(chosen, end, windows, limit)
        if (paste := parse(text)).finding:
            return None
        failures = paste.failures
        if best and len(failures) >= MAX_FAILURES:
            break
        best = Extract(text, numbers, [counts[_cluster_key(f.root)] or f.count for f in failures])
        if size >= len(ranked) or len(numbers) > _MAX_LINES // 4:
            break
    return best


def _extract_build(clusters: list[Cluster], landmarks: Landmarks, limit: int) -> Extract:
    """Keep the ends of the failed steps, and what stands around the likeliest lines before them."""
    failed = [one for one in clusters if _FAILED_TEST.search(one.line)]
    failed.sort(key=lambda one: one.position)
    chosen = [*failed[: _IN_A_BUILD // 2], *failed[-4:], *clusters[:_IN_A_BUILD]]
    windows = (lines_between(x.around, x.position - _ABOVE, x.position + _BELOW) for x in chosen)
    kept: Kept = {}
    for part in chain(landmarks.parts(), windows):
        limit = _keep(kept, part, limit)
    return Extract(*_joined(kept))


def _keep(kept: Kept, part: Kept, room: int) -> int:
    """Add the lines if all of them fit, and return the room that is left."""
    new = {position: line for position, line in part.items() if position not in kept}
    gaps = sum(position - 1 not in new for position in new)
    size = sum(len(text) + 1 for _, text in new.values()) + gaps * (len(GAP) + 1)
    if size > room:
        return room
    kept |= new
    return room - size


def _join(
    chosen: list[Cluster], end: list[Block], windows: dict[int, _Window], limit: int
) -> tuple[str, list[int]]:
    """Return the failures' lines that fit, in the log's order, and each line's number."""
    ending = _window(end, windows)
    last = ending.offset + (ending.messages[-1].number if ending.messages else 1)
    positions = {last, *(cluster.position for cluster in chosen)}
    places = [(end, last, _END_CONTEXT), *((k.around, k.position, _CONTEXT) for k in chosen)]
    kept: Kept = {}
    for blocks, position, context in places:
        window = _window(blocks, windows)
        span = window.span(position - window.offset, positions, context)
        limit = _keep(kept, {n + window.offset: window.lines[n - 1] for n in span}, limit)
    return _joined(kept)


def _joined(kept: Kept) -> tuple[str, list[int]]:
    lines: list[tuple[int, str]] = []
    for position in sorted(kept):
        if lines and position - 1 not in kept:
            lines.append((kept[position][0], GAP))
        lines.append(kept[position])
    return "\n".join(text for _, text in lines), [number for number, _ in lines]
