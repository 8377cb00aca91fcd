"""Strip what logs and terminals put around a message. Every step is linear in the text."""

import re
from collections.abc import Iterator

from index.text.characters import printable
from rag.parse.formats import FORMATS
from rag.parse.levels import LEVEL_INSIDE, LEVELS
from rag.parse.model import Line

MAX_LINE = 2000
_PREFIX = re.compile(
    r"[ \t]{0,40}(?:"
    + "|".join(
        re.sub(r"\(\?P<\w+", rf"\g<0>_{n}", fmt.prefix) + "\n"  # A group's name must be unique.
        for n, fmt in enumerate(FORMATS)
        if fmt.prefix
    )
    + r")[ \t]?",
    re.VERBOSE,
)
_MAX_PREFIXES = 12
_MAX_PACKING = 3  # JSON in JSON in JSON.
_UNPACKERS = [fmt.unpack for fmt in FORMATS if fmt.unpack]
_LISTINGS = [fmt.listing for fmt in FORMATS if fmt.listing]
# Only after a timestamp or level are these a logger's name or a separator, and not the message.
_LOGGER = re.compile(
    r"[ \t]{0,40}(?:[-:](?=\s)|[\w./-]{1,80}\.\w{1,4}:\d{1,6}(?:\]|:| --)?(?=\s|$)"
    r"|[\w.$:<>]{1,120} {1,40}[-:|](?=\s)|\w{1,60} {1,9}(?=\|))[ \t]?"
)
_SECTION = re.compile(
    r"(?:\S{1,30}\dZ )?"  # A CI service's timestamp.
    f"(?:{'|'.join(fmt.section for fmt in FORMATS if fmt.section)})"
)
_FAILURE = re.compile(r"Traceback \(|(?:Error|Exception|error|panic|fatal): |ERROR|FATAL")


def clean_lines(text: str, first: int = 1) -> Iterator[Line]:
    """Yield a text's lines, which count from `first`."""
    text = printable(text)
    listing = next((listing for listing in _LISTINGS if listing.sign.search(text)), None)
    for number, raw in enumerate(text.split("\n"), first):
        if not raw or raw.isspace() or (listing and raw.startswith(listing.context)):
            continue
        if listing and raw.startswith(listing.failing):
            yield Line(raw, number)
        elif not raw.lstrip().startswith("```"):
            line = _strip_prefixes(Line(raw, number))
            line.starts_section = bool(_SECTION.match(raw))
            yield from _unpack(line, _MAX_PACKING)


def _strip_prefixes(line: Line) -> Line:
    text, position, logged = line.text, 0, False
    for _ in range(_MAX_PREFIXES):
        prefix = _PREFIX.match(text, position)
        if prefix:
            group = prefix.lastgroup or ""
            name = prefix[group] if group else ""
            if group.startswith("tags"):
                name = inside[0] if (inside := LEVEL_INSIDE.search(name)) else ""
            if name:
                line.level = LEVELS[name.upper()]
            logged = logged or group.startswith("level") or prefix[0].lstrip()[:1].isdigit()
        elif not (logged and (prefix := _LOGGER.match(text, position))):
            break
        position = prefix.end()
    rest = text[position:].rstrip(" \t│┃")
    line.text = rest.lstrip()
    line.indent = len(rest) - len(line.text)
    line.prefixed = line.prefixed or position > 0
    line.prefix = text[:position]
    return line


def _unpack(line: Line, layers: int) -> Iterator[Line]:
    """Yield the lines that JSON, logfmt or a repr has packed into this one, or else itself."""
    packed = None
    for unpack in _UNPACKERS if layers else []:
        if packed := unpack(line):
            break
    if packed is None:
        if '\\"' in line.text:
            line.text = re.sub(r'\\{1,7}"', '"', line.text)
        yield from _shorten(line)
        return
    for text in packed:
        for part in printable(text).split("\n"):
            inner = _strip_prefixes(Line(part, line.number, level=line.level, prefixed=True))
            yield from _unpack(inner, layers - 1)


def _shorten(line: Line) -> Iterator[Line]:
    """Yield a line, or an overlong one's start, its parts that look like failures, and its end."""
    text = line.text
    if len(text) <= MAX_LINE:
        yield line
        return
    starts = [0]
    while found := _FAILURE.search(text, starts[-1] + MAX_LINE // 2):
        starts.append(max(text.rfind(" ", found.start() - 80, found.start()), found.start() - 80))
    for start in [*starts, len(text) - MAX_LINE // 4]:
        part = text[start : start + MAX_LINE]
        yield _strip_prefixes(Line(part, line.number, level=line.level, prefixed=True))
