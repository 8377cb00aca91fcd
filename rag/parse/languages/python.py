"""Python, with the tracebacks of IPython, rich and pytest."""

import builtins

from rag.parse.dialects import Language, frame_reader
from rag.parse.model import Frame

_READERS = [
    frame_reader(pattern)
    for pattern in (
        r'File "(?P<path>[^"]{1,400})", line (?P<line>\d{1,9})',
        # IPython, new and old.
        r"File (?P<path>\S.{0,400}?):(?P<line>\d{1,9})(?:, in .*)?$",
        r"(?:Cell|Input) (?P<path>In ?\[\d*\]), (?:line (?P<line>\d{1,9}))?",
        r"(?P<path>\S{1,400}\.pyx?c?|<ipython-input\S{0,40}>) in [\w.<>]+(?P<line>)",
        # rich, and pytest.
        r"(?P<path>\S{1,400}\.pyw?):(?P<line>\d{1,9})(?::? in \S+|:(?: \w+)?)$",
    )
]


def _read_frame(text: str) -> Frame | None:
    if ".py" in text or text.startswith(("File ", "Cell ", "Input ", "<ipython")):
        for read in _READERS:
            if frame := read(text):
                return frame
    return None


LANGUAGE = Language(
    "python",
    _read_frame,
    markers=("Traceback (most recent", "site-packages"),
    frames_first=True,
    noise=r"\[Previous\ line | \.\.\.<\d+\ lines>",
    message_tags=("Errno", "WinError", "SSL:"),
    library=r".*-packages/([^/.]+)",
    runtime_path=r"<frozen |(?!.*-packages/).*/(?:lib/python[\d.]+|Python\d+/[Ll]ib)/",
    scanned_by_name=True,
    generic_classes=frozenset(dir(builtins)),
    runtime_classes=frozenset(
        f"{kind}Error"
        for kind in "Attribute Import Index Key ModuleNotFound Name Type ZeroDivision".split()
    ),
)
