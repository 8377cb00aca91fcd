"""Draw the pastes, each with its right records and with what to hide from it."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from bench.queries import Query
from bench.synthetic.dressing import cut_off, in_a_log, printed
from bench.synthetic.values import NAMES, fill
from index.entry import language_of
from index.record import Record
from index.text.template import parse_template
from index.text.words import COMMON_WORDS, STOP_WORDS

_FRAMED, _WRAPPED = 0.6, 0.25
_WITHOUT_RECORD, _WITHOUT_PROJECT = 0.15, 0.15  # The shares that become hard negatives.
_SMALL_WORDS = ["is", "was", "currently", "here", "because", "so"]
_WITH_A_CODE = [
    "error[{code}]: {said}",
    "TypeError [{code}]: {said}",
    "app.py:3: error: {said}  [{code}]",
    "ERROR {said} code={code}",
    "job 7 stopped with {code}: {said}",
]


class Corpus:
    def __init__(self, records: list[Record], seed: int = 0) -> None:
        self.rng = Random(seed)
        self.code = [r for r in records if language_of(r.file_path or "") and _words(r)]
        self._copies: dict[tuple[str, ...], list[Record]] = {}
        self._wrappers: dict[str, list[Record]] = {}
        for record in self.code:
            self._copies.setdefault(_words(record), []).append(record)
            if record.error_message.endswith(("%w", "{e}")) or record.error_message.startswith(
                "failed to"
            ):
                self._wrappers.setdefault(record.repo, []).append(record)

    def pastes(self, count: int) -> Iterator[Query]:
        # A large project has more errors, but they aren't met in proportion.
        sizes = Counter(record.repo for record in self.code)
        weights = [sizes[record.repo] ** -0.6 for record in self.code]
        for record in self.rng.choices(self.code, weights, k=count):
            yield self.paste(record, record)

    def retellings(self, count: int) -> Iterator[Query]:
        """Short messages with their words in another order, and a small one added or lost."""
        short = [r for r in self.code if 5 <= len(_words(r)) <= 14 and "\n" not in r.error_message]
        for record in self.rng.sample(short, min(count, len(short))):
            said = record.error_message.rstrip(".").split()
            cut = self.rng.randrange(1, len(said) + 1)
            said = [*said[cut:], self.rng.choice(_SMALL_WORDS), *said[:cut]]
            said = [w for w in said if w.lower() not in STOP_WORDS or self.rng.random() < 0.7]
            yield self.paste(record.model_copy(update={"error_message": " ".join(said)}), record)

    def rewordings(self, count: int) -> Iterator[Query]:
        """Messages as another version has them: with a few words lost, added or replaced."""
        rng, long = self.rng, [r for r in self.code if len(_words(r)) >= 6]
        for record in rng.sample(long, min(count, len(long))):
            said = record.error_message.split(" ")
            for _ in range(rng.randint(1, 1 + min(len(said), 20) // 5)):
                at, other = rng.randrange(len(said) + 1), _words(rng.choice(long))
                start = rng.randrange(len(other))
                said[at : at + rng.choice([0, 1, 1, 2])] = other[start : start + rng.randint(0, 3)]
            reworded = record.model_copy(update={"error_message": " ".join(said)})
            if _words(reworded) not in self._copies:
                yield self.paste(reworded, record)

    def paste(self, speaker: Record, right: Record) -> Query:
        """What `speaker` prints. It is `right` itself, or another version of it."""
        rng = self.rng
        framed = rng.random() < _FRAMED
        text = cut_off(fill(speaker.error_message, rng), rng)
        outer, also = "", frozenset[str]()
        language = language_of(speaker.file_path or "")
        if rng.random() < _WRAPPED and speaker.repo in self._wrappers and language != "javascript":
            wrapper = rng.choice(self._wrappers[speaker.repo])
            outer = fill(wrapper.error_message, rng, text if language == "go" else "")
            if language in ("python", "jvm"):
                outer = printed(wrapper, outer, rng, framed)
            elif language == "go" and text not in outer:
                outer = f"{outer}: {text}"
            also = frozenset(r.id for r in self._copies[_words(wrapper)] if r.repo == wrapper.repo)
        shown = in_a_log(printed(speaker, text, rng, framed, outer), rng)
        copies = self._copies.get(_words(right), [right])
        gold = frozenset(r.id for r in copies if r.repo == right.repo or not (framed or outer))
        if not (framed or outer) and (COMMON_WORDS | STOP_WORDS).issuperset(_words(speaker)):
            return Query("synthetic", shown, frozenset(), right.repo)  # Any program might say it.
        draw = 1.0 if outer else rng.random()
        if draw < _WITHOUT_RECORD + _WITHOUT_PROJECT:
            project = right.repo if draw < _WITHOUT_PROJECT else ""
            return Query(
                "synthetic", shown, frozenset(), right.repo, hidden=gold, hidden_repo=project
            )
        return Query("synthetic", shown, gold, right.repo, also - gold)


def from_documents(records: list[Record], count: int, seed: int = 0) -> Iterator[Query]:
    """Pastes of messages that people wrote down, with other values."""
    rng = Random(seed)
    for record in rng.choices(records, k=count):
        message = rng.choice([record.error_message, *record.other_messages])
        text = fill(message, rng, has_examples=record.source != "handbook")
        shown, own = in_a_log(cut_off(text, rng), rng), frozenset([record.id])
        if rng.random() < _WITHOUT_RECORD:
            yield Query("synthetic", shown, frozenset(), record.repo, hidden=own)
        else:
            yield Query("synthetic", shown, own, record.repo)


def from_codes(records: list[Record], count: int, seed: int = 0) -> Iterator[Query]:
    """Pastes that have a documented code, among words that its record doesn't have."""
    rng = Random(seed)
    coded: dict[str, list[Record]] = {}
    for record in records:
        if record.documented and record.error_code and not record.error_code.isalpha():
            coded.setdefault(record.error_code, []).append(record)
    for code in rng.choices(sorted(coded), k=count):
        said = f"{rng.choice(NAMES)} {rng.choice(['failed', 'is not usable', 'was rejected'])}"
        text = rng.choice(_WITH_A_CODE).format(code=code, said=said)
        gold = frozenset(record.id for record in coded[code])
        yield Query("synthetic", in_a_log(text, rng), gold, coded[code][0].repo)


def _words(record: Record) -> tuple[str, ...]:
    return parse_template(record.error_message).words
