"""What retrieval gives: a record that may be the one, and what was seen of it."""

from dataclasses import dataclass, field

from index.entry import Entry, Place
from rag.parse import Message
from rag.retrieve.alignment import Alignment


@dataclass(slots=True)
class Topic:
    """How close a record is to a text, apart from its template. Shares are weighted by idf."""

    in_record: float  # The share of the text's words that the record has,
    distinctive: float  # the same, with idf counted among the candidates alone,
    phrases: float  # and the share of the text's word pairs.
    of_message: float  # The share of the message's words that the text has.
    weight: float  # The summed idf of the shared words.
    shared: list[str]
    similarity: float | None  # 0 for unrelated texts and 1 for related ones, under any model.


@dataclass(frozen=True, slots=True)
class FrameMatch:
    """A frame of the paste that lies in a file where the record is raised."""

    place: Place
    depth: int  # How far from the innermost the frame is.
    line: int | None  # The frame's,
    lines_off: int  # and how far that is from the record's.
    quotes_raise: bool  # Its source line is the one that raises this message.


@dataclass(slots=True, eq=False)
class Candidate:
    entry: Entry
    message: Message | None = None  # The part of a paste that this record may have printed.
    alignment: Alignment | None = None
    code: str = ""  # The record's error code, if the text has it.
    frame: FrameMatch | None = None
    topic: Topic | None = None
    quoted: bool = field(init=False)  # The traceback quotes the line that raises it.
    has_own_code: bool = field(init=False)  # `code` names the record, and doesn't just stand in it.
    # It is quoted, or fills a clause, which may be the exception's class alone.
    is_exact: bool = field(init=False)

    def __post_init__(self) -> None:
        code, entry = self.code, self.entry
        self.quoted = self.frame is not None and self.frame.quotes_raise
        self.has_own_code = bool(code) and (code == entry.error_code or code in entry.other_codes)
        self.is_exact = self.quoted or (self.alignment is not None and self.alignment.fills_clause)

    @property
    def is_exact_in_words(self) -> bool:
        """Whether it is exact by more than the exception's class."""
        found = self.alignment
        return self.is_exact and (self.quoted or not (found and found.only_in_class))

    def overlap(self, other: "Candidate") -> float:
        """The share of its matched words that `other` matched too: do they compete for them?"""
        ours, theirs = self.alignment, other.alignment
        if self.message is not other.message:
            return 0.0
        if not ours or not theirs:
            # A quoted line with no words of its own wraps whatever the message says.
            wraps = (self.quoted and not ours) or (other.quoted and not theirs)
            return float(not wraps or self.quoted == other.quoted)
        # A class alone, or a code in other words, claims the whole message.
        if ours.only_in_class if ours.whole else self.has_own_code:
            return 1.0
        return (ours.taken & theirs.taken).bit_count() / len(ours.pairs)

    def competes_with(self, other: "Candidate") -> bool:
        """Whether most of its matched words are the other's too."""
        return self.overlap(other) >= 0.5
