"""Stage 1. Read a paste as a programmer does: its errors, their frames, and which caused which."""

import re

from index.text.words import with_identifiers
from rag.paste.cleaning import clean_lines
from rag.paste.languages import LANGUAGES
from rag.paste.messages import MessageReader
from rag.paste.model import Frame, Line, Message, Paste, Salience

__all__ = ["Frame", "Message", "Paste", "Salience", "parse"]

MAX_MESSAGES = 8
_VARYING = re.compile(r"\d[\da-f]*")
_WRITTEN_BY_A_PERSON = re.compile(
    r"^(?:how|why|what|whats|where|when|which|who|can|anyone|help|please|hi|hey|i|my|we)\b(?!'t)|\?$",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"(?:^|\s)(?:i|my|our|how|why|what|anyone|says)[\s',]|\?$", re.IGNORECASE)
# How a question leads up to the message that it quotes.
_ASKING = re.compile(
    r"^(?:what(?:'s| is| causes| caused| does)(?: causing)?|how (?:do|can) (?:i|we) \w+|how to \w+"
    r"|why (?:do|am|are) (?:i|we) \w+|(?:i'm |i am )?getting|i (?:get|got)|where is)"
    r" (?:the |an? )?",
    re.IGNORECASE,
)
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
    languages = reader.languages.most_common(1)
    language = languages[0][0] if languages else _given_away(text[:3000] + text[-3000:])
    return Paste(messages, language, _names(lines, messages), question, is_prose)


def _is_prose(lines: list[Line], messages: list[Message]) -> bool:
    if any(m.salience >= Salience.ERROR or m.error_class or m.frames for m in messages):
        return False
    if len(lines) > 4 or any(line.prefixed for line in lines):
        return False
    text = " ".join(line.text for line in lines)
    return bool(_PERSONAL.search(text)) or ": " not in text


def _names(lines: list[Line], messages: list[Message]) -> frozenset[str]:
    context = [line.text[:300] for line in lines[:4] if "-packages" not in line.text]
    context += [
        f"{with_identifiers(message.error_class)} {message.text[:300]}" for message in messages
    ]
    # An environment is often named after another project than the one that failed.
    context += {f.path.rpartition("-packages/")[2] for m in messages for f in m.frames[:12]}
    return frozenset(_NAME.findall(" ".join(context).lower()))


def _given_away(text: str) -> str:
    return next((x.name for x in LANGUAGES if any(sign in text for sign in x.giveaways)), "")


def _worth_looking_up(messages: list[Message]) -> list[Message]:
    """The most salient distinct messages. Of equals, the earlier chain and its root come first."""
    distinct: dict[tuple[str, str], Message] = {}
    for message in messages:
        key = (message.error_class.rpartition(".")[2], _VARYING.sub("", message.text[:120]))
        twin = distinct.setdefault(key, message)
        if (message.salience, bool(message.frames)) > (twin.salience, bool(twin.frames)):
            distinct[key] = message
    ranked = sorted(distinct.values(), key=lambda m: (-m.salience, m.chain, -m.depth))
    if ranked and ranked[0].salience >= Salience.ERROR:
        failures = [m for m in ranked if m.salience >= Salience.ERROR]
        ranked = failures + ranked[len(failures) : max(4, len(failures) + 1)]
    if len(ranked) <= MAX_MESSAGES:
        return ranked
    # A long log's first errors may be routine ones, so its last are looked up too.
    top = [m for m in ranked if m.salience >= ranked[MAX_MESSAGES - 1].salience]
    return top[: MAX_MESSAGES - 3] + top[-3:]
