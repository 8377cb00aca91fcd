"""What must be kept of a build's long log: its steps' markers, and the failed steps' ends."""

from collections import deque
from collections.abc import Iterator

from index.text.characters import printable
from rag.parse.builds.log import Log
from rag.parse.builds.steps import SERVICES, Service
from rag.parse.clustering import Block

_MAX_MARKERS = 1000
_FIRST_ENDS, _LAST_ENDS = 2, 3
_BLOCKS_BEFORE, _LINES_BEFORE = 4, 800
_SIGNS = [(sign.encode(), service) for service in SERVICES for sign in service.signs]

Kept = dict[int, tuple[int, str]]  # Lines with their numbers, by their positions.


class Landmarks:
    def __init__(self) -> None:
        self._service: Service | None = None
        self._recent: deque[Block] = deque(maxlen=_BLOCKS_BEFORE)
        self._markers: deque[tuple[int, tuple[int, str]]] = deque(maxlen=_MAX_MARKERS)
        self._ends: list[tuple[int, list[Block]]] = []

    @property
    def has_steps(self) -> bool:
        return bool(self._ends)

    def add(self, block: Block) -> None:
        self._recent.append(block)
        self._service = self._service or next((x for s, x in _SIGNS if s in block.data), None)
        if not (service := self._service):
            return
        lines = block.lines()
        rows = Log(printable("\n".join(text for _, text in lines))).marked
        ending = (service.failed, service.stopped, service.cleanup, service.error, service.skipped)
        for pattern in (service.start, service.passed, service.command, service.footer, *ending):
            for number, found in rows.find(pattern):
                for n in range(number - 1, min(len(lines), number - 1 + found[0].count("\n"))):
                    self._markers.append((block.position + n, (lines[n][0], lines[n][1][:400])))
        if ends := [number for pattern in ending for number, _ in rows.find(pattern)]:
            self._ends.append((block.position + min(ends), list(self._recent)))
            del self._ends[_FIRST_ENDS:-_LAST_ENDS]

    def parts(self) -> Iterator[Kept]:
        """Yield the lines to keep, the most needed first."""
        last = self._recent[-1]
        ends = [*self._ends, (last.position + len(last.lines()), list(self._recent))]
        for size in (_LINES_BEFORE // 8, _LINES_BEFORE):
            yield from (lines_between(blocks, end - size, end + 10) for end, blocks in ends)
            yield dict(self._markers)


def lines_between(blocks: list[Block], first: int, last: int) -> Kept:
    """Return the lines between these positions."""
    return {
        position: line
        for block in blocks
        for position, line in enumerate(block.lines(), block.position)
        if first <= position <= last
    }
