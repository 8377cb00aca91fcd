"""Answer "which errors can the scheduler raise?" with the records of that part of a system."""

from index.entry import C_SUFFIXES, JAVASCRIPT_SUFFIXES, PYTHON_SUFFIXES
from index.record import Record
from index.text.stems import stems
from index.text.words import with_identifiers
from rag.answer.draft import Draft
from rag.answer.markdown import code
from rag.answer.matches import Result, plain_match
from rag.answer.naming import name_of
from rag.retrieve import IndexView

_MAX_HITS = 100  # Entries with documentation, and as many without.
_SOURCE_SUFFIXES = (*PYTHON_SUFFIXES, "go", "rs", "java", *JAVASCRIPT_SUFFIXES, *C_SUFFIXES)
_RAISED_THERE, _MENTIONED = 0.9, 0.5  # Scores. They are no estimates: the list is a look-up.


def find_raised(view: IndexView, part: list[str]) -> list[Result]:
    """Return the records whose project, path, function or tags name the part, then mentions."""
    wanted = set(stems(" ".join(part)))
    if not wanted:
        return []
    weights = {stem: 1.0 for stem, count in view.snapshot.keywords(part).values() if count}
    numbers: list[int] = []
    for documented in (True, False):
        numbers += view.snapshot.by_keywords(weights, _MAX_HITS, view.filter, documented=documented)
    for name in dict.fromkeys([part[-1], "_".join(part), *part[-2:-1]]):
        for suffix in _SOURCE_SUFFIXES:
            numbers += list(view.snapshot.by_file(f"{name}.{suffix}", view.filter))[:_MAX_HITS]
    found: dict[tuple[str, str], Result] = {}
    for record in filter(None, map(view.lookup.record_of, dict.fromkeys(numbers))):
        place = _stems(record.repo, record.file_path, record.function_name, *(record.tags or ()))
        if wanted <= place or wanted <= place | _stems(record.error_message, *record.prose):
            match = plain_match(record)
            match.match_type, match.role = "fuzzy", "related"
            match.score = _RAISED_THERE if wanted <= place else _MENTIONED
            match.why = f"{'comes from' if wanted <= place else 'mentions'} {' '.join(part)}"
            found.setdefault((record.repo, record.error_message), Result(match, record))
    return sorted(found.values(), key=lambda one: (-one.match.score, not one.record.documented))


def _stems(*texts: str | None) -> set[str]:
    return set(stems(with_identifiers(" ".join(filter(None, texts))[:4000])))


def write_list(part: list[str], found: list[Result], limit: int) -> Draft:
    draft, name, heading = Draft(), code(" ".join(part)), ""
    for number, one in enumerate(found[:limit], 1):
        is_there = one.match.score == _RAISED_THERE
        if heading != (new := f"Errors {'of' if is_there else 'whose records mention'} {name}"):
            draft.say("heading", heading := new)
        draft.mention("step", name_of(one.record, 140) + _at(one.record), one.record, number=number)
    more = f"I found {len(found) - limit} more; name the project or file to narrow it. "
    draft.say(
        "text",
        f"{more * (len(found) > limit)}It may raise others that I have no record of. "
        'Say "the first one", or paste an error, for its cause and fix.',
    )
    return draft


def _at(record: Record) -> str:
    if not record.file_path or not record.line_number:
        return ""
    return f", at {code(f'{record.file_path}:{record.line_number}', 400)}"
