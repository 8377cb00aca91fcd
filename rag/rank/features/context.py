"""Does the rest of the paste point to this record: its class, its frames, its project?"""

from rag.parse import Salience
from rag.parse.languages import LANGUAGES, library_of
from rag.rank.evidence import GENERIC_CLASSES, Evidence
from rag.rank.features.template import FEW_WORDS
from rag.rank.scorer import Sign, feature

_RUNTIME_CLASSES = frozenset(name for x in LANGUAGES for name in x.runtime_classes)
_NATIVE = "c"  # Any language calls it, and it leaves no frames.


@feature(Sign.FOR, "context")
def same_rare_class(e: Evidence) -> float:
    """The exception's class is the record's, and is no generic one such as ValueError."""
    return e.same_class and e.printed_class not in GENERIC_CLASSES


@feature(Sign.AGAINST, "context")
def other_class(e: Evidence) -> float:
    """The exception's class is not the record's."""
    return bool(e.own_class and e.printed_class and not e.same_class)


@feature(Sign.FOR, "context")
def in_frame(e: Evidence) -> float:
    """A frame is in the record's file. The innermost counts most."""
    return 1 / (1 + e.candidate.frame.depth) if e.candidate.frame else 0.0


@feature(Sign.AGAINST, "context")
def raised_elsewhere(e: Evidence) -> float:
    """The frames show that other code raised it."""
    return _frames_lack_it(e) and _trace_is_complete(e)


@feature(Sign.AGAINST, "context")
def other_language(e: Evidence) -> float:
    """The paste is another language's."""
    ours = e.entry.language
    return ours not in ("", _NATIVE) and e.pool.paste.language not in ("", ours)


@feature(Sign.AGAINST, "context")
def minor_line(e: Evidence) -> float:
    """The line is no error, and the paste has a more salient one."""
    return Salience.ERROR > e.message.salience < e.pool.paste.messages[0].salience


@feature(Sign.AGAINST, "context")
def other_program(e: Evidence) -> float:
    """The paste names programs, by a command or a library's path, and none is this project."""
    return bool(e.pool.paste.programs) and e.unsupported and not e.is_relayed


@feature(Sign.AGAINST, "context")
def runtime_class(e: Evidence) -> float:
    """The runtime raises this class anywhere, and nothing points to the record's project."""
    return e.unsupported and e.printed_class in _RUNTIME_CLASSES


@feature(Sign.AGAINST, "context")
def short_inner_match(e: Evidence) -> float:
    """It matches a few words inside a longer message, and nothing points to its project."""
    alignment = e.alignment
    if not alignment or not e.unsupported or e.is_relayed or alignment.first <= alignment.text.body:
        return 0.0
    return max(0.0, 1 - e.matched_idf / (2 * FEW_WORDS))


@feature(Sign.AGAINST, "context")
def other_program_prefix(e: Evidence) -> float:
    """Its message starts with a program's name, which the line doesn't."""
    program = e.candidate.alignment.template.program if e.candidate.alignment else ""
    return program not in e.message.prefix + e.message.text[:100]


def _frames_lack_it(e: Evidence) -> bool:
    """Whether the message has frames, with neither the record's file nor its project among them."""
    if not e.message.frames or e.project_named or e.candidate.frame:
        return False
    alignment = e.candidate.alignment
    # An error that is quoted inside another has lost its own frames.
    inside = alignment and alignment.fills_clause and alignment.first > alignment.text.body + 2
    return e.entry.from_code and e.entry.language != _NATIVE and not inside


def _trace_is_complete(e: Evidence) -> bool:
    if not e.exact or e.message.error_class in _RUNTIME_CLASSES:
        return True
    return library_of(e.message.frames[0].path) is not None
