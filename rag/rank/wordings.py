"""Which of a wording's words are its own, and which any program might print."""

import errno
import os
import re
import signal
from functools import lru_cache
from typing import NamedTuple

from index.text.words import COMMON_WORDS, STOP_WORDS, words
from rag.retrieve import Candidate

_STOCK = COMMON_WORDS.union(
    "code command directory exit option status syntax unrecognized update usage".split()
)
_SYSTEM_TEXTS = {
    *map(os.strerror, errno.errorcode),
    *errno.errorcode.values(),
    *filter(None, map(signal.strsignal, signal.Signals)),
    *("errno", "os error", "core dumped", "access is denied", "access denied", "timed out"),
}
_SYSTEM_TEXT = re.compile(
    rf"\b(?:{'|'.join(sorted((' '.join(words(t)) for t in _SYSTEM_TEXTS), key=len)[::-1])})\b"
)


class Wording(NamedTuple):
    """Positions among a template's words."""

    own: frozenset[int]  # Neither the operating system's text, nor stop words or numbers.
    distinctive: frozenset[int]  # Those of them that aren't common in errors.


@lru_cache(maxsize=20_000)
def wording_of(said: tuple[str, ...]) -> Wording:
    blanked = _SYSTEM_TEXT.sub(lambda found: "a " * found[0].count(" ") + "a", " ".join(said))
    own = {n for n, w in enumerate(blanked.split()) if w not in STOP_WORDS and not w.isdigit()}
    return Wording(frozenset(own), frozenset(n for n in own if said[n] not in _STOCK))


def has_only_stock_words(candidate: Candidate) -> bool:
    """Whether its words are all that speaks for it, and any program has those."""
    alignment = None if candidate.quoted or candidate.has_own_code else candidate.alignment
    if not alignment or alignment.spans_message:
        return False
    return not wording_of(alignment.template.words).distinctive


def is_system_code(code: str) -> bool:
    """Whether it is an errno's name, such as EPERM, which every language prints."""
    return code in _SYSTEM_TEXTS
