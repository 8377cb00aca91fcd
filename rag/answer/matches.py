"""Turn ranked candidates into matches: the record to show for each, and why it matched."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from index.record import Record
from index.text.template import parse_template
from rag.answer.markdown import one_line
from rag.model import Match, MatchType
from rag.rank.decision import Ranked
from rag.retrieve import Candidate, IndexView


@dataclass(frozen=True, eq=False)
class Result:
    """A match, with the record that it shows."""

    match: Match
    record: Record
    candidate: Candidate | None = None  # Unless it was asked for by its id.

    def in_place_of(self, other: "Result") -> "Result":
        """Return a copy with the other's score and role."""
        standing = {"score": other.match.score, "role": other.match.role}
        return replace(self, match=self.match.model_copy(update=standing))


Loader = Callable[[Ranked], Result | None]  # `load_result` for one view, with a cache.


def load_distinct(load: Loader, ranked: list[Ranked], limit: int) -> list[Result]:
    """Load up to `limit` records. Of two for one error, keep the one with more advice."""
    results: list[Result] = []
    for item in ranked:
        if len(results) == limit:
            break
        if (new := load(item)) is None:
            continue
        at = next((n for n, old in enumerate(results) if _same_error(new.record, old.record)), None)
        if at is None:
            results.append(new)
        elif advice(new.record) > advice(results[at].record):
            results[at] = new.in_place_of(results[at])
    return results


def load_result(view: IndexView, item: Ranked) -> Result | None:
    """Load a candidate's record, or return None if it was removed a moment ago."""
    frame, number = item.candidate.frame, item.candidate.entry.number
    record = view.lookup.record(frame.place.record_id) if frame else view.lookup.record_of(number)
    if record is None:
        return None
    record = _documented_copy(view, item.candidate, record)
    return Result(_match(view, item, record), record, item.candidate)


def advice(record: Record) -> tuple[bool, ...]:
    """Return a sort key: a person's fix beats a record's own advice, and that an agent's fix."""
    trusted = bool(record.trusted_fixes)
    return trusted, trusted or record.has_own_advice, bool(record.team_fixes)


def _documented_copy(view: IndexView, candidate: Candidate, record: Record) -> Record:
    """Return a documented copy of the message if there is one, unless a frame rules it out."""
    if not any(advice(record)):
        for copy in view.lookup.documented_copies(candidate.entry.family, view.filter):
            if not candidate.frame or _same_error(copy, record):
                return copy
    return record


def _same_error(a: Record, b: Record) -> bool:
    """Whether both are one message in one file. An installed path ends the repository's."""
    if a.id == b.id:
        return True
    if not a.file_path or a.error_code != b.error_code:
        return False
    short, long = sorted([f"/{a.file_path}", f"/{b.file_path}"], key=len)
    if not long.endswith(short) or a.provenance.kind.is_document or b.provenance.kind.is_document:
        return False
    if a.repo.lower() != b.repo.lower() and (a.documented == b.documented or short.count("/") < 2):
        return False
    words = parse_template(a.error_message).words
    same_words = bool(words) and words == parse_template(b.error_message).words
    return a.error_message == b.error_message or (same_words and a.documented != b.documented)


def plain_match(record: Record) -> Match:
    """Return the match for a record that was asked for by its id."""
    runbook = record.runbook
    return Match(
        id=record.id,
        repo=record.repo,
        message=record.error_message,
        url=record.link,
        score=1.0,
        match_type="exact-code",
        role="cause",
        values={},
        why="asked for by its id",
        code=record.error_code,
        analyzed_at=record.analyzed_at,
        errlookup_url=record.errlookup_url,
        source=record.source,
        title=record.title,
        owner=record.owner,
        ticket=runbook.ticket or None,
        status=runbook.status or None,
        deprecated=runbook.is_deprecated,
        unconfirmed=record.is_unconfirmed,
    )


def _match(view: IndexView, item: Ranked, record: Record) -> Match:
    candidate = item.candidate
    match = plain_match(record)
    match.score, match.role = round(item.score, 3), item.role
    match.match_type, match.why = _reason(candidate)
    match.other_places = max(0, view.lookup.count_places(candidate.entry.family) - 1)
    alignment, message = candidate.alignment, candidate.message
    if alignment and alignment.missing <= alignment.matched:
        match.values, match.matched_text = alignment.values(), alignment.span()
    elif candidate.quoted and message and message.error_class:
        slots = parse_template(candidate.entry.message).slots
        if len(slots) == 1:
            match.values = {slots[0].name: message.text.partition("\n")[0]}
    return match


def _reason(candidate: Candidate) -> tuple[MatchType, str]:
    alignment, relevance = candidate.alignment, candidate.relevance
    file = candidate.frame and candidate.frame.place.path.rpartition("/")[2]
    frame = f", and the trace passes through {file}" if candidate.frame else ""
    if candidate.reason:
        return "fuzzy", candidate.reason
    if candidate.has_own_code:
        return "exact-code", f"has the code {candidate.code}"
    if alignment and alignment.whole:
        return "pattern", f"its message is there in full{frame}"
    if candidate.quoted:
        return "frame", f"the trace ends in {file}, at the line that raises it"
    if alignment and not round(alignment.missing, 3) and len(alignment.pairs) > 2:
        return "pattern", f"its message is there, cut off{frame}"
    if alignment and alignment.matched > alignment.missing:
        counts = f"{len(alignment.pairs)} of its message's {len(alignment.template.words)} words"
        return "fuzzy", f"{counts} are there, in order{frame}"
    shared = one_line(", ".join(relevance.shared_words[:6]), 80) if relevance else ""
    if relevance and relevance.similarity is not None:
        return "semantic", "near in meaning" + (f", and has the words {shared}" if shared else "")
    return "fuzzy", f"has the words {shared}" if shared else "has some words in common"
