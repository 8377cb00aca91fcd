"""Count the lines of a long log that may be failures, by their kind, in bounded memory."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from rag.parse.cleaning import clean_lines

_MAX_KINDS = 500
_MAX_REMEMBERED = 100_000
_COMMON_FROM = 16  # Kinds that share a word, or that differ only in their rare words.
_LINE_ENDS = 1500  # Of a long line, this many bytes at each end tell its kind.
_SEPARATORS = bytes.maketrans(b"\"',=:()[]{}", b" " * 11)
_NUMBERS = b"0123456789abcdef"  # Without these, times and ids are alike, and words still differ.
_LEADS_ON = re.compile(rb":\n(?=(.*))")
# A quick sieve, which lets too much through. The reader of pastes decides later.
_LABELS = (
    rb"ERR|Error|error|Exception|FATA|fatal|panic|CRITICAL|SEVERE|E   |E\d{4} |F\d{4} "
    rb"|\.[A-Z]\w{1,80}: "
)
_LABEL = re.compile(_LABELS)
_SIGN = re.compile(
    _LABELS + rb"|FAIL|Fa[it]|fail|Interrupt|Timeout|critical|terminat|denied|refused|not found"
    rb"|No such|Cannot|cannot|:in [`']|: (?<=[a-z]: )"  # The last is for any exception's class.
)

_Template = tuple[int, tuple[bytes, ...]]  # How many words a line has, and its common ones.


class Block(NamedTuple):
    """Some lines of the log. An endless line is cut into many, which share its number."""

    data: bytes
    position: int  # How many lines, so cut, stand before it.
    number: int
    is_one_line: bool


@dataclass(slots=True, eq=False)
class Kind:
    """Lines that differ only in their numbers or, where there are many such, in their names."""

    around: list[Block]  # The first of them stands here, with the rest of its traceback.
    position: int
    line: bytes
    words: tuple[bytes, ...]
    length: int
    count: int
    is_labelled: bool
    is_template: bool = False
    novelty: float = 0

    @property
    def rank(self) -> tuple[bool, float]:
        return self.is_labelled, self.novelty / self.count


class Tally:
    def __init__(self) -> None:
        self._kinds: dict[bytes, Kind] = {}  # By shape: a line without its numbers.
        self._templates: dict[_Template, Kind] = {}
        self._common: set[bytes] = set()
        self._dull: set[int] = set()  # Hashes of the shapes that have no sign of a failure.
        self._dropped: dict[int, int] = {}  # Their counts, in case they come back.

    def add(self, block: Block, around: list[Block]) -> None:
        # After a colon, the next line is a part of the message, as in Rust's panics.
        data = _LEADS_ON.sub(lambda found: b": %b\n" % found[1], block.data)
        lines, shapes = data.split(b"\n"), data.translate(_SEPARATORS, _NUMBERS).split(b"\n")
        firsts = dict(zip(reversed(shapes), range(len(shapes) - 1, -1, -1), strict=True))
        for shape, count in Counter(shapes).items():
            if kind := self._kinds.get(shape):
                kind.count += count
            elif hash(shape) not in self._dull:
                at = firsts[shape]
                self._add_unknown(around, block.position + at, lines[at], shape, count)
        if len(self._kinds) > _MAX_KINDS:
            self._drop_ordinary(self.kinds())
        for memory in (self._dull, self._dropped):
            if len(memory) > _MAX_REMEMBERED:
                memory.clear()

    def _add_unknown(
        self, around: list[Block], position: int, line: bytes, shape: bytes, count: int
    ) -> None:
        is_labelled = bool(_LABEL.search(line))
        if not is_labelled and not _SIGN.search(line):
            self._dull.add(hash(shape))
            return
        ends = line if len(line) < 2 * _LINE_ENDS else line[:_LINE_ENDS] + line[-_LINE_ENDS:]
        words, length = _words(ends), len(ends.translate(_SEPARATORS).split())
        if kind := self._templates.get(self._template(words, length)):
            kind.count += count
            return
        known = self._dropped.pop(hash(shape), 0)
        count += known
        if count.bit_length() == known.bit_length():  # It is weighed again each time it doubles.
            self._dropped[hash(shape)] = count
        else:
            self._kinds[shape] = Kind(around, position, line, words, length, count, is_labelled)

    def _template(self, words: tuple[bytes, ...], length: int) -> _Template:
        return length, tuple(filter(self._common.__contains__, words))

    def kinds(self) -> list[Kind]:
        """The least routine first, once those that differ only in a name or so are made one."""
        spread: Counter[bytes] = Counter()
        for kind in self._kinds.values():
            spread.update(set(kind.words))
        self._common = {word for word, kinds in spread.items() if kinds >= _COMMON_FROM}
        self._common.update(*(words for _, words in self._templates))
        alike: dict[_Template, list[bytes]] = defaultdict(list)
        for shape, kind in self._kinds.items():
            alike[self._template(kind.words, kind.length)].append(shape)
        self._templates = {}
        for template, shapes in alike.items():
            first = self._kinds[shapes[0]]
            if first.is_template or (len(shapes) >= _COMMON_FROM and self._says_enough(first)):
                first.count += sum(self._kinds.pop(shape).count for shape in shapes[1:])
                first.words, first.is_template, first.novelty = template[1], True, 1
                self._templates[template] = first
                continue
            for kind in map(self._kinds.__getitem__, shapes):
                kind.novelty = (1 + len(kind.words) - len(template[1])) / len(shapes) ** 2
        return sorted(self._kinds.values(), key=lambda kind: kind.rank, reverse=True)

    def _says_enough(self, kind: Kind) -> bool:
        """Whether its common words are its message, and not just the log's prefix."""
        message = " ".join(line.text for line in clean_lines(kind.line.decode(errors="replace")))
        words = _words(message.encode())
        common = sum(word in self._common for word in words)
        return 2 * common > len(words) or (common, len(words)) == (1, 2)

    def _drop_ordinary(self, ranked: list[Kind]) -> None:
        frequent = sorted(ranked, key=lambda kind: -kind.count)[: _MAX_KINDS // 10]
        kept = {*ranked[: _MAX_KINDS * 2 // 5], *frequent}
        for shape, kind in list(self._kinds.items()):
            if kind not in kept:
                self._dropped[hash(shape)] = self._kinds.pop(shape).count
        self._templates = {key: kind for key, kind in self._templates.items() if kind in kept}


def _words(line: bytes) -> tuple[bytes, ...]:
    return tuple(line.translate(_SEPARATORS, b"0123456789").split())
