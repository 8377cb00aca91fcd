"""Which of a wording's words are its own, and which any program might print."""

import errno
import os
import re
import signal
from functools import lru_cache
from typing import NamedTuple

from index.text.words import COMMON_WORDS, STOP_WORDS, words

_STOCK = COMMON_WORDS | {"command", "directory", "option", "syntax", "unrecognized", "usage"}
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


def is_system_code(code: str) -> bool:
    """Whether it is an errno's name, such as EPERM, which every language prints."""
    return code in _SYSTEM_TEXTS
