"""Message templates: the literal words of a record's message, and the placeholders among them.

They are derived from `errorMessage`. ErrLookup's `messagePattern` misses %q, %w and nested braces,
and running a record's regex would let a record hang the server.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from index.text.words import words

MAX_TEMPLATE_CHARACTERS = 1500
_PLACEHOLDER = re.compile(
    r"""
    (?=[{%\\$\#h<XNMYZxy.])(?:                                   # quick to rule out most places
      (?P<escape>\{\{|%%|\\[nt])
    | (?P<brace>[$\#]?\{)                                        # Python, Rust, JS, Ruby, SLF4J
    | %(?:\(\w+\)|\[\d\]|\d\$)?[-+\#0]*\d{0,3}(?:\.[\d*]{1,2})?
      l{0,2}[sdvwqrfgxXiTtepobcu](?![a-z]{2})
    | (?P<url>https?://[\w./\#=?&~+-]*[\w/])                      # long, and moves between versions
    | \$[A-Za-z_]\w*                                             # Kotlin, PHP, shell
    | <[A-Za-z][\w-]{0,30}>                                      # the rest as documentation has it
    | (?<![\w-])(?:X{1,3}|[NMYZ])(?![\w-])
    | (?<=['"`])(?:[xy]{1,3}|\.\.\.)(?=['"`])
    )""",
    re.VERBOSE,
)
# Hand-written records often start with the class or level, as a log would print it.
_LABEL = re.compile(
    r"\s*(?:(?P<npm>npm) (?:ERR!|error)|(?P<bare>ERR|ERROR)) +(?=[^\s\[])(?!\w*Error: )"
    r"|\s*(?:(?P<program>[\w.-]{1,30}): |\{\w+\}: |(?P<before>npm) (?:ERR!|error) )??"
    r"(?:(?P<class>(?:[\w$]+[.\\])*\w*(?:Error|Exception|Warning)|(?:[a-z_]\w*\.)+[A-Z]\w+)"
    r"|(?P<level>error|ERROR|fatal error|fatal|FATAL|panic|warning|WARNING))"
    r"(?: ?\[(?P<code>\w+)\])?: +(?=\S)"
)
# A class's module, where the class is all that a message says. Not every trace prints it.
_MODULE = re.compile(r"(?:[\w$]+\.)+(?=[A-Z]\w+(?:: *\S+)?$)")
# Only what is surely a placeholder: <div> and X may be meant as they stand.
_FORMAT_FIELD = re.compile(r"\$?\{[^{}]{0,200}\}|%[sdvwqr](?![a-z])")
_CONVERSION = re.compile(r"=?(?:![rsa])?(?::[^\]\)'\" ]{0,12})?$")
_BRACE = re.compile(r"[{}]")
_PUNCTUATION = re.compile(r"[:;,.'\"`]")
# What a document prints in a value's place: quoted text, a path, an address, an id or a number.
_EXAMPLE = re.compile(
    r"""
      (?<=(?<!\w)')[^'\s]{1,200}(?:\ [^'\s:]{1,60})?(?='(?!\w))
    | (?<=(?<!\w)")[^"\s]{1,200}(?:\ [^"\s:]{1,60})?(?="(?!\w))
    | (?<=(?<!\w)`)[^`\s]{1,200}(?=[`'](?!\w))
    | (?<![\w./\\@~-])(?:
        [\w.@~-]{0,80}(?:[/\\][\w.@~-]{1,80}){2,30}/? | [.~]{0,2}/[\w.@-]{1,80}
      | [\w-]{1,80}/[\w-]{1,80}\.\w{1,5} | [a-z][\w-]{1,60}(?:\.[a-z][\w-]{0,60}){2,8}
      | (?=[\w.-]{0,80}\d)\w{1,130}(?:[.:-]\w{1,80}){0,12}
      )(?![\w/])
    """,
    re.VERBOSE,
)
_CODE = re.compile(
    r"\b(?:[A-Z]{1,8}-?\d{3,6}|E[A-Z]{4,14}|[A-Z][A-Z0-9]{1,20}(?:_[A-Z0-9]{1,20}){1,9})\b"
)
# After one of these words, a number says which error it is. An errno varies by platform.
CODE_WORDS = frozenset("status code exit signal error http sqlstate".split())
_Values = list[tuple[str, str]]  # The name and the example of each placeholder.


@dataclass(frozen=True, slots=True)
class Slot:
    """A placeholder, standing before `Template.words[position]`."""

    position: int
    name: str  # Empty for a link, which is matched as loosely as a value but is none.
    before: str  # The literal text on either side, as far as the next placeholder.
    after: str
    example: str = ""  # The example value that a document printed in place of a placeholder.


@dataclass(frozen=True, slots=True)
class Template:
    words: tuple[str, ...]
    slots: tuple[Slot, ...]
    gaps: frozenset[int]  # The slots' positions.
    label_class: str  # The exception class that the message starts with, if any.
    text: str  # The message without that label.
    program: str = ""  # The program that the label names, if any.
    level: str = ""  # The label, if it is a level such as "fatal error" and no class.
    label_code: str = ""  # The code in the label, as in `error[E0382]`.

    def runs(self) -> Iterator[tuple[str, ...]]:
        """Yield the runs of literal words between placeholders."""
        edges = sorted({0, *self.gaps, len(self.words)})
        return (self.words[a:b] for a, b in pairwise(edges))


@lru_cache(maxsize=20_000)
def parse_template(message: str, has_examples: bool = False) -> Template:
    """Return a message's template. With `has_examples`, what looks like a value is a slot too."""
    text, label_class, program = message[:MAX_TEMPLATE_CHARACTERS], "", ""
    label, level, code = _LABEL.match(text), "", ""
    if label and words(" ".join(_split(text[label.end() :])[0])):
        text, label_class = text[label.end() :], short_class(label["class"] or "")
        program = label["npm"] or label["before"] or label["program"] or ""
        level, code = label["bare"] or label["level"] or "", label["code"] or ""
    elif module := _MODULE.match(text):
        text = text[module.end() :]
    literals, names = _split(text)
    values = [(name, "") for name in names]
    if has_examples:
        literals, values = _split_examples(literals, values)
    found = words(literals[0])
    slots = []
    for (name, example), (before, after) in zip(values, pairwise(literals), strict=True):
        slots.append(Slot(len(found), name, before, after, example))
        found += words(after)
    gaps = frozenset(slot.position for slot in slots)
    return Template(tuple(found), tuple(slots), gaps, label_class, text, program, level, code)


def wording(message: str) -> str:
    """Return a key that duplicates share, such as `Bad size: {n}` and `bad size %d.`."""
    literals = _FORMAT_FIELD.split(message.lower())
    if not any(map(str.isalpha, "".join(literals))):
        return message  # Only its variable tells one such message from another.
    return "{}".join(" ".join(_PUNCTUATION.sub(" ", literal).split()) for literal in literals)


def short_class(name: str) -> str:
    """Return a class's name without its module: `ArgumentError` for `sa.exc.ArgumentError`."""
    return name.replace("\\", ".").replace("$", ".").rpartition(".")[2]


def codes_in(text: str) -> list[str]:
    """Return what looks like an error code: E0597, ORA-00942, ECONNRESET, ERR_INVALID_CHAR."""
    return _CODE.findall(text)


def _split(text: str) -> tuple[list[str], list[str]]:
    """Return the literals and the names of the placeholders between them."""
    literals, names, position = [""], [], 0
    while found := _PLACEHOLDER.search(text, position):
        literals[-1] += text[position : found.start()]
        position = found.end()
        if found["escape"]:
            literals[-1] += " " if found[0][0] == "\\" else found[0][0]
            continue
        name = "" if found["url"] else found[0]
        if found["brace"]:
            end = _closing_brace(text, position)
            name = _brace_name(text[position:end])
            position = end + 1
        names.append(name)
        literals.append("")
    literals[-1] += text[position:]
    return literals, names


def _split_examples(literals: list[str], values: _Values) -> tuple[list[str], _Values]:
    """Split the literals further, with a nameless placeholder for each example value."""
    pieces, all_values = [], []
    for number, literal in enumerate(literals):
        position = 0
        for found in _EXAMPLE.finditer(literal):
            before = words(literal[max(0, found.start() - 12) : found.start()])
            is_status = found[0].isdigit() and not CODE_WORDS.isdisjoint(before[-1:])
            if not is_status and not _CODE.fullmatch(found[0]):
                pieces.append(literal[position : found.start()])
                all_values.append(("", found[0]))
                position = found.end()
        pieces.append(literal[position:])
        all_values += values[number : number + 1]
    # A message that is little but examples keeps them as its words.
    return (pieces, all_values) if len(words(" ".join(pieces))) > 1 else (literals, values)


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in _BRACE.finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    return len(text)


def _brace_name(inside: str) -> str:
    """Return the expression without its conversion or format: `size` for `size!r:>8`."""
    name = inside.strip()
    return (name if name.isidentifier() else _CONVERSION.sub("", name)) or "{}"
