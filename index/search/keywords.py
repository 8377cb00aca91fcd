"""BM25 over the records' text, on tantivy."""

import math
import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Self

import tantivy
from tantivy import Occur, Query

from index.entry import Filter, Hits
from index.record import Record
from index.searched_text import keyword_text
from index.text.stems import ANALYZER
from index.text.template import short_class

# Documented records are indexed apart, so that a few aren't lost among many undocumented ones.
# Stored segments have these names, for a text field and for the files of vectors.
PARTS = {True: "documented", False: "bare"}


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("entry", indexed=True, fast=True)
    for field in PARTS.values():
        builder.add_text_field(field, tokenizer_name="stems", index_option="freq")
    builder.add_text_field("message", index_option="basic")  # Unstemmed, for counting words.
    builder.add_text_field("facet", tokenizer_name="raw", index_option="basic")
    return builder.build()


_SCHEMA = _schema()


def _facets(only: Filter) -> list[list[str]]:
    """Return, for each condition, the facets of which a record must have one."""
    groups = [
        [f"repo:{repo}" for repo in only.repos],
        [f"class:{short_class(only.error_class)}"] if only.error_class else [],
        [f"severity:{only.severity}"] if only.severity else [],
        *([f"tag:{tag}"] for tag in only.tags),
    ]
    return [[facet.lower()[:1000] for facet in group] for group in groups if group]


def _document(entry: int, record: Record) -> tantivy.Document:
    document = tantivy.Document()
    document.add_unsigned("entry", entry)
    tags = tuple(record.tags or ())
    document.add_text(PARTS[record.documented], keyword_text(record))
    document.add_text("message", " ".join([record.error_message, *record.other_messages]))
    for (facet,) in _facets(
        Filter((record.repo,), record.error_class or "", record.severity or "", tags)
    ):
        document.add_text("facet", facet)
    return document


class KeywordIndex:
    def __init__(self, index: tantivy.Index) -> None:
        index.config_reader("manual")
        self._searcher = index.searcher()
        self.size = self._searcher.num_docs

    @classmethod
    def build(
        cls,
        records: Iterable[tuple[int, Record]],
        folder: Path | None = None,
        removed: Iterable[int] = (),
    ) -> Self:
        """Index records in memory, or add them to the index that `folder` may already hold."""
        index = tantivy.Index(_SCHEMA, str(folder) if folder else None)
        index.register_tokenizer("stems", ANALYZER)
        writer = index.writer(400_000_000 if folder else 15_000_000, num_threads=1)
        for entry in removed:
            writer.delete_documents_by_query(Query.term_query(_SCHEMA, "entry", entry))
        for entry, record in records:
            writer.add_document(_document(entry, record))
        writer.commit()
        writer.wait_merging_threads()
        return cls(index)

    @classmethod
    def open(cls, folder: Path, *, read_only: bool) -> Self:
        if not read_only:
            return cls(tantivy.Index.open(str(folder)))
        # tantivy writes a lock file even to read, so it gets a folder of links to write it in.
        links = tempfile.mkdtemp(prefix="whyerr-")
        try:
            for file in folder.iterdir():
                if file.suffix != ".lock":
                    Path(links, file.name).symlink_to(file.absolute())
            return cls(tantivy.Index.open(links))
        finally:
            # A thread of tantivy's takes the lock once too, and may put its file back meanwhile.
            for _ in range(2):
                shutil.rmtree(links, ignore_errors=True)

    def messages_with(self, word: str) -> int:
        return self._searcher.doc_freq("message", word) if self.size else 0

    def texts_with(self, stem: str, *, documented: bool) -> int:
        return self._searcher.doc_freq(PARTS[documented], stem) if self.size else 0

    def search(
        self,
        weights: dict[str, float],
        limit: int,
        only: Filter,
        removed: Collection[int],
        *,
        documented: bool,
    ) -> Hits:
        """Rank by BM25 with the caller's weights as idf, so that segment and delta score alike."""
        clauses = []
        for stem, weight in weights.items():
            if count := self.texts_with(stem, documented=documented):
                own_idf = math.log(1 + (max(self.size - count, 0) + 0.5) / (count + 0.5))
                term = Query.term_query(_SCHEMA, PARTS[documented], stem, "freq")
                clauses.append((Occur.Should, Query.boost_query(term, weight / own_idf)))
        if not clauses:
            return {}
        query = Query.boolean_query(clauses)
        for group in _facets(only):
            one_of = Query.term_set_query(_SCHEMA, "facet", group)
            query = query.and_must_match(Query.const_score_query(one_of, 0))
        hits = self._top(query, limit)
        if any(entry in removed for entry in hits):
            hits = self._top(query, limit + len(removed))
        return {entry: score for entry, score in hits.items() if entry not in removed}

    def _top(self, query: Query, limit: int) -> Hits:
        hits = self._searcher.search(query, limit, count=False).hits
        entries = self._searcher.fast_field_values("entry", [address for _, address in hits])
        return {int(entry or 0): score for entry, (score, _) in zip(entries, hits, strict=True)}
