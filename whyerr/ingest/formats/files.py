"""Read records from files and folders: JSON, ErrLookup's pages, documents and tables."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

from index.errors import WhyerrError
from index.exports import exported_provenance
from index.provenance import DOCUMENT, TABLE, Kind, Provenance, path_key
from index.record import Record, derive_id
from whyerr.ingest.formats import json_text
from whyerr.ingest.formats.decoding import open_text
from whyerr.ingest.formats.documents import kind_of, read_document
from whyerr.ingest.formats.documents.blocks import MAX_CHARACTERS
from whyerr.ingest.formats.documents.records import (
    AddOptions,
    checkout_of,
    document_records,
    project_of,
)
from whyerr.ingest.formats.errlookup_text import is_page, read_pages
from whyerr.ingest.formats.tables import MAX_BYTES, NotErrors, is_table, read_table
from whyerr.ingest.gitignore import inherited_rules, is_ignored, rules_in
from whyerr.ingest.validation import Problem, to_record

_HEAD = 2**16
_STARTS_AS_JSON = re.compile(r"\s*(?:```\w*\s*)?(?:\[\s*)?\{")
_FORMATS = (
    "JSON, JSON Lines, a saved ErrLookup page, Markdown, MDX, reStructuredText, HTML, CSV, TSV, "
    "XLSX or YAML"
)
_SKIPPED_FOLDERS = {"node_modules", "site-packages", "__pycache__"}

Item = Record | Problem


@dataclass(frozen=True)
class WholeFile:
    """A document's sections or a table's rows, which are stored together."""

    provenance: Provenance
    items: list[Item]


Part = Item | WholeFile


@dataclass(frozen=True)
class _File:
    path: Path
    within: str  # Its path below the folder that was given, or its name.
    in_folder: bool  # Then it was not asked for by name, and may be anything.

    def skipped(self, reason: str) -> Problem:
        return Problem(str(self.path), f"skipped: {reason}", harmless=self.in_folder)


class FileReader:
    """Streams the records in some paths, and the problems met on the way."""

    def __init__(self, paths: Iterable[Path], options: AddOptions | None = None) -> None:
        self._files = [found for path in paths for found in _files(path)]
        self._options = options or AddOptions()
        self.total_bytes = sum(f.path.stat().st_size for f in self._files if f.path.is_file())
        self.bytes_read = 0
        self.dataset_version: str | None = None
        checkout_of.cache_clear()  # A remote may have changed since the last reader looked.

    def __iter__(self) -> Iterator[Item]:
        for part in self.parts():
            yield from [part] if isinstance(part, (Record, Problem)) else part.items

    def parts(self) -> Iterator[Part]:
        for file in self._files:
            before = self.bytes_read
            try:
                with file.path.open("rb") as stream:
                    seekable = stream.seekable()
                    for part in self._read(stream, file):
                        self.bytes_read = before + (stream.tell() if seekable else 0)
                        yield part
            except FileNotFoundError:
                yield Problem(str(file.path), "no such file or folder; check the path")
            except NotErrors as error:
                yield file.skipped(str(error))
            except WhyerrError as error:
                yield Problem(str(file.path), f"can't be read: {error}")
            except (OSError, EOFError, zlib.error) as error:
                reason = getattr(error, "strerror", None) or error
                yield Problem(str(file.path), f"can't be read to its end: {reason}")

    def _read(self, stream: BufferedReader, file: _File) -> Iterator[Part]:
        """JSON and ErrLookup's pages are known by their content, whatever the file's name."""
        start, name = stream.peek(_HEAD)[:_HEAD], file.path.name
        if start.startswith(b"PK") and is_table(name, start):
            yield self._table(stream.read(MAX_BYTES + 1), file)
            return
        text = open_text(stream)
        head = text.read(_HEAD)
        head += text.readline(json_text.MAX_LINE)
        has_records, name = '"errorMessage"' in head, name.removesuffix(".gz")
        if is_page(head):
            yield from self._records(read_pages(json_text.whole(head, text)), file, from_page=True)
        elif has_records and _STARTS_AS_JSON.match(head):
            yield from self._records(json_text.values(head, text), file)
        elif is_table(name, head.encode()):
            yield self._table((head + text.read(MAX_BYTES)).encode(), file)
        elif kind_of(name, head):
            yield self._document(head, text, name, file)
        elif has_records or (not file.in_folder and re.match(r"\s*[\[{]", head)):
            yield from self._records(json_text.values(head, text), file)
        else:
            yield file.skipped(f"holds no records (expected {_FORMATS})")

    def _records(
        self, values: Iterable[tuple[int, Any]], file: _File, *, from_page: bool = False
    ) -> Iterator[Item]:
        for line, value in values:
            where = f"{file.path}:{line}"
            if isinstance(value, Exception):
                yield Problem(where, f"not valid JSON: {json_text.explain(value)}")
                continue
            fields = self._unwrapped(value)
            from_errlookup = from_page or fields is not value
            if self._options.repo and isinstance(fields, dict) and not fields.get("repo"):
                fields["repo"] = self._options.repo
            item = to_record(fields, where)
            if isinstance(item, Record):
                errlookup = Provenance(Kind.ERRLOOKUP_FILE)
                item.set_provenance(errlookup if from_errlookup else exported_provenance(item))
            yield item

    def _unwrapped(self, value: Any) -> Any:
        """The record inside an API reply."""
        if not isinstance(value, dict) or "record" not in value or "errorMessage" in value:
            return value
        version = value.get("datasetVersion")
        if isinstance(version, str) and version.isprintable():
            self.dataset_version = max(version, self.dataset_version or "")
        return value["record"]

    def _table(self, data: bytes, file: _File) -> WholeFile:
        path = file.path.with_name(file.path.name.removesuffix(".gz"))
        project = project_of(absolute(path), self._options)
        items: list[Item] = []
        given: dict[str, dict[str, Any]] = {}  # The rows that have an id of their own.
        for row in read_table(path, data, self._options.columns):
            if isinstance(row, Problem):
                items.append(row)
                continue
            where, fields = row
            fields["repo"] = fields.get("repo") or project
            if fields.get("id") and given.setdefault(fields["id"], fields) != fields:
                items.append(Problem(where, "an earlier row has its id. Give each row its own"))
                continue
            if fields.get("ticket") and not fields.get("id"):  # Tickets may quote one message.
                fields["id"] = derive_id(str(fields["repo"]), str(fields["ticket"]))
            items.append(to_record(fields, where))
        kinds = {exported_provenance(item).kind for item in items if isinstance(item, Record)}
        kind = Kind.ERRLOOKUP_FILE if kinds == {Kind.ERRLOOKUP_FILE} else Kind.ADDED
        return WholeFile(Provenance(kind, path_key(TABLE, absolute(file.path))), items)

    def _document(self, head: str, rest: IO[str], name: str, file: _File) -> WholeFile:
        kind, path = kind_of(name, head), absolute(file.path)
        assert kind
        document = read_document(head + rest.read(MAX_CHARACTERS), kind, Path(name).stem)
        nothing = file.skipped(
            "holds no records, as it treats no error. Give each problem a heading, with its "
            "message and its fix"
        )
        whose = Kind.MANUAL if self._options.manual else Kind.DOCUMENT
        records = document_records(document, path, file.within, self._options)
        return WholeFile(Provenance(whose, path_key(DOCUMENT, path)), records or [nothing])


def absolute(path: Path) -> Path:
    """A link to a document is a document of that folder."""
    return path.parent.resolve() / path.name


def _files(path: Path) -> Iterator[_File]:
    if not path.is_dir():
        yield _File(path, path.name, in_folder=False)
        return
    top = path.resolve()
    rules = {top: inherited_rules(top)}
    for walked, subfolders, names in os.walk(top):
        folder = Path(walked)
        own = rules.pop(folder) + rules_in(folder)
        subfolders[:] = sorted(
            name
            for name in subfolders
            if not name.startswith(".")
            and name not in _SKIPPED_FOLDERS
            and not is_ignored(f"{folder / name}/", own)
        )
        rules |= {folder / name: own for name in subfolders}
        for file in (folder / name for name in sorted(names) if not name.startswith(".")):
            if file.is_file() and not is_ignored(str(file), own):
                within = file.relative_to(top)
                yield _File(path / within, within.as_posix(), in_folder=True)
