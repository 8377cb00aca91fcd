"""Short replies to remarks on a record that the reader has seen."""

from collections.abc import Sequence

from index.record import Record
from index.text.words import words
from rag.answer import passages, sections
from rag.answer.draft import Draft
from rag.answer.markdown import code, one_line
from rag.answer.naming import name_of
from rag.answer.passages import Passage
from rag.answer.team import team_fixes
from rag.conversation import Remark, intent_of
from rag.retrieve import IndexView

_SMALL_TALK = {
    "hello": "Hello. Ask on about {}, or paste another error.",
    "thanks": "You're welcome. If {} comes back, or another error does, paste it here.",
    "noted": "Tell me how it goes. If {} stays, say so and I'll give you the next thing to try.",
}
_LABELS = {
    "triggerScenarios": "A cause",
    "commonSituations": "Where it is often seen",
    "preventionTips": "To prevent it",
    "documentation": "What it means",
}
_MAX_NAMED = 3  # Of a remark's words that a record lacks.


def reply(draft: Draft, view: IndexView, record: Record, remarks: Sequence[Remark]) -> None:
    """To the last of the remarks. Those before it tell what has been tried."""
    remark = remarks[-1]
    if remark.kind in _SMALL_TALK:
        _say_of(draft, record, _SMALL_TALK[remark.kind])
    elif remark.kind == "step":
        _step(draft, record, remark)
    elif remark.kind == "example":
        _example(draft, record)
    elif remark.kind == "detail":
        _detail(draft, view, record, remark)
    else:
        _next(draft, record, remarks)


def _say_of(draft: Draft, record: Record, sentence: str) -> None:
    draft.say("text", sentence.format(name_of(record, 120)), citation=draft.cite_message(record))


def _quote(draft: Draft, record: Record, passage: Passage) -> None:
    if passage.step:
        draft.say("heading", f"Step {passage.step} of {len(passages.steps(record))}")
        draft.quote("", "step", record, (passage.field, passage.text), first=passage.step)
    else:
        draft.quote(_LABELS[passage.field], "text", record, (passage.field, passage.text))


def _next(draft: Draft, record: Record, remarks: Sequence[Remark]) -> None:
    if passage := passages.next_to_try(record, remarks):
        lead = "Here is the next thing to try for {}."
        if not passage.step:
            lead = "I have no further step for {}. Check whether this is your case."
        _say_of(draft, record, lead)
        _quote(draft, record, passage)
        return
    _say_of(draft, record, "I have nothing more on {}: no other step, and no other cause.")
    draft.say("text", "You could:")
    draft.say("bullet", "Paste what it prints now, with the lines before the error.")
    draft.say("bullet", 'Say "that\'s the wrong error", and I will look at the next candidate.')
    if record.owner:
        draft.say("bullet", f"Ask its owner: {one_line(record.owner, 120)}.")


def _step(draft: Draft, record: Record, remark: Remark) -> None:
    steps = passages.steps(record)
    if asked := [step for step in steps if str(step.step) == remark.which]:
        _say_of(draft, record, "From the fix for {}:")
        _quote(draft, record, asked[0])
    else:
        count = f"{len(steps) or 'no'} step{'s' * (len(steps) != 1)}"
        _say_of(draft, record, f"The record of {{}} has {count}.")


def _example(draft: Draft, record: Record) -> None:
    steps = passages.steps(record)
    with_code = [s for s in steps if "```" in s.text] or [s for s in steps if "`" in s.text]
    guards = record.validation_code or record.type_guard or record.try_catch_pattern
    has_example = record.example_fix or with_code or guards
    if has_example or record.team_fixes:
        _say_of(draft, record, "For {}:")
    else:
        _say_of(draft, record, "The record of {} has no example.")
    team_fixes(draft, [record])
    if not draft.quote("Example fix", "code", record, ("exampleFix", record.example_fix)):
        for step in with_code[:_MAX_NAMED]:
            _quote(draft, record, step)
        if not with_code:
            sections.guards(draft, record)


def _detail(draft: Draft, view: IndexView, record: Record, remark: Remark) -> None:
    found = passages.bearing_on(view, record, remark)
    asks_to_retry = any(word.startswith(("retry", "retri", "rerun")) for word in remark.words)
    strategy = record.handling_strategy if asks_to_retry else None
    if found or strategy:
        _say_of(draft, record, "This is the nearest that the record of {} comes to that.")
    else:
        lacking = " or ".join(code(word, 40) for word in remark.words)
        topic = lacking if len(remark.words) <= _MAX_NAMED else "that"
        # Its words are letters and digits, so they hold no braces.
        _say_of(draft, record, f"The record of {{}} says nothing about {topic}.")
    team_fixes(draft, [record])
    for passage in found:
        _quote(draft, record, passage)
    if strategy:
        citation = draft.cite(record, "handlingStrategy", strategy)
        text = f"The way to handle it that the record names is {code(strategy)}"
        draft.say(
            "text", text + (", not a retry." if strategy != "retry" else "."), citation=citation
        )
    if found or strategy:
        return
    intent = intent_of(remark.text)
    is_asked = intent in ("fix", "prevention") or (
        intent == "cause" and "why" in words(remark.text)
    )
    if not (is_asked and getattr(sections, intent)(draft, record)):
        draft.say("text", "Ask for the next step, or paste any other message that you see.")
