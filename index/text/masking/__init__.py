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

_SEPARATOR = "\n\0\n"  # No pattern reads across it.
_MAX_REPEATED = 100


def mask(text: str, *, eagerly: bool = False) -> str:
    """Return the text with its secrets masked. `eagerly` also masks what only may be one."""
    return _replaced(text, _spans(text, eagerly))


def mask_together(texts: Sequence[str]) -> tuple[list[str], set[str]]:
    """Return the masked texts and their secrets. A secret found in one is masked in all."""
    whole = _SEPARATOR.join(texts)
    if not (spans := _spans(whole, eagerly=False)):
        return list(texts), set()
    masked, at = [], 0
    ends = accumulate(len(text) + len(_SEPARATOR) for text in texts)
    for text, end in zip(texts, ends, strict=True):
        start, own = end - len(text) - len(_SEPARATOR), []
        while at < len(spans) and spans[at][0] < end:
            own.append((spans[at][0] - start, spans[at][1] - start))
            at += 1
        masked.append(_replaced(text, own))
    return masked, {whole[start:end] for start, end in spans}


def mask_message(line: str, *, eagerly: bool = True) -> str:
    """Return an error's line as a template, with `{secret}` for each secret."""
    return mask(line, eagerly=eagerly).replace(MASK, "{secret}")


def _spans(text: str, eagerly: bool) -> list[Span]:
    """Return where the secrets are, in order and without overlaps."""
    # Letter for letter, so that a place in one is the same in the other.
    lower = text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()
    found = [*values.find(text, lower), *named.find(text, lower), *syntax.find(text, lower)]
    if eagerly:
        found += [*values.find_eagerly(text), *named.find_eagerly(text, lower)]
    merged: list[Span] = []
    for start, end in sorted([*found, *_repeats(text, found)]):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _repeats(text: str, found: list[Span]) -> Iterator[Span]:
    """Yield other mentions of the secrets. A word, such as a password `postgres`, is left alone."""
    secrets = dict.fromkeys(text[start:end] for start, end in found if 8 <= end - start <= 500)
    for secret in [one for one in secrets if not values.is_words(one)][:_MAX_REPEATED]:
        yield from (again.span() for again in re.finditer(re.escape(secret), text))


def _replaced(text: str, spans: list[Span]) -> str:
    """Replace each span with a mask a line, as source code is cited by line number."""
    parts, position = [], 0
    for start, end in spans:
        parts += [text[position:start], "\n".join([MASK] * (text.count("\n", start, end) + 1))]
        position = end
    return "".join([*parts, text[position:]])
