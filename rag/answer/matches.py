"""From ranked candidates to matches: the record to show for each, and why it matched."""

from dataclasses import dataclass

from index.record import Record
from index.text.template import parse_template, short_class
from rag.answer.markdown import one_line
from rag.model import Match, MatchType
from rag.rank import Ranked
from rag.retrieve import Candidate, IndexView
from rag.retrieve.alignment import Text, align

_TWIN_FROM = 18.0  # The least summed rarity of words in common that makes two messages one error.


@dataclass(frozen=True)
class Found:
    match: Match
    record: Record


def find_records(view: IndexView, ranked: list[Ranked], limit: int) -> list[Found]:
    found: list[Found] = []
    for item in ranked:
        if len(found) == limit:
            break
        frame = item.candidate.frame
        number = item.candidate.entry.number
        record = (
            view.lookup.record(frame.place.record_id) if frame else view.lookup.record_of(number)
        )
        if record is None:  # Removed a moment ago.
            continue
        record = _documented_copy(view, item.candidate, record)
        same = next((n for n, other in enumerate(found) if _same_error(record, other.record)), None)
        if same is None:
            found.append(Found(_match(view, item, record), record))
        elif record.documented and not found[same].record.documented:
            shown = found[same].match
            match = _match(view, item, record).model_copy(
                update={"score": shown.score, "role": shown.role}
            )
            found[same] = Found(match, record)
    return found


def _documented_copy(view: IndexView, candidate: Candidate, record: Record) -> Record:
    """Of a message's copies in a project, a documented one, unless a frame names another file."""
    if not record.documented:
        for copy in view.lookup.documented_copies(candidate.entry.family, view.only):
            if not candidate.frame or _same_error(copy, record):
                return copy
    return record


def _same_error(a: Record, b: Record) -> bool:
    """One message in one file. An installed path is only the end of the repository's."""
    short, long = sorted([f"/{a.file_path}", f"/{b.file_path}"], key=len)
    if a.id == b.id:
        return True
    if not (a.file_path and long.endswith(short)) or a.error_code != b.error_code:
        return False
    if a.repo.lower() != b.repo.lower() and (a.documented == b.documented or short.count("/") < 2):
        return False
    words = parse_template(a.error_message).words
    return a.error_message == b.error_message or bool(
        words and words == parse_template(b.error_message).words and a.documented != b.documented
    )


def find_documentation(view: IndexView, record: Record) -> Record | None:
    """For a bare record: another record that documents the same error."""
    if record.documented:
        return None
    text = Text(record.error_message[:600])
    own = parse_template(record.error_message).words
    whole = sum(map(view.search.rarity, own))
    best, best_weight = None, 0.0
    for entry in view.lookup.entries(view.search.by_template(own, 12, view.only)):
        found = entry.documented and align(parse_template(entry.message), text, view.search.rarity)
        if not found or found.matched <= best_weight:
            continue
        classes = {
            entry.error_class or found.template.label_class,
            short_class(record.error_class or ""),
        }
        own_project = entry.repo.lower() == record.repo.lower()
        same_words = found.template.words == own and own_project
        most = found.matched >= max(_TWIN_FROM, 0.45 * whole, 3 * (found.missing + found.cut_off))
        if same_words or (most and len(classes - {""}) <= 1):
            best, best_weight = entry, found.matched
    return view.lookup.record_of(best.number) if best else None


def plain_match(record: Record) -> Match:
    """For a record that was asked for by its id."""
    return Match(
        id=record.id,
        repo=record.repo,
        message=record.error_message,
        url=record.source_url,
        score=1.0,
        match_type="exact-code",
        role="cause",
        values={},
        why="asked for by its id",
        code=record.error_code,
        analyzed_at=record.analyzed_at,
        errlookup_url=record.errlookup_url,
        source=record.source,
    )


def _match(view: IndexView, item: Ranked, record: Record) -> Match:
    candidate = item.candidate
    match = plain_match(record)
    match.score, match.role = round(item.score, 3), item.role
    match.match_type, match.why = _reason(candidate)
    match.other_places = max(0, view.lookup.count_places(candidate.entry.family) - 1)
    found, slots = candidate.alignment, parse_template(candidate.entry.message).slots
    if found and found.missing <= found.matched:
        match.values, match.matched_text = found.values(), found.span()
    elif (
        candidate.quoted and candidate.message and candidate.message.error_class and len(slots) == 1
    ):
        match.values = {slots[0].name: candidate.message.text.partition("\n")[0]}
    return match


def _reason(candidate: Candidate) -> tuple[MatchType, str]:
    found, topic = candidate.alignment, candidate.topic
    file = candidate.frame and candidate.frame.place.path.rpartition("/")[2]
    frame = f", and the trace passes through {file}" if candidate.frame else ""
    if candidate.code and candidate.code == candidate.entry.error_code:
        return "exact-code", f"has the code {candidate.code}"
    if found and found.whole:
        return "pattern", f"its message is there in full{frame}"
    if candidate.quoted:
        return "frame", f"the trace ends in {file}, at the line that raises it"
    if found and not round(found.missing, 3) and len(found.pairs) > 2:
        return "pattern", f"its message is there, cut off{frame}"
    if found and found.matched > found.missing:
        counts = f"{len(found.pairs)} of its message's {len(found.template.words)} words"
        return "fuzzy", f"{counts} are there, in order{frame}"
    shared = one_line(", ".join(topic.shared[:6]), 80) if topic else ""
    if topic and topic.similarity is not None:
        return "semantic", "near in meaning" + (f", and has the words {shared}" if shared else "")
    return "fuzzy", f"has the words {shared}" if shared else "has some words in common"
