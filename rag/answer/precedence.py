"""Whose fix comes first, where several records treat one error."""

from dataclasses import dataclass, replace

from index.entry import Entry
from index.provenance import Rank
from index.record import Record
from index.text.template import parse_template, short_class
from rag.answer.matches import Finder, Found, find_records, finder, plain_match
from rag.rank import Ranked
from rag.retrieve import Candidate, IndexView
from rag.retrieve.alignment import Text
from rag.retrieve.form import best_wording

_FIXED, _UNDOCUMENTED = min(Rank) - 1, max(Rank) + 1  # Before and after every other rank.
_RAISED_IT_FROM = 0.5  # Without a frame, how likely a project's record must be to be the place.
_SAME_FROM = 18.0  # The least summed idf of words in common that makes two messages one error.
_MAX_TWINS = 6
_OF_THE_RECORD = {
    "id",
    "message",
    "url",
    "analyzed_at",
    "errlookup_url",
    "source",
    "title",
    "owner",
}
_COMPARED_FOR_A_QUESTION = 5


@dataclass(frozen=True)
class Selection:
    found: list[Found]  # In the order in which they are offered.
    twins: list[Found]  # Those after the first that treat the same error,
    place: Found | None  # and the one of them that says where it was raised.


def select(view: IndexView, ranked: list[Ranked], limit: int) -> Selection:
    """The team's fix and its own record, then that of the very place, the manual, the handbook."""
    find = finder(view)
    found = find_records(find, ranked, limit)
    if not found:
        return Selection([], [], None)
    first = _copy_with_fixes(view, found[0])
    found = [
        first,
        *(one for one in found[1:] if one.match.role == "wrapper" or not _near_miss(one)),
    ]
    twins = [one for item in _twins(view, first, ranked) if (one := find(item))]
    twins = [
        *_made_for_it(view, find, first, ranked),
        *(one for one in twins if not _near_miss(one)),
    ]
    group = list({one.record.id: one for one in [*twins[::-1], first]}.values())[::-1]
    sources = {one.record.source for one in group}
    if len(sources) == 1 and not any(one.record.team_fixes for one in group[1:]):
        # Within a source, the ranking stands.
        return Selection(found, [one for one in found[1:] if one in group], None)
    group.sort(key=lambda one: _precedence(one, first))
    best = group[0].in_place_of(first)
    twins = [one for one in group[1:] if one.record.documented or _raised_it(one, first)]
    twins = [one for one in twins if not _near_miss(one)]
    for twin in twins:
        twin.match.role = "related"
    ids = {one.record.id for one in [best, *twins]}
    rest = [one for one in found if one.record.id not in ids and one is not first]
    wrappers = [one for one in rest if one.match.role == "wrapper"]
    others = [one for one in rest if one.match.role != "wrapper"]
    places = [one for one in twins if _raised_it(one, first)]
    place = None if _raised_it(best, first) else next(iter(places), None)
    return Selection([best, *wrappers, *twins, *others], twins, place)


def _copy_with_fixes(view: IndexView, one: Found) -> Found:
    """A project's copies of a message make one match, unless a frame tells them apart."""
    if one.record.team_fixes or not one.candidate or one.candidate.frame:
        return one
    copy = view.lookup.copy_with_fixes(one.candidate.entry.family, view.only)
    if not copy or copy.error_code != one.record.error_code:
        return one
    own = plain_match(copy).model_dump(include=_OF_THE_RECORD, by_alias=False)
    return replace(one, record=copy, match=one.match.model_copy(update=own))


def _made_for_it(view: IndexView, find: Finder, first: Found, ranked: list[Ranked]) -> list[Found]:
    """The team's records of this very message, of which `first` may know no more than the class."""
    message = first.candidate and first.candidate.message
    exact = [
        item
        for item in ranked[1:]
        if message and item.candidate.message is message and _says_the_same(item.candidate)
    ]
    fixed = view.lookup.fixes_by_entry([item.candidate.entry.number for item in exact])
    found = (find(item) for item in exact if item.candidate.entry.number in fixed)
    return [one for one in found if one and one.record.source == "team"]


def _says_the_same(candidate: Candidate) -> bool:
    """Whether the message has the record's words, and its class and example values too."""
    found, own_class = candidate.alignment, candidate.entry.error_class
    printed = short_class(candidate.message.error_class) if candidate.message else ""
    if not found or not found.fills_clause or (own_class and printed and own_class != printed):
        return False
    return all(same for _, same in found.examples())


def _near_miss(one: Found) -> bool:
    """The team left its values in the message on purpose: a fix for 'tenant' is none for 'user'."""
    candidate = one.candidate
    if not candidate or not candidate.message or one.record.source != "team":
        return False
    return not candidate.has_own_code and not _says_the_same(candidate)


def _twins(view: IndexView, first: Found, ranked: list[Ranked]) -> list[Ranked]:
    if first.candidate and first.candidate.message:
        return [item for item in ranked if item.is_twin][:_MAX_TWINS]
    return [
        item
        for item in ranked[1:_COMPARED_FOR_A_QUESTION]
        if item.candidate.entry.documented
        and first.candidate
        and item.candidate.entry.document_source != first.candidate.entry.document_source
        and _shared_weight(view, first.record, item.candidate.entry)
    ]


def _precedence(one: Found, first: Found) -> int:
    if not one.record.documented:
        return _UNDOCUMENTED
    if one.record.team_fixes:
        return Rank.OTHER if _near_miss(one) else _FIXED
    rank = one.record.provenance.kind.rank
    is_about_the_place = one is first or _raised_it(one, first)
    return Rank.OTHER if rank is Rank.UPSTREAM and not is_about_the_place else rank


def _raised_it(one: Found, first: Found) -> bool:
    """Many projects have the words of an everyday error, and only one printed them."""
    if not one.candidate or not one.candidate.entry.from_code:
        return False
    return one is first or bool(one.candidate.frame) or one.match.score >= _RAISED_IT_FROM


def find_documentation(view: IndexView, record: Record, twins: list[Found]) -> Record | None:
    """For a bare record: another record that documents the same error."""
    if record.has_own_advice:
        return None
    if documented := [twin.record for twin in twins if twin.record.has_own_advice]:
        return documented[0]
    if record.team_fixes:
        return None
    hits = view.search.by_template(parse_template(record.error_message).words, 12, view.only)
    weights = {
        entry.number: _shared_weight(view, record, entry)
        for entry in view.lookup.entries(hits)
        if entry.documented
    }
    best = max(weights, key=weights.__getitem__, default=None)
    return view.lookup.record_of(best) if best and weights[best] else None


def _shared_weight(view: IndexView, record: Record, entry: Entry) -> float:
    """How much of their messages two records share, if that makes them one error; else 0."""
    own = parse_template(record.error_message).words
    _, found = best_wording(view, entry, Text(record.error_message[:600]))
    if not found or found.negated:
        return 0.0
    if found.template.words == own and entry.repo.lower() == record.repo.lower():
        return found.matched
    classes = {
        entry.error_class or found.template.label_class,
        short_class(record.error_class or ""),
    }
    # Nearly half of the one, and three quarters of the other.
    enough = max(
        _SAME_FROM, 0.45 * sum(map(view.search.idf, own)), 3 * (found.missing + found.cut_off)
    )
    return found.matched if found.matched >= enough and len(classes - {""}) <= 1 else 0.0
