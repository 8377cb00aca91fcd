"""What a question asks for, and whether it goes on about an earlier error."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from index.text.words import STOP_WORDS, words
from rag.model import Intent, Turn
from rag.retrieve.spelling import CHAT_WORDS

_INTENTS: dict[Intent, re.Pattern[str]] = {
    "prevention": re.compile(r"\bprevent|\bavoid|\bguard against|happening again|in the future"),
    "place": re.compile(
        r"\bwhere\b.{0,200}\b(?:rais|thrown?|comes? from|coming from|defined|source|code)"
        r"|^where\b|\b(?:which|what) (?:file|line|function)\b|\bshow\b.{0,20}\b(?:source|code)\b"
    ),
    "fix": re.compile(
        r"\bfix|\bsolv|\bresolve\b|\bsolution|\bworkaround|\brid of|\bexample|\bhow (?:do|can|to)\b"
        r"|\bwhat (?:should|can|do) (?:i|we) do"
    ),
}
_ORDINALS = {
    **{word: n for n, word in enumerate(["first", "second", "third", "fourth", "fifth"])},
    **{str(n + 1): n for n in range(9)},
}
_ABOUT_THE_ANSWER = frozenset(
    """against answer away back best candidate caught cause code come comes coming defined detail
    details else elaborate error exactly example exception file first fixed from function future go
    great guard handle line link located make match more next no not now nd number occur occurs ok
    okay one option other prevented prevention raise raised raises rd reason record recurring result
    show solution solutions source st step steps stop th thank throw thrown time trigger triggered
    triggers work workaround worked yes""".split()
)
_FILLER = STOP_WORDS | CHAT_WORDS | _ABOUT_THE_ANSWER | _ORDINALS.keys()
_POINTING = frozenset(["it", "this", "that"])


def intent_of(question: str) -> Intent:
    text = question[:1000].lower()
    return next((intent for intent, asks in _INTENTS.items() if asks.search(text)), "cause")


def new_words(text: str) -> int:
    """How many of its words could name another error."""
    return 99 if len(text) > 200 else sum(word not in _FILLER for word in words(text))


def may_follow_up(text: str) -> bool:
    """'Does it happen on Windows?' is a follow-up, unless it finds an error of its own."""
    return new_words(text) <= 2 and not _POINTING.isdisjoint(words(text)) and ":" not in text


@dataclass(frozen=True)
class Earlier:
    """The earlier question that a follow-up goes on about."""

    question: str
    choice: int | None  # Which of that question's matches, if one was singled out since.


def earlier_question(
    history: Sequence[Turn], text: str, is_answered: Callable[[str], bool]
) -> Earlier | None:
    """Asking it again finds the same records, so the server needs to keep nothing."""
    if not history or (new_words(text) and (not may_follow_up(text) or is_answered(text))):
        return None
    said = [turn.content for turn in history if turn.role == "user" and turn.content.strip()]
    starts = [n for n, turn in enumerate(said) if new_words(turn) and not may_follow_up(turn)]
    starts = starts or [n for n, turn in enumerate(said) if new_words(turn)][:1]
    if not starts:
        return None
    choice = None
    for turn in [*said[starts[-1] + 1 :], text]:
        choice = _chosen(turn, choice)
    return Earlier(said[starts[-1]], choice)


def _chosen(text: str, before: int | None) -> int | None:
    spoken = words(text)
    if {"step", "steps", "solution", "line"}.isdisjoint(spoken) and spoken[-2:] != ["do", "first"]:
        for word in spoken:
            if word in _ORDINALS:
                return _ORDINALS[word]
    if re.search(r"\b(?:other|next) (?:one|match|candidate)", text.lower()):
        return (before or 0) + 1
    return before
