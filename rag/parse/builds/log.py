"""A log's lines as the tools printed them: indented, and without what a CI service put before."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import accumulate

from index.text.characters import printable

GAP = "$ …"  # For what an extract leaves out. As a prompt, it lets nothing be read across it.
# Each service's timestamp, after the job and step that `gh run view --log` adds, then a container.
_PREFIX = r"""
    (?:(?:[^\t\n]{1,100}\t[^\t\n]{1,200}\t)?\d{4}-\d\d-\d\dT[\d:.]{8,20}Z(?:\ \d\d[OE][\ +]|\ |$)
      | \[\d{4}-\d\d-\d\dT[\d:.]{8,20}Z\]\ ? | \[?\d\d:\d\d:\d\d\]?(?:\ |$) | _bk;t=\d{1,15})
"""
_INNER_PREFIX = r"""
    (?:\#\d{1,3}\ \d{1,5}\.\d{1,3}(?:\ |$) | \#\#\[(?:error|warning)\]
      | [\w.-]{1,60}[-_]\d{1,3}\ {1,30}\|\ ? | [@\w./-]{1,60}:(?:build|test|lint)[\w:-]{0,30}:\ )
"""
_GO_EVENT = r'\{"Time":"[^"]*","Action":".*\}$'  # Of `go test -json`.


@cache
def at_line_start(pattern: str) -> re.Pattern[str]:
    """Compile a pattern when it is first needed. A search for its line break is the quickest."""
    return re.compile(rf"\n(?:{pattern})", re.MULTILINE)


_WITH_PREFIX = re.compile(rf"\n{_PREFIX}", re.VERBOSE | re.MULTILINE)
_WITH_INNER_PREFIX = re.compile(rf"\n{_INNER_PREFIX}", re.VERBOSE | re.MULTILINE)


class Rows:
    """A text to search by lines, which count from 1."""

    def __init__(self, text: str) -> None:
        self.text = text  # It starts with a line break.

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _breaks(self) -> list[int]:
        """Where the break before each line is."""
        return [0, *accumulate((len(line) + 1 for line in self.lines[1:]), initial=0)]

    @property
    def last(self) -> int:
        return len(self.lines) - 1

    def has(self, *signs: str) -> bool:
        return any(map(self.text.__contains__, signs))

    def find(
        self, pattern: str, first: int = 1, last: int | None = None
    ) -> Iterator[tuple[int, re.Match[str]]]:
        """Yield each line from `first` to `last` that starts with the pattern, and its match."""
        last = self.last if last is None else min(last, self.last)
        if first <= last:
            start, end = self._breaks[first], self._breaks[last + 1]
            for found in at_line_start(pattern).finditer(self.text, start, end):
                yield bisect_right(self._breaks, found.start()) - 1, found

    def first(self, pattern: str, first: int = 1, last: int | None = None) -> int | None:
        return next((number for number, _ in self.find(pattern, first, last)), None)


def _go_output(event: re.Match[str]) -> str:
    try:
        output = json.loads(event[0]).get("Output", "")
    except (ValueError, RecursionError):
        return event[0]
    return "\n" + printable(str(output)).partition("\n")[0]


class Log:
    def __init__(self, text: str) -> None:
        """Take a printable text."""
        text = _WITH_PREFIX.sub("\n", f"\n{text}")
        if '"Action":"' in text:
            text = at_line_start(_GO_EVENT).sub(_go_output, text)
        self.marked = Rows(text)  # With the markers of steps.
        self.bare = Rows(_WITH_INNER_PREFIX.sub("\n", self.marked.text))


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())
