"""Output that a log itself shows to be harmless, whatever it sounds like."""

import re
from collections.abc import Iterator
from itertools import pairwise

from rag.parse.builds.log import Rows
from rag.parse.builds.steps import follows_up

# As `set -x` echoes a command. npm and pnpm list the packages that they add in the same way.
TRACED = r"\+ (?!\S+[@ ]\d+\.\d+\.\d)(?P<command>[a-z./:'\[].*)"
_ASSIGNS = re.compile(r"\w+=|set |trap |local |export |return\b|false$|kill |wait\b|'?\[")
_IGNORED_WITHIN = 2  # Lines above make's word that it ignores an error.


def harmless_lines(rows: Rows, first: int, last: int, quoted: set[int]) -> Iterator[range]:
    """Yield such lines between these two. The `quoted` ones are a report's."""
    traced = [(n, x["command"]) for n, x in rows.find(TRACED, first, last) if n not in quoted]
    for (start, _), (end, command) in pairwise(traced):
        # A script that has noted a failure, or shows what led to it, may yet end on it.
        if command in ("true", ":") or not (_ASSIGNS.match(command) or follows_up(command)):
            yield range(start + 1, end)
    if rows.has("make"):
        yield from _of_make(rows, first, last)
    if rows.has("--- PASS"):
        pattern = r"=== RUN +(\S+)\n(?:(?!===|--- ).*\n){1,200}--- PASS: \1 "
        yield from (range(n, n + x[0].count("\n")) for n, x in rows.find(pattern, first, last))
    if rows.has("console."):  # Jest shows what any test has logged.
        pattern = r"  console\.(?:error|warn|log|info|debug)\b.*(?:\n(?:    .*|$)){1,200}"
        yield from (range(n, n + x[0].count("\n")) for n, x in rows.find(pattern, first, last))
    if rows.has("* Exception is:"):  # Gradle's own trace.
        for start, _ in rows.find(r"\* Exception is:", first, last):
            yield range(start, rows.first(r"BUILD FAILED|=====", start, last) or last)


def _of_make(rows: Rows, first: int, last: int) -> Iterator[range]:
    for number, _ in rows.find(r"g?make\S*: .* \(ignored\)$", first, last):
        yield range(number - _IGNORED_WITHIN, number + 1)
    # The jobs that were running when another failed.
    if start := rows.first(r"g?make\S*: \*\*\* Waiting for unfinished", first, last):
        end = rows.first(rf"{TRACED}|\$ |make: \*\*\* \[", start + 1, last) or last + 1
        yield range(start + 1, end)
