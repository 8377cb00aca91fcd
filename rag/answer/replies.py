"""Write short replies to follow-ups on a record that the user has seen."""

from collections.abc import Sequence

from index.record import Record
from index.text.words import words
from rag.answer import passages, sections
from rag.answer.draft import Draft
from rag.answer.markdown import code, one_line
from rag.answer.naming import name_of, source_line
from rag.answer.passages import Passage
from rag.answer.team import team_fixes, unconfirmed_fixes
from rag.conversation.follow_ups import FollowUp
from rag.conversation.wording import content_words, intent_of
from rag.retrieve import IndexView

SMALL_TALK = {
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
_MAX_EXAMPLES = 3
_RETRY = ("retry", "retri", "rerun")


def reply(
    draft: Draft, view: IndexView, records: Sequence[Record], follow_ups: Sequence[FollowUp]
) -> None:
    """Reply to the last follow-up. Those before it tell what has been tried.

    The user has seen the first record. The others treat the same error, and may know more.
    """
    follow_up = follow_ups[-1]
    if follow_up.kind in SMALL_TALK:
        _say_of(draft, records[0], SMALL_TALK[follow_up.kind])
        return
    if follow_up.kind == "step":
        _step(draft, records[0], follow_up)
    elif follow_up.kind == "example":
        _example(draft, records)
    elif follow_up.kind == "detail":
        _detail(draft, view, records, follow_up)
    else:
        _next(draft, records, follow_ups)
    if follow_up.kind in ("example", "detail"):
        unconfirmed_fixes(draft, records)
    cited = {citation.record_id for citation in draft.citations}
    for record in records:
        if record.id in cited:
            source_line(draft, record)


def _say_of(draft: Draft, record: Record, sentence: str) -> None:
    draft.mention("text", sentence.replace("{}", name_of(record, 120), 1), record)


def _quote(draft: Draft, passage: Passage, seen: Record) -> None:
    record, field = passage.record, {passage.field: passage.text}
    whose = "" if record is seen else f", from the record in {code(record.repo)}"
    if passage.step:
        heading = f"Step {passage.step} of {len(passages.steps(record))}{whose}"
        draft.quote(heading, "step", record, passage.step, **field)
    else:
        draft.quote(_LABELS[passage.field] + whose, "text", record, **field)


def _next(draft: Draft, records: Sequence[Record], follow_ups: Sequence[FollowUp]) -> None:
    record = records[0]
    if passage := passages.next_to_try(records, follow_ups):
        what = "the next thing to try" if passage.step else "a cause to rule out"
        _say_of(draft, record, f"Here is {what} for {{}}.")
        _quote(draft, passage, record)
        return
    _say_of(draft, record, "I have nothing more on {}: no other step, and no other cause.")
    draft.say("text", "You could:")
    draft.say("bullet", "Paste what it prints now, with the lines before the error.")
    draft.say("bullet", 'Say "that\'s the wrong error", and I will look at the next candidate.')
    if record.owner:
        draft.say("bullet", f"Ask its owner: {one_line(record.owner, 120)}.")


def _step(draft: Draft, record: Record, follow_up: FollowUp) -> None:
    steps = passages.steps(record)
    if asked := [step for step in steps if str(step.step) == follow_up.which]:
        _say_of(draft, record, "From the fix for {}:")
        _quote(draft, asked[0], record)
    else:
        count = f"{len(steps) or 'no'} step{'s' * (len(steps) != 1)}"
        _say_of(draft, record, f"The record of {{}} has {count}.")


def _example(draft: Draft, records: Sequence[Record]) -> None:
    seen = records[0]
    _say_of(draft, seen, "For {}:")
    has_team_fix = team_fixes(draft, records)
    for record in records:
        if draft.quote("Example fix", "code", record, exampleFix=record.example_fix):
            return
        steps = passages.steps(record)
        with_code = [s for s in steps if "```" in s.text] or [s for s in steps if "`" in s.text]
        for step in with_code[:_MAX_EXAMPLES]:
            _quote(draft, step, seen)
        if with_code or sections.guards(draft, record):
            return
    draft.say("text", f"The record has no {'other ' * has_team_fix}example.")


def _detail(draft: Draft, view: IndexView, records: Sequence[Record], follow_up: FollowUp) -> None:
    record, found = records[0], passages.relevant_passages(view, records, follow_up)
    asks_to_retry = any(word.startswith(_RETRY) for word in content_words(follow_up.text))
    strategy = record.handling_strategy if asks_to_retry else None
    if found or strategy:
        _say_of(draft, record, "This is the nearest that I have to that, for {}.")
    elif any(one.trusted_fixes for one in records):
        _say_of(draft, record, "Besides your team's fix, the record of {} says nothing about that.")
    else:
        _say_of(draft, record, "The record of {} says nothing about that.")
    team_fixes(draft, records)
    for passage in found:
        _quote(draft, passage, record)
    if strategy:
        citation = draft.cite(record, "handlingStrategy", strategy)
        draft.say("text", f"Its strategy for this error is {code(strategy)}.", citation=citation)
    if found or strategy:
        return
    intent = intent_of(follow_up.text)
    asks_why = intent == "cause" and "why" in words(follow_up.text)
    is_asked = asks_why or intent in ("fix", "prevention")
    if not (is_asked and getattr(sections, intent)(draft, record)):
        draft.say("text", "Ask for the next step, or paste any other message that you see.")
