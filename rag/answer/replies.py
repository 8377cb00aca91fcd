"""Write short replies to follow-ups on a record that the user has seen."""

from collections.abc import Sequence
from dataclasses import replace

from index.record import Record
from index.text.stems import stems
from index.text.words import words
from rag.answer import outline, passages, runbooks, sections
from rag.answer.draft import Draft
from rag.answer.markdown import code, one_line
from rag.answer.naming import name_of, source_line
from rag.answer.passages import Passage
from rag.answer.position import list_in, named_alternative, way_in
from rag.answer.team import team_fixes, unconfirmed_fixes
from rag.conversation.follow_ups import FollowUp
from rag.conversation.wording import beyond_topic, content_words, intent_of, topic_of
from rag.look_up.commands import runs
from rag.look_up.warnings import further_warning
from rag.model import BlockPart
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
_TOPICS = {"rollback": "rollback", "verification": "way to verify", "escalation": "escalation"}
_MAX_EXAMPLES = 3
_RETRY = ("retry", "retri", "rerun")


def reply(
    draft: Draft,
    view: IndexView,
    records: Sequence[Record],
    warning: Sequence[Record],
    follow_ups: Sequence[FollowUp],
) -> None:
    """Reply to the last follow-up. Those before it tell what has been tried.

    The user has seen the first record. The others treat the same error, and may know more. The
    warnings of those in `warning` go before any fix.
    """
    follow_up, writer = follow_ups[-1], _Reply(draft, records, warning, follow_ups)
    if follow_up.kind in SMALL_TALK:
        writer.say(SMALL_TALK[follow_up.kind])
        return
    if follow_up.kind == "step":
        writer.step(follow_up)
    elif follow_up.kind == "example":
        writer.example()
    elif follow_up.kind == "detail":
        writer.detail(view, follow_up)
    else:
        writer.next()
    writer.name_unread()
    cited = {citation.record_id for citation in draft.citations}
    for record in {one.id: one for one in [*records, *writer.warning]}.values():
        if record.id in cited:
            source_line(draft, record)


class _Reply:
    def __init__(
        self,
        draft: Draft,
        records: Sequence[Record],
        warning: Sequence[Record],
        follow_ups: Sequence[FollowUp],
    ) -> None:
        self.draft, self.records, self.warning, self.seen = draft, records, warning, records[0]
        self.follow_ups, self.way = follow_ups, way_in(self.seen, follow_ups).title
        self._relied_on: dict[str, Record] = {}  # For their steps, or for what is safe.

    def say(self, sentence: str, part: BlockPart | None = None) -> None:
        text = sentence.replace("{}", name_of(self.seen, 120), 1)
        self.draft.mention("text", text, self.seen, part=part)

    def open(self, sentence: str, part: BlockPart | None = None) -> None:
        """Begin a reply that may give something to do."""
        runbooks.deprecation(self.draft, self.seen, self.seen)
        self.say(sentence, part)
        runbooks.warn(self.draft, self.warning, self.seen)

    def quote(self, passage: Passage) -> None:
        draft, record = self.draft, passage.record
        runbooks.warn(draft, [record], self.seen)
        whose = "" if record is self.seen else f", from the record in {code(record.repo)}"
        if passage.steps or (passage.aside and passage.field in ("rollback", "verification")):
            self._relied_on[record.id] = record
        for step in passage.steps:
            count = outline.last_number(record, step.alternative)
            way = f" ({step.alternative})" if step.alternative else ""
            draft.say("heading", f"Step {step.number} of {count}{way}{whose}")
            runbooks.step(draft, record, step)
        if aside := passage.aside:
            runbooks.asides(draft, record, [aside._replace(heading=aside.heading + whose)])
        elif not passage.steps:
            field = {passage.field: passage.text}
            draft.quote(_LABELS[passage.field] + whose, "text", record, **field)

    def name_unread(self) -> None:
        """What wasn't read may be a warning, or a step."""
        named = {one.record_id for one in self.draft.citations if one.field == "omitted"}
        unnamed = [one for one in self._relied_on.values() if one.id not in named]
        for passage in _asides(unnamed, "omitted"):
            self.quote(passage)

    def _open_ways(self, passage: Passage) -> list[str]:
        """Return the alternatives that a step depends on, unless the user has named one."""
        if not any(one.alternative for one in passage.steps):
            return []
        is_named = way_in(passage.record, self.follow_ups).title
        ways = outline.alternatives(passage.record)
        return [] if is_named or len(ways) < 2 else ways

    def _quote_for_each(self, passage: Passage) -> None:
        """Quote a step. If the alternative is open, say for each what it has in that place."""
        if not (ways := self._open_ways(passage)):
            self.quote(passage)
            return
        for way in ways:
            if own := [one for one in passage.steps if one.alternative == way]:
                self.quote(replace(passage, steps=own))
            else:
                self.draft.say("heading", way)
                self.draft.say("text", f"It has no step {passage.steps[0].number}.")
        self.draft.say("text", f"Say which is yours: {' or '.join(ways)}.")

    def next(self) -> None:
        records = self.records
        if self.seen.is_own and self.seen.runbook.cautions:
            # Other sources' steps were written without knowing of these warnings.
            records = [one for one in records if one.is_own]
        if passage := passages.next_to_try(records, self.follow_ups):
            what = "the next thing to try" if passage.steps else "a cause to rule out"
            lead = f"Here is {what} for {{}}."
            if self._open_ways(passage):
                lead = "The next step for {} depends on which of these is your case."
            if passage.steps and (left := list_in(self.seen, self.follow_ups[:-1])):
                lead += f" It is a step of the fix, not of the {left}."
            self.open(lead)
            self._quote_for_each(passage)
            return
        last_resorts = _asides([self.seen], "rollback", "escalation")
        begin = self.open if last_resorts else self.say
        way = f" for {self.way}" if self.way else ""
        begin(f"I have nothing more on {{}}: no other step{way}, and no other cause.")
        self.draft.say("text", "You could:")
        self.draft.say("bullet", "Paste what it prints now, with the lines before the error.")
        self.draft.say(
            "bullet", 'Say "that\'s the wrong error", and I will look at the next candidate.'
        )
        if self.way and (others := [x for x in outline.alternatives(self.seen) if x != self.way]):
            self.draft.say("bullet", f"Say so if your case is another: {' or '.join(others)}.")
        self._name_owner("bullet")
        for passage in last_resorts:
            self.quote(passage)

    def step(self, follow_up: FollowUp) -> None:
        steps = passages.numbered(self.seen, self.way)
        if field := list_in(self.seen, self.follow_ups):
            self.open(f"You were asking about the {field} for {{}}. Here is all of it.", "aside")
            self.quote(_asides([self.seen], field)[0])
            self.draft.say("text", f'For the fix, ask for "step {follow_up.which} of the fix".')
        elif asked := [one for one in steps if str(one.steps[0].number) == follow_up.which]:
            self.open("From the fix for {}:")
            self._quote_for_each(asked[0])
        elif self.way:
            self.say(f"The fix for {{}} has no step {follow_up.which} for {self.way}.")
        else:
            self.say(f"The fix for {{}} has {len(steps) or 'no'} step{'s' * (len(steps) != 1)}.")

    def example(self) -> None:
        self.open("For {}:")
        has_team_fix = team_fixes(self.draft, self.records)
        if not any(map(self._example_of, self.records)):
            self.draft.say("text", f"The record has no {'other ' * has_team_fix}example.")
        unconfirmed_fixes(self.draft, self.records)

    def _example_of(self, record: Record) -> bool:
        if record.example_fix or sections.guards(Draft(), record):
            runbooks.warn(self.draft, [record], self.seen)
        if self.draft.quote("Example fix", "code", record, exampleFix=record.example_fix):
            return True
        steps = passages.steps(record, way_in(record, self.follow_ups).title)
        with_code = [s for s in steps if "```" in s.text] or [s for s in steps if "`" in s.text]
        for step in with_code[:_MAX_EXAMPLES]:
            self.quote(step)
        return bool(with_code) or sections.guards(self.draft, record)

    def detail(self, view: IndexView, follow_up: FollowUp) -> None:
        topic = topic_of(follow_up.text)
        if topic in ("safety", "permission"):
            self._safety(view, follow_up, asks_only_that=topic == "safety")
        elif not topic and named_alternative(self.seen, follow_up):
            self.open(f"These are the steps for {self.way}, from the fix for {{}}:")
            for passage in passages.numbered(self.seen, self.way):
                self.quote(passage)
        elif not topic or self._names_something_else(follow_up):
            self._nearest(view, follow_up)
        elif found := _asides([self.seen], topic):
            self.open("For {}:", "aside")
            self.quote(found[0])
        else:
            self._nearest(view, follow_up, f"The record of {{}} gives no {_TOPICS[topic]}.")
            if topic == "escalation":
                self._name_owner("text")

    def _names_something_else(self, follow_up: FollowUp) -> bool:
        """The record's rollback is no answer to "how do I undo a git commit?"."""
        asked = set(stems(" ".join(beyond_topic(follow_up.text))))
        known = (one.stems for one in passages.all_of(self.seen))
        return len(asked) > 1 and all(map(asked.isdisjoint, known))

    def _safety(self, view: IndexView, follow_up: FollowUp, *, asks_only_that: bool) -> None:
        """Answer from the warnings. Steps that share the question's words would read as a yes."""
        self.warning = [*self.warning, *further_warning(view, self.warning, follow_up.text)]
        self._relied_on |= {one.id: one for one in [self.seen, *self.warning]}
        is_a_step = any(runs(one, follow_up.text) for one in self.warning)
        asked = set(stems(" ".join(beyond_topic(follow_up.text))))
        failed = _asides([self.seen], "failedAttempts", "struckOut")
        failed = [one for one in failed if asked & one.stems]
        trial = Draft()
        runbooks.warn(trial, self.warning, self.seen)
        warned = set(stems(" ".join(one.text for one in trial.warnings)))
        if not trial.warnings and not failed:
            lead = "The record of {} gives no warning. That is no proof that nothing can go wrong."
            self._nearest(view, follow_up, lead)
        elif asks_only_that or is_a_step or failed or asked & warned:
            self.open("Read this first, for {}:", "aside")
            for passage in failed:
                self.quote(passage)
        else:
            self._nearest(view, follow_up, "Read this first, for {}:")

    def _nearest(self, view: IndexView, follow_up: FollowUp, lead: str = "") -> None:
        """Quote what shares the question's words. A `lead` is an answer in itself."""
        draft, record = self.draft, self.seen
        found = passages.relevant_passages(view, self.records, self.follow_ups)
        asks_to_retry = any(word.startswith(_RETRY) for word in content_words(follow_up.text))
        strategy = record.handling_strategy if asks_to_retry else None
        if lead:
            self.open(lead, "aside")
            if found or strategy:
                draft.say("text", "This is the nearest that I have to your question.")
            elif beyond_topic(follow_up.text):
                draft.say("text", "It says nothing else about that.")
        elif found or strategy:
            self.open("This is the nearest that I have to that, for {}.")
        elif any(one.trusted_fixes for one in self.records):
            self.open("Besides your team's fix, the record of {} says nothing about that.")
        else:
            self.open("The record of {} says nothing about that.")
        team_fixes(draft, self.records)
        for passage in found:
            self.quote(passage)
        if strategy:
            citation = draft.cite(record, "handlingStrategy", strategy)
            text = f"Its strategy for this error is {code(strategy)}."
            draft.say("text", text, citation=citation)
        if not (found or strategy or lead):
            intent = intent_of(follow_up.text)
            asks_why = intent == "cause" and "why" in words(follow_up.text)
            is_asked = asks_why or intent in ("fix", "prevention")
            if not (is_asked and getattr(sections, intent)(draft, record)):
                draft.say("text", "Ask for the next step, or paste any other message that you see.")
        unconfirmed_fixes(draft, self.records)

    def _name_owner(self, kind: str) -> None:
        if self.seen.owner:
            self.draft.say(kind, f"Ask its owner: {one_line(self.seen.owner, 120)}.")


def _asides(records: Sequence[Record], *fields: str) -> list[Passage]:
    return [one for record in records for one in passages.asides(record) if one.field in fields]
