"""Line a template up with a text, word by word, and read off the values in its placeholders."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
    matched: float  # The summed rarity of the matched words.
    missing: float  # That of the template's words which the text should have, but lacks.
    cut_off: float  # That of those which lie beyond either end of the text.
    inserted: int  # Words of the clauses that neither the template nor a placeholder explains.
    filled: int  # Words of the clauses that stand in placeholders.
    foreign: float  # The summed rarity of the inserted words.
    negated: bool  # Only one of the two has a negation, in the stretch that they share.

    @property
    def first(self) -> int:
        return self.pairs[0][1]

    @property
    def last(self) -> int:
        return self.pairs[-1][1]

    @property
    def total(self) -> float:
        """The summed rarity of all the template's words."""
        return self.matched + self.missing + self.cut_off

    @property
    def strength(self) -> float:
        """The amount of matched text, less for what the template has and the text doesn't."""
        expected = self.matched + self.missing + _CUT_OFF_COST * self.cut_off
        return self.matched * self.matched / expected

    @property
    def whole(self) -> bool:
        return len(self.pairs) == len(self.template.words)

    @property
    def fills_clause(self) -> bool:
        """Whether the template is there in full, and accounts for every word of its clauses."""
        return self.whole and not self.inserted

    @property
    def opens_clause(self) -> bool:
        return self.pairs[0][0] == 0 and (self.first in self.text.breaks or 0 in self.template.gaps)

    @property
    def spans_message(self) -> bool:
        """Whether the message is this template from end to end, and no mere clause of it is."""
        to_the_end = self.ends_in_placeholder or self.last == len(self.text.words) - 1
        return self.fills_clause and self.first == self.text.body and to_the_end and self.verbatim

    @property
    def only_in_class(self) -> bool:
        """Whether all that matched lies in the name of the exception's class."""
        return self.last < self.text.body

    @property
    def verbatim(self) -> bool:
        """Whether case and punctuation agree too."""
        slots = self.template.slots
        literals = [slots[0].before, *(s.after for s in slots)] if slots else [self.template.text]
        return all("".join(x.split()).rstrip(".:") in self.text.flat for x in literals)

    @property
    def misfits(self) -> bool:
        """Whether a %d holds no number, or a %q no quoted text."""
        slots = self.template.slots
        for slot in slots:
            start = next(
                (start for name, start in _VALUE_STARTS if name.fullmatch(slot.name)), None
            )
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

    @property
    def ends_in_placeholder(self) -> bool:
        size = len(self.template.words)
        return size in self.template.gaps and self.pairs[-1][0] == size - 1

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


def align(template: Template, text: Text, rarity: Callable[[str], float]) -> Alignment | None:
    pairs = pair_words(template, text)
    if not pairs:
        return None
    return _measure(template, text, pairs, rarity)


def _measure(
    template: Template, text: Text, pairs: list[tuple[int, int]], rarity: Callable[[str], float]
) -> Alignment:
    (head, first), (tail, last) = pairs[0], pairs[-1]
    start, end = text.clause(first, last)
    weights, gaps = list(map(rarity, template.words)), template.gaps
    # The text's words between the matched ones, and around them, with whether they are a value.
    stretches = [
        (j + 1, next_j, any(i < gap <= next_i for gap in gaps))
        for (i, j), (next_i, next_j) in pairwise(pairs)
        if next_j - j > 1
    ]
    stretches += [(start, first, head in gaps), (last + 1, end, tail + 1 in gaps)]
    inserted = [word for a, b, is_value in stretches if not is_value for word in text.words[a:b]]
    filled = sum([b - a for a, b, is_value in stretches if is_value])

    # A text is cut off only where it has no other words in the place of the template's.
    torn = first == 1 and head > 0 and template.words[head - 1].endswith(text.words[0])
    head_cut = start <= text.body and (head in gaps or first == start or torn)
    tail_cut = tail + 1 in gaps or last == len(text.words) - 1
    since, until = head if head_cut else 0, tail + 1 if tail_cut else len(weights)
    cut_off = sum(weights[:since]) + sum(weights[until:])
    matched = sum([weights[i] for i, _ in pairs])
    missing = sum(weights[since:until]) - matched if until - since > len(pairs) else 0.0
    taken = {i for i, _ in pairs}
    lacked = [template.words[i] for i in range(max(0, head - 2), tail + 1) if i not in taken]
    # What follows the match is another thought, and may have a negation of its own.
    added = inserted[: len(inserted) - (0 if tail + 1 in gaps else end - last - 1)]
    negated = _NEGATIONS.isdisjoint(added) != _NEGATIONS.isdisjoint(lacked)
    foreign = sum(map(rarity, inserted[:_FOREIGN_WORDS]))
    return Alignment(
        template, text, pairs, matched, missing, cut_off, len(inserted), filled, foreign, negated
    )
