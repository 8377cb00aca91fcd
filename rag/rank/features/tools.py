"""Is it a record of the tool that printed the paste? If not, are its words enough?"""

from rag.parse.tools import Kind
from rag.rank.conflicts import SHORT, is_other_tools, tool_of
from rag.rank.evidence import Evidence
from rag.rank.scorer import Sign, feature
from rag.rank.wordings import wording_of


@feature(Sign.FOR, "context")
def own_tool(e: Evidence) -> float:
    """The paste shows the record's tool, which is more than a language."""
    tool = tool_of(e.entry)
    return e.own_tool and tool is not None and tool.kind is not Kind.LANGUAGE


@feature(Sign.FOR, "context")
def handwritten_own_tool(e: Evidence) -> float:
    """The paste shows the tool or language of a record that isn't from code."""
    return e.own_tool and not e.entry.from_code


@feature(Sign.AGAINST, "context")
def other_tool(e: Evidence) -> float:
    """The paste shows another tool than the record's."""
    return not e.entry.from_code and is_other_tools(e.entry, e.pool.paste)


@feature(Sign.AGAINST, "template")
def label_missing(e: Evidence) -> float:
    """The line lacks the record's label, such as `fatal error:`."""
    return e.alignment is not None and not e.alignment.has_label


@feature(Sign.FOR, "template")
def distinctive_matched(e: Evidence) -> float:
    """How many of its distinctive words matched, up to four, as a share of four."""
    if not e.alignment:
        return e.needs_no_words
    distinctive = wording_of(e.alignment.template.words).distinctive
    return min(len(distinctive.intersection(dict(e.alignment.pairs))), 4) / 4


@feature(Sign.AGAINST, "template")
def distinctive_missing(e: Evidence) -> float:
    """The share of its distinctive words that the text lacks."""
    if not e.alignment or e.alignment.whole:
        return 0.0
    distinctive = wording_of(e.alignment.template.words).distinctive
    return len(distinctive.difference(dict(e.alignment.pairs))) / (len(distinctive) + 1)


@feature(Sign.AGAINST, "template")
def short_inexact(e: Evidence) -> float:
    """Its wording is short, and yet doesn't fill a clause."""
    return _is_short(e) and not e.exact and not e.candidate.has_own_code


@feature(Sign.AGAINST, "context")
def short_without_class(e: Evidence) -> float:
    """Its wording is short, and the paste shows neither its class nor its tool."""
    return _is_short(e) and bool(e.own_class) and not e.same_class and not e.own_tool


def _is_short(e: Evidence) -> bool:
    return e.alignment is not None and len(wording_of(e.alignment.template.words).own) <= SHORT
