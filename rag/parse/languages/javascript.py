"""JavaScript and TypeScript, as Node prints them."""

from rag.parse.dialects import Language, frame_reader

LANGUAGE = Language(
    "javascript",
    frame_reader(
        r"at (?:async )?(?:[^()]{1,200} \()?(?:file://)?"
        r"(?P<path>[^()]{1,400}?\.[cm]?[jt]sx?|node:[\w/]{1,100}|<anonymous>)(?:\?[\w=.&]{0,80})?"
        r"(?::(?P<line>\d{1,9})(?::\d+)?)?\)?(?: \{)?$"
    ),
    markers=("node_modules", "(node:"),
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
