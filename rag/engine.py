"""The pipeline: parse -> retrieve -> rank -> answer."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

from index.entry import Filter
from index.reader import Reader
from index.record import Record
from rag import conversation
from rag.answer import Request, answer, answer_about
from rag.answer.failures import RankedFailure
from rag.answer.selection import find_runbooks, find_warning
from rag.conversation.wording import intent_of
from rag.look_up import is_settled
from rag.look_up.names import by_name
from rag.look_up.warnings import by_warning
from rag.model import Answer, Intent, Question, Verdict
from rag.parse import Paste, parse
from rag.parse.condensing import Extract, fitted
from rag.rank.decision import ANSWER_FROM, Ranking
from rag.rank.team_fixes import UnconfirmedRanking, latest_fixed
from rag.rank.weights import Weights, fitted_weights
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
        """Unless `wait_for_model` is set, search by keywords alone until the model is loaded."""
        self._reader = reader
        self._encoder = reader.encoder if wait_for_model else reader.loaded_encoder
        self._on_stage = on_stage
        self._weights = weights or fitted_weights()

    def ask(
        self,
        question: Question,
        allowed_repos: Sequence[str] = (),
        *,
        can_run_commands: bool = True,
        extract: Extract | None = None,
    ) -> Answer:
        """Answer a question, from the records of `allowed_repos` only if any are given.

        Unless `can_run_commands`, the answer names no whyerr command, but whom to ask. If the
        question was condensed from a longer log, `extract` has the log's line numbers and counts.
        """
        view, text = self._view(question, allowed_repos), question.question
        given = {text: extract} if extract and extract.line_numbers else {}
        extracted = cache(lambda turn: given.get(turn) or fitted(turn))
        parsed = cache(lambda turn: parse(extracted(turn).text, question.passing or ""))
        search_text = cache(lambda turn: search(view, parsed(turn), self._weights))
        named = cache(lambda turn: by_name(view, turn))
        thread = conversation.current_thread(question, lambda x: named(x) or search_text(x))
        with self._stage("parse"):
            paste = parsed(thread.subject)
        with self._stage("rank"):  # Retrieval too: `search` alternates between the two.
            failures = self._search_each(view, paste, extracted(thread.subject))
            at = _failure_to_explain(failures, thread.failure, paste.culprit)
            at, follow_ups = conversation.picked_failure(thread.follow_ups, at, len(failures))
            ranking = failures[at].ranking if failures else search_text(thread.subject)
            if not is_settled(ranking) and (
                found := named(thread.subject) or by_warning(view, thread.subject)
            ):
                ranking, failures = found, []
            ranking = with_guess(view, paste, question.likely_message or "", ranking, self._weights)
        with self._stage("answer"):
            is_new = thread.subject == text and not follow_ups
            request = Request(
                intent=intent_of(text if follow_ups else paste.question),
                limit=question.limit,
                sent=text if is_new and not given else "",
                follow_ups=follow_ups,
                is_follow_up=not is_new,
                about=thread.about,
                can_run_commands=can_run_commands,
                line_numbers=extracted(thread.subject).line_numbers or (),
                log=paste,
                compared=bool(question.passing),
            )
            explained = failures[at].failure.paste if failures else paste
            # A record that was chosen in an earlier turn holds, whatever the filter is now.
            seen = self._unfiltered(allowed_repos) if thread.about and not question.about else view
            return answer(seen, explained, ranking, failures, request)

    def ask_each(self, log: Extract) -> list[Answer]:
        """Return an answer for each of a log's failures, and always at least one.

        Of a build's, the one that ended it comes first, and then only those that a record answers.
        """
        log = log if log.line_numbers else fitted(log.text)
        question, paste = Question(question=log.text), parse(log.text)
        if len(paste.failures) < 2:
            return [self.ask(question, extract=log)]
        view = self._view(question, ())
        failures = self._search_each(view, paste, log)
        numbers = log.line_numbers or ()
        request = Request("cause", question.limit, sent="", line_numbers=numbers, log=paste)
        shown = failures
        if paste.finding and paste.culprit is not None:
            first = failures[paste.culprit]
            shown = [
                first,
                *(x for x in failures if x is not first and x.ranking.verdict == "answered"),
            ]
        return [answer(view, one.failure.paste, one.ranking, failures, request) for one in shown]

    def _search_each(self, view: IndexView, paste: Paste, log: Extract) -> list[RankedFailure]:
        counts = (not paste.finding and log.counts) or [one.count for one in paste.failures]
        return [
            RankedFailure(replace(one, count=count), search(view, one.paste, self._weights))
            for one, count in zip(paste.failures, counts, strict=True)
        ]

    def explain(
        self,
        ids: Sequence[str],
        intent: Intent,
        verdict: Verdict,
        allowed_repos: Sequence[str] = (),
        *,
        chosen: bool = False,
        warning: Sequence[str] = (),
    ) -> Answer | None:
        """Explain the first id, with the others as its wrappers. Return None if it is unknown.

        Unless the verdict is "answered", the ids are candidates, and are only listed. `warning`
        has the ids of further records whose warnings it is to give.
        """
        view = self._unfiltered(allowed_repos)
        records = list(filter(None, map(view.permitted_record, ids)))
        if not records or records[0].id != ids[0]:
            return None
        others = list(filter(None, map(view.permitted_record, warning)))
        return answer_about(view, records, intent, verdict, others, chosen=chosen)

    def warning_records(self, record: Record) -> list[Record]:
        """Return the record, and the team's runbooks whose warnings hold for its fixes."""
        return find_warning([record], find_runbooks(self._unfiltered(()), record))

    def _unfiltered(self, allowed_repos: Sequence[str]) -> IndexView:
        return self._view(Question(question="-"), allowed_repos)

    def _view(self, question: Question, allowed_repos: Sequence[str]) -> IndexView:
        repos = tuple(allowed_repos)
        if asked := (question.repo or "").strip():
            permitted = not repos or asked.lower() in map(str.lower, repos)
            repos = (asked if permitted else " ",)  # No record's repo is blank.
        error_class, tags = (question.error_class or "").strip(), tuple(question.tags or ())
        only = Filter(repos, error_class, question.severity or "", tags)
        snapshot, lookup = self._reader.snapshot, self._reader.lookup
        return IndexView(snapshot, lookup, only, lambda: self._encoder(snapshot.model or ""))

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        if self._on_stage:
            self._on_stage(name, time.perf_counter() - started)


def _failure_to_explain(
    failures: list[RankedFailure], asked_for: int | None, culprit: int | None
) -> int:
    """Return the index of the failure asked for, else of the one that ended the run.

    Where none did, it is the one with a team's fix, or answered, or best, or last.
    """
    if asked_for:
        return min(asked_for, len(failures)) - 1
    if culprit is not None:
        return culprit
    if (fixed := latest_fixed([one.ranking for one in failures])) is not None:
        return fixed
    scores = [_claim(one.ranking) for one in failures]
    if all(one.ranking.verdict == "no-match" for one in failures):
        return max(len(failures) - 1, 0)  # A run mostly ends at what failed it.
    return scores.index(max(scores))


def _claim(ranking: Ranking) -> float:
    """Return a failure's claim to be explained. An agent's fix yields to any other answer."""
    if isinstance(ranking, UnconfirmedRanking):
        return ANSWER_FROM
    return 1.0 if ranking.verdict == "answered" else ranking.score
