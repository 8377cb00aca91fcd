"""Which record does a question ask about? Only differences between candidates count."""

from rag.parse import Paste
from rag.rank.conflicts import tool_of
from rag.rank.evidence import is_named
from rag.rank.scorer import Sign, feature
from rag.retrieve import Candidate


class Asked:
    def __init__(self, candidate: Candidate, paste: Paste) -> None:
        assert candidate.relevance
        self.candidate, self.relevance, self.paste = candidate, candidate.relevance, paste
        # Without a vector, keywords have to do all the work, so they get weights of their own.
        self.embedded = candidate.relevance.similarity is not None


@feature(Sign.FOR, "question vector")
def similarity(e: Asked) -> float:
    """The similarity of its vector to the question's."""
    return e.relevance.similarity or 0.0


@feature(Sign.FOR, "question keywords")
def local_coverage(e: Asked) -> float:
    """The share of the question's words that the record has, by idf among the candidates."""
    return e.embedded * e.relevance.local_coverage


@feature(Sign.FOR, "question keywords")
def message_coverage(e: Asked) -> float:
    """The share of the record's message that the question has."""
    return e.embedded * e.relevance.message_coverage


@feature(Sign.FOR, "question keywords")
def phrase_coverage(e: Asked) -> float:
    """The share of the question's word pairs that the record has."""
    return e.embedded * e.relevance.phrase_coverage


@feature(Sign.EITHER, "question keywords")
def unembedded(e: Asked) -> float:
    """The record has no vector yet."""
    return not e.embedded


@feature(Sign.FOR, "question keywords")
def unembedded_local_coverage(e: Asked) -> float:
    """As `local_coverage`, for a record without a vector."""
    return (not e.embedded) * e.relevance.local_coverage


@feature(Sign.FOR, "question keywords")
def unembedded_message_coverage(e: Asked) -> float:
    """As `message_coverage`, for a record without a vector."""
    return (not e.embedded) * e.relevance.message_coverage


@feature(Sign.FOR, "question keywords")
def unembedded_phrase_coverage(e: Asked) -> float:
    """As `phrase_coverage`, for a record without a vector."""
    return (not e.embedded) * e.relevance.phrase_coverage


@feature(Sign.FOR, "question keywords")
def unembedded_query_coverage(e: Asked) -> float:
    """The share of the question's words that a record without a vector has, by the index's idf."""
    return (not e.embedded) * e.relevance.query_coverage


@feature(Sign.FOR, "code")
def code(e: Asked) -> float:
    """The question has the record's own code."""
    return e.candidate.has_own_code


@feature(Sign.FOR, "context")
def project_named(e: Asked) -> float:
    """The question names the record's project."""
    return is_named(e.candidate.entry, e.paste)


@feature(Sign.FOR, "context")
def own_tool(e: Asked) -> float:
    """The question names the record's tool or language."""
    return tool_of(e.candidate.entry) in e.paste.printer.tools


@feature(Sign.EITHER, "context")
def documented(e: Asked) -> float:
    """The record explains its error."""
    return e.candidate.entry.documented


@feature(Sign.EITHER, "question keywords")
def section_query_coverage(e: Asked) -> float:
    """The share of the question's words in a document's section, which has many by chance."""
    return e.embedded * e.candidate.entry.is_section * e.relevance.query_coverage


@feature(Sign.EITHER, "question keywords")
def section_phrase_coverage(e: Asked) -> float:
    """As `phrase_coverage`, for a document's section."""
    return e.embedded * e.candidate.entry.is_section * e.relevance.phrase_coverage


@feature(Sign.FOR, "question vector")
def section_similarity(e: Asked) -> float:
    """As `similarity`, for a document's section."""
    return e.candidate.entry.is_section * (e.relevance.similarity or 0.0)
