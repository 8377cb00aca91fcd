"""Line a template up with a text, word by word, and read off the values in its placeholders."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import groupby, pairwise

from index.text.template import Slot, Template, codes_in
from index.text.words import words
from rag.retrieve.pairing import WORDS_IN_A_REWORDING, Text, pair_words

__all__ = ["Alignment", "Text", "align"]

_FOREIGN_WORDS = 6  # More of them than this say nothing new, and each costs a look-up.
_CUT_OFF_COST = 0.2  # Words past the text's end are only this much as bad as missing ones.
_NUMERIC = re.compile(
    r"%[-+#0]*\d*(?:\.\d+)?l*[diu]|len\(.*\)|(?:\w+[._])?(?:port|pid|lineno|count)|line"
)
# What a placeholder's name or format says that its value must start with.
_VALUE_STARTS = [
    (_NUMERIC, re.compile(r"\W{0,3}\d")),
    (re.compile(r"%q"), re.compile(r"\W{0,3}[\"'`]")),
]
_NEGATIONS = frozenset(["no", "not", "cannot", "t", "never", "without", "non", "unable"])
_LEADING, _TRAILING = re.compile(r"[\W_]*"), re.compile(r"(?<![\W_])[\W_]*$")


@dataclass(slots=True)
class Alignment:
    template: Template
    text: Text
    pairs: list[tuple[int, int]]  # A template word, and the text word that it matched.
    matched: float  # The summed idf of the matched words.
    missing: float  # That of the template's words which the text should have, but lacks.
    cut_off: float  # That of those which lie beyond either end of the text.
    inserted: int  # Words of the clauses that neither the template nor a placeholder explains.
    filled: int  # Words of the clauses that stand in placeholders.
    foreign: float  # The summed idf of the inserted words.
    negated: bool  # Only one of the two has a negation, in the stretch that they share.
    # What follows from those. The ranking reads each many times, so it is worked out once.
    first: int = field(init=False)
    last: int = field(init=False)
    taken: int = field(init=False)  # A bit for each matched word of the text.
    total: float = field(init=False)  # The summed idf of all the template's words.
    # The amount of matched text, less for what the template has and the text doesn't.
    strength: float = field(init=False)
    only_in_class: bool = field(init=False)  # All that matched is in the exception's class.
    ends_in_placeholder: bool = field(init=False)
    whole: bool = field(init=False)  # The template is there in full,
    verbatim: bool = field(init=False)  # with its case and punctuation;
    fills_clause: bool = field(init=False)  # and accounts for every word of its clauses;
    spans_message: bool = field(init=False)  # and is the message from end to end.

    def __post_init__(self) -> None:
        pairs, text, size = self.pairs, self.text, len(self.template.words)
        self.first, self.last = pairs[0][1], pairs[-1][1]
        self.taken = sum([1 << j for _, j in pairs])
        self.total = self.matched + self.missing + self.cut_off
        expected = self.matched + self.missing + _CUT_OFF_COST * self.cut_off
        self.strength = self.matched * self.matched / expected
        self.only_in_class = self.last < text.body
        self.ends_in_placeholder = size in self.template.gaps and pairs[-1][0] == size - 1
        self.whole = len(pairs) == size
        self.verbatim = self.whole and _is_verbatim(self.template, text)
        self.fills_clause = self.whole and not self.inserted
        self.spans_message = (
            self.fills_clause
            and self.verbatim
            and self.first == text.body
            and (self.ends_in_placeholder or self.last == len(text.words) - 1)
        )

    @property
    def opens_clause(self) -> bool:
        return self.pairs[0][0] == 0 and (self.first in self.text.breaks or 0 in self.template.gaps)

    @property
    def misfits(self) -> bool:
        """Whether a %d holds no number, or a %q no quoted text."""
        for slot in self.template.slots:
            start = _value_start(slot.name)
            if start and _TRAILING.sub("", slot.before):
                value = self._between(slot.position).strip(" :=(")
                if value.strip(".…") and not start.match(value):
                    return True
        return False

    @property
    def contradicts(self) -> bool:
        """Whether the text has another code, or another verb in the place of the template's."""
        ours, theirs = codes_in(self.template.text), codes_in(self.text.text)
        if ours and theirs and not self.whole and set(ours).isdisjoint(theirs):
            return True
        return any(
            _has_verb(self.template.words[i + 1 : next_i])
            and _has_verb(self.text.words[j + 1 : next_j])
            for (i, j), (next_i, next_j) in pairwise(self.pairs)
            if next_i - i == 2 and 2 <= next_j - j <= WORDS_IN_A_REWORDING + 1
        )

    def examples(self) -> list[tuple[Slot, bool]]:
        """Each example value of the template that the text reaches, and whether it has the same."""
        found = []
        for slot in self.template.slots:
            if slot.example and (value := self._between(slot.position)).strip(" .…"):
                found.append((slot, set(words(slot.example)) <= set(words(value))))
        return found

    def span(self) -> str:
        return self.text.text[self.text.starts[self.first] : self.text.ends[self.last]]

    def values(self) -> dict[str, str]:
        """What the text has in the place of each placeholder. Repeated names get a number."""
        values: dict[str, str] = {}
        for slot, value in self.filled_slots():
            name, count = slot.name, 1
            while name in values:
                count += 1
                name = f"{slot.name} ({count})"
            values[name] = value
        return values

    def filled_slots(self) -> Iterator[tuple[Slot, str]]:
        for position, group in groupby(self.template.slots, lambda slot: slot.position):
            slots = list(group)
            for slot, value in zip(slots, _split(self._between(position), slots), strict=False):
                if slot.name and value.strip(" .…"):
                    yield slot, value

    def _between(self, position: int) -> str:
        """The text between two of the template's words, or from one of them to a line's edge."""
        text, at = self.text, dict(self.pairs)
        before, after = at.get(position - 1), at.get(position)
        if before is not None and after is not None:
            return text.text[text.ends[before] : text.starts[after]]
        if after is not None and position == 0:
            head = text.text[: text.starts[after]]
            stop = len(head.rstrip(": \n"))
            return head[max(head.rfind("\n", 0, stop), head.rfind(": ", 0, stop)) + 1 :].lstrip()
        if before is not None and (position == len(self.template.words) or before == self.last):
            tail = text.text[text.ends[before] :]
            end = tail.find("\n", len(tail) - len(tail.lstrip(": \n")))
            return tail if end < 0 else tail[:end]
        return ""


def _is_verbatim(template: Template, text: Text) -> bool:
    slots = template.slots
    literals = [slots[0].before, *(s.after for s in slots)] if slots else [template.text]
    return all("".join(x.split()).rstrip(".:") in text.flat for x in literals)


@lru_cache(maxsize=4096)
def _value_start(placeholder: str) -> re.Pattern[str] | None:
    return next((start for name, start in _VALUE_STARTS if name.fullmatch(placeholder)), None)


def _has_verb(some: Sequence[str]) -> bool:
    return any(word.endswith(("ed", "ing")) for word in some)


def _split(text: str, slots: list[Slot]) -> list[str]:
    """Share a stretch of text among placeholders that only punctuation separates."""
    opening, closing = _TRAILING.search(slots[0].before), _LEADING.match(slots[-1].after)
    for mark in "".join(opening[0].split()) if opening else "":
        text = text.lstrip().removeprefix(mark)
    for mark in reversed("".join(closing[0].split()) if closing else ""):
        text = text.rstrip().removesuffix(mark)
    values = []
    for slot, following in pairwise(slots):
        separator = slot.after if slot.after in text else slot.after.strip()
        if (
            separator in text
            and separator
            and following is slots[-1]
            and _NUMERIC.fullmatch(following.name)
        ):
            value, _, text = text.strip().rpartition(separator)  # As in the address ":::3000".
        elif separator:
            value, _, text = text.strip().partition(separator)
        else:
            value, text = text, ""
        values.append(value.strip())
    return [*values, text.strip()]


def align(template: Template, text: Text, idf: Callable[[str], float]) -> Alignment | None:
    pairs = pair_words(template, text)
    if not pairs:
        return None
    return _measure(template, text, pairs, idf)


def _measure(
    template: Template, text: Text, pairs: list[tuple[int, int]], idf: Callable[[str], float]
) -> Alignment:
    (head, first), (tail, last) = pairs[0], pairs[-1]
    start, end = text.clause(first, last)
    weights, gaps = list(map(idf, template.words)), template.gaps
    # The text's words between, before and after the matched ones are a value, or were inserted.
    filled = 0
    inserted: list[str] = []
    lacked = list(template.words[max(0, head - 2) : head])
    matched = weights[head]
    for (i, j), (next_i, next_j) in pairwise(pairs):
        matched += weights[next_i]
        if next_i - i > 1:
            lacked += template.words[i + 1 : next_i]
        if next_j - j == 1:
            continue
        if gaps.isdisjoint(range(i + 1, next_i + 1)):
            inserted += text.words[j + 1 : next_j]
        else:
            filled += next_j - j - 1
    if head in gaps:
        filled += first - start
    else:
        inserted += text.words[start:first]
    # What follows the match is another thought, and may have a negation of its own.
    negated = _NEGATIONS.isdisjoint(inserted) != _NEGATIONS.isdisjoint(lacked)
    if tail + 1 in gaps:
        filled += end - last - 1
    else:
        inserted += text.words[last + 1 : end]

    # A text is cut off only where it has no other words in the place of the template's.
    torn = first == 1 and head > 0 and template.words[head - 1].endswith(text.words[0])
    head_cut = start <= text.body and (head in gaps or first == start or torn)
    tail_cut = tail + 1 in gaps or last == len(text.words) - 1
    since, until = head if head_cut else 0, tail + 1 if tail_cut else len(weights)
    cut_off = sum(weights[:since]) + sum(weights[until:])
    missing = sum(weights[since:until]) - matched if until - since > len(pairs) else 0.0
    foreign = sum(map(idf, inserted[:_FOREIGN_WORDS]))
    return Alignment(
        template, text, pairs, matched, missing, cut_off, len(inserted), filled, foreign, negated
    )
