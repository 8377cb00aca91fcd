"""One small reader a language: how it prints a frame, and what gives its output away."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from rag.paste.model import Frame


@dataclass(frozen=True)
class Language:
    name: str  # As in index.entry.language_of.
    read_frame: Callable[[str], Frame | None]
    giveaways: tuple[str, ...]
    # Python prints frames, with their source, above the message. The others print them below it.
    frames_first: bool = False


def _frame(path: str, line: str | None, function: str | None) -> Frame:
    path = path.replace("\\\\", "/").replace("\\", "/")
    return Frame(path, int(line) if line else None, (function or "").strip())


_PYTHON_FRAMES = [
    re.compile(pattern)
    for pattern in (
        r'File "(?P<path>[^"]{1,400})", line (?P<line>\d{1,9})(?:, in (?P<function>.*))?',
        # IPython, new and old.
        r"File (?P<path>\S.{0,400}?):(?P<line>\d{1,9})(?:, in (?P<function>[\w.<>]*).*)?$",
        r"(?:Cell|Input) (?P<path>In ?\[\d*\]), (?:line (?P<line>\d{1,9}))?(?P<function>)",
        r"(?P<path>\S{1,400}\.pyx?c?|<ipython-input\S{0,40}>) in (?P<function>[\w.<>]+)(?P<line>)",
        # rich, and pytest.
        r"(?P<path>\S{1,400}\.py):(?P<line>\d{1,9})(?::? in (?P<function>\S+)|:(?: \w+)?)$",
    )
]


def _python(text: str) -> Frame | None:
    if ".py" in text or text.startswith(("File ", "Cell ", "Input ", "<ipython")):
        for pattern in _PYTHON_FRAMES:
            if found := pattern.match(text):
                return _frame(found["path"], found["line"], found["function"])
    return None


_JVM_FRAME = re.compile(
    r"(?:at )?(?:[\w.@-]{0,80}/{1,2})?([\w$.]{1,300})\.([\w$<>-]{1,200}) ?"
    r"\((?:(\w+\.(?:java|kt|scala|groovy))(?::(\d{1,9}))?|Native Method|Unknown Source[:\d]*)\)"
)


def _jvm(text: str) -> Frame | None:
    found = _JVM_FRAME.match(text) if "(" in text else None
    if not found:
        return None
    *package, class_name = found[1].split(".")
    file = found[3] or f"{class_name.partition('$')[0]}.java"
    return _frame("/".join([*package, file]), found[4], found[2])


_NODE_FRAME = re.compile(
    r"at (?:async )?(?:([^()]{1,200}) \()?(?:file://)?"
    r"([^()]{1,400}?\.[cm]?[jt]sx?|node:[\w/]{1,100}|<anonymous>)(?:\?[\w=.&]{0,80})?"
    r"(?::(\d{1,9})(?::\d+)?)?\)?(?: \{)?$"
)


def _javascript(text: str) -> Frame | None:
    found = _NODE_FRAME.match(text)
    return _frame(found[2], found[3], found[1]) if found else None


_GO_FRAME = re.compile(r"(\S{1,400}\.(?:go|s)):(\d{1,9})(?: \+0x[0-9a-f]+.*)?$")


def _go(text: str) -> Frame | None:
    found = _GO_FRAME.match(text) if ".go:" in text or ".s:" in text else None
    return _frame(found[1], found[2], None) if found else None


_RUST_FRAME = re.compile(r"(?:at|-->) (\S{1,400}\.rs):(\d{1,9})(?::\d+)?$")


def _rust(text: str) -> Frame | None:
    found = _RUST_FRAME.match(text)
    return _frame(found[1], found[2], None) if found else None


LANGUAGES = [
    Language("python", _python, ("Traceback (most recent", "site-packages"), frames_first=True),
    Language("jvm", _jvm, ("java.lang.", 'Exception in thread "')),
    Language("javascript", _javascript, ("node_modules", "(node:", "npm ERR", "npm error")),
    Language("go", _go, ("goroutine ", ".go:", "rpc error: code")),
    Language("rust", _rust, ("panicked at", "RUST_BACKTRACE", "Cargo.toml", "(os error ")),
]

# Lines of a trace that are neither frames nor messages.
NOISE = re.compile(
    r"""[^\w]*$
    | \.\.\.\ \d+\ (?:more|common\ frames) | \[Previous\ line | \.\.\.<\d+\ lines>
    | at\ \S{1,300}(?:\ ?\(.{0,400}\))?$                           # a frame of another language
    | goroutine\ \d+\ \[ | created\ by\ | [\w./*()\[\]-]{1,300}\((?:[{0.].{0,400})?\)$
    | stack\ backtrace: | note:\ run\ with | \d{1,3}:\ {1,9}(?:0x|[\w<]{1,80}::)
    | \d{0,6}\ {0,9}\|                                              # a compiler's source excerpt
    | throw\ | Node\.js\ v\d | [-+=_─╭╰]{3}
    | (?:\S{1,400}\.[cm]?[jt]s|node:[\w/]{1,100}):\d{1,9}$          # where Node threw
    """,
    re.VERBOSE,
)
