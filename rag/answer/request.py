"""The options that shape an answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from rag.conversation.follow_ups import FollowUp
from rag.model import Intent
from rag.parse import Paste


@dataclass(frozen=True)
class Request:
    intent: Intent
    limit: int
    sent: str  # The question, if the paste is from it and not from an earlier turn.
    follow_ups: Sequence[FollowUp] = ()  # What was said since the paste, if this is a follow-up.
    is_follow_up: bool = False  # The question brought no error of its own.
    about: str = ""  # The id of the record that the question is pinned to.
    can_run_commands: bool = True
    line_numbers: Sequence[int] = ()  # Where the paste is an extract: its lines' own numbers.
    log: Paste | None = None  # The whole paste, of which the explained failure is a part.
    compared: bool = False  # With the log of a passing run.

    def line(self, number: int) -> int:
        """Return a paste's line number as the user counts it, in the whole log."""
        number = max(number, 1)
        return self.line_numbers[number - 1] if number <= len(self.line_numbers) else number
