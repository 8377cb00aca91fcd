"""The team's own fixes. People's lead an answer, and an agent's follow until they are confirmed."""

import re
from collections.abc import Iterable
from typing import Any

from index.entry import Entry
from index.record import Reach, Record, TeamFix
from rag.answer.draft import Draft, excerpt
from rag.answer.markdown import code
from rag.answer.prose import lines_and_code
from rag.retrieve import IndexView
from rag.retrieve.pairing import Text
from rag.retrieve.structural import best_wording

_NEVER_ESCAPED = re.compile(r"[^\\'\x00-\x1f\x7f-\U0010ffff]+")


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
    text = Text(fixed.error_message)
    for entry in entries:
        if entry.document_source == "document":
            _, alignment = best_wording(view, entry, text)
            if alignment and alignment.whole and not (alignment.negated or alignment.only_in_class):
                return view.lookup.record_of(entry.number)
    return None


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
        citation = draft.cite(record, "teamFixes", _quote(fix), unconfirmed=unconfirmed)
        part_of: dict[str, Any] = {"citation": citation, "fix_id": fix.id, "fix_at": fix.at}
        part_of["unconfirmed"] = unconfirmed
        for kind, text, language in lines_and_code(fix.text):
            draft.say(kind, text, language=language or None, **part_of)
        draft.say("note", _byline(fix, record.reach), **part_of)
    return bool(fixes)


def _quote(fix: TeamFix) -> str:
    """Return a part that stands verbatim both in the fix's text and in its repr."""
    printed = repr(fix.text)
    lines = (line.strip() for line in fix.text.split("\n"))
    whole = (line for line in lines if line and line[:3] not in ("```", "~~~") and line in printed)
    part = next(whole, "") or max(_NEVER_ESCAPED.findall(fix.text), key=len, default="").strip()
    return excerpt(part) or fix.id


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
