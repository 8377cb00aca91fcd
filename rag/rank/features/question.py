"""Which record does a question ask about? Only differences between candidates count."""

from dataclasses import dataclass

from rag.rank.linear import Sign, feature
from rag.retrieve.candidate import Candidate, Topic


@dataclass(slots=True)
class Asked:
    candidate: Candidate
    topic: Topic
    embedded: (
        bool  # If not, the words have to speak for the meaning too, with weights of their own.
    )
    named: bool


@feature(Sign.FOR, "question meaning")
def similarity(e: Asked) -> float:
    """How near in meaning the record is."""
    return e.topic.similarity or 0.0


@feature(Sign.FOR, "question words")
def distinctive(e: Asked) -> float:
    """The share of the question's words that the record has, by idf among the candidates."""
    return e.embedded * e.topic.distinctive


@feature(Sign.FOR, "question words")
def of_message(e: Asked) -> float:
    """The share of the record's message that the question recalls."""
    return e.embedded * e.topic.of_message


@feature(Sign.FOR, "question words")
def phrases(e: Asked) -> float:
    """The share of the question's word pairs that the record has."""
    return e.embedded * e.topic.phrases


@feature(Sign.EITHER, "question words")
def unembedded(e: Asked) -> float:
    """The record has no vector yet."""
    return not e.embedded


@feature(Sign.FOR, "question words")
def unembedded_distinctive(e: Asked) -> float:
    """As `distinctive`, for such a record."""
    return (not e.embedded) * e.topic.distinctive


@feature(Sign.FOR, "question words")
def unembedded_of_message(e: Asked) -> float:
    """As `of_message`, for such a record."""
    return (not e.embedded) * e.topic.of_message


@feature(Sign.FOR, "question words")
def unembedded_phrases(e: Asked) -> float:
    """As `phrases`, for such a record."""
    return (not e.embedded) * e.topic.phrases


@feature(Sign.FOR, "question words")
def unembedded_in_record(e: Asked) -> float:
    """The share of the question's words that such a record has, by idf in the index."""
    return (not e.embedded) * e.topic.in_record


@feature(Sign.FOR, "code")
def code(e: Asked) -> float:
    """The question has the record's own code."""
    return e.candidate.has_own_code


@feature(Sign.FOR, "context")
def named(e: Asked) -> float:
    """The question names the record's project."""
    return e.named


@feature(Sign.EITHER, "context")
def documented(e: Asked) -> float:
    """The record explains its error."""
    return e.candidate.entry.documented


@feature(Sign.EITHER, "question words")
def section(e: Asked) -> float:
    """It is a page's section."""
    return e.candidate.entry.is_section


@feature(Sign.EITHER, "question words")
def section_words(e: Asked) -> float:
    """The share of the question's words in such a record, which has many by chance."""
    return e.embedded * e.candidate.entry.is_section * e.topic.in_record


@feature(Sign.EITHER, "question words")
def section_phrases(e: Asked) -> float:
    """As `phrases`, for such a record."""
    return e.embedded * e.candidate.entry.is_section * e.topic.phrases


@feature(Sign.FOR, "question meaning")
def section_similarity(e: Asked) -> float:
    """As `similarity`, for such a record."""
    return e.candidate.entry.is_section * (e.topic.similarity or 0.0)
