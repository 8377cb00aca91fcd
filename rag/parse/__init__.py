"""Stage 1. Parse a paste into its errors, their frames, and which of them caused which."""

import re
from bisect import bisect_left
from dataclasses import replace

from index.text.characters import printable
from rag.parse import failures
from rag.parse.builds import Build
from rag.parse.builds.endings import last_words
from rag.parse.choosing import worth_looking_up
from rag.parse.cleaning import clean_lines
from rag.parse.messages import MessageReader
from rag.parse.model import Failure, Finding, Frame, Line, Message, Paste, Salience
from rag.parse.parts import guess_language, names_in, part_of, programs_in
from rag.parse.printers import is_command, printer_named, printer_of

__all__ = ["Failure", "Finding", "Frame", "Message", "Paste", "Salience", "parse"]

_SIGNS_WITHIN = 3000  # Characters at each end of a paste that are searched for who printed it.
_WRITTEN_BY_A_PERSON = re.compile(
    r"^(?:how|why|what|whats|where|when|which|who|can|anyone|help|please|hi|hey|i|my|we)\b(?!'t)|\?$",
    re.IGNORECASE,
)
_PERSONAL = re.compile(
    r"(?:^|\s)(?:i|my|our|how|why|what|anyone|says)[\s',]|\?$|\w (?:says|shows|gives|prints): "
    r"|^the [\w ]{1,30} is: ",
    re.IGNORECASE,
)
# How a question leads up to the message that it quotes.
_ASKING = re.compile(
    r"^(?:what(?:'s| is| causes| caused| does)(?: causing)?|how (?:do|can) (?:i|we) \w+|how to \w+"
    r"|why (?:do|am|are) (?:i|we) \w+|(?:i'm |i am )?getting|i (?:get|got)|where is)"
    r" (?:the |an? )?",
    re.IGNORECASE,
)


def parse(text: str, passing: str = "") -> Paste:
    """Parse a paste. Of a build's log, the lines that a `passing` run has too are no failures."""
    text = printable(text)
    build = Build(text, passing) if passing or "\n" in text.strip() else None
    if build and (job := build.failed_job()):
        return job
    lines = [line for line in clean_lines(text) if line.text]
    reader = MessageReader(lines)
    paste = _as_a_whole(text, lines, reader)
    if build and (located := build.without_steps(paste, reader.messages)):
        return located
    if not paste.is_prose:
        paste.failures = _failures(paste, lines, reader.messages)
        paste.culprit = last_words(paste, reader.messages)
    return paste


def _as_a_whole(text: str, lines: list[Line], reader: MessageReader) -> Paste:
    messages = worth_looking_up(reader.messages)
    if lines and not messages:  # All of it looks like source code or a rule, yet it was asked.
        messages = [Message(lines[-1].text, lines[-1].number, Salience.PLAIN)]
    is_prose = _is_prose(lines, messages)
    if is_prose and messages:
        messages[0].text = _ASKING.sub("", messages[0].text).rstrip("?") or messages[0].text
    edges = {line.number: line.text for line in lines[:2] + lines[-1:] if not line.prefixed}
    written = filter(_WRITTEN_BY_A_PERSON.search, edges.values())
    question = "\n".join([line.text for line in lines] if is_prose else written)
    programs = programs_in(lines[:4], messages)
    framed = [name for name, _ in reader.languages.most_common(1)]
    ends = text if len(text) < 2 * _SIGNS_WITHIN else text[:_SIGNS_WITHIN] + text[-_SIGNS_WITHIN:]
    language = framed[0] if framed else guess_language(ends, messages)
    if is_prose and len(lines) < 2 and not language:
        printer = printer_named(question)
    else:
        printer = printer_of(ends, lines[:4], messages, question, language)
    language, names = language or printer.language, names_in(lines, messages)
    return Paste(messages, language, printer, names, programs, question, is_prose, lines=lines)


def _failures(whole: Paste, lines: list[Line], messages: list[Message]) -> list[Failure]:
    headings = [line for line in lines if line.starts_section]
    groups = failures.split(messages, headings)
    if len(groups) < 2:
        count = groups[0].count if groups else 1
        return [Failure(root, count, replace(whole)) for root in whole.messages[:1]]
    found = []
    for group in groups:
        own = worth_looking_up([*group.errors, *group.context])
        at = bisect_left(headings, group.root.number, key=lambda line: line.number)
        part = part_of(own, lines, headings[max(0, at - 1) : at], whole.question)
        found.append(Failure(own[0], group.count, part))
    return found


def _is_prose(lines: list[Line], messages: list[Message]) -> bool:
    if any(m.salience >= Salience.ERROR or m.error_class or m.frames for m in messages):
        return False
    if len(lines) > 4 or any(line.prefixed for line in lines):
        return False
    if lines[1:] and any(is_command(m) for m in messages if m.number == lines[0].number):
        return False
    text = " ".join(line.text for line in lines)
    is_printed = ": " in text or any(message.is_summary for message in messages)
    return bool(_PERSONAL.search(text)) or not is_printed
