"""From ranked candidates to matches: the record to show for each, and why it matched."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from index.record import Record
from index.text.template import parse_template
from rag.answer.markdown import one_line
from rag.model import Match, MatchType
from rag.rank import Ranked
from rag.retrieve import Candidate, IndexView


@dataclass(frozen=True, eq=False)
class Found:
    match: Match
    record: Record
    candidate: Candidate | None = None  # Unless it was asked for by its id.

    def in_place_of(self, other: "Found") -> "Found":
        standing = {"score": other.match.score, "role": other.match.role}
        return replace(self, match=self.match.model_copy(update=standing))


Finder = Callable[[Ranked], Found | None]


def finder(view: IndexView) -> Finder:
    """Loads each record once, though it may be both a match and the first one's twin."""
    loaded: dict[Ranked, Found | None] = {}

    def find(item: Ranked) -> Found | None:
        if item not in loaded:
            loaded[item] = _find_record(view, item)
        return loaded[item]

    return find


def find_records(find: Finder, ranked: list[Ranked], limit: int) -> list[Found]:
    found: list[Found] = []
    for item in ranked:
        if len(found) == limit:
            break
        if (new := find(item)) is None:
            continue
        same = next((n for n, old in enumerate(found) if _same_error(new.record, old.record)), None)
        if same is None:
            found.append(new)
        elif _advice(new.record) > _advice(found[same].record):
            found[same] = new.in_place_of(found[same])
    return found


def _find_record(view: IndexView, item: Ranked) -> Found | None:
    """None if it was removed a moment ago."""
    frame, number = item.candidate.frame, item.candidate.entry.number
    record = view.lookup.record(frame.place.record_id) if frame else view.lookup.record_of(number)
    if record is None:
        return None
    record = _documented_copy(view, item.candidate, record)
    return Found(_match(view, item, record), record, item.candidate)


def _advice(record: Record) -> tuple[bool, bool]:
    """Of two records of one error, the one with the greater advice is shown."""
    return bool(record.team_fixes), record.documented


def _documented_copy(view: IndexView, candidate: Candidate, record: Record) -> Record:
    """Of a message's copies in a project, a documented one, unless a frame names another file."""
    if not any(_advice(record)):
        for copy in view.lookup.documented_copies(candidate.entry.family, view.only):
            if not candidate.frame or _same_error(copy, record):
                return copy
    return record


def _same_error(a: Record, b: Record) -> bool:
    """One message in one file. An installed path is only the end of the repository's."""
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
    return a.error_message == b.error_message or bool(
        words and words == parse_template(b.error_message).words and a.documented != b.documented
    )


def plain_match(record: Record) -> Match:
    """For a record that was asked for by its id."""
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
    )


def _match(view: IndexView, item: Ranked, record: Record) -> Match:
    candidate = item.candidate
    match = plain_match(record)
    match.score, match.role = round(item.score, 3), item.role
    match.match_type, match.why = _reason(candidate)
    match.other_places = max(0, view.lookup.count_places(candidate.entry.family) - 1)
    found, message = candidate.alignment, candidate.message
    if found and found.missing <= found.matched:
        match.values, match.matched_text = found.values(), found.span()
    elif candidate.quoted and message and message.error_class:
        slots = parse_template(candidate.entry.message).slots
        if len(slots) == 1:
            match.values = {slots[0].name: message.text.partition("\n")[0]}
    return match


def _reason(candidate: Candidate) -> tuple[MatchType, str]:
    found, topic = candidate.alignment, candidate.topic
    file = candidate.frame and candidate.frame.place.path.rpartition("/")[2]
    frame = f", and the trace passes through {file}" if candidate.frame else ""
    if candidate.has_own_code:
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
