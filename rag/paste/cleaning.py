"""Peel off what logs and terminals put around a message. Every step is linear in the text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from rag.paste.model import Line, Salience

MAX_LINE = 2000
_COLOUR = re.compile(
    r"(?:\x1b|\\x1b|\\u001[bB]|\\033|\\e|#033|\^\[|␛|\ufffd)\[[0-9;?]{0,40}[A-Za-z]"
    r"|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\[\d{1,2}(?:;\d{1,3}){0,5}m(?!s\b)"
)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff\u200b]")
_LOOKALIKES = str.maketrans("\xa0‘’“”", " ''\"\"")
_LEVELS = {
    **dict.fromkeys(["TRACE", "DEBUG", "DEBU", "INFO", "NOTICE", "I"], Salience.CHATTER),
    **dict.fromkeys(["WARNING", "WARN", "W"], Salience.WARNING),
    **dict.fromkeys(
        ["ERROR", "ERRO", "ERR", "FATAL", "FATA", "CRITICAL", "SEVERE", "E", "F"], Salience.ERROR
    ),
}
_LEVEL = "|".join(name for name in _LEVELS if len(name) > 1)
_LEVEL_INSIDE = re.compile(rf"\b(?:{_LEVEL})\b", re.IGNORECASE)
_PREFIX = re.compile(
    rf"""[ \t]{{0,40}}(?:
      (?P<klog>[IWEF])\d{{4}}\ [\d:.]{{8,20}}\ {{1,9}}\d{{1,20}}\ [^\s\]]{{1,200}}\]
    | [\w-]{{1,60}}\.go:\d{{1,6}}:(?=\ )
    | \d{{4}}[-/]\d\d[-/]\d\d(?:[T\ ]\d\d:\d\d[\d:.,]{{0,14}}(?:Z|\ ?[+-]\d\d:?\d\d|\ UTC)?)?:?
    | (?:[A-Z][a-z]{{2}}\ [\ \d]\d\ \d\d:\d\d:\d\d\ \S{{1,80}}\ [^\s:]{{1,80}}:)        # syslog
    | (?:\d\d[-/]\d\d(?:/\d\d)?\ )?\d\d:\d\d:\d\d(?:[.,]\d{{1,9}})?(?:\ [AP]M)?:?(?=\s|$)
    | (?:npm\ )?(?P<level>{_LEVEL})(?:\[[\d.]{{1,9}}\]|!|:[\w.]{{1,80}}:(?=\S)|:|(?=\s|$))
    | \[(?!Errno|WinError|SSL:)(?P<bracket>[^\[\]]{{0,120}}(?:\[\d{{1,9}}\][^\[\]]{{0,20}})?)\]:?
    | \((?:[^()]{{0,80}}(?:pid=|rank|node:)\d[^()]{{0,80}})\)
    | [\w.-]{{1,60}}[-_]\d{{1,3}}\ {{1,30}}\|                                          # compose
    | (?:stdout|stderr)\ [FP](?=\ )
    | \#\d{{1,3}}\ \d{{1,5}}\.\d{{1,3}}(?=\ )                                          # BuildKit
    | \d{{1,7}}\ ---(?=\ )                                                             # Spring
    | (?P<pytest>E)(?=\ {{3}}|$)
    | [|│┃>](?=\s|$) | \*\*\*(?=\ ) | \#\#(?=\[)
    )[ \t]?""",
    re.VERBOSE,
)
# Only after a timestamp or level are these a logger's name or a separator, and not the message.
_LOGGER = re.compile(
    r"[ \t]{0,40}(?:[-:](?=\s)|[\w./-]{1,80}\.\w{1,4}:\d{1,6}(?:\]|:| --)?(?=\s|$)"
    r"|[\w.$:<>]{1,120} {1,40}[-:|](?=\s)|\w{1,60} {1,9}(?=\|))[ \t]?"
)
_LOGFMT = re.compile(r'\b(msg|message|err|error|exception|stack|stacktrace)="((?:[^"\\]|\\.)*)"?')
_LOGFMT_LEVEL = re.compile(r"\b(?:level|lvl)=\"?(\w+)")
_ESCAPE = re.compile(r'\\{1,7}(?:r\\{1,7})?(?:u00[0-7][0-9a-fA-F]|[nt"\'])|\\\\')
_ESCAPED_TRACE = re.compile(r"\\n(?:\s|\\t){1,20}(?:File |at )|\\nCaused by|\\n\\n|\):\\n")
_PYTEST_ERROR = re.compile(r"^E {3}", re.MULTILINE)
_LEVEL_KEYS = ("level", "levelname", "severity", "lvl", "log.level")
_FAILURE = re.compile(r"Traceback \(|(?:Error|Exception|error|panic|fatal): |ERROR|FATAL")


def printable(text: str) -> str:
    """Without colour codes, control characters and halves of surrogate pairs."""
    text = _COLOUR.sub("", text) if "[" in text or "\x1b" in text else text
    text = _UNPRINTABLE.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    return text if text.isascii() else text.translate(_LOOKALIKES)


def clean_lines(text: str) -> Iterator[Line]:
    text = printable(text)
    from_pytest = bool(_PYTEST_ERROR.search(text))
    for number, raw in enumerate(text.split("\n"), 1):
        if from_pytest and raw.startswith("    "):
            continue  # pytest lists the whole failing function, docstring and all.
        if from_pytest and raw.startswith(">   "):
            yield Line(raw, number)
        elif not raw.lstrip().startswith("```"):
            yield from _unpack(_peel(Line(raw, number)), layers=3)


def _peel(line: Line) -> Line:
    text, position, logged = line.text, 0, False
    for _ in range(12):
        prefix = _PREFIX.match(text, position)
        if prefix:
            bracket = prefix["bracket"] and _LEVEL_INSIDE.search(prefix["bracket"])
            name = prefix["level"] or prefix["klog"] or prefix["pytest"] or (bracket and bracket[0])
            if name:
                line.level = _LEVELS[name.upper()]
            logged = logged or bool(prefix["level"]) or prefix[0].lstrip()[:1].isdigit()
        elif not (logged and (prefix := _LOGGER.match(text, position))):
            break
        position = prefix.end()
    rest = text[position:].rstrip(" \t│┃")
    line.text = rest.lstrip()
    line.indent = len(rest) - len(line.text)
    line.prefixed = line.prefixed or position > 0
    return line


def _unpack(line: Line, layers: int) -> Iterator[Line]:
    """The lines that JSON, logfmt or a repr has packed into this one."""
    packed = _packed_texts(line) if layers else None
    if packed is None:
        if '\\"' in line.text:
            line.text = re.sub(r'\\{1,7}"', '"', line.text)
        yield from _shorten(line)
        return
    for text in packed:
        for part in printable(text).split("\n"):
            inner = _peel(Line(part, line.number, level=line.level, prefixed=True))
            yield from _unpack(inner, layers - 1)


def _packed_texts(line: Line) -> list[str] | None:
    text = line.text
    if text.startswith('{"') and text.endswith(("}", "},")):
        try:
            fields = json.loads(text.rstrip(","))
            level = next((str(fields[key]) for key in _LEVEL_KEYS if key in fields), "")
            line.level = _LEVELS.get(level.upper(), line.level)
            return [value.removesuffix("\n") for value in _sentences(fields)] or None
        except (ValueError, RecursionError):
            pass
    if '="' in text and (pairs := list(_LOGFMT.finditer(text))):
        if named := _LOGFMT_LEVEL.search(text):
            line.level = _LEVELS.get(named[1].upper(), line.level)
        lead = text[: pairs[0].start()]
        return [*([] if "=" in lead else [lead]), *(_unescape(pair[2]) for pair in pairs)]
    if "\\n" in text and _ESCAPED_TRACE.search(text):
        return [_unescape(text)]
    return None


def _sentences(value: Any) -> Iterator[str]:
    if isinstance(value, str) and " " in value and not value[:4].isdigit():
        yield value
    elif isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _sentences(item)


def _unescape(text: str) -> str:
    def plain(escape: re.Match[str]) -> str:
        if "u00" in escape[0]:
            return chr(int(escape[0][-2:], 16))
        return {"n": "\n", "t": "\t"}.get(escape[0][-1], escape[0][-1])

    return _ESCAPE.sub(plain, text)


def _shorten(line: Line) -> Iterator[Line]:
    """Of an endless line: its start, the stretches that look like failures, and its end."""
    text = line.text
    if len(text) <= MAX_LINE:
        yield line
        return
    starts = [0]
    while found := _FAILURE.search(text, starts[-1] + MAX_LINE // 2):
        starts.append(max(text.rfind(" ", found.start() - 80, found.start()), found.start() - 80))
    for start in [*starts, len(text) - MAX_LINE // 4]:
        yield _peel(Line(text[start : start + MAX_LINE], line.number, 0, line.level, True))
