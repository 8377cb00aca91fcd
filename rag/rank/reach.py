"""Whether a paste's message is the error that a team's fix was saved for."""

import re
from collections.abc import Iterator

from index.record import Reach
from rag.parse import Message, Paste
from rag.rank.patterns import fits, longest_literal, occurs
from rag.rank.places import line_of, place_of

# Not every trace prints a class's module, and people leave out the class itself.
_CLASS = re.compile(r"(?P<module>(?:[\w$]+\.)*)[A-Z]\w*[a-z]\w*(?:: |$)")


def includes(reach: Reach, message: Message, paste: Paste) -> bool:
    return has_message(reach, line_of(message)) and has_the_rest(reach, message, paste)


def has_message(reach: Reach, line: str) -> bool:
    """Whether the line is the message, or ends in it after what a wrapper or a logger says."""
    if fits(reach.message, line):
        return True
    ours, theirs = _CLASS.match(reach.message), _CLASS.match(line)
    pattern = reach.message[ours.end("module") :] if ours else reach.message
    if theirs:
        line = line[theirs.end("module") :]
    elif ours and fits(_without_class(reach.message), line):
        return True
    return any(fits(pattern, clause) for clause in _endings(line))


def has_the_rest(reach: Reach, message: Message, paste: Paste) -> bool:
    """Whether the paste has the reach's other lines, and its place."""
    lines = [line for one in paste.messages for line in [one.headline, *one.text.split("\n")]]
    if not all(any(occurs(detail, line) for line in lines) for detail in reach.details):
        return False
    if reach.file is None:
        return True
    place = place_of(message, paste)
    if not reach.file and not reach.function:
        return not any(place)
    if reach.file and not fits(reach.file, place.file):
        return False
    return not reach.function or any(fits(reach.function, name) for name in place[1:])


def is_quoted_in(pattern: str, question: str) -> bool:
    return occurs(_without_class(pattern), question)


def needed_text(pattern: str) -> str:
    """Return a text that each line with this message has in its `plain` form."""
    return longest_literal(_without_class(pattern))


def _without_class(pattern: str) -> str:
    found = _CLASS.match(pattern)
    return pattern[found.end() :] or pattern[found.end("module") :] if found else pattern


def _endings(line: str) -> Iterator[str]:
    while line:
        yield line
        line = line.partition(": ")[2]
