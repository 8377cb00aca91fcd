"""The rows that CSV and XLSX are both read into, and their limits."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from index.errors import WhyerrError
from whyerr.ingest.validation import Problem

MAX_ROWS = 200_000
MAX_COLUMNS = 2_000
MAX_CHARACTERS = 200_000_000  # With what is repeated for each row that it serves.


@dataclass(frozen=True, slots=True)
class Styled:
    """A workbook's cell that has a link, or text that is struck out."""

    text: str  # Without what is struck out.
    struck: tuple[str, ...] = ()
    link: str = ""

    @property
    def with_link(self) -> str:
        address = self.link.removeprefix("mailto:")
        is_shown = not self.text or address.rstrip("/") in self.text
        return self.text if is_shown else f"{self.text} ({address})"


@dataclass(slots=True)
class Row:
    number: int
    cells: list[str]  # Without trailing empty ones.
    styled: Mapping[int, Styled] = field(default_factory=dict)  # By position.
    inherited: frozenset[int] = frozenset()  # The cells that are merged with the row above.
    widths: Mapping[int, int] = field(default_factory=dict)  # Of those merged across columns.
    comments: Mapping[int, Sequence[str]] = field(default_factory=dict)  # By position.
    is_hidden: bool = False

    @property
    def all_comments(self) -> list[str]:
        return [text for texts in self.comments.values() for text in texts]

    @property
    def own(self) -> list[int]:
        """The positions of the cells that were filled in on this row."""
        return [at for at, cell in enumerate(self.cells) if cell and at not in self.inherited]


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[Row]  # The non-empty ones.
    is_text: bool = False  # In CSV, a cell too many means that the others may have shifted.
    problems: tuple[Problem, ...] = ()
    is_hidden: bool = False
    hidden_columns: frozenset[int] = frozenset()
    comments: tuple[str, ...] = ()  # Those on empty rows.


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise WhyerrError(f"a table may have {MAX_ROWS:,} rows. Split it into several files")
    if columns > MAX_COLUMNS:
        raise WhyerrError(f"a table may have {MAX_COLUMNS:,} columns. Export only those needed")


def check_length(characters: int) -> None:
    if characters > MAX_CHARACTERS:
        raise WhyerrError(
            f"its rows hold over {MAX_CHARACTERS:,} characters, with the merged cells and warnings "
            "that they share. Shorten those, or split it into several files"
        )


def trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip("\ufeff").strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells
