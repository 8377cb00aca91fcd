"""The team's own fixes. People's lead an answer, and an agent's follow until they are confirmed."""

from collections.abc import Iterable
from typing import Any

from index.entry import Entry
from index.record import Reach, Record, TeamFix
from rag.answer.draft import Draft, nested_quote
from rag.answer.markdown import code
from rag.answer.prose import lines_and_code
from rag.retrieve import IndexView
from rag.retrieve.pairing import Text
from rag.retrieve.structural import best_wording


def team_fixes(draft: Draft, records: Iterable[Record]) -> bool:
    """Write the fixes that people wrote or confirmed, and return whether there are any."""
    return _write(draft, records, ("Your team's fix", "Your team's fixes"), unconfirmed=False)


def unconfirmed_fixes(draft: Draft, records: Iterable[Record]) -> bool:
    """Write the other fixes, and return whether there are any. They go after a record's steps."""
    headings = "Unconfirmed fix by a coding agent", "Unconfirmed fixes by coding agents"
    return _write(draft, records, headings, unconfirmed=True)


def is_the_teams(view: IndexView, entry: Entry) -> bool:
    """Whether it is a team's document or has a team's fix, which an answer never leaves out."""
    return entry.document_source == "document" or bool(view.lookup.fixes_by_entry([entry.number]))


def team_document(view: IndexView, fixed: Record, entries: Iterable[Entry]) -> Record | None:
    """Return the team's document that quotes a fix's message, for an answer without the paste."""
    for entry in entries:
        if entry.document_source == "document" and is_quoted_by(view, fixed, entry):
            return view.lookup.record_of(entry.number)
    return None


def is_quoted_by(view: IndexView, record: Record, entry: Entry) -> bool:
    """Whether the record's message has the whole of one of the entry's."""
    _, found = best_wording(view, entry, Text(record.error_message))
    return bool(found and found.whole and not (found.negated or found.only_in_class))


def _write(
    draft: Draft, records: Iterable[Record], headings: tuple[str, str], *, unconfirmed: bool
) -> bool:
    """Write the fixes in full, under the heading for one or many. Narrow and new ones lead."""
    by_id = {
        fix.id: (record, fix)
        for record in records
        for fix in record.team_fixes
        if fix.unconfirmed == unconfirmed
    }
    fixes = sorted(by_id.values(), key=lambda x: (bool(x[0].reach), x[1].at), reverse=True)
    if fixes:
        draft.say("heading", headings[len(fixes) > 1], unconfirmed=unconfirmed)
    for record, fix in fixes:
        quote = nested_quote(fix.text) or fix.id
        citation = draft.cite(record, "teamFixes", quote, unconfirmed=unconfirmed)
        part_of: dict[str, Any] = {"citation": citation, "fix_id": fix.id, "fix_at": fix.at}
        part_of["unconfirmed"] = unconfirmed
        for kind, text, language in lines_and_code(fix.text):
            draft.say(kind, text, language=language or None, **part_of)
        draft.say("note", _byline(fix, record.reach), **part_of)
    return bool(fixes)


def _byline(fix: TeamFix, reach: Reach | None) -> str:
    author = code(fix.author, 100) if fix.author and fix.author.strip() else ""
    if fix.agent:
        author = f"a coding agent ({author})" if author else "a coding agent"
    by, on = f" by {author}" * bool(author), f" on {fix.at[:10]}" * bool(fix.at)
    place = " in ".join(code(name, 80) for name in reach.place) if reach else ""
    return f"Written{by}{on}{f', for {place}' if place else ''}.{_standing(fix)}"


def _standing(fix: TeamFix) -> str:
    if fix.confirmed_at:
        name = (fix.confirmed_by or "").strip()
        return f" Confirmed{f' by {code(name, 100)}' if name else ''} on {fix.confirmed_at[:10]}."
    # It names no command, which an agent that reads the answer would run.
    return f" No person has confirmed fix {code(fix.id)} yet." if fix.agent else ""
