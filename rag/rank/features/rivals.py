"""How does this record stand among the other candidates?"""

import math

from rag.rank.evidence import Evidence
from rag.rank.features.template import FEW_WORDS
from rag.rank.scorer import Sign, feature


@feature(Sign.AGAINST, "rivals")
def outmatched(e: Evidence) -> float:
    """The log of how much better another record fits the same words."""
    return math.log(e.outmatched_by)


@feature(Sign.FOR, "rivals")
def same_project_match(e: Evidence) -> float:
    """Another record of its project is certainly in the paste."""
    return e.same_project_match


@feature(Sign.AGAINST, "rivals")
def few_words_alone(e: Evidence) -> float:
    """Nothing speaks for it but a few words."""
    return max(0.0, 1 - e.matched_idf / FEW_WORDS) if e.unsupported and not e.same_class else 0.0


@feature(Sign.AGAINST, "rivals")
def rival_supported(e: Evidence) -> float:
    """Something points to the project of a record that fits the same words, and not to its own."""
    return e.unsupported and any(map(e.candidate.competes_with, e.pool.supported))


@feature(Sign.AGAINST, "rivals")
def shared_wording(e: Evidence) -> float:
    """The log of how many projects' code has these words, where nothing points to this one."""
    if not e.unsupported or not e.exact_rivals:
        return 0.0
    repos = {c.entry.repo for c in e.exact_rivals if c.entry.from_code} | {e.entry.repo}
    return math.log(len(repos))


@feature(Sign.AGAINST, "rivals")
def common_error(e: Evidence) -> float:
    """A handwritten record has these words too, and nothing points to this project."""
    return e.unsupported and e.exact and any(not c.entry.from_code for c in e.exact_rivals)


@feature(Sign.AGAINST, "rivals")
def less_literal(e: Evidence) -> float:
    """Another exact match has all its words and more, in the place of its values."""
    alignment = e.alignment
    if not alignment or not e.exact_rivals:
        return 0.0
    peers = (c.alignment for c in e.exact_rivals if c.entry.from_code == e.entry.from_code)
    return any(peer and peer.mask & alignment.mask == alignment.mask != peer.mask for peer in peers)


@feature(Sign.AGAINST, "rivals")
def class_outmatched(e: Evidence) -> float:
    """It is a class alone, and another record has the message too."""
    return e.class_alone and any(
        c.message is e.message and c.alignment is not None and c.alignment.spans_message
        for c in e.exact_rivals
    )


@feature(Sign.AGAINST, "rivals")
def class_beside_raising_line(e: Evidence) -> float:
    """It is a class alone, and the traceback quotes the line that raises another record."""
    return e.class_alone and any(c.quoted and c.message is e.message for c in e.pool.exact)


@feature(Sign.FOR, "rivals")
def second_message_match(e: Evidence) -> float:
    """Another of its messages fills a clause elsewhere in the paste."""
    return bool(e.entry.other_messages) and any(
        c.entry.number == e.entry.number and c.entry.message != e.entry.message
        for c in e.pool.certain
    )
