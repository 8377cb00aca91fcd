"""Messages as source code spells them: literal pieces, and slots for values known at run time."""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

MAX_CHOICES = 4  # Of the strings that one expression may be.
_MAX_PIECES = 200
MAX_LENGTH = 4000
_MAX_NAME = 60
_ESCAPE = re.compile(
    r"""\\(?: u\{(?P<wide>\w{1,6})\} | (?P<hex>u+[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}) )
      | (?P<bytes>(?:\\x[0-9a-fA-F]{2}|\\[0-3]?[0-7]{1,2})+)
      | \\(?P<other>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPED = dict(zip("ntrabfves", "\n\t\r\a\b\f\v\x1b ", strict=True)) | {"\n": ""}
_PRINTF = re.compile(
    r"%(?:\[(?P<go>\d)\]|(?P<posix>\d)\$|(?P<again><))?(?P<flags>[-+#0,']*(?:\d+|\*)?(?:\.[\d*]*)?)"
    r"(?:(?:hh?|ll?|[zjtL])(?=[diuoxXf]))?(?P<verb>[a-zA-Z%])"
)
_FIELD = re.compile(r"\{\{|\}\}|\{(?P<name>[\w.]*)(?:[:,](?P<format>[^{}]*))?\}")
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Slot(NamedTuple):
    text: str  # As the template has it: {name}, or %d.


Text = tuple[str | Slot, ...]
Texts = list[Text]  # The strings that an expression may be. Empty if it isn't visibly a string.


def slot(expression: str) -> Texts:
    name = " ".join(expression[:500].split()).lstrip("&*")
    if len(name) > _MAX_NAME or "{" in name or "}" in name:
        start = re.match(r"[\w$.]*", name)
        name = f"{start[0][:_MAX_NAME] if start else ''}…"
    return [(Slot(f"{{{name}}}"),)]


def joined(*parts: Texts) -> Texts:
    """Concatenate the parts. Where that gives too many choices, the later parts become slots."""
    count, chosen = 1, []
    for part in parts:
        chosen.append(part if count * len(part) <= MAX_CHOICES else slot("…"))
        count *= len(chosen[-1])
    return [_merged(texts) for texts in itertools.product(*chosen)]


def separated(parts: Sequence[Texts], separator: str) -> Texts:
    between: Texts = [(separator,)]
    return joined(*[piece for part in parts for piece in (between, part)][1:])


def either(*options: Texts) -> Texts:
    return list(dict.fromkeys(text for texts in options for text in texts))


def literal_of(text: Text) -> str:
    return "".join(piece for piece in text if isinstance(piece, str))


def template(text: Text) -> str:
    """Return the text in the notation that `index.text.template` reads."""
    pieces = []
    for piece in text:
        if isinstance(piece, Slot):
            pieces.append(piece.text)
        else:
            plain = _COLOUR.sub("", piece).replace("{", "{{").replace("}", "}}")
            pieces.append(re.sub(r"%(?=[\w%(\[.+#-])", "%%", plain))
    return "".join(pieces).strip()[:MAX_LENGTH]


def unescaped(literal: str) -> Texts:
    """Resolve a literal's escapes. They are C's, which the other languages barely changed."""
    if "\\" in literal:
        halves = _ESCAPE.sub(_character, literal).encode("utf-16", "surrogatepass")
        literal = halves.decode("utf-16", "replace")
    return [(literal,)]


def printf(formats: Texts, arguments: Sequence[Texts]) -> Texts:
    """Fill in printf's verbs. %w, %q and %d stay, as they tell the ranking a value's shape."""

    def fill(text: Text) -> Texts:
        position = 0

        def value(found: re.Match[str]) -> Texts:
            nonlocal position
            verb = found["verb"]
            if verb in "%n":
                return [("%" if verb == "%" else "\n",)]
            if number := found["go"] or found["posix"]:
                position = int(number) - 1
            position += found["flags"].count("*") + (not found["again"])
            argument = arguments[position - 1] if 0 < position <= len(arguments) else slot("")
            # In "%dms", the reader of templates would see no placeholder.
            if verb in "wqdiuT" and not found.string[found.end() : found.end() + 1].isalpha():
                return [(Slot("%d" if verb in "iu" else f"%{verb}"),)]
            return argument if verb in "sv" and not found["flags"] else _as_slot(argument)

        return _fill(text, _PRINTF, value)

    return either(*map(fill, formats))


def braced(
    formats: Texts, arguments: Sequence[Texts], named: Mapping[str, Texts] | None = None
) -> Texts:
    """Fill in the fields of Rust, SLF4J, MessageFormat and C++: {}, {0}, {name:?}."""

    def fill(text: Text) -> Texts:
        positions = itertools.count()

        def value(found: re.Match[str]) -> Texts:
            if (name := found["name"]) is None:
                return [(found[0][0],)]
            argument = (named or {}).get(name) or slot(name)
            if not name or name.isdecimal():
                position = int(name or next(positions))
                argument = arguments[position] if position < len(arguments) else argument
            return _as_slot(argument) if found["format"] else argument

        return _fill(text, _FIELD, value)

    return either(*map(fill, formats))


def _as_slot(argument: Texts) -> Texts:
    """Return a slot for a literal too, as the format may change how it prints."""
    return slot("…") if any(map(literal_of, argument)) else argument


def _fill(text: Text, field: re.Pattern[str], value: Callable[[re.Match[str]], Texts]) -> Texts:
    parts: list[Texts] = []
    for piece in text:
        end = 0
        for found in field.finditer(piece) if isinstance(piece, str) else ():
            parts += [[(found.string[end : found.start()],)], value(found)]
            end = found.end()
        parts.append([(piece[end:] if isinstance(piece, str) else piece,)])
    return joined(*parts)


def _merged(texts: Sequence[Text]) -> Text:
    pieces: list[str | Slot] = []
    for piece in itertools.islice(itertools.chain(*texts), _MAX_PIECES):
        if isinstance(piece, str) and pieces and isinstance(pieces[-1], str):
            pieces[-1] = (pieces[-1] + piece)[:MAX_LENGTH]
        elif piece:
            pieces.append(piece)
    return tuple(pieces)


def _character(escape: re.Match[str]) -> str:
    if escape["bytes"]:
        codes = escape["bytes"].split("\\")[1:]
        data = bytes(int(code[1:], 16) if code[0] == "x" else int(code, 8) for code in codes)
        try:
            return data.decode()
        except UnicodeDecodeError:
            return data.decode("latin-1")
    if escape["other"]:
        return _ESCAPED.get(escape["other"], escape["other"])
    try:
        return chr(int(escape["wide"] or escape["hex"].lstrip("uU"), 16))
    except (ValueError, OverflowError):
        return escape[0]
