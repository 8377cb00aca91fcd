"""Select the records to show, and whose fix comes first where several treat one error."""

from dataclasses import dataclass, replace
from functools import cache, partial

from index.entry import Entry
from index.provenance import Rank
from index.record import Record
from index.text.template import parse_template, short_class
from rag.answer.matches import Loader, Result, advice, load_distinct, load_result, plain_match
from rag.answer.outline import has_fix, is_unfixed_ticket
from rag.answer.team import is_quoted_by, is_the_teams, team_document
from rag.rank.decision import Ranked
from rag.retrieve import Candidate, IndexView
from rag.retrieve.pairing import Text
from rag.retrieve.structural import best_wording

# Before and after every other rank.
_FIXED = min(Rank) - 1
_DEPRECATED, _TICKET, _UNDOCUMENTED = range(max(Rank) + 1, max(Rank) + 4)
_AS_WELL = 0.8  # Of the first record's score.
_RAISED_IT_FROM = 0.5  # Without a frame, how likely a project's record must be to be the place.
_SAME_FROM = 18.0  # The least summed idf of words in common that makes two messages one error.
_MAX_DUPLICATES = 6
# The fields of a match that differ between copies of a message.
_RECORD_FIELDS = set(
    """id message url analyzed_at errlookup_url source title owner ticket status deprecated
    unconfirmed""".split()
)
_COMPARED_FOR_A_QUESTION = 5


@dataclass(frozen=True)
class Selection:
    results: list[Result]  # In the order in which they are offered.
    duplicates: list[Result]  # The other records of the first one's error.
    place: Result | None  # The one of those that says where it was raised.


def select(view: IndexView, ranked: list[Ranked], limit: int) -> Selection:
    """Load the matches, ordered: team fix, team document, raising project, manual, handbook."""
    load = cache(partial(load_result, view))
    results = load_distinct(load, ranked, limit)
    if not results:
        return Selection([], [], None)
    if _yields(results[0].record):
        results = _current_first(load_distinct(load, ranked, max(limit, _COMPARED_FOR_A_QUESTION)))
    first = _copy_with_fixes(view, results[0])
    if first.record.reach and first.record.trusted_fixes and first.match.score == 1:
        first.match.match_type, first.match.why = "pattern", "your team saved a fix for it"
    results = [first, *(x for x in results[1:] if x.match.role == "wrapper" or not _near_miss(x))]
    duplicates = [x for item in _duplicates(view, first, ranked) if (x := load(item))]
    duplicates = [one for one in duplicates if not _near_miss(one)]
    duplicates = _team_records(view, load, first, ranked) + duplicates + _runbooks(view, first)
    group = list({one.record.id: one for one in [*duplicates[::-1], first]}.values())[::-1]
    sources = {one.record.source for one in group}
    is_uniform = len(sources) == 1 and not any(one.record.team_fixes for one in group[1:])
    if is_uniform and not (group[1:] and _yields(first.record)):
        # Within a source, the ranking stands.
        return Selection(results, [one for one in results[1:] if one in group], None)
    group.sort(key=lambda one: _precedence(one, first))
    best = group[0].in_place_of(first)
    useful = [one for one in group[1:] if _is_useful(one, first)]
    duplicates = [one for one in useful if not _near_miss(one)]
    for duplicate in duplicates:
        duplicate.match.role = "related"
    ids = {one.record.id for one in [best, *duplicates]}
    rest = [one for one in results if one.record.id not in ids and one is not first]
    wrappers = [one for one in rest if one.match.role == "wrapper"]
    others = [one for one in rest if one.match.role != "wrapper"]
    places = [one for one in duplicates if _raised_it(one, first)]
    place = None if _raised_it(best, first) else next(iter(places), None)
    return Selection([best, *wrappers, *duplicates, *others], duplicates, place)


def _yields(record: Record) -> bool:
    """Whether it is deprecated, or a ticket without a fix. A person's fix is always current."""
    is_stale = record.runbook.is_deprecated and not record.trusted_fixes
    return is_stale or is_unfixed_ticket(record)


def _current_first(results: list[Result]) -> list[Result]:
    """Swap the first with a record that has a fix and matches about as well."""
    first = results[0]
    for n, one in enumerate(results):
        is_close = one.match.role != "wrapper" and one.match.score >= _AS_WELL * first.match.score
        if is_close and has_fix(one.record) and not _yields(one.record) and not _near_miss(one):
            return [
                one.in_place_of(first),
                *results[1:n],
                first.in_place_of(one),
                *results[n + 1 :],
            ]
    return results


def _is_useful(duplicate: Result, first: Result) -> bool:
    return bool(duplicate.record.documented or duplicate.match.ticket) or _raised_it(
        duplicate, first
    )


def _copy_with_fixes(view: IndexView, one: Result) -> Result:
    """Swap in a copy of the message that has a team's fix, unless a frame chose this copy."""
    if one.record.trusted_fixes or not one.candidate or one.candidate.frame:
        return one
    copy = view.lookup.copy_with_fixes(one.candidate.entry.family, view.filter)
    if not copy or copy.error_code != one.record.error_code or advice(copy) <= advice(one.record):
        return one
    own = plain_match(copy).model_dump(include=_RECORD_FIELDS, by_alias=False)
    return replace(one, record=copy, match=one.match.model_copy(update=own))


def _team_records(view: IndexView, load: Loader, top: Result, ranked: list[Ranked]) -> list[Result]:
    """Return the team's records of this very message, whatever `top` matched of it."""
    message = top.candidate and top.candidate.message
    same_message = (item for item in ranked[1:] if message and item.candidate.message is message)
    exact = [item for item in same_message if _matches_exactly(item.candidate)]
    fixed = view.lookup.fixes_by_entry([item.candidate.entry.number for item in exact])
    results = (load(item) for item in exact if item.candidate.entry.number in fixed)
    return [one for one in results if one and one.record.source == "team"]


def _runbooks(view: IndexView, first: Result) -> list[Result]:
    """Return the team's runbooks of the error that a question found in another source's words."""
    if not first.candidate or first.candidate.message or _precedence(first, first) <= Rank.TEAM:
        return []
    found = []
    for record in find_runbooks(view, first.record):
        is_written = record.is_own and record.source != "team"
        if is_written and has_fix(record) and not _yields(record):
            match = plain_match(record)
            match.match_type, match.why = "fuzzy", "has the message of a record that fits"
            found.append(Result(match, record).in_place_of(first))
    return found[:_MAX_DUPLICATES]


def _matches_exactly(candidate: Candidate) -> bool:
    """Whether the message has the record's words, and its class and example values too."""
    alignment, own_class = candidate.alignment, candidate.entry.error_class
    printed = short_class(candidate.message.error_class) if candidate.message else ""
    if not alignment or (own_class and printed and own_class != printed):
        return False
    return alignment.fills_clause and all(same for _, same in alignment.examples())


def _near_miss(one: Result) -> bool:
    """Whether it is a team's record with other values: a fix for 'tenant' is none for 'user'."""
    candidate = one.candidate
    if not candidate or not candidate.message or one.record.source != "team":
        return False
    if one.record.reach:  # It is ranked only for its own error.
        return False
    return not candidate.has_own_code and not _matches_exactly(candidate)


def _duplicates(view: IndexView, first: Result, ranked: list[Ranked]) -> list[Ranked]:
    assert first.candidate
    marked = enumerate(item for item in ranked if item.is_duplicate)
    kept = [x for n, x in marked if n < _MAX_DUPLICATES or is_the_teams(view, x.candidate.entry)]
    if first.candidate.message:
        return kept
    return kept + [
        item
        for item in ranked[1:_COMPARED_FOR_A_QUESTION]
        if item.candidate.entry.documented
        and item.candidate.entry.document_source != first.candidate.entry.document_source
        and _shared_idf(view, first.record, item.candidate.entry)
    ]


def _precedence(one: Result, first: Result) -> int:
    """Return the sort key among the records of one error. The lowest comes first."""
    if _yields(one.record):
        return _TICKET if one.match.ticket else _DEPRECATED
    if not (one.record.has_own_advice or one.record.trusted_fixes):
        return _UNDOCUMENTED
    if one.record.trusted_fixes:
        return Rank.OTHER if _near_miss(one) else _FIXED
    rank = one.record.provenance.kind.rank
    is_about_the_place = one is first or _raised_it(one, first)
    return Rank.OTHER if rank is Rank.UPSTREAM and not is_about_the_place else rank


def _raised_it(one: Result, first: Result) -> bool:
    """Whether this record's project printed the error: many have an everyday error's words."""
    if not one.candidate or not one.candidate.entry.from_code:
        return False
    return one is first or bool(one.candidate.frame) or one.match.score >= _RAISED_IT_FROM


def find_documentation(view: IndexView, record: Record, duplicates: list[Result]) -> Record | None:
    """For an undocumented record, return another that documents the same error, if any."""
    if record.has_own_advice:
        return None
    if documented := [one.record for one in duplicates if one.record.has_own_advice]:
        return documented[0]
    if record.trusted_fixes and not record.reach:
        return None
    hits = view.snapshot.by_template(parse_template(record.error_message).words, 12, view.filter)
    documenting = [entry for entry in view.lookup.entries(hits) if entry.documented]
    if record.reach and (document := team_document(view, record, documenting)):
        return document
    weights = {entry.number: _shared_idf(view, record, entry) for entry in documenting}
    same = sorted(filter(weights.get, weights), key=lambda number: -weights[number])
    # A fix with a reach is for its own error alone, and takes along no other error's fix.
    records = (one for one in map(view.lookup.record_of, same) if one and not one.reach)
    return next(
        (one for one in records if one.has_own_advice or (one.trusted_fixes and not record.reach)),
        None,
    )


def find_warning(shown: list[Record], others: list[Record]) -> list[Record]:
    """Return those `shown`, then those of the failure's `others` whose warnings hold for them."""
    holding = [
        one for one in others if one.team_fixes or (one.is_own and not one.runbook.is_deprecated)
    ]
    return list({one.id: one for one in [*shown, *holding]}.values())


def find_runbooks(view: IndexView, record: Record) -> list[Record]:
    """Return the written records of the same message, for where no paste has brought them."""
    hits = view.snapshot.by_template(parse_template(record.error_message).words, 12, view.filter)
    same = (
        entry.number
        for entry in view.lookup.entries(hits)
        if entry.has_examples
        and (is_quoted_by(view, record, entry) or _shared_idf(view, record, entry))
    )
    return list(filter(None, map(view.lookup.record_of, same)))


def _shared_idf(view: IndexView, record: Record, entry: Entry) -> float:
    """Return the idf that two records' messages share if that makes them one error, else 0."""
    own = parse_template(record.error_message).words
    _, alignment = best_wording(view, entry, Text(record.error_message[:600]))
    if not alignment or alignment.negated:
        return 0.0
    if alignment.template.words == own and entry.repo.lower() == record.repo.lower():
        return alignment.matched
    its_class = entry.error_class or alignment.template.label_class
    if its_class and short_class(record.error_class or "") not in ("", its_class):
        return 0.0
    # Nearly half of the one, and three quarters of the other.
    half = 0.45 * sum(map(view.snapshot.idf, own))
    enough = max(_SAME_FROM, half, 3 * (alignment.missing + alignment.cut_off))
    return alignment.matched if alignment.matched >= enough else 0.0
