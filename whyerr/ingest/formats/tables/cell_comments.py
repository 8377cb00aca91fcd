"""Read the notes and threaded comments on a sheet's cells, without their authors."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from openpyxl.utils.cell import coordinate_to_tuple

from whyerr.ingest.formats.tables.display import shown
from whyerr.ingest.formats.tables.parts import Parts

Comments = dict[int, dict[int, list[str]]]  # By row and position.
# Google Sheets writes a thread as one note, with a signature above or below each comment.
_SIGNATURE = re.compile(
    r"^(?:(?:={6}|-{6})\nID#\S+\n.{0,100}\(\d{4}-[\d: -]{5,20}\)|\t-\S.{0,100}|----)$", re.M
)


def read_comments(parts: Parts) -> Comments:
    threads = [
        (element.get("ref"), element.findtext("{*}text", ""))
        for _, element in parts.elements("threadedComment", "threadedComment")
    ]
    # Beside a thread, Excel saves a note that tells its older versions to upgrade.
    threaded = {cell for cell, _ in threads}
    notes = [note for note in _notes(parts) if note[0] not in threaded]
    comments: Comments = defaultdict(lambda: defaultdict(list))
    for cell, written in threads + notes:
        if cell and (text := shown(written, "").strip()):
            number, column = coordinate_to_tuple(cell.partition(":")[0])
            comments[number][column - 1].append(text)
    return comments


def _notes(parts: Parts) -> Iterator[tuple[str, str]]:
    authors: set[str] = set()
    for tag, element in parts.elements("comments", "author", "comment"):
        if tag == "author":
            authors.add((element.text or "").strip())
            continue
        text = _text(element)
        name, colon, rest = text.partition(":")
        for one in _SIGNATURE.split(rest if colon and name.strip() in authors else text):
            yield element.get("ref"), one


def _text(note: Any) -> str:
    runs = [*note.iterfind("{*}text/{*}t"), *note.iterfind("{*}text/{*}r/{*}t")]
    return "".join(run.text or "" for run in runs)
