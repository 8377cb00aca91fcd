"""Where unittest, Go, Cargo and Jest start to report a failed test."""

from rag.parse.dialects import Format

FORMAT = Format(
    section=r"(?:FAIL|ERROR): \w+ \(|\s{0,8}--- FAIL: |---- \S+ stdout ----|  ● \w",
    summary=r"\w+ \([\w.]+\)$|FAILED \((?:failures|errors)=|test result: FAILED",
)
