"""Labelled queries: the public ones, and the project's own everyday failures."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from index.record import Record, derive_id
from whyerr.ingest.formats.files import FileReader

OWN = Path(__file__).with_name("data")


@dataclass(frozen=True)
class Query:
    track: str
    text: str
    gold: frozenset[str]  # The records that are right in first place.
    project: str  # Queries of one project stay in one fold.
    also: frozenset[str] = frozenset()  # The wrappers around them.
    guess: str = ""
    # What the index must not show, so that the query has no answer.
    hidden: frozenset[str] = frozenset()
    hidden_repo: str = ""


def rows_in(path: Path) -> Iterator[Any]:
    return map(json.loads, filter(None, path.read_text(encoding="utf-8").split("\n")))


def read_records(path: Path) -> list[Record]:
    return [item for item in FileReader([path]) if isinstance(item, Record)]


def read_queries(path: Path, records: list[Record]) -> list[Query]:
    repos = {record.id: record.repo for record in records}
    guesses_file = path.with_name("guesses.jsonl")
    guesses = (
        {r["query"]: r["guess"] for r in rows_in(guesses_file)} if guesses_file.exists() else {}
    )
    return [
        Query(
            row["track"],
            row["query"],
            frozenset(row["gold"]),
            repos[row["gold"][0]] if row["gold"] else row["query"],
            frozenset(row["also"]),
            guesses.get(row["query"], ""),
        )
        for row in rows_in(path)
    ]


def is_held_out(query: Query) -> bool:
    """Whether it is in the half of wild.jsonl that plays no part in the design or the fit."""
    return not zlib.crc32(query.text.encode()) % 2


def read_everyday(name: str, handbook: list[Record]) -> list[Query]:
    """Return each failure as a paste, and as a description in plain words."""
    ids = {f"{r.repo.partition('/')[2]}/{r.title}": r.id for r in handbook}
    queries = []
    for row in rows_in(OWN / f"everyday-{name}.jsonl"):
        gold = frozenset(ids[title.replace("`", "")] for title in row["gold"])
        project = f"handbook/{(row['gold'] or [row['subject']])[0].partition('/')[0]}"
        track = "paste" if gold or row["everyday"] else "absent"
        queries.append(Query(track, row["query"], gold, project))
        queries.append(Query("ask" if gold else "absent", row["ask"], gold, project))
    return queries


def read_manual_questions(sections: list[Record]) -> list[Query]:
    """Return the questions. They name a section by a hash, as its title is other people's words."""
    named = {derive_id(r.repo, r.title or ""): r for r in sections}
    queries = []
    for row in rows_in(OWN / "manual-questions.jsonl"):
        gold = [named[name] for name in row["gold"]]
        track, project = ("ask", gold[0].repo) if gold else ("absent", row["query"])
        queries.append(Query(track, row["query"], frozenset(r.id for r in gold), project))
    return queries
