"""The pipeline: parse -> retrieve -> rank -> answer."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from index.entry import Filter
from index.reader import Reader
from rag import conversation, rank
from rag.answer import Request, answer, answer_about
from rag.answer.failures import Searched
from rag.model import Answer, Intent, Question, Verdict
from rag.parse import Paste, parse
from rag.parse.condensing import Extract
from rag.rank import Weights
from rag.retrieve import IndexView
from rag.search import search, with_guess


class Engine:
    """Answers questions from one index. Safe to call from several threads."""

    def __init__(
        self,
        reader: Reader,
        *,
        wait_for_model: bool = True,
        on_stage: Callable[[str, float], None] | None = None,
        weights: Weights | None = None,
    ) -> None:
        """Unless it may `wait_for_model`, it goes by words alone until the model is loaded."""
        self._reader = reader
        self._encoder = reader.encoder if wait_for_model else reader.loaded_encoder
        self._on_stage = on_stage
        self._weights = weights or rank.fitted_weights()

    def ask(
        self,
        question: Question,
        allowed_repos: Sequence[str] = (),
        *,
        can_run_commands: bool = True,
        extract: Extract | None = None,
    ) -> Answer:
        """If `allowed_repos` are given, no other project's record is looked at.

        A reader who can't run commands is told whom to ask. Where the question is part of a
        longer log, `extract` has the log's own line numbers and counts.
        """
        view, text = self._view(question, allowed_repos), question.question
        about = (question.about or "").strip()
        find = cache(lambda turn: search(view, parse(turn), self._weights))
        thread = conversation.follow(question.history or (), text, find, pinned=bool(about))
        with self._stage("parse"):
            paste = parse(thread.subject)
        with self._stage("rank"):
            failures = self._search_each(view, paste, extract)
            at, remarks = conversation.open_failure(
                thread.remarks, _most_telling(failures, question.failure), len(failures)
            )
            ranking = failures[at].ranking if failures else find(thread.subject)
            ranking = with_guess(view, paste, question.likely_message or "", ranking, self._weights)
        with self._stage("answer"):
            is_new = thread.subject == text and not remarks
            line_numbers = (extract.line_numbers or ()) if extract and is_new else ()
            request = Request(
                intent=conversation.intent_of(text if remarks else paste.question),
                limit=question.limit,
                sent=text if is_new and not line_numbers else "",
                remarks=remarks,
                about=about,
                can_run_commands=can_run_commands,
                line_numbers=line_numbers,
            )
            explained = failures[at].failure.paste if failures else paste
            return answer(view, explained, ranking, failures, request)

    def ask_each(self, log: Extract) -> list[Answer]:
        """An answer for each of a log's failures, or else just one."""
        question, paste = Question(question=log.text), parse(log.text)
        if len(paste.failures) < 2:
            return [self.ask(question, extract=log)]
        view = self._view(question, ())
        failures = self._search_each(view, paste, log)
        request = Request("cause", question.limit, sent="", line_numbers=log.line_numbers or ())
        return [answer(view, one.failure.paste, one.ranking, failures, request) for one in failures]

    def _search_each(self, view: IndexView, paste: Paste, log: Extract | None) -> list[Searched]:
        counts = (log and log.counts) or [one.count for one in paste.failures]
        return [
            Searched(replace(one, count=count), search(view, one.paste, self._weights))
            for one, count in zip(paste.failures, counts, strict=True)
        ]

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
        if asked := (question.repo or "").strip():
            permitted = not repos or asked.lower() in map(str.lower, repos)
            repos = (asked if permitted else " ",)  # No record's repo is blank.
        only = Filter(
            repos,
            (question.error_class or "").strip(),
            question.severity or "",
            tuple(question.tags or ()),
        )
        snapshot = self._reader.snapshot
        return IndexView(
            snapshot, self._reader.lookup, only, lambda: self._encoder(snapshot.model or "")
        )

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        if self._on_stage:
            self._on_stage(name, time.perf_counter() - started)


def _most_telling(failures: list[Searched], asked_for: int | None) -> int:
    """The failure that was asked for, else the first that has an answer, else the likeliest."""
    if asked_for:
        return min(asked_for, len(failures)) - 1
    scores = [1.0 if f.ranking.verdict == "answered" else f.ranking.score for f in failures]
    return scores.index(max(scores)) if scores else 0
