"""The pipeline: parse, rank (ranking.py), find the records, write."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from index.catalog import Catalog
from index.entry import Filter
from rag import conversation
from rag.candidate import Scope
from rag.decision import ANSWER_FROM, Decision, Verdict
from rag.draft import Draft
from rag.fusion import fitted_weights
from rag.markdown import to_markdown
from rag.matches import Found, find_documentation, find_records, plain_match
from rag.model import Answer, Intent, Question
from rag.paste import parse
from rag.paste.cleaning import printable
from rag.ranking import rank
from rag.writing import write, write_no_match


class Engine:
    """Answers questions from one index. Safe to call from several threads."""

    def __init__(
        self,
        catalog: Catalog,
        *,
        wait_for_model: bool = True,
        on_stage: Callable[[str, float], None] | None = None,
    ) -> None:
        """Unless it may `wait_for_model`, it goes by words alone until the model is loaded."""
        self.catalog = catalog
        self._encoder = catalog.encoder if wait_for_model else catalog.loaded_encoder
        self._on_stage = on_stage

    def ask(self, question: Question, allowed_repos: Sequence[str] = ()) -> Answer:
        """If `allowed_repos` are given, no other project's record is looked at."""
        scope = self._scope(question, allowed_repos)
        text, subject = question.question, None
        if question.history and conversation.may_follow_up(text):
            subject = conversation.subject_of(question.history, text)
            if conversation.new_words(text) and self._decide(scope, text)[0].verdict == "answered":
                subject = None
        elif question.history and not conversation.new_words(text):
            subject = conversation.subject_of(question.history, text)
        decision, typed = self._decide(scope, subject.question if subject else text)
        intent = conversation.intent_of(text if subject else typed)
        with self._stage("answer"):
            choice = (subject and subject.choice) or 0
            return self._answer(scope, decision, intent, question.limit, choice)

    def explain(
        self,
        ids: Sequence[str],
        intent: Intent,
        verdict: Verdict,
        allowed_repos: Sequence[str] = (),
    ) -> Answer | None:
        """The answer about the first record, with the others as its wrappers, if it is there."""
        scope = self._scope(Question(question="-"), allowed_repos)
        allowed = {repo.lower() for repo in allowed_repos}
        stored = filter(None, map(scope.lookup.record, ids))
        records = [record for record in stored if not allowed or record.repo.lower() in allowed]
        if not records or records[0].id != ids[0]:
            return None
        found = [Found(plain_match(record), record) for record in records]
        for wrapper in found[1:]:
            wrapper.match.role = "wrapper"
        documentation = find_documentation(scope, found[0])
        draft = write(verdict, found, intent, documentation=documentation, scored=False)
        return _finish(scope, verdict, draft, found, intent)

    def _scope(self, question: Question, allowed_repos: Sequence[str]) -> Scope:
        repos = tuple(allowed_repos)
        if asked := printable(question.repo or "").strip():
            permitted = not repos or asked.lower() in map(str.lower, repos)
            repos = (asked if permitted else " ",)  # No record's repo is blank.
        only = Filter(
            repos,
            printable(question.error_class or "").strip(),
            question.severity or "",
            tuple(map(printable, question.tags or ())),
        )
        snapshot = self.catalog.snapshot
        return Scope(
            snapshot, self.catalog.lookup, only, lambda: self._encoder(snapshot.model or "")
        )

    def _decide(self, scope: Scope, text: str) -> tuple[Decision, str]:
        with self._stage("parse"):
            paste = parse(text)
        with self._stage("rank"):
            return rank(scope, paste, fitted_weights()), paste.typed

    def _answer(
        self, scope: Scope, decision: Decision, intent: Intent, limit: int, choice: int
    ) -> Answer:
        verdict = decision.verdict
        found = (
            []
            if verdict == "no-match"
            else find_records(scope, decision.ranked, max(limit, choice + 1))
        )
        if not found:
            draft = write_no_match(filtered=bool(scope.only), records=scope.search.size)
            return _finish(scope, "no-match", draft, [], intent)
        choice = min(choice, len(found) - 1)
        verdict = "answered" if found[choice].match.score >= ANSWER_FROM else "unsure"
        draft = write(
            verdict,
            found,
            intent,
            subject=choice,
            documentation=find_documentation(scope, found[choice]),
            unknown_cause="" if choice else decision.unknown_cause,
        )
        found.insert(0, found.pop(choice))
        return _finish(scope, verdict, draft, found[:limit], intent)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        if self._on_stage:
            self._on_stage(name, time.perf_counter() - started)


def _finish(
    scope: Scope, verdict: Verdict, draft: Draft, found: list[Found], intent: Intent
) -> Answer:
    return Answer(
        verdict=verdict,
        answer=to_markdown(draft.blocks),
        matches=[item.match for item in found],
        citations=draft.citations,
        dataset_version=scope.search.dataset_version,
        blocks=draft.blocks,
        intent=intent,
    )
