"""Find the team's runbooks whose steps have the command that a question asks about."""

import re

from index.names import command_key, commands_of
from index.record import Record
from index.text.words import words
from rag.conversation.wording import asks_leave, proposed_words
from rag.retrieve import IndexView

_AS_A_COMMAND = re.compile(
    r"`([^`]+)`|\b(?:run|running|execute|executing) (?!`)(.+?)"
    r"(?= (?:on|in|against|at|during|now|here|again|safe|ok|okay|dangerous)\b|[?,]|$)"
    r"|\b(?:is|to|use|i|we) (?-i:([A-Z]{4,}))(?= (?:on|in|safe|dangerous)\b|\W*$)",
    re.IGNORECASE,
)


def records_running(view: IndexView, question: str) -> dict[int, Record]:
    """Return the current records that have the command and a warning, by entry."""
    if not (commands := _commands_in(question)):
        return {}
    keys = [command_key(max(sorted(command), key=len)) for command in commands]
    found = ((n, view.lookup.record_of(n)) for n in view.snapshot.by_keys(keys, view.filter))
    return {
        number: record
        for number, record in found
        if record and not record.runbook.is_deprecated and runs(record, question)
    }


def runs(record: Record, question: str) -> bool:
    """Whether one command of its steps has every word of one in the question."""
    own = [set(words(command)) for command in commands_of(record)]
    return any(asked <= command for asked in _commands_in(question) for command in own)


def _commands_in(question: str) -> list[set[str]]:
    """Return the words of each. A lone word counts only if it is written as a command."""
    if not asks_leave(question):
        return []
    marked = ["".join(groups) for groups in _AS_A_COMMAND.findall(question)]
    found = [set(proposed_words(text)) for text in marked]
    if len(whole := set(proposed_words(question))) > 1:
        found.append(whole)
    return list(filter(None, found))
