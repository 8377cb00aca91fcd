"""The team's own fixes, which lead an answer."""

import re
from collections.abc import Iterable
from typing import Any

from index.record import Reach, Record, TeamFix
from rag.answer.draft import Draft, excerpt
from rag.answer.markdown import code
from rag.answer.prose import lines_and_code

_NEVER_ESCAPED = re.compile(r"[^\\'\x00-\x1f\x7f-\U0010ffff]+")


def team_fixes(draft: Draft, records: Iterable[Record]) -> bool:
    """Write the fixes in full, and return whether there are any. Narrow and new ones lead."""
    by_id = {fix.id: (record, fix) for record in records for fix in record.team_fixes}
    fixes = sorted(by_id.values(), key=lambda x: (bool(x[0].reach), x[1].at), reverse=True)
    if fixes:
        draft.say("heading", "Your team's fixes" if fixes[1:] else "Your team's fix")
    for record, fix in fixes:
        citation = draft.cite(record, "teamFixes", _quote(fix))
        part_of: dict[str, Any] = {"citation": citation, "fix_id": fix.id, "fix_at": fix.at}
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
    return f"Written{by}{on}{f', for {place}' if place else ''}."
