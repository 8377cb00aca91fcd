"""Align a template with a text, word by word, and read off its placeholders' values."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise

from index.text.template import Slot, Template, codes_in
from index.text.words import words
from rag.retrieve.pairing import WORDS_IN_A_REWORDING, Pair, Text, pair_words
from rag.retrieve.values import is_mistyped, is_sound, split_values, value_start

_CUT_OFF_COST = 0.2  # Words past the text's end are only this much as bad as missing ones.
_QUOTED = r"""['"`‘][^'"`‘’\s]{1,200}['"`’]"""
_VALUE_AFTER, _VALUE_BEFORE = re.compile(rf"[: (]{{0,3}}{_QUOTED}"), re.compile(rf"{_QUOTED} $")
_SCRIPT_LINE = re.compile(r"(?<=^: )line \d+: ")  # A shell adds it when it runs a script.
_NEGATIONS = frozenset(["no", "not", "cannot", "t", "never", "without", "non", "unable"])


class Alignment:
    """How a template matches a text. All is measured at once, as ranking reads it many times."""

    def __init__(
        self, template: Template, text: Text, pairs: list[Pair], idf: Callable[[str], float]
    ) -> None:
        self.template, self.text, self.pairs = template, text, pairs
        (head, first), (tail, last) = pairs[0], pairs[-1]
        self.first, self.last = first, last  # The positions of the text's outermost matched words.
        self.mask = sum([1 << j for _, j in pairs])  # A bit for each matched word of the text.
        start, end = text.clause(first, last)
        weights, gaps, size = list(map(idf, template.words)), template.gaps, len(template.words)

        # The text's words around the matched ones fill a placeholder, or were inserted.
        self.filled = 0
        inserted: list[str] = []
        lacked = list(template.words[max(0, head - 2) : head])
        self.matched = weights[head]  # The summed idf of the matched words.
        for (i, j), (next_i, next_j) in pairwise(pairs):
            self.matched += weights[next_i]
            if next_i - i > 1:
                lacked += template.words[i + 1 : next_i]
            if next_j - j == 1:
                continue
            if gaps.isdisjoint(range(i + 1, next_i + 1)):
                inserted += text.words[j + 1 : next_j]
            else:
                self.filled += next_j - j - 1
        if head in gaps:
            self.filled += first - start
        else:
            inserted += text.words[start:first]
        # Only one of the two has a negation. One after the match is another thought's.
        self.negated = _NEGATIONS.isdisjoint(inserted) != _NEGATIONS.isdisjoint(lacked)
        if tail + 1 in gaps:
            self.filled += end - last - 1
        else:
            inserted += text.words[last + 1 : end]
        self.inserted = len(inserted)

        # The template's unmatched words, as summed idfs, are cut off if they lie beyond an end of
        # the text, and missing if the text has other words in their place.
        mid_word = first == 1 and head > 0 and template.words[head - 1].endswith(text.words[0])
        head_cut = start <= text.body and (head in gaps or first == start or mid_word)
        tail_cut = tail + 1 in gaps or last == len(text.words) - 1
        since, until = head if head_cut else 0, tail + 1 if tail_cut else size
        self.cut_off = sum(weights[:since]) + sum(weights[until:])
        self.missing = sum(weights[since:until]) - self.matched if until - since > len(pairs) else 0
        self.total = self.matched + self.missing + self.cut_off
        self.coverage = self.matched / self.total
        expected = self.matched + self.missing + _CUT_OFF_COST * self.cut_off
        self.strength = self.matched * self.matched / expected  # Matched idf times its recall.

        self.only_in_class = last < text.body  # All that matched is in the exception's class.
        self.ends_in_placeholder = size in gaps and tail == size - 1
        self.whole = len(pairs) == size  # Every word of the template matched.
        self.verbatim = self.whole and _is_verbatim(template, text)  # Case and punctuation too.
        self.fills_clause = self.whole and not inserted  # Its clauses have no other word.
        to_the_end = self.ends_in_placeholder or last == len(text.words) - 1
        is_all = text.body <= first and to_the_end and self.opens_message
        self.spans_message = self.fills_clause and self.verbatim and is_all

    @property
    def opens_message(self) -> bool:
        """Whether only a class, a place or a value of its own stands before it."""
        text = self.text
        if self.first <= text.lead:
            return True
        value = text.text[text.starts[text.lead] : text.starts[self.first]]
        return self.pairs[0][0] == 0 and 0 in self.template.gaps and " " not in value.strip()

    @property
    def is_truncated(self) -> bool:
        """Whether the text ends with the match, and says that it went on."""
        return self.last == len(self.text.words) - 1 and self.text.text.endswith(("...", "…"))

    @property
    def opens_clause(self) -> bool:
        return self.pairs[0][0] == 0 and (self.first in self.text.breaks or 0 in self.template.gaps)

    @property
    def has_label(self) -> bool:
        """Whether the level that the template starts with, if any, stands before the match."""
        if not self.template.level:
            return True
        before = {*words(self.text.prefix), *self.text.words[: self.first]}
        return before.issuperset(words(self.template.level))

    @property
    def mistyped(self) -> bool:
        """Whether a %d holds no number, or a %q no quoted text."""
        is_typed = any(value_start(slot.name) for slot in self.template.slots)
        return is_typed and any(is_mistyped(*one) for one in self.slot_texts())

    @property
    def is_opposite(self) -> bool:
        """Whether a "not" or the like is all that sets the text apart from the template."""
        return self.negated and self.inserted + len(self.template.words) - len(self.pairs) == 1

    @property
    def swaps_a_word(self) -> bool:
        """Whether the text has another word in the place of one, and is otherwise the template."""
        return self.inserted == 1 == len(self.template.words) - len(self.pairs) and not self.cut_off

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
        """Return each example value that the text reaches, with whether the text has it too."""
        found = []
        for slot in self.template.slots:
            if slot.example and (value := self._between(slot.position)).strip(" .…"):
                found.append((slot, set(words(slot.example)) <= set(words(value))))
        return found

    def span(self) -> str:
        """Return the matched text, with a quoted value that the template starts or ends with."""
        text, template = self.text.text, self.template
        start, end = self.text.starts[self.first], self.text.ends[self.last]
        if self.ends_in_placeholder and (value := _VALUE_AFTER.match(text, end)):
            end = value.end()
        if self.pairs[0][0] == 0 and 0 in template.gaps:
            value = _VALUE_BEFORE.search(text, max(0, start - 200), start)
            start = value.start() if value else start
        return text[start:end]

    def values(self) -> dict[str, str]:
        """Return the sound value of each placeholder. Repeated names get a number."""
        values: dict[str, str] = {}
        for slot, value in self.filled_slots():
            name, count = slot.name, 1
            while name in values:
                count += 1
                name = f"{slot.name} ({count})"
            values[name] = value
        return values

    def filled_slots(self) -> Iterator[tuple[Slot, str]]:
        """Yield the placeholders whose values are sound enough to show."""
        return (one for one in self.slot_texts() if is_sound(*one))

    def slot_texts(self) -> Iterator[tuple[Slot, str]]:
        """Yield each named placeholder with whatever the text has in its place."""
        for position, group in groupby(self.template.slots, lambda slot: slot.position):
            slots = list(group)
            between = self._between(position)
            texts = split_values(between if slots[1:] else _SCRIPT_LINE.sub("", between), slots)
            for slot, value in zip(slots, texts, strict=False):
                if slot.name and value.strip(" .…"):
                    yield slot, value

    def _between(self, position: int) -> str:
        """Return the text between two of the template's words, or from one to a line's edge."""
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


def _has_verb(some: Sequence[str]) -> bool:
    return any(word.endswith(("ed", "ing")) for word in some)


def align(template: Template, text: Text, idf: Callable[[str], float]) -> Alignment | None:
    """Return the template's alignment with the text, or None if they share no word."""
    pairs = pair_words(template, text)
    return Alignment(template, text, pairs, idf) if pairs else None
