"""Stage 1. Parse a paste into its errors, their frames, and which of them caused which."""

import re
from bisect import bisect_left
from dataclasses import replace

from index.entry import language_of
from index.text.template import short_class
from index.text.words import with_identifiers
from rag.parse import failures
from rag.parse.cleaning import clean_lines
from rag.parse.languages import LANGUAGES, library_of
from rag.parse.messages import MessageReader
from rag.parse.model import Failure, Frame, Line, Message, Paste, Salience
from rag.parse.printers import is_command, printer_named, printer_of

__all__ = ["Failure", "Frame", "Message", "Paste", "Salience", "parse"]

_MAX_MESSAGES = 8
_NEAR_A_SUMMARY = 30  # Lines. Further off, an unlabelled line is another step's.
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
_COMMAND = re.compile(r"(?:\(\S+\) )?(?:\S+@\S+)?[$%] (?:sudo )?(?:\./)?([a-z][\w+-]+)")
_FIELD = re.compile(r"(?:code|errno|syscall|path) \S+")  # npm lists these above its message.
_NAME = re.compile(r"[a-z][a-z0-9_]+")


def parse(text: str) -> Paste:
    lines = [line for line in clean_lines(text) if line.text]
    reader = MessageReader(lines)
    messages = _worth_looking_up(reader.messages)
    if lines and not messages:  # All of it looks like source code or a rule, yet it was asked.
        messages = [Message(lines[-1].text, lines[-1].number, Salience.PLAIN)]
    is_prose = _is_prose(lines, messages)
    if is_prose and messages:
        messages[0].text = _ASKING.sub("", messages[0].text).rstrip("?") or messages[0].text
    edges = {line.number: line.text for line in lines[:2] + lines[-1:] if not line.prefixed}
    written = filter(_WRITTEN_BY_A_PERSON.search, edges.values())
    question = "\n".join([line.text for line in lines] if is_prose else written)
    programs = _programs(lines[:4], messages)
    framed = [name for name, _ in reader.languages.most_common(1)]
    ends = text if len(text) < 2 * _SIGNS_WITHIN else text[:_SIGNS_WITHIN] + text[-_SIGNS_WITHIN:]
    language = framed[0] if framed else _language(ends, messages)
    if is_prose and len(lines) < 2 and not language:
        printer = printer_named(question)
    else:
        printer = printer_of(ends, lines[:4], messages, question, language)
    language, names = language or printer.language, _names(lines, messages)
    paste = Paste(messages, language, printer, names, programs, question, is_prose)
    if not is_prose:
        paste.failures = _failures(paste, lines, reader.messages)
    for part in [paste, *(failure.paste for failure in paste.failures)]:
        part.lines = lines
    return paste


def _failures(whole: Paste, lines: list[Line], messages: list[Message]) -> list[Failure]:
    headings = [line for line in lines if line.starts_section]
    groups = failures.split(messages, headings)
    if len(groups) < 2:
        count = groups[0].count if groups else 1
        return [Failure(root, count, replace(whole)) for root in whole.messages[:1]]
    found = []
    for group in groups:
        own = _worth_looking_up([*group.errors, *group.context])
        start = bisect_left(lines, min(m.number for m in own), key=lambda line: line.number)
        near = lines[start : start + 4]
        programs = _programs(near, own)
        paths = [frame.path for message in own for frame in message.frames[:1]]
        text = " ".join([*paths, *(m.prefix + m.text for m in own)])
        language = next(filter(None, map(language_of, paths)), "") or _language(text, own)
        at = bisect_left(headings, group.root.number, key=lambda line: line.number)
        printer = printer_of(text, headings[max(0, at - 1) : at], own, whole.question, language)
        language, names = language or printer.language, _names(near, own)
        part = Paste(own, language, printer, names, programs, whole.question, is_prose=False)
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


def _names(lines: list[Line], messages: list[Message]) -> frozenset[str]:
    """Return the words that may name a project."""
    context = [line.text[:300] for line in lines[:4] if "-packages" not in line.text]
    context += [f"{with_identifiers(m.error_class)} {m.text[:300]}" for m in messages]
    # An environment is often named after another project than the one that failed.
    context += {f.path.rpartition("-packages/")[2] for m in messages for f in m.frames[:12]}
    return frozenset(_NAME.findall(" ".join(context).lower()))


def _programs(lines: list[Line], messages: list[Message]) -> frozenset[str]:
    """Return the names of the commands, libraries and modules that the paste shows."""
    commands = [found[1] for line in lines if (found := _COMMAND.match(line.text))]
    libraries = [its[1] for m in messages for f in m.frames[:12] if (its := library_of(f.path))]
    modules = [part for m in messages for part in m.error_class.split(".")[:-1][:3]]
    return frozenset(name.lower() for name in [*commands, *libraries, *modules])


def _language(text: str, messages: list[Message]) -> str:
    """Guess the language of a paste without frames, or return ""."""
    classes = {short_class(message.error_class) for message in messages[:1]}
    for signs in (
        [x for x in LANGUAGES if any(sign in text for sign in x.markers)][:1],
        [x for x in LANGUAGES if not classes.isdisjoint(x.generic_classes)],
    ):
        if len(signs) == 1:
            return signs[0].name
    return ""


def _worth_looking_up(messages: list[Message]) -> list[Message]:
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
