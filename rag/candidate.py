"""What passes from one stage of the ranking to the next."""

from collections.abc import Callable
from dataclasses import dataclass, field

from index.catalog import Lookup, Snapshot
from index.encoder import Encoder
from index.entry import Entry, Filter, Place
from rag.alignment import Alignment
from rag.paste import Message

Features = dict[str, float]


@dataclass(frozen=True)
class Scope:
    """The part of the index that one question may see."""

    search: Snapshot
    lookup: Lookup
    only: Filter
    encoder: Callable[[], Encoder | None]  # Called only when meaning is needed: loading is slow.


@dataclass(slots=True)
class Topic:
    """How close a record is to a text, apart from its template. Shares are weighted by rarity."""

    in_record: float  # The share of the text's words that the record has,
    telling: float  # the same, with rarity counted among the candidates alone,
    phrases: float  # and the share of the text's word pairs.
    of_message: float  # The share of the message's words that the text has.
    weight: float  # The summed rarity of the shared words.
    shared: list[str]
    similarity: float | None  # 0 for unrelated texts and 1 for related ones, under any model.


@dataclass(slots=True)
class Candidate:
    entry: Entry
    message: Message | None = None  # The part of a paste that this record may have printed.
    alignment: Alignment | None = None
    topic: Topic | None = None
    code: str = ""  # The record's error code, if the text has it.
    place: Place | None = None  # The record's file, if a frame is in it,
    frame_depth: int = 0  # how far from the innermost that frame is,
    lines_off: int = 0  # and how far its line is from the record's.
    quoted: bool = False  # That frame's source line is the one that raises this message.
    features: Features = field(default_factory=dict)
    fit: float = 0.0  # The fused evidence, as log odds.
    score: float = 0.0  # The calibrated probability of being the right record.
