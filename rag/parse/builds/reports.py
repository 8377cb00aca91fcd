"""A place in a log that may be its failure."""

from dataclasses import dataclass
from enum import IntEnum

from rag.parse.model import Kind


class Strength(IntEnum):
    """What a line's form says for its being the failure. A point less is twice as far back."""

    LAST_LINE = 3
    WARNING = 4  # A compiler's or a linter's.
    WORDED = 6  # "cannot", "not found".
    PLACED = 8  # `file:line: text`, or a diff.
    LABELLED = 9  # As an error, or an exception.
    CROSSED = 11  # Marked as a failed test, by a runner that has no reader.
    DIAGNOSED = 14  # A compiler's or a linter's error.
    TEST = 20
    STOPPED = 30  # The CI service says why it ended the job.


@dataclass(eq=False)
class Report:
    kind: Kind
    strength: Strength
    first: int
    last: int
    body: dict[int, str]  # The lines to read its message from, by their numbers.
    heading: int
    test: str = ""
    expected: str = ""
    got: str = ""
    place: str = ""

    @property
    def text(self) -> str:
        return "\n".join(self.body.values())

    def cut(self, last: int) -> None:
        self.last, self.body = last, {n: line for n, line in self.body.items() if n <= last}


def lines_of(reports: list[Report]) -> set[int]:
    return {number for one in reports for number in range(one.first, one.last + 1)}
