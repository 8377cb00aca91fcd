"""The pipeline: paste -> retrieve -> rank -> answer."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from index.catalog import Catalog
from index.entry import Filter
from rag import conversation, rank
from rag.answer import Request, answer, answer_about, answer_unknown_id
from rag.answer.failures import Searched
from rag.model import Answer, Intent, Question, Verdict
from rag.paste import parse
from rag.paste.cleaning import printable
from rag.rank import Weights
from rag.retrieve import IndexView
from rag.search import search, with_guess


class Engine:
    """Answers questions from one index. Safe to call from several threads."""

    def __init__(
        self,
        catalog: Catalog,
        *,
        wait_for_model: bool = True,
        on_stage: Callable[[str, float], None] | None = None,
        weights: Weights | None = None,
    ) -> None:
        """Unless it may `wait_for_model`, it goes by words alone until the model is loaded."""
        self.catalog = catalog
        self._encoder = catalog.encoder if wait_for_model else catalog.loaded_encoder
        self._on_stage = on_stage
        self._weights = weights or rank.fitted_weights()

    def ask(
        self,
        question: Question,
        allowed_repos: Sequence[str] = (),
        *,
        can_run_commands: bool = True,
        line_numbers: Sequence[int] | None = None,
    ) -> Answer:
        """If `allowed_repos` are given, no other project's record is looked at.

        A reader who can't run commands is told whom to ask. Where the question is an extract of a
        log, `line_numbers` has the number in the log of each of its lines.
        """
        view, text = self._view(question, allowed_repos), question.question
        if about := printable(question.about or "").strip():
            intent = conversation.intent_of(text)
            pinned = self.explain([about], intent, "answered", allowed_repos)
            return pinned or answer_unknown_id(view, about, intent)
        earlier = conversation.earlier_question(
            question.history or (),
            text,
            lambda turn: search(view, parse(turn), self._weights).verdict == "answered",
        )
        with self._stage("parse"):
            paste = parse(earlier.question if earlier else text)
        with self._stage("rank"):
            failures = [
                Searched(one, search(view, one.paste, self._weights)) for one in paste.failures
            ]
            chosen = _chosen(failures, question.failure)
            ranking = chosen.ranking if chosen else search(view, paste, self._weights)
            ranking = with_guess(view, paste, question.likely_message or "", ranking, self._weights)
        with self._stage("answer"):
            request = Request(
                intent=conversation.intent_of(text if earlier else paste.question),
                limit=question.limit,
                choice=(earlier and earlier.choice) or 0,
                sent="" if earlier or line_numbers is not None else text,
                can_run_commands=can_run_commands,
                line_numbers=() if earlier else line_numbers or (),
            )
            return answer(
                view, chosen.failure.paste if chosen else paste, ranking, failures, request
            )

    def explain(
        self,
        ids: Sequence[str],
        intent: Intent,
        verdict: Verdict,
        allowed_repos: Sequence[str] = (),
    ) -> Answer | None:
        """The answer about the first record, with the others as its wrappers, if it is there."""
        view = self._view(Question(question="-"), allowed_repos)
        allowed = {repo.lower() for repo in allowed_repos}
        stored = filter(None, map(view.lookup.record, ids))
        records = [record for record in stored if not allowed or record.repo.lower() in allowed]
        if not records or records[0].id != ids[0]:
            return None
        return answer_about(view, records, intent, verdict)

    def _view(self, question: Question, allowed_repos: Sequence[str]) -> IndexView:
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
        return IndexView(
            snapshot, self.catalog.lookup, only, lambda: self._encoder(snapshot.model or "")
        )

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        if self._on_stage:
            self._on_stage(name, time.perf_counter() - started)


def _chosen(failures: list[Searched], number: int | None) -> Searched | None:
    """The failure that was asked for, else the most telling: the first that has an answer."""
    if number and failures:
        return failures[min(number, len(failures)) - 1]
    answered = (one for one in failures if one.ranking.verdict == "answered")
    return next(answered, None) or max(failures, key=lambda one: one.ranking.score, default=None)
