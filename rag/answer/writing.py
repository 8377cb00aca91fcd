"""Write the answer from the records' own words, citing each statement taken from one."""

from index.entry import language_of
from index.record import Record
from rag.answer.draft import Draft, excerpt
from rag.answer.markdown import code
from rag.answer.matches import Found, plain_match
from rag.model import Intent, Verdict

_ORDER: dict[Intent, tuple[str, ...]] = {
    "cause": ("cause", "fix", "place"),
    "fix": ("fix", "cause", "place"),
    "prevention": ("prevention", "cause", "fix", "place"),
    "place": ("place", "cause", "fix"),
}


def write_no_match(*, filtered: bool, records: int) -> Draft:
    draft = Draft()
    draft.say("text", "I don't know this error: no record matches it. You could:")
    if filtered:
        draft.say(
            "bullet", "Ask again without the filter, or check the project's name (owner/name)."
        )
    draft.say("bullet", "Paste the exact message, with its traceback or the log around it.")
    draft.say("bullet", "Name the project or tool that printed it.")
    few = f"The index holds only {records} error{'s' * (records != 1)}. " * (records < 1000)
    draft.say(
        "bullet", f"{few}Add the project's errors with `whyerr sync` or `whyerr scan PACKAGE`."
    )
    return draft


def write(
    verdict: Verdict,
    found: list[Found],
    intent: Intent,
    *,
    chosen: int = 0,
    documentation: Record | None = None,
    unknown_cause: str = "",
    scored: bool = True,
) -> Draft:
    """`documentation` is another record that documents the chosen match's error."""
    draft, main = Draft(), found[chosen]
    record = main.record
    name = _name(record, 200)
    if verdict == "answered":
        draft.say("text", f"This is {name}.", citation=draft.cite_message(record))
    else:
        which = f"Match {chosen + 1}" if chosen else "The nearest record"
        chance = f" ({_percent(main)} likely)" if scored else ""
        lead = f"I'm not sure, and what follows may not apply. {which}{chance}"
        draft.say("text", f"{lead} is {name}.", citation=draft.cite_message(record))
    if unknown_cause:
        draft.say(
            "text",
            "That error is only a wrapper, and I have no record of what is inside it. "
            f"The text to chase is {code(unknown_cause, 400)}.",
        )
    elif values := [f"{code(k, 60)} is {code(v, 120)}" for k, v in main.match.values.items()]:
        draft.say("text", f"In your case, {', '.join(values[:6])}.")
    wrappers = [f for f in found[1:] if f.match.role == "wrapper" and not chosen]
    _chain(draft, main, wrappers)
    _explain(draft, main, documentation, intent)
    others = [(n, f) for n, f in enumerate(found, 1) if f is not main and f not in wrappers]
    _others(draft, [(n, f) for n, f in others if verdict != "answered" or f.match.score >= 0.1])
    for source in filter(None, [record, documentation]):
        _source_line(draft, source)
    return draft


def write_record(record: Record) -> Draft:
    """Everything in one record, uncut and without citations."""
    draft = Draft(whole=True)
    draft.say(
        "heading",
        " · ".join(
            filter(None, [record.repo, record.severity, record.error_class, record.error_code])
        ),
    )
    draft.say("code", record.error_message)
    for section in (_cause, _fix, _prevention):
        section(draft, record)
    _place(draft, Found(plain_match(record), record), with_source=True)
    _source_line(draft, record)
    for block in draft.blocks:
        block.citation = None
    return draft


def _name(record: Record, limit: int) -> str:
    return f"{code(record.error_message, limit)} in {code(record.repo)}"


def _percent(found: Found) -> str:
    return f"{found.match.score:.0%}" if found.match.score >= 0.01 else "under 1%"


def _chain(draft: Draft, root: Found, wrappers: list[Found]) -> None:
    if not wrappers:
        return
    draft.say("heading", "How it reached you", restates_matches=True)
    for link in [root, *wrappers]:
        first = "The innermost known error:" if root.match.role == "wrapper" else "The root cause:"
        role = first if link is root else "Wrapped by"
        text = f"{role} {_name(link.record, 120)}"
        draft.say("step", text, citation=draft.cite_message(link.record), restates_matches=True)


def _explain(draft: Draft, main: Found, documentation: Record | None, intent: Intent) -> None:
    record = documentation or main.record
    if documentation:
        draft.say(
            "text",
            "Its own record has no documentation. The explanation below is from another record of "
            f"the same error, {_name(record, 120)}.",
            citation=draft.cite_message(record),
        )
    for part in _ORDER[intent]:
        if part == "place":
            _place(draft, main, with_source=intent == "place")
        elif record.documented:
            said = {"cause": _cause, "fix": _fix, "prevention": _prevention}[part](draft, record)
            if not said and part == intent != "cause":
                draft.say("text", f"The record says nothing about the {part}.")
    if not record.documented:
        draft.say("text", "Nothing more is known: this error has no documentation in the index.")


def _cause(draft: Draft, record: Record) -> bool:
    means = draft.quote("What it means", "text", record, ("documentation", record.documentation))
    why = (
        ("triggerScenarios", record.trigger_scenarios),
        ("commonSituations", record.common_situations),
    )
    return draft.quote("Why it happens", "text", record, *why) or means


def _fix(draft: Draft, record: Record) -> bool:
    steps = draft.quote("What to do", "step", record, ("solutions", record.solutions))
    return draft.quote("Example fix", "code", record, ("exampleFix", record.example_fix)) or steps


def _prevention(draft: Draft, record: Record) -> bool:
    tips = draft.quote(
        "How to prevent it", "bullet", record, ("preventionTips", record.prevention_tips)
    )
    checks = [
        draft.quote(
            "Check before calling", "code", record, ("validationCode", record.validation_code)
        ),
        draft.quote("Guard against it", "code", record, ("typeGuard", record.type_guard)),
        draft.quote("Handle it", "code", record, ("tryCatchPattern", record.try_catch_pattern)),
    ]
    return tips or any(checks)


def _place(draft: Draft, main: Found, *, with_source: bool) -> None:
    record = main.record
    if not record.file_path or not record.file_path.strip():
        if with_source:
            draft.say("text", "The record doesn't say where it is raised.")
        return
    is_source = record.line_number or language_of(record.file_path)
    draft.say("heading", "Where it is raised" if is_source else "Where it is documented")
    place = f"{record.file_path}:{record.line_number}" if record.line_number else record.file_path
    citation = draft.cite(record, "filePath", record.file_path)
    draft.say(
        "link" if record.source_url else "text",
        place if record.source_url else code(place, 400),
        url=record.source_url,
        citation=citation,
    )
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
        draft.quote("", "code", record, ("sourceCode", source))


def raising_line(record: Record) -> int | None:
    """Which line of `sourceCode` raises the error, from 0. A saved page doesn't number them."""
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


def _others(draft: Draft, others: list[tuple[int, Found]]) -> None:
    if others:
        draft.say("heading", "Other candidates", restates_matches=True)
    for number, other in others:
        record = other.record
        text = f"Match {number} ({_percent(other)}): {_name(record, 120)}"
        draft.say("bullet", text, citation=draft.cite_message(record), restates_matches=True)


def _source_line(draft: Draft, record: Record) -> None:
    text = f"Source: record {code(record.id)}"
    if record.is_errlookups:
        date = f" of {record.analyzed_at[:10]}" if record.analyzed_at else ""
        text += f", ErrLookup's AI-assisted analysis{date}"
    draft.say("note", f"{text}.")
    if record.errlookup_url:
        draft.say("link", "This record on ErrLookup", url=record.errlookup_url)
