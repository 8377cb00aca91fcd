"""Choose which of a failure's messages to look up, and in what order."""

import re

from rag.parse import failures
from rag.parse.model import Message, Salience
from rag.parse.printers import is_command

_MAX_MESSAGES = 8
_NEAR_A_SUMMARY = 30  # Lines. Further off, an unlabelled line is another step's.
_FIELD = re.compile(r"(?:code|errno|syscall|path) \S+")  # npm lists these above its message.


def worth_looking_up(messages: list[Message]) -> list[Message]:
    """Return the most salient distinct messages. Of equals, earlier chains and roots lead."""
    distinct: dict[tuple[str, str], Message] = {}
    for message in messages:
        key = failures.dedup_key(message)
        first = distinct.setdefault(key, message)
        if (message.salience, bool(message.frames)) > (first.salience, bool(first.frames)):
            distinct[key] = message
    summaries = [message for message in distinct.values() if message.is_summary]
    for summary in summaries:
        summary.salience = min(summary.salience, Salience.PLAIN)
    inner = _summed_up(list(distinct.values()), summaries[0]) if summaries else None
    ranked = sorted(distinct.values(), key=lambda m: (_says_little(m), m.chain, -m.depth))
    ranked.sort(key=lambda m: (-m.salience, m is not inner, not m.is_summary))
    if ranked and ranked[0].salience >= Salience.ERROR:
        errors = [m for m in ranked if m.salience >= Salience.ERROR]
        ranked = errors + ranked[len(errors) : max(4, len(errors) + 1)]
    if summaries and not any(m.is_summary for m in ranked):
        ranked.append(summaries[0])
    if len(ranked) <= _MAX_MESSAGES:
        return ranked
    # A long log's first errors may be routine ones, so its last are looked up too.
    top = [m for m in ranked if m.salience >= ranked[_MAX_MESSAGES - 1].salience]
    return top[: _MAX_MESSAGES - 3] + top[-3:]


def _says_little(message: Message) -> bool:
    return is_command(message) or bool(_FIELD.fullmatch(message.text))


def _summed_up(messages: list[Message], summary: Message) -> Message | None:
    """If no message is labelled an error, take the output nearest to the summary for it."""
    output = [m for m in messages if not m.is_summary and not is_command(m)]
    if any(m.salience >= Salience.ERROR for m in output):
        return None
    output = [m for m in output if abs(m.number - summary.number) <= _NEAR_A_SUMMARY]
    salience = max((m.salience for m in output), default=Salience.INFO)
    # Gradle puts a task's error right below the summary, and other output says nothing against it.
    ends = {m.last_line + 1 for m in messages if m.is_summary}
    below = (m for m in messages if m.number in ends and not m.is_summary)
    listed = [m for m in below if m.prefix.strip() == ">" and m.salience >= Salience.PLAIN]
    if salience < Salience.PLAIN and not listed:
        return None
    likeliest = listed or [m for m in output if m.salience == salience]
    above = [m for m in likeliest if m.number < summary.number]
    inner = above[-1] if above else likeliest[0]
    inner.salience = Salience.SUSPICIOUS
    return inner
