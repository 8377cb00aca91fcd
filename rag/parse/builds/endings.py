"""How a log ends tells whether it is a failed build's, a passing one's, or a running program's."""

import re

from rag.parse.builds.reports import Strength
from rag.parse.builds.wording import is_closing, strength_of
from rag.parse.model import Line, Message, Paste, Salience

_SHORT = 30  # Messages. Of so few, someone has chosen the lines that they want explained.
_ENDING = 30  # Lines.
_SUCCESS = re.compile(
    r"(?:Tests?: +|=* ?)[1-9]\d* pass(?:ed|ing)\b|BUILD SUCCESS|ok +\t\S|OK(?:$| \()|Job succeeded"
    r"|test result: ok|Finished: SUCCESS|Done\. Your build exited with 0|\d+ \w+, 0 failures"
)


def is_short(messages: list[Message]) -> bool:
    return len(messages) <= _SHORT


def has_passed(lines: list[Line], messages: list[Message]) -> bool:
    """Whether it ends in success, and has no error or warning that could be asked about."""
    if not any(_SUCCESS.match(line.text) for line in lines[-8:]):
        return False
    if any(m.salience >= Salience.ERROR or m.salience == Salience.WARNING for m in messages):
        return False
    ending = lines[-_ENDING:]
    return not any(is_closing(x.text) or strength_of(x, None) >= Strength.WORDED for x in ending)


def is_a_service(lines: list[Line], messages: list[Message]) -> bool:
    """Whether it is mostly stamped lines or errors, with no word that a build has failed."""
    stamped = sum(bool(m.timestamp) or m.salience == Salience.INFO for m in messages)
    levelled = sum(line.level is not None for line in lines)
    raised = sum(m.salience >= Salience.ERROR for m in messages)
    if 2 * max(stamped, levelled, raised) < len(messages):
        return False
    return not any(_closes(m) for m in messages[-_ENDING:] if m.number > lines[-1].number - _ENDING)


def _closes(message: Message) -> bool:
    is_logged = bool(message.timestamp) and message.salience != Salience.SUSPICIOUS
    return message.is_summary or (not is_logged and is_closing(message.headline, message))


def first_closing(lines: list[Line]) -> int | None:
    """Return the number of the first line near the end that says that something failed."""
    return next((line.number for line in lines[-_ENDING:] if is_closing(line.text)), None)


def last_words(paste: Paste, messages: list[Message]) -> int | None:
    """Return the index of the failure with which a program's long log ends, if it does."""
    if is_short(messages) or not paste.failures:
        return None
    last = paste.failures[-1]
    ends = max(m.last_line for m in last.paste.messages if m.salience >= last.root.salience)
    return len(paste.failures) - 1 if messages[-1].number <= ends + 1 else None
