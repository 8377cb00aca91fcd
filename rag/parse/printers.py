"""Work out who printed a paste, or whom a question names: the tools, and the platform."""

import re
from collections.abc import Iterable, Iterator

from index.entry import language_of
from rag.parse.languages import library_of
from rag.parse.model import Line, Message, Salience
from rag.parse.tools import TOOL_NAMED, TOOLS, Kind, Printer, Tool, with_parents

_PROMPT = re.compile(
    r"(?:\(\S{1,40}\) )?(?:\S{0,160}(?: \S{1,80})?\$|(?:\S{1,80}@\S{1,80} \S{1,80} )?%|[❯➜]"
    r"|\[?\S{1,80}@\S{1,120}(?: \S{1,80})?#|(?:PS )?[A-Z]:\\[^>]{0,160}>) {0,2}"
    r"(?:(?:sudo|time|\w{1,40}=\S{0,80}) ){0,4}(?P<folder>\S{0,120}/)?(?P<name>[a-z][\w+.-]{0,40})"
)
_WORD = re.compile(r"(?<![\w@-])\.?[a-z][\w+#.-]{0,30}(?<![.-])", re.IGNORECASE)
# A shell names the line, and after a signal the command that it ended.
_SCRIPT_LINE = re.compile(
    r"\S{1,200}: line \d{1,6}: (?: *\d+ [A-Z][\w ()]{1,50}?[ )] +([a-z][\w.]+))?"
)
_USAGE = re.compile(r"\n(?:[Uu]sage: +|Try ['`])([a-z][\w+-]{0,30}) ")
_DIAGNOSTIC = re.compile(r"(\S{1,300}\.\w{1,4})(?::\[?|\()\d{1,6}[:,]")
_SQL_SERVER = re.compile(r"\bsql ?server\b", re.IGNORECASE)
_SIGNS = [(sign, tool) for tool in TOOLS for sign in tool.signs]
_PLATFORMS = {
    "Windows": (":\\", "WinError", ".exe ", ".exe:", ".exe'", '.exe"', ".dll"),
    "macOS": ("/Users/", "/opt/homebrew", "/Library/", ".dylib"),
    "Linux": ("/home/", "-linux-", "/lib64/"),
}
# In a sentence these are mostly ordinary words, unless they stand as a name or a command does.
_EVERYDAY_WORDS = {
    "go": r"(?<=\w )Go\b|^Go (?!to\b)|\b(?:in|my|our|the|a) go\b"
    r"|\bgo (?:build|run|mod|get|install|test|vet|says|program|compiler|service|panic)",
    "make": r"(?:^|\b(?:run|running|ran|gnu|but) )make (?:says|fails|stops|can|does|install)",
    "c": r"\bC\b(?!:)",
    "node": r"(?<!\bthe )(?<!\ba )(?<!\bno )(?<!\bone )(?<!\bworker )(?<!\bcluster )\bnode\b",
    "requests": r"\b(?:python|with|using) requests\b|^requests\b|\brequests(?:\.\w| library)",
    "compose": r"\bcompose (?:file|up|says)",
    **dict.fromkeys(
        "bundle env express fish dash cd sh py cc pg az ng js ld s3 apk unity".split(), r"(?!)"
    ),
}
_AS_A_NAME = {word: re.compile(pattern) for word, pattern in _EVERYDAY_WORDS.items()}
_UTILITIES = TOOL_NAMED["coreutils"]


def printer_of(
    text: str, lines: list[Line], messages: list[Message], question: str, language: str
) -> Printer:
    """Read the printer off an output: its `text`, its first `lines`, and its parsed parts."""
    shown = [
        *_speakers(messages),
        *_libraries(messages),
        *_signed(text),
        *_known(_USAGE.findall(text)),
        *_commands(lines),
        *_named(question),
        *_compilers(messages),
    ]
    if language:
        shown += _known([language])
    return _printer(shown, text)


def printer_named(question: str) -> Printer:
    """Return the tools that a question in plain words names."""
    return _printer([*_named(question), *_signed(question[:1000])], "")


def is_command(message: Message) -> bool:
    """Whether it is a command, as typed or as npm echoes a script, rather than output."""
    is_echo = message.prefix.strip() == ">" and message.salience < Salience.SUSPICIOUS
    return bool(_PROMPT.match(message.text)) or (is_echo and not message.text[:1].isupper())


def _printer(shown: list[tuple[str, Tool]], text: str) -> Printer:
    # A launcher only passes on what another says.
    name, _ = min(shown, key=lambda one: one[1].kind is Kind.LAUNCHER, default=("", None))
    platforms = (name for name, signs in _PLATFORMS.items() if any(map(text.__contains__, signs)))
    return Printer(name, frozenset(with_parents(t for _, t in shown)), next(platforms, ""))


def _known(names: Iterable[str]) -> Iterator[tuple[str, Tool]]:
    for name in names:
        if tool := TOOL_NAMED.get(name) or TOOL_NAMED.get(name.rstrip("0123456789.")):
            yield name, tool


def _signed(text: str) -> Iterator[tuple[str, Tool]]:
    return ((tool.name, tool) for sign, tool in _SIGNS if sign in text)


def _speakers(messages: list[Message]) -> Iterator[tuple[str, Tool]]:
    """Yield the tools that put their name before a message."""
    for message in messages:
        if message.speaker not in ("file", "node"):  # These are mostly fields.
            yield from _known([message.speaker])
        if script := _SCRIPT_LINE.match(message.text):
            yield from _known(["shell", script[1] or ""])


def _libraries(messages: list[Message]) -> Iterator[tuple[str, Tool]]:
    names = [part for m in messages for part in m.error_class.split(".")[:-1][:3]]
    names += [its[1] for m in messages for f in m.frames[:12] if (its := library_of(f.path))]
    return (one for one in _known(name.lower() for name in names) if one[1] is not _UTILITIES)


def _commands(lines: list[Line]) -> Iterator[tuple[str, Tool]]:
    for line in lines:
        # `[root@box ~]#` looks like a log's prefix.
        if prompt := _PROMPT.match(line.text) or _PROMPT.match(line.prefix + line.text):
            name = prompt["name"]
            # One in a folder is the user's own, and may be in any language.
            yield from list(_known([name])) or [(name, Tool(name))] * (not prompt["folder"])
            launched = _WORD.findall(prompt.string, prompt.end(), prompt.end() + 200)
            yield from _known(word for word in launched if _is_a_name(word, line.text))
        elif line is lines[0] and ": " not in line.text and lines[1:]:  # Without its prompt.
            yield from _known(word for word in line.text.split()[:1] if _is_a_name(word, line.text))


def _compilers(messages: list[Message]) -> Iterator[tuple[str, Tool]]:
    """Yield the language of each source file that a message starts with."""
    places = (_DIAGNOSTIC.match(message.text) for message in messages)
    return _known(language_of(place[1]) for place in places if place)


def _named(question: str) -> Iterator[tuple[str, Tool]]:
    said = (word.lower() for word in _WORD.findall(_SQL_SERVER.sub("mssql", question[:1000])))
    return _known(word for word in said if _is_a_name(word, question[:1000]))


def _is_a_name(word: str, sentence: str) -> bool:
    if word in _AS_A_NAME:
        return bool(_AS_A_NAME[word].search(sentence))
    return TOOL_NAMED.get(word) is not _UTILITIES
