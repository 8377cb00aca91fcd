"""Say what a build's log itself shows of a failure. None of it is from a record."""

from index.text.masking import mask
from rag.answer.draft import Draft
from rag.answer.markdown import code
from rag.model import Verdict
from rag.parse import Finding

_MAX_NAME, _MAX_WIDTH = 120, 200


def write(draft: Draft, finding: Finding, line: int, verdict: Verdict) -> None:
    """Write where it failed and the lines that matter: fewer, if a record is to explain them."""

    def say(kind: str, text: str) -> None:
        draft.say(kind, text, part="log")

    say("text", _lead(finding, line, verdict))
    if finding.expected:
        say("bullet", f"Expected: {code(finding.expected)}")
        say("bullet", f"Got: {code(finding.got)}")
    if finding.step:
        say("bullet", f"Step: {code(mask(finding.step), _MAX_NAME)}")
    if finding.command:
        say("bullet", f"Command: {code(mask(finding.command), _MAX_NAME)}")
    if lines := finding.lines[: 3 if verdict == "answered" else None]:
        masked = mask("\n".join(lines)).split("\n")  # Cutting first could part a secret.
        say("code", "\n".join(x if len(x) <= _MAX_WIDTH else f"{x[:_MAX_WIDTH]}…" for x in masked))


def _lead(finding: Finding, line: int, verdict: Verdict) -> str:
    place = code(finding.place, 300)
    at = f", at {place}" * bool(finding.place)
    if not finding.is_plain and verdict != "answered":
        return f"No line says plainly why it failed. The likeliest is line {line}."
    if finding.kind in ("test", "assertion"):
        name = f"Test {code(finding.test, _MAX_NAME)}" if finding.test else "A test"
        return f"{name} failed{at}."
    if finding.kind == "format":
        return f"A check wants {place} changed." if finding.lines else f"{place} isn't formatted."
    return f"It failed at {place}." if finding.kind == "lint" else f"It failed in line {line}{at}."
