"""C# and the rest of .NET."""

import re

from rag.parse.dialects import Language, frame
from rag.parse.model import Frame

_FRAME = re.compile(
    r"at [\w.`<>+\[\],|$]{1,300}\([^()]{0,600}\) in "
    r"(?P<path>.{1,400}\.(?:cs|fs|vb|cshtml)):line (?P<line>\d{1,9})$"
)
# Without symbols there is no file, but the class mostly names it.
_CLASS_FRAME = re.compile(r"at (?P<type>(?:[A-Z][\w`+]{0,80}\.){2,12})[\w.<>`\[\],]{1,120}\(")


def _read_frame(text: str) -> Frame | None:
    if not text.startswith("at "):
        return None
    if found := _FRAME.match(text):
        return frame(found["path"], found["line"])
    if (found := _CLASS_FRAME.match(text)) and text.endswith(")") and not re.search(r":\d", text):
        return frame(found["type"].replace(".", "/")[:-1] + ".cs", None)
    return None


LANGUAGE = Language(
    "csharp",
    _read_frame,
    markers=("Unhandled exception. ", "End of inner exception", ".csproj"),
    preamble=r"Unhandled [Ee]xception[.:] ",
    cause=r"---> (?=\S*\.|\(Inner|\w*Exception)",  # Docker's old builder has this arrow too.
    generic_classes=frozenset(["InvalidOperationException", "ArgumentException"]),
)
