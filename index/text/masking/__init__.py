"""Mask literal credentials, and leave what only names one: variables, paths, code and prose.

`values` judges a value by itself, `named` by the name that it is given, and `syntax` by the place
that a tool, a header or a language has for one. Every pattern is linear in the text.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate

from index.text.masking import named, syntax, values
from index.text.masking.named import is_secret
from index.text.masking.values import MASK, Span

__all__ = ["MASK", "is_secret", "mask", "mask_message", "mask_together"]

_BETWEEN = "\n\0\n"  # No pattern reads across it.
_REPEATS_SOUGHT = 100


def mask(text: str, *, eagerly: bool = False) -> str:
    """`eagerly` is for a line that nobody reads before it is kept: what may be a secret goes."""
    return _without(text, _merged(_spans(text, eagerly)))


def mask_together(texts: Sequence[str]) -> tuple[list[str], set[str]]:
    """The texts, masked, and the secrets. One that a text gives away goes from the others too."""
    whole = _BETWEEN.join(texts)
    if not (spans := _merged(_spans(whole, eagerly=False))):
        return list(texts), set()
    masked, at = [], 0
    ends = accumulate(len(text) + len(_BETWEEN) for text in texts)
    for text, end in zip(texts, ends, strict=True):
        start, own = end - len(text) - len(_BETWEEN), []
        while at < len(spans) and spans[at][0] < end:
            own.append((spans[at][0] - start, spans[at][1] - start))
            at += 1
        masked.append(_without(text, own))
    return masked, {whole[start:end] for start, end in spans}


def mask_message(line: str, *, eagerly: bool = True) -> str:
    """For an error's line that is kept as a template, with a placeholder for each secret."""
    return mask(line, eagerly=eagerly).replace(MASK, "{secret}")


def _spans(text: str, eagerly: bool) -> list[Span]:
    # Letter for letter, so that a place in one is the same in the other.
    lower = text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()
    found = [*values.find(text, lower), *named.find(text, lower), *syntax.find(text, lower)]
    if eagerly:
        found += [*values.find_eagerly(text), *named.find_eagerly(text, lower)]
    return [*found, *_repeats(text, found)]


def _repeats(text: str, found: list[Span]) -> Iterator[Span]:
    """Not of a word: a password that is `postgres` must not take the program's name with it."""
    secrets = dict.fromkeys(text[start:end] for start, end in found if 8 <= end - start <= 500)
    for secret in [one for one in secrets if not values.is_words(one)][:_REPEATS_SOUGHT]:
        yield from (again.span() for again in re.finditer(re.escape(secret), text))


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _without(text: str, spans: list[Span]) -> str:
    """A secret of several lines leaves as many, as source code is cited by its lines' numbers."""
    parts, position = [], 0
    for start, end in spans:
        parts += [text[position:start], "\n".join([MASK] * (text.count("\n", start, end) + 1))]
        position = end
    return "".join([*parts, text[position:]])
