"""Does the rest of the paste point to this record: its class, its frames, its project?"""

from rag.parse import Salience
from rag.parse.languages import LANGUAGES, library_of
from rag.rank.evidence import GENERIC_CLASSES, Evidence
from rag.rank.features.wording import FEW_WORDS
from rag.rank.linear import Sign, feature

_RUNTIME_CLASSES = frozenset(name for x in LANGUAGES for name in x.runtime_classes)
_NATIVE = "c"  # Any language calls it, and it leaves no frames.


@feature(Sign.FOR, "context")
def same_class(e: Evidence) -> float:
    """The exception's class is the record's."""
    return e.same_class


@feature(Sign.FOR, "context")
def same_rare_class(e: Evidence) -> float:
    """That class is not one that any code raises."""
    return e.same_class and e.printed_class not in GENERIC_CLASSES


@feature(Sign.AGAINST, "context")
def other_class(e: Evidence) -> float:
    """The exception's class is not the record's."""
    return bool(e.own_class and e.printed_class and not e.same_class)


@feature(Sign.AGAINST, "context")
def other_rare_class(e: Evidence) -> float:
    """That class is a project's own, and the record's is known from its code."""
    return other_class.of(e) and e.entry.from_code and e.printed_class not in GENERIC_CLASSES


@feature(Sign.FOR, "context")
def named(e: Evidence) -> float:
    """The paste names the record's project."""
    return e.named


@feature(Sign.FOR, "context")
def quoted(e: Evidence) -> float:
    """The traceback quotes the line that raises it."""
    return e.quoted


@feature(Sign.FOR, "context")
def in_frame(e: Evidence) -> float:
    """A frame is in the record's file. The innermost counts most."""
    return 1 / (1 + e.candidate.frame.depth) if e.candidate.frame else 0.0


@feature(Sign.AGAINST, "context")
def raised_elsewhere(e: Evidence) -> float:
    """The frames show that other code raised it."""
    return _frames_lack_it(e) and _frames_are_whole(e)


@feature(Sign.AGAINST, "context")
def only_own_frames(e: Evidence) -> float:
    """The frames lack its project, but people cut a library's frames out of what they paste."""
    return _frames_lack_it(e) and not _frames_are_whole(e)


@feature(Sign.AGAINST, "context")
def other_language(e: Evidence) -> float:
    """The paste is another language's."""
    ours = e.entry.language
    return ours not in ("", _NATIVE) and e.field.paste.language not in ("", ours)


@feature(Sign.AGAINST, "context")
def minor_line(e: Evidence) -> float:
    """The line is no error, and the paste has a more salient one."""
    return Salience.ERROR > e.message.salience < e.field.paste.messages[0].salience


@feature(Sign.AGAINST, "context")
def other_program(e: Evidence) -> float:
    """The paste names programs in that way, and nowhere the project whose code this is."""
    return bool(e.field.paste.programs) and e.unbacked and not e.is_relayed


@feature(Sign.EITHER, "context")
def described_other_language(e: Evidence) -> float:
    """As `other_language`, for a record that isn't from code."""
    return not e.entry.from_code and other_language.of(e)


@feature(Sign.AGAINST, "context")
def runtime_class(e: Evidence) -> float:
    """The runtime raises this class anywhere, and nothing points to the record's project."""
    return e.unbacked and e.printed_class in _RUNTIME_CLASSES


@feature(Sign.AGAINST, "context")
def class_lacking(e: Evidence) -> float:
    """The record has a class, and the message none."""
    return bool(e.own_class) and not e.printed_class


@feature(Sign.AGAINST, "context")
def chatter(e: Evidence) -> float:
    """The line was logged as a warning or less."""
    return e.message.salience < Salience.PLAIN


@feature(Sign.AGAINST, "context")
def word_of_a_chain(e: Evidence) -> float:
    """It is a few words deep inside a message, and nothing points to its project."""
    found = e.words
    if not found or not e.unbacked or e.is_relayed or found.first <= found.text.body:
        return 0.0
    return max(0.0, 1 - e.weight / (2 * FEW_WORDS))


@feature(Sign.AGAINST, "context")
def other_label(e: Evidence) -> float:
    """Its message starts with a program's name, which the line doesn't."""
    program = e.candidate.alignment.template.program if e.candidate.alignment else ""
    return program not in e.message.prefix + e.message.text[:100]


@feature(Sign.AGAINST, "context")
def level_for_class(e: Evidence) -> float:
    """Its message is one that a tool prints after "error:", and the line is an exception's."""
    return bool(e.printed_class) and e.words is not None and e.words.template.has_level


def _frames_lack_it(e: Evidence) -> bool:
    """The frames are in sight, and neither the record's file nor its project is among them."""
    if not e.message.frames or e.named or e.candidate.frame:
        return False
    found = e.candidate.alignment
    # An error that is quoted inside another has lost its own frames.
    quoted_inside = found and found.fills_clause and found.first > found.text.body + 2
    return e.entry.from_code and e.entry.language != _NATIVE and not quoted_inside


def _frames_are_whole(e: Evidence) -> bool:
    return (
        not e.exact
        or e.message.error_class in _RUNTIME_CLASSES
        or library_of(e.message.frames[0].path) is not None
    )
