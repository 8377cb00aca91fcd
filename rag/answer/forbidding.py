"""Tell whether a team's warning forbids a step of another source's record."""

import re
from collections.abc import Iterable

from index.record import Record
from index.text.stems import stems
from rag.conversation.wording import proposed_words
from rag.model import Caution

_CLAUSE_END = re.compile(r"[.!?;:](?:\s|$)|\n")
_PROHIBITION = re.compile(r"\b(?:never|do not|don['\u2019]t|must not|avoid)\b(.*)", re.IGNORECASE)
_ENOUGH = 0.75  # Of the words of what is forbidden.


def is_forbidden(step: str, record: Record, warnings: Iterable[Caution]) -> bool:
    """It goes by their words. A team's own steps stand, as their authors knew the warnings."""
    if record.is_own:
        return False
    deeds = [deed for one in warnings if one.record_id != record.id for deed in _deeds(one)]
    said = set(stems(step)) if deeds else set()
    return any(len(deed & said) >= _ENOUGH * len(deed) for deed in deeds)


def _deeds(warning: Caution) -> list[set[str]]:
    """Return the stems of each thing that it says not to do."""
    deeds = []
    for clause in _CLAUSE_END.split(warning.text):
        found = _PROHIBITION.search(clause)
        if (found or warning.field == "whatNotToDo") and not clause.startswith("```"):
            deeds.append(set(stems(" ".join(proposed_words(found[1] if found else clause)))))
    return list(filter(None, deeds))
