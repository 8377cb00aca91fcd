"""Split text into words, and weigh them by idf."""

import itertools
import math
import re

WORD = re.compile(r"\d+|[^\W_]+")  # A leading number stands apart, as "{n}ms" prints "30ms".
_CAMEL_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_CAMEL_WORD = re.compile(r"[a-z][A-Z]|[A-Z]{2}[a-z]{2}")
_SNAKE_WORD = re.compile(r"(?<!\w)[^\W_]+(?:_+[^\W_]+)+")

STOP_WORDS = frozenset(
    """a an and are as at be been being but by can could d did do does for from had has have i if
    in into is it its ll m me my of on or our re s so t than that the their then there these this
    to us ve was we were what when where which while who why will with would you your how""".split()
)
# Words that errors of any project use. They say that something failed, hardly what.
COMMON_WORDS = frozenset(
    """after all already any argument bad before call cannot check class config connection create
    data empty error errors exception expected fail failed fails failure false fatal file find
    found function get got input instead invalid key list load may missing model module must name
    no non none not null number object one only open out output parameter path please provided
    read request required requires return server set should size specified string support
    supported true type unable unexpected unknown unsupported use used using valid value values
    version warning yet""".split()
)
# An index of three records knows nothing about idf. Every count is therefore smoothed with a
# prior of this many records, in which a word's share follows from its kind.
_PRIOR_RECORDS = 20_000


def words(text: str) -> list[str]:
    return WORD.findall(text.lower())


def idf(word: str, count: int, total: int) -> float:
    """Return the idf, in nats, of a word that `count` of `total` records hold."""
    if word in STOP_WORDS or word.isdigit():
        return 1.2
    share = 0.04 if word in COMMON_WORDS else 0.01 if len(word) < 3 else 0.002
    return math.log((total + _PRIOR_RECORDS) / (count + share * _PRIOR_RECORDS))


def with_identifiers(text: str) -> str:
    """Return the text, then its snake_case names joined and its camelCase names split."""
    extra = [name.replace("_", "") for name in _SNAKE_WORD.findall(text)] if "_" in text else []
    for token in itertools.filterfalse(str.islower, text.split()):
        if _CAMEL_WORD.search(token):
            extra += [
                _CAMEL_BREAK.sub(" ", n) for n in WORD.findall(token) if _CAMEL_WORD.search(n)
            ]
    return " ".join([text, *extra])
