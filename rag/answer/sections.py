"""Quote one part of a record: cause, fix, prevention or place. True means that it had any."""

from index.entry import language_of
from index.record import Record
from rag.answer import runbooks
from rag.answer.draft import Draft, excerpt
from rag.answer.markdown import code
from rag.answer.matches import Result

_SAME_LINE = 4  # A statement that raises spans a few lines, and runtimes name different ones.


def cause(draft: Draft, record: Record) -> bool:
    means = draft.quote("What it means", "text", record, documentation=record.documentation)
    why = {"triggerScenarios": record.trigger_scenarios, "commonSituations": situations(record)}
    return draft.quote("Why it happens", "text", record, **why) or means


def situations(record: Record) -> str | None:
    """Return where it is often seen. The handbook's are only how people ask, and no causes."""
    return None if record.source == "handbook" else record.common_situations


def fix(draft: Draft, record: Record) -> bool:
    steps = runbooks.steps(draft, record)
    return draft.quote("Example fix", "code", record, exampleFix=record.example_fix) or steps


def prevention(draft: Draft, record: Record) -> bool:
    tips = draft.quote("How to prevent it", "bullet", record, preventionTips=record.prevention_tips)
    return guards(draft, record) or tips


def guards(draft: Draft, record: Record) -> bool:
    checks = [
        draft.quote("Check before calling", "code", record, validationCode=record.validation_code),
        draft.quote("Guard against it", "code", record, typeGuard=record.type_guard),
        draft.quote("Handle it", "code", record, tryCatchPattern=record.try_catch_pattern),
    ]
    return any(checks)


def place(draft: Draft, main: Result, *, with_source: bool) -> None:
    record = main.record
    if not record.file_path or not record.file_path.strip():
        if with_source:
            draft.say("text", "The record doesn't say where it is raised.")
        return
    if record.provenance.kind.is_document and record.url:  # The source line has its link.
        return
    draft.say("heading", "Where it is raised" if is_in_source(record) else "Where it is documented")
    place = f"{record.file_path}:{record.line_number}" if record.line_number else record.file_path
    citation = draft.cite(record, "filePath", record.file_path)
    kind, text = ("link", place) if record.source_url else ("text", code(place, 400))
    draft.say(kind, text, url=record.source_url, citation=citation)
    frame = main.candidate.frame if main.candidate and record.line_number else None
    if frame and not frame.depth and frame.line and frame.lines_off > _SAME_LINE:
        # That needn't be another version: the frame may be a constructor, or another raise.
        draft.say("text", f"Your trace names line {frame.line} of that file.")
    function, condition = record.function_name, record.guard_condition
    if condition:
        where = f" in {code(function)}" if function else ""
        citation = draft.cite(record, "guardCondition", condition)
        draft.say("text", f"It is raised{where} when {code(condition, 300)}.", citation=citation)
    elif function:
        citation = draft.cite(record, "functionName", function)
        draft.say("text", f"It is raised in {code(function)}.", citation=citation)
    if record.raises_doc:
        citation = draft.cite(record, "raisesDoc", quote := excerpt(record.raises_doc))
        draft.say("text", f"The docstring says: {quote}", citation=citation)
    if others := main.match.other_places:
        draft.say("text", f"The same message stands in {others} other place{'s' * (others > 1)}.")
    if with_source or not record.documented:
        source = record.source_code if draft.whole else _raising_lines(record)
        draft.quote("", "code", record, sourceCode=source)


def is_in_source(record: Record) -> bool:
    """Whether its path is that of the code that raises it, and not of a document."""
    path = (record.file_path or "").strip()
    if not path or record.provenance.kind.is_document:
        return False
    return bool(record.line_number or language_of(path))


def raising_line(record: Record) -> int | None:
    """Return which line of `sourceCode` raises the error, from 0, or None if that is unknown."""
    lines = (record.source_code or "").split("\n")
    if record.source_code_start and record.line_number:
        offset = record.line_number - record.source_code_start
        return offset if 0 <= offset < len(lines) else None
    start = record.error_message.strip()[:30]
    at = next((n for n, line in enumerate(lines) if start in line), None)
    return at - 1 if at and lines[at - 1].rstrip().endswith("(") else at


def _raising_lines(record: Record) -> str:
    at = raising_line(record)
    lines = (record.source_code or "").split("\n")
    return "\n".join(lines[:12] if at is None else lines[max(0, at - 5) : at + 5])
