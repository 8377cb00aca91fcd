"""The result of retrieval: an entry that may be the right one, and how it matched."""

from dataclasses import dataclass, field

from index.entry import Entry, Place
from rag.parse import Message
from rag.retrieve.alignment import Alignment


@dataclass(slots=True)
class Relevance:
    """An entry's keyword and vector scores for a query."""

    query_coverage: float  # The share of the query's words that the entry has, weighted by idf.
    local_coverage: float  # The same, with idf counted among the candidates alone.
    phrase_coverage: float  # The share of the query's word pairs that the entry has.
    message_coverage: float  # The share of the entry's message words that the query has.
    shared_idf: float  # The summed idf of `shared_words`.
    shared_words: list[str]
    similarity: float | None  # The cosine, scaled to 0 if unrelated and 1 if related.


@dataclass(frozen=True, slots=True)
class FrameMatch:
    """A frame of the paste that lies in a file where the record is raised."""

    place: Place
    depth: int  # How far from the innermost the frame is.
    line: int | None  # The frame's line number.
    shared_folders: int  # How many folders above the file agree with the record's path.
    lines_off: int  # Its distance from the record's line.
    quotes_raise: bool  # Its source line is the one that raises this message.


@dataclass(slots=True, eq=False)
class Candidate:
    entry: Entry
    message: Message | None = None  # The part of a paste that this record may have printed.
    alignment: Alignment | None = None
    code: str = ""  # The record's error code, if the text has it.
    frame: FrameMatch | None = None
    relevance: Relevance | None = None
    contradicted: bool = False  # A question quotes it, but for a word that may matter.
    reason: str = ""  # Why a look-up found it, if one did.
    quoted: bool = field(init=False)  # The traceback quotes the line that raises it.
    has_own_code: bool = field(init=False)  # `code` is its error code, not a word of its message.
    # Its raising line is quoted, or its template matches a whole clause: the `b` of `a: b: c`.
    # That clause may be the exception's class alone.
    is_exact: bool = field(init=False)

    def __post_init__(self) -> None:
        own_codes = (self.entry.error_code, *self.entry.other_codes)
        self.quoted = self.frame is not None and self.frame.quotes_raise
        self.has_own_code = bool(self.code) and self.code in own_codes
        self.is_exact = self.quoted or (self.alignment is not None and self.alignment.fills_clause)

    @property
    def is_exact_in_words(self) -> bool:
        """Whether it is exact by more than the exception's class."""
        alignment = self.alignment
        return self.is_exact and (self.quoted or not (alignment and alignment.only_in_class))

    def overlap(self, other: "Candidate") -> float:
        """Return the share of this candidate's matched words that `other` matched too."""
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
        return (ours.mask & theirs.mask).bit_count() / len(ours.pairs)

    def competes_with(self, other: "Candidate") -> bool:
        """Whether most of its matched words are the other's too."""
        return self.overlap(other) >= 0.5
