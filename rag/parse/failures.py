"""Split a log's messages into its unrelated failures."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from itertools import groupby

from index.text.template import short_class
from rag.parse.model import Line, Message, Salience

MAX_FAILURES = 30
_VARYING = re.compile(r"\b[\da-f-]{8,}\b|\d[\da-fx]*")
# A compiler names a place, or a code, with each of its errors.
_DIAGNOSTIC = re.compile(r"\S{1,300}\.\w{1,4}[:(]\d{1,6}[:,)]|[A-Z]{1,3}\d{3,5} ")
_NEAR = 6  # Error lines this close belong together, unless each is plainly a failure of its own.
_CONTEXT = 30  # Lines around a failure whose lesser messages may tell what it is.
_ECHO_FROM = 12  # Characters of one message that, repeated in another, make them one failure.
_ECHOES_COMPARED = 3


@dataclass
class Group:
    """The messages of one failure: its errors, the lesser ones around them, and its repeats."""

    errors: list[Message]
    context: list[Message] = field(default_factory=list)
    count: int = 1

    @property
    def root(self) -> Message:
        return min(self.errors, key=lambda m: (-m.salience, m.chain, -m.depth))


def dedup_key(message: Message) -> tuple[str, str]:
    """Return a key that is equal for the repeats of a message."""
    return short_class(message.error_class), _VARYING.sub("", message.text[:120])


def split(messages: list[Message], headings: list[Line]) -> list[Group]:
    """Return the failures in the log's order. Repeats are counted; a summary line is no failure."""
    distinct: dict[tuple[str, str], Group] = {}
    section_starts = [line.number for line in headings]
    for _, inside in groupby(messages, lambda m: bisect_right(section_starts, m.number)):
        for group in groups_in(list(inside)):
            root = group.root
            name, text = dedup_key(root)
            first = distinct.setdefault((name, text.partition("\n")[0]), group)
            first.count += first is not group
    groups = list(distinct.values())
    # A long log's first errors may be routine ones, so its last are kept too.
    return groups if len(groups) <= MAX_FAILURES else groups[: MAX_FAILURES - 10] + groups[-10:]


def groups_in(messages: list[Message]) -> list[Group]:
    """Return the failures among one section's messages, repeats and all."""
    specific = [m for m in messages if not m.is_summary]
    errors = [m for m in specific if m.salience >= Salience.ERROR]
    if not errors:  # Where a summary says that something failed, its message needs no label.
        suspicious = [m for m in specific if m.salience == Salience.SUSPICIOUS][-1:]
        has_failed = suspicious and len(specific) < len(messages)
        return [Group(suspicious, specific[-_CONTEXT:])] if has_failed else []
    groups: list[Group] = []
    for _, members in groupby(errors, lambda m: m.chain):
        chain = list(members)
        if groups and _continues(groups[-1], chain):
            groups[-1].errors += chain
        else:
            groups.append(Group(chain))
    starts = [group.errors[0].number for group in groups]
    for message in messages:
        if message.salience < Salience.ERROR or message.is_summary:
            after = bisect_left(starts, message.number)
            distance, nearest = min(
                (_distance(message, groups[n]), n)
                for n in (after - 1, after)
                if 0 <= n < len(groups)
            )
            if distance <= _CONTEXT:
                groups[nearest].context.append(message)
    return groups


def _distance(message: Message, group: Group) -> int:
    return max(group.errors[0].number - message.number, message.number - group.errors[-1].last_line)


def _continues(group: Group, chain: list[Message]) -> bool:
    """Whether these messages tell more of the failure before them."""
    last, first = group.errors[-1], chain[0]
    recent = group.errors[-_ECHOES_COMPARED:]
    if any(
        dedup_key(old) == dedup_key(chain[-1]) and _stands_alone(old) == _stands_alone(first)
        for old in recent
    ):
        return False  # The same again.
    if any(_echoes(old, new) for old in recent for new in chain[:_ECHOES_COMPARED]):
        return True
    if _stands_alone(first) and any(map(_stands_alone, recent)):
        return False
    gap = first.number - last.last_line - 2 * (len(first.frames) + len(last.frames))
    logged_apart = first.timestamp and last.timestamp and first.timestamp != last.timestamp
    return gap <= _NEAR and not logged_apart


def _stands_alone(message: Message) -> bool:
    """Whether it is a failure in itself, and no mere line of one."""
    return bool(message.error_class or message.frames or _DIAGNOSTIC.match(message.text))


def _echoes(a: Message, b: Message) -> bool:
    short, long = sorted((m.text.partition("\n")[0][:300] for m in (a, b)), key=len)
    return len(short) >= _ECHO_FROM and short.rstrip(". ") in long
