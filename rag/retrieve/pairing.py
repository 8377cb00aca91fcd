"""Pair a template's words with a text's, in order."""

import re
from bisect import bisect_left, bisect_right
from functools import lru_cache, partial

from index.text.stems import stem_each
from index.text.template import Template
from index.text.words import STOP_WORDS, WORD

# A text is cut to this many words, from its middle, where a long value mostly stands.
MAX_WORDS, _LAST_WORDS = 260, 30
_WORDS_IN_A_VALUE = 90  # A placeholder may hold a whole query or list.
WORDS_IN_A_REWORDING = 3  # What another version may put between two of a template's words.
# What ends a clause, or opens a quoted message.
_BREAK = re.compile(
    r"[:;.!?]['\"`)\]]?\s|\n| {4}|\s-\s|[(=]['\"]|\s\(|(?:\]|Error\))\s|\s\"(?=[^\"\n]{1,80}: )"
)
# What a compiler or a shell puts before its message: `main.c:3:18: error: `, `run.sh: 1: `.
_PLACE = re.compile(
    r"\S{1,200}: line \d{1,9}: +(?:\d{1,9} (?=[A-Z]))?"  # After a signal, the process's id too.
    r"|(?:\S{1,200}: )?(?:\S{0,300}[:#])?\d{1,9}: (?:(?:fatal )?\w{1,60}: )?"
)


Pair = tuple[int, int]  # Positions: a template's word, and the text's word that it matches.


class Text:
    """A message prepared for aligning many templates with it."""

    def __init__(self, message: str, error_class: str = "", prefix: str = "") -> None:
        text = f"{error_class}: {message}" if error_class else message
        found = list(WORD.finditer(text))
        del found[MAX_WORDS - _LAST_WORDS : -_LAST_WORDS]
        self.text, self.prefix = text, prefix  # The prefix has the level, if it was printed.
        self.words = [match[0].lower() for match in found]
        self.keys = stem_each(self.words)
        self.starts = [match.start() for match in found]
        self.ends = [match.end() for match in found]
        self.positions: dict[str, list[int]] = {}
        for position, key in enumerate(self.keys):
            self.positions.setdefault(key, []).append(position)
        self.body = bisect_left(self.starts, len(error_class))  # The first word after the class,
        place = _PLACE.match(text)
        self.lead = bisect_left(self.starts, place.end()) if place else self.body  # or the place.
        breaks = {bisect_left(self.starts, match.end()) for match in _BREAK.finditer(text)}
        self.breaks = sorted({0, self.lead, *breaks, len(found)})  # Clauses' starts, and the end.
        self.flat = "".join(text.split())

    def clause(self, first: int, last: int) -> tuple[int, int]:
        """Return the half-open range of words of the clauses that these two words lie in."""
        breaks = self.breaks
        return breaks[bisect_right(breaks, first) - 1], breaks[bisect_right(breaks, last)]

    def same_line(self, first: int, last: int) -> bool:
        return "\n" not in self.text[self.starts[first] : self.starts[last]]


_keys = lru_cache(maxsize=20_000)(stem_each)


def pair_words(template: Template, text: Text) -> list[Pair]:
    """Anchor on the longest run of words in common, then grow it in both directions."""
    keys = _keys(template.words)
    if text.positions.keys().isdisjoint(keys):  # As for many of a record's other wordings.
        return []
    grow = partial(_grow, keys, template.gaps, text)
    options = [[*grow(a, -1)[::-1], a, *grow(a, 1)] for a in _anchors(keys, template.gaps, text)]
    if not options:
        return []
    pairs = max(options, key=lambda pairs: (len(pairs), pairs[0][1] - pairs[-1][1]))
    # A text may stop in the middle of the template's next word.
    i, j = pairs[-1][0] + 1, pairs[-1][1] + 1
    at_end = j == len(text.words) - 1 and i < len(template.words) and i not in template.gaps
    return [*pairs, (i, j)] if at_end and template.words[i].startswith(text.words[j]) else pairs


def _anchors(keys: list[str], gaps: frozenset[int], text: Text) -> list[Pair]:
    """Return where the longest common run starts. A short run may stand in several places."""
    best: list[Pair] = []
    best_length = 0
    theirs, size, text_size = text.keys, len(keys), len(text.keys)
    i = 0
    while i < size:
        longest = 1
        for j in text.positions.get(keys[i], ())[:8]:
            n, letters = 1, len(keys[i])
            while (
                i + n < size
                and j + n < text_size
                and keys[i + n] == theirs[j + n]
                and i + n not in gaps
            ):
                letters += len(keys[i + n])
                n += 1
            longest = max(longest, n)
            if letters > best_length:
                best, best_length = [(i, j)], letters
            elif letters == best_length and n < 3 and len(best) < 4:
                best.append((i, j))
        i += longest
    return best


def _grow(keys: list[str], gaps: frozenset[int], text: Text, anchor: Pair, step: int) -> list[Pair]:
    """Return the further pairs after the anchor (step 1), or before it (step -1)."""
    pairs = []
    theirs, text_size = text.keys, len(text.keys)
    j, reach, skipped = anchor[1], WORDS_IN_A_REWORDING, 0
    for i in range(anchor[0] + step, len(keys) if step > 0 else -1, step):
        key = keys[i]
        if (i if step > 0 else i + 1) in gaps:
            reach += _WORDS_IN_A_VALUE
        elif not skipped and 0 <= j + step < text_size and theirs[j + step] == key:
            j += step
            pairs.append((i, j))
            continue
        if not (places := text.positions.get(key)):
            reach, skipped = reach + 1, skipped + 1
            continue
        # The nearest place where the following word agrees too; failing that, the nearest.
        following = keys[i + step] if 0 <= i + step < len(keys) else None
        if (i + 1 if step > 0 else i) in gaps:
            following = None
        near = [p for p in places[::step] if 0 < (p - j) * step <= reach + 1]
        confirmed = [p for p in near if 0 <= p + step < text_size and theirs[p + step] == following]
        if not confirmed and near and (skipped or following is not None):
            distance = (near[0] - j) * step - 1
            at_edge = near[0] + step in (-1, text_size) and not skipped
            if not at_edge and distance > (0 if key in STOP_WORDS else skipped + 4):
                near = []
        if near:
            j = (confirmed or near)[0]
            pairs.append((i, j))
            reach, skipped = WORDS_IN_A_REWORDING, 0
        else:
            reach, skipped = reach + 1, skipped + 1
    return pairs
