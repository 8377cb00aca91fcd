"""How an answer names a record, and credits it."""

from index.record import DOCUMENT_SOURCES, Record
from rag.answer.draft import Draft
from rag.answer.markdown import code, one_line

_CREDITS = {
    "handbook": "from whyerr's handbook, which is model-written",
    "manual": "from the project's manual",
    "document": "from your team's documents",
    "team": "written by your team",
    "scan": "scanned from the source code",
}


def name_of(record: Record, limit: int) -> str:
    message = code(record.error_message, limit)
    if not record.title:
        return f"{message} in {code(record.repo)}"
    title = f'"{one_line(record.title.replace("`", ""), 160)}" in {code(record.repo)}'
    # A page's entry has several messages, of which the first may not be the user's.
    return title if record.source in DOCUMENT_SOURCES else f"{title}: {message}"


def source_line(draft: Draft, record: Record) -> None:
    text = f"Source: record {code(record.id)}"
    if record.is_errlookups:
        date = f" of {record.analyzed_at[:10]}" if record.analyzed_at else ""
        text += f", ErrLookup's AI-assisted analysis{date}"
    elif record.source in _CREDITS:
        text += f", {_CREDITS[record.source]}"
    if record.source == "scan" and record.version:
        text += f" of version {code(record.version, 40)}"
    if record.reproduced_with:
        text += f"; reproduced and fixed with {one_line(record.reproduced_with, 120)}"
    if record.owner:
        text += f". Owner: {one_line(record.owner, 120)}"
    draft.say("note", f"{text}.")
    if record.url:
        label = "The official page" if record.source == "handbook" else record.title or "Its page"
        draft.say("link", one_line(label, 160), url=record.url)
    if record.errlookup_url:
        draft.say("link", "This record on ErrLookup", url=record.errlookup_url)
