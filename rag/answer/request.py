"""What an answer is asked to be, besides its subject."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag.conversation import Remark
from rag.model import Intent


@dataclass(frozen=True)
class Request:
    intent: Intent
    limit: int
    sent: str  # The question, if the paste is from it and not from an earlier turn.
    remarks: tuple[Remark, ...] = ()  # What was said since the paste, if this is a follow-up.
    about: str = ""  # The id of the record that the question is pinned to.
    can_run_commands: bool = True
    line_numbers: Sequence[int] = ()  # Where the paste is an extract: its lines' own numbers.

    def line(self, number: int) -> int:
        """A line of the paste, as the reader counts it."""
        number = max(number, 1)
        return self.line_numbers[number - 1] if number <= len(self.line_numbers) else number
