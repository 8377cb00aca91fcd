"""Tell whether two candidates are different records of the same error."""

from rag.parse import Paste
from rag.rank.conflicts import is_other_tools, tool_of
from rag.rank.evidence import names_of
from rag.retrieve import Candidate

_OWN_SHARE = 0.8  # Of a duplicate's template, the share that the text must have.
# The two must share this much of the first's matched words, or this many of them: a document often
# quotes only the start of a long message.
_SHARED_SHARE, _SHARED_WORDS = 0.7, 7
_SHARED_WITH_A_TEAM_DOCUMENT = 5  # If all that it quotes is there.


def may_stand_in(other: Candidate, first: Candidate, paste: Paste) -> bool:
    """Whether a duplicate's fix holds too. That of one tool, with other values, may not."""
    tool = tool_of(other.entry)
    if tool is None or other.entry.from_code or not first.entry.documented or other.has_own_code:
        return True
    if tool not in paste.printer.tools and tool is not tool_of(first.entry):
        return other.entry.document_source == "handbook" and not is_other_tools(other.entry, paste)
    examples = other.alignment.examples() if other.alignment else []
    return all(same or slot.example[0].isdigit() for slot, same in examples)


def is_duplicate(other: Candidate, first: Candidate) -> bool:
    if other.message is not first.message:
        return False
    if other.has_own_code and first.has_own_code and other.code.lower() == first.code.lower():
        return True
    if other.entry.documented and not first.entry.documented and _explains_below(other, first):
        return True
    theirs, ours = other.alignment, first.alignment
    if not theirs or not ours or theirs.negated:
        return False
    return _has_its_words(other, first) and not theirs.contradicts and not theirs.mistyped


def _has_its_words(other: Candidate, first: Candidate) -> bool:
    theirs, ours = other.alignment, first.alignment
    assert theirs and ours
    if ours.only_in_class:  # Then both must be that class alone.
        return ours.whole and theirs.whole and theirs.only_in_class
    if theirs.only_in_class or theirs.matched < _OWN_SHARE * (theirs.matched + theirs.missing):
        return False
    share = first.overlap(other)
    says_as_much = min(share, theirs.matched / ours.matched) >= _SHARED_SHARE
    is_the_teams = other.entry.document_source == "document" and theirs.whole
    enough = _SHARED_WITH_A_TEAM_DOCUMENT if is_the_teams else _SHARED_WORDS
    return says_as_much or share * len(ours.pairs) >= enough


def _explains_below(other: Candidate, first: Candidate) -> bool:
    """Whether a project's document explains the lines below a heading that its code printed."""
    if set(names_of(other.entry)).isdisjoint(names_of(first.entry)):
        return False
    theirs, ours = other.alignment, first.alignment
    if other.has_own_code or not theirs or not ours:
        return other.has_own_code
    follows = theirs.fills_clause and theirs.first > ours.last
    return follows and not ours.text.same_line(ours.last, theirs.first)
