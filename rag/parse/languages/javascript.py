"""JavaScript and TypeScript, as Node prints them."""

import re

from rag.parse.dialects import Language, frame
from rag.parse.model import Frame

_FRAME = re.compile(
    r"at (?:async )?(?:([^()]{1,200}) \()?(?:file://)?"
    r"([^()]{1,400}?\.[cm]?[jt]sx?|node:[\w/]{1,100}|<anonymous>)(?:\?[\w=.&]{0,80})?"
    r"(?::(\d{1,9})(?::\d+)?)?\)?(?: \{)?$"
)


def _read_frame(text: str) -> Frame | None:
    found = _FRAME.match(text)
    return frame(found[2], found[3], found[1]) if found else None


LANGUAGE = Language(
    "javascript",
    _read_frame,
    giveaways=("node_modules", "(node:", "npm ERR", "npm error"),
    commands=("node", "npm", "npx", "yarn", "pnpm", "tsc"),
    summary=r"Found \d+ errors? in",
    runtime_path=r"node:|<anonymous>",
    preamble=r"Uncaught \(in promise\) ",
    noise=r"""throw\ | Node\.js\ v\d
        | (?:\S{1,400}\.[cm]?[jt]sx?|node:[\w/]{1,100}):\d{1,9}$  # where Node threw
    """,
    library=r".*node_modules/((?:@[^/]+/)?[^/.][^/]*)",
    scanned_by_name=True,
    generic_classes=frozenset("Error RangeError ReferenceError SyntaxError TypeError".split()),
)
