"""Which errors a fix from a paste is for: by default only that one, unless its writer widens it."""

import re

from index.record import MAX_DETAILS, Reach
from index.text.masking import mask_message
from index.text.template import short_class
from index.text.words import COMMON_WORDS, STOP_WORDS, words
from rag.parse import Message, Paste
from rag.parse.languages import LANGUAGES, library_of
from rag.rank.patterns import ANYTHING, fitted, has_writers_placeholder, without_quoted
from rag.rank.places import diagnosed_file, failed_test, is_own, line_of, place_of
from whyerr.errors import Invalid
from whyerr.feedback.generalising import generalise, has_placeholders, paths_in

WHOLE_RECORD = "It applies to every error that this record answers."
_GENERIC = {name.lower() for x in LANGUAGES for name in x.generic_classes if name[0].isupper()}
# Any program can fail in these words.
_UNINFORMATIVE = {*COMMON_WORDS, *STOP_WORDS, *_GENERIC} | set(
    """arguments assert assertion attribute bounds connect core deeply denied dumped equal errno
    exit exited expect fault index killed left len panic permission properties property range
    reading received refused right segmentation status strictly timed timeout undefined
    want""".split()
)
# Mistakes in code, which a runtime or a compiler words alike wherever they are made.
_SLIP_CLASS = re.compile(
    r"(?:Type|Value|Attribute|Index|Name|Reference|Range|Syntax|ZeroDivision|UnboundLocal|NoMethod"
    r"|Recursion|JSONDecode|StackOverflow)Error|Assertion|NullPointer|NullReference|OutOf(?:Bou|Ran)"
    r"|ClassCast|NumberFormat|Arithmetic|ConcurrentModification|NoSuchElement"
)
_SLIP_TEXT = re.compile(
    r"(?i:assert)|expect\(|(?:error )?(?:TS|CS|E)\d{4}\b|runtime error: |index out of |attempt to "
    r"|called `\w+::"
)
# A first line that leaves the error to the lines below it.
_OPENING = re.compile(r"[\[{(:]$|\b\d+ (?:\w+ )?errors? (?:for|in) \S+$")
_ABOUT_A_FILE = re.compile(r"(?i)no such|not found|(?:cannot|can't) \w+|not exist|denied|module")
_HASH = re.compile(r"(?<![a-zA-Z\d])(?=[a-f]*\d)[\da-f]{8,}(?![a-zA-Z\d])")
_CLASS = re.compile(r"^(?:\w+\.)*(\w+(?:Error|Exception))\b")
_PLACEHOLDER = re.compile(r"\{\w+\}")


def reach_of(message: Message, paste: Paste, *, typed: bool, explained: Message | None) -> Reach:
    """Return a message with its identifying values and, if it is generic, its place or substance.

    A `typed` message has its writer's placeholders. `explained` is another line that tells
    which error it is.
    """
    line = line_of(message)
    pattern = fitted(generalise(line, corrected=typed) or ANYTHING, line)
    if typed and has_writers_placeholder(pattern):
        return Reach(message=pattern)
    details = _file_names(line) + (_below(message) if _OPENING.search(line) else [])
    if explained:
        details.append(_detail(line_of(explained)))
    reach = Reach(message=pattern, details=_kept(details))
    is_bland = not reach.details and (_OPENING.search(line) or not _telling_words(pattern))
    if not is_bland and not _is_slip(message, paste):
        return reach
    file, function = map(_masked_name, place_of(message, paste)[:2])
    if file or function:
        return reach.model_copy(update={"file": file, "function": function})
    if not is_bland and len(_telling_words(without_quoted(pattern, ""))) > 1:
        return reach
    # With no place to go by, its numbers and further lines are all that set it apart.
    pattern = fitted(generalise(line, corrected=typed, numbers=False) or ANYTHING, line)
    return Reach(message=pattern, file="", details=reach.details or _kept(_below(message)))


def corrected(reach: Reach, line: str) -> Reach:
    """Return a draft with its writer's own wording. The writer may have typed a secret."""
    kept = generalise(line, corrected=line == reach.message or has_placeholders(line))
    return Reach(
        message=fitted(kept or ANYTHING, reach.message),
        file=reach.file and _masked_name(reach.file),
        function=_masked_name(reach.function),
        details=_kept([generalise(detail, corrected=True) for detail in reach.details]),
    )


def widened(reach: Reach) -> Reach:
    """Return the message alone, with any number, and any name that it quotes."""
    general = re.sub(r"(?<=\{host\}):\d+", "", generalise(reach.message))
    return Reach(message=fitted(without_quoted(general) or ANYTHING, reach.message))


def is_narrow(reach: Reach) -> bool:
    """Whether widening would give its fixes to more errors."""
    return widened(reach) != reach


def check_is_telling(reach: Reach) -> None:
    said = set(words(_PLACEHOLDER.sub(" ", reach.message))) - STOP_WORDS
    if not (said or reach.file or reach.function or reach.details):
        raise Invalid(
            f"error: `{reach.message}` would match too many other errors. Give more of its "
            "wording, or name the record that the fix is about."
        )


def applies_to(reach: Reach) -> str:
    """Tell the writer, who sees the message, what else an error needs to get the fix."""
    needs = [f"in {' of '.join(reach.place)}"] if reach.place else []
    if reach.file == "" and not reach.place:
        needs.append("where the log shows no file or test of yours")
    if reach.details:
        needs.append(f"where the log also has: {'; '.join(x.rstrip(',.') for x in reach.details)}")
    where = f"only {', and '.join(needs)}" if needs else "wherever it is printed"
    return f"It applies to this message, {where}."


def _is_slip(message: Message, paste: Paste) -> bool:
    if any(is_own(one.path) and one.source.startswith("raise ") for one in message.frames[:1]):
        return False  # These are the user's own words.
    by_class = _SLIP_CLASS.search(short_class(message.error_class))
    by_text = _SLIP_TEXT.match(message.text) or _SLIP_TEXT.match(line_of(message))
    by_a_test_runner = not message.error_class and failed_test(message, paste)
    return bool(by_class or by_text or by_a_test_runner or diagnosed_file(message))


def _telling_words(pattern: str) -> set[str]:
    said = words(_CLASS.sub(_class_words, _PLACEHOLDER.sub(" ", pattern)))
    return {word for word in said if not word.isdigit()} - _UNINFORMATIVE


def _class_words(found: re.Match[str]) -> str:
    return "" if found[1].lower() in _GENERIC else re.sub(r"(?=[A-Z][a-z])", " ", found[1])


def _file_names(line: str) -> list[str]:
    """Return the names of the files or packages that are missing or refused. Folders vary."""
    paths = paths_in(line) if _ABOUT_A_FILE.search(line) else []
    names = [its[1] if (its := library_of(x)) else re.split(r"[/\\]", x)[-1] for x in paths[:1]]
    return [_detail(name) for name in names]


def _below(message: Message) -> list[str]:
    """Return the lines below the first, without links and the values that follow in brackets."""
    lines = mask_message(message.text).split("\n")[1:]  # One line may show the next to be a secret.
    return [_detail(line.partition(" [")[0]) for line in lines if "://" not in line]


def _detail(line: str) -> str:
    return fitted(generalise(line), line)


def _kept(details: list[str]) -> list[str]:
    worded = (one for one in details if any(map(str.isalpha, _PLACEHOLDER.sub("", one))))
    return list(dict.fromkeys(worded))[:MAX_DETAILS]


def _masked_name(name: str) -> str:
    return fitted(_HASH.sub("{id}", generalise(mask_message(name), corrected=True)), name)
