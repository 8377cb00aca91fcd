"""What the lines of one failure tell of its language, its tool and its project."""

import re
from bisect import bisect_left

from index.entry import language_of
from index.text.template import short_class
from index.text.words import with_identifiers
from rag.parse.languages import LANGUAGES, library_of
from rag.parse.model import Line, Message, Paste
from rag.parse.printers import printer_of

_COMMAND = re.compile(r"(?:\(\S+\) )?(?:\S+@\S+)?[$%] (?:sudo )?(?:\./)?([a-z][\w+-]+)")
_NAME = re.compile(r"[a-z][a-z0-9_]+")


def part_of(
    own: list[Message], lines: list[Line], heading: list[Line], question: str, context: str = ""
) -> Paste:
    """Return one failure's messages as a paste. Its `heading` and `context` may name its tool."""
    start = bisect_left(lines, min(m.number for m in own), key=lambda line: line.number)
    near = lines[start : start + 4]
    paths = [frame.path for message in own for frame in message.frames[:1]]
    text = " ".join([*paths, *(m.prefix + m.text for m in own), context])
    language = next(filter(None, map(language_of, paths)), "") or guess_language(text, own)
    printer = printer_of(text, heading, own, question, language)
    names, programs = names_in(near, own), programs_in(near, own)
    language = language or printer.language
    return Paste(own, language, printer, names, programs, question, is_prose=False, lines=lines)


def names_in(lines: list[Line], messages: list[Message]) -> frozenset[str]:
    """Return the words that may name a project."""
    context = [line.text[:300] for line in lines[:4] if "-packages" not in line.text]
    context += [f"{with_identifiers(m.error_class)} {m.text[:300]}" for m in messages]
    # An environment is often named after another project than the one that failed.
    context += {f.path.rpartition("-packages/")[2] for m in messages for f in m.frames[:12]}
    return frozenset(_NAME.findall(" ".join(context).lower()))


def programs_in(lines: list[Line], messages: list[Message]) -> frozenset[str]:
    """Return the names of the commands, libraries and modules that the paste shows."""
    commands = [found[1] for line in lines if (found := _COMMAND.match(line.text))]
    libraries = [its[1] for m in messages for f in m.frames[:12] if (its := library_of(f.path))]
    modules = [part for m in messages for part in m.error_class.split(".")[:-1][:3]]
    return frozenset(name.lower() for name in [*commands, *libraries, *modules])


def guess_language(text: str, messages: list[Message]) -> str:
    """Guess the language of a paste without frames, or return ""."""
    classes = {short_class(message.error_class) for message in messages[:1]}
    for signs in (
        [x for x in LANGUAGES if any(sign in text for sign in x.markers)][:1],
        [x for x in LANGUAGES if not classes.isdisjoint(x.generic_classes)],
    ):
        if len(signs) == 1:
            return signs[0].name
    return ""
