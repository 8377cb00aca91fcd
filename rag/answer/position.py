"""Tell where in a runbook the follow-ups stand: on which alternative, and in which list."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from index.record import Record
from index.text.stems import stems
from index.text.words import words
from rag.answer import outline
from rag.conversation.follow_ups import FollowUp
from rag.conversation.wording import asks_leave, content_words, normalise, topic_of

_SHORT_FOR = {"prod": "production", "prd": "production", "stg": "staging", "mac": "macos"}
_DENIED = re.compile(
    r"(?:\bnot|n't|\brather than|\binstead of)(?: (?:on|in|using|the|an?))* (?!work|help)[\w-]+"
)
_LISTS = {"rollback": r"\broll ?back\b", "verification": r"\bverif", "": r"\b(?:fix|solution)\b"}


class Way(NamedTuple):
    title: str  # Of the alternative that the user named last. Empty if they named none.
    follow_ups: Sequence[FollowUp]  # Those that tell how far along it they are.


def way_in(record: Record, follow_ups: Sequence[FollowUp]) -> Way:
    title, start = "", 0
    for n, follow_up in enumerate(follow_ups):
        if (named := named_alternative(record, follow_up)) and named != title:
            # What was tried on another way, or before its steps were listed, skips none of them.
            start = n if title or follow_up.kind == "detail" else 0
            title = named
    return Way(title, follow_ups[start:])


def named_alternative(record: Record, follow_up: FollowUp) -> str:
    """Return the title of the one alternative that the turn names, or else ""."""
    titles = {title: _stems(title) for title in outline.alternatives(record)}
    # To ask whether it is safe in production is not to be there.
    if not titles or asks_leave(follow_up.text):
        return ""
    said, named = _stems(_DENIED.sub(" ", normalise(follow_up.text))), []
    for title, own in titles.items():
        telling = own.difference(*(its for other, its in titles.items() if other != title))
        if telling and 2 * len(telling & said) >= len(telling):
            named.append(title)
    return named[0] if len(named) == 1 else ""


def _stems(text: str) -> set[str]:
    return set(stems(" ".join(_SHORT_FOR.get(word, word) for word in content_words(text))))


def list_in(record: Record, follow_ups: Sequence[FollowUp]) -> str:
    """Return the field whose steps a bare "step 2" would mean now, or "" for the fix."""
    field = ""
    for follow_up in follow_ups:
        if follow_up.kind == "step":
            said = " ".join(words(follow_up.text))
            field = next((one for one, name in _LISTS.items() if re.search(name, said)), field)
        elif follow_up.kind == "detail":
            topic = topic_of(follow_up.text)
            if topic in _LISTS or named_alternative(record, follow_up):
                field = topic or ""
        elif follow_up.kind not in ("hello", "thanks", "noted"):
            field = ""
    return field if any(part.field == field for part in outline.asides(record)) else ""
