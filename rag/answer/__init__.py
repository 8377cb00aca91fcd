"""Stage 4. From a ranking to the answer: its matches, and cited quotes from their records."""

from collections.abc import Sequence

from index.record import Record
from rag.answer.draft import Draft
from rag.answer.markdown import to_markdown
from rag.answer.matches import Found, find_documentation, find_records, plain_match
from rag.answer.writing import write, write_no_match
from rag.model import Answer, Intent, Verdict
from rag.rank import Ranking, verdict_for
from rag.retrieve import IndexView


def answer(view: IndexView, ranking: Ranking, intent: Intent, limit: int, choice: int) -> Answer:
    """`choice` is the match to explain: the first, unless the user has picked another."""
    listed = [] if ranking.verdict == "no-match" else ranking.ranked
    found = find_records(view, listed, max(limit, choice + 1))
    if not found:
        draft = write_no_match(filtered=bool(view.only), records=view.search.size)
        return _finish(view, "no-match", draft, [], intent)
    choice = min(choice, len(found) - 1)
    verdict = verdict_for(found[choice].match.score)
    draft = write(
        verdict,
        found,
        intent,
        chosen=choice,
        documentation=find_documentation(view, found[choice].record),
        unknown_cause="" if choice else ranking.unknown_cause,
    )
    found.insert(0, found.pop(choice))
    return _finish(view, verdict, draft, found[:limit], intent)


def answer_about(
    view: IndexView, records: Sequence[Record], intent: Intent, verdict: Verdict
) -> Answer:
    """About the first record, with the others as its wrappers."""
    found = [Found(plain_match(record), record) for record in records]
    for wrapper in found[1:]:
        wrapper.match.role = "wrapper"
    documentation = find_documentation(view, records[0])
    draft = write(verdict, found, intent, documentation=documentation, scored=False)
    return _finish(view, verdict, draft, found, intent)


def _finish(
    view: IndexView, verdict: Verdict, draft: Draft, found: list[Found], intent: Intent
) -> Answer:
    return Answer(
        verdict=verdict,
        answer=to_markdown(draft.blocks),
        matches=[item.match for item in found],
        citations=draft.citations,
        dataset_version=view.search.dataset_version,
        blocks=draft.blocks,
        intent=intent,
    )
