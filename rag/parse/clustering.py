"""Cluster and count the lines of a long log that may be failures, in bounded memory."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from rag.parse.cleaning import clean_lines

_MAX_CLUSTERS = 500
_MAX_REMEMBERED = 100_000
_COMMON_FROM = 16  # Clusters that share a word, or that differ only in their rare words.
_LINE_ENDS = 1500  # Of a long line, this many bytes at each end decide its cluster.
_SEPARATORS = bytes.maketrans(b"\"',=:()[]{}", b" " * 11)
_NUMBERS = b"0123456789abcdef"  # Without these, times and ids are alike, and words still differ.
_ENDS_IN_COLON = re.compile(rb":\n(?=(.*))")
# A quick filter, which lets too much through. The parser decides later.
_LABELS = (
    rb"ERR|Error|error|Exception|FATA|fatal|panic|CRITICAL|SEVERE|E   |E\d{4} |F\d{4} "
    rb"|\.[A-Z]\w{1,80}: |FAIL|not ok|\xe2(?:\x97\x8f|\x9c[\x95-\x98])"  # The last are ● and ✖.
)
_LABEL = re.compile(_LABELS)
_SIGN = re.compile(
    _LABELS + rb"|Fa[it]|fail|Interrupt|Timeout|critical|terminat|denied|refused|not found"
    rb"|No such|Cannot|cannot|:in [`']|: (?<=[a-z]: )"  # The last is for any exception's class.
)

_Template = tuple[int, tuple[bytes, ...]]  # How many words a line has, and its common ones.


class Block(NamedTuple):
    """Some lines of the log. An overlong line is cut into many, which share its number."""

    data: bytes
    position: int  # How many lines, so cut, stand before it.
    number: int
    is_one_line: bool

    def lines(self) -> list[tuple[int, str]]:
        """Return each line with its number. One that a carriage return starts has no new one."""
        numbered, number = [], self.number
        for n, text in enumerate(self.data.decode(errors="replace").split("\n")):
            number += n > 0 and not self.is_one_line and not text.startswith("\r")
            numbered.append((number, text.replace("\r", "")))
        return numbered


@dataclass(slots=True, eq=False)
class Cluster:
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


class Clusterer:
    def __init__(self) -> None:
        self._clusters: dict[bytes, Cluster] = {}  # By shape: a line without its numbers.
        self._templates: dict[_Template, Cluster] = {}
        self._common: set[bytes] = set()
        self._ignored: set[int] = set()  # Hashes of the shapes that have no sign of a failure.
        self._dropped: dict[int, int] = {}  # Their counts, in case they come back.

    def add(self, block: Block, around: list[Block]) -> None:
        # After a colon, the next line is a part of the message, as in Rust's panics.
        data = _ENDS_IN_COLON.sub(lambda found: b": %b\n" % found[1], block.data)
        lines, shapes = data.split(b"\n"), data.translate(_SEPARATORS, _NUMBERS).split(b"\n")
        firsts = dict(zip(reversed(shapes), range(len(shapes) - 1, -1, -1), strict=True))
        for shape, count in Counter(shapes).items():
            if cluster := self._clusters.get(shape):
                cluster.count += count
            elif hash(shape) not in self._ignored:
                at = firsts[shape]
                self._add_unknown(around, block.position + at, lines[at], shape, count)
        if len(self._clusters) > _MAX_CLUSTERS:
            self._drop_routine(self.clusters())
        for memory in (self._ignored, self._dropped):
            if len(memory) > _MAX_REMEMBERED:
                memory.clear()

    def _add_unknown(
        self, around: list[Block], position: int, line: bytes, shape: bytes, count: int
    ) -> None:
        labelled = bool(_LABEL.search(line))
        if not labelled and not _SIGN.search(line):
            self._ignored.add(hash(shape))
            return
        ends = line if len(line) < 2 * _LINE_ENDS else line[:_LINE_ENDS] + line[-_LINE_ENDS:]
        words, length = _words(ends), len(ends.translate(_SEPARATORS).split())
        if cluster := self._templates.get(self._template(words, length)):
            cluster.count += count
            return
        known = self._dropped.pop(hash(shape), 0)
        count += known
        if count.bit_length() == known.bit_length():  # It is weighed again each time it doubles.
            self._dropped[hash(shape)] = count
        else:
            self._clusters[shape] = Cluster(around, position, line, words, length, count, labelled)

    def _template(self, words: tuple[bytes, ...], length: int) -> _Template:
        return length, tuple(filter(self._common.__contains__, words))

    def clusters(self) -> list[Cluster]:
        """Merge the clusters that differ only in a name or so, and return all, the rarest first."""
        spread = Counter(word for cluster in self._clusters.values() for word in set(cluster.words))
        self._common = {word for word, count in spread.items() if count >= _COMMON_FROM}
        self._common.update(*(words for _, words in self._templates))
        alike: dict[_Template, list[bytes]] = defaultdict(list)
        for shape, cluster in self._clusters.items():
            alike[self._template(cluster.words, cluster.length)].append(shape)
        self._templates = {}
        for template, shapes in alike.items():
            first = self._clusters[shapes[0]]
            if first.is_template or (len(shapes) >= _COMMON_FROM and self._is_general(first)):
                first.count += sum(self._clusters.pop(shape).count for shape in shapes[1:])
                first.words, first.is_template, first.novelty = template[1], True, 1
                self._templates[template] = first
                continue
            for cluster in map(self._clusters.__getitem__, shapes):
                cluster.novelty = (1 + len(cluster.words) - len(template[1])) / len(shapes) ** 2
        return sorted(self._clusters.values(), key=lambda cluster: cluster.rank, reverse=True)

    def _is_general(self, cluster: Cluster) -> bool:
        """Whether its common words are its message, and not just the log's prefix."""
        message = " ".join(line.text for line in clean_lines(cluster.line.decode(errors="replace")))
        words = _words(message.encode())
        common = sum(word in self._common for word in words)
        return 2 * common > len(words) or (common, len(words)) == (1, 2)

    def _drop_routine(self, ranked: list[Cluster]) -> None:
        frequent = sorted(ranked, key=lambda cluster: -cluster.count)[: _MAX_CLUSTERS // 10]
        kept = {*ranked[: _MAX_CLUSTERS * 2 // 5], *frequent}
        for shape, cluster in list(self._clusters.items()):
            if cluster not in kept:
                self._dropped[hash(shape)] = self._clusters.pop(shape).count
        self._templates = {key: one for key, one in self._templates.items() if one in kept}


def _words(line: bytes) -> tuple[bytes, ...]:
    return tuple(line.translate(_SEPARATORS, b"0123456789").split())
