"""Give each file to its reader: JSON, a saved ErrLookup page, a table or a document."""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import Any
from urllib.parse import quote

from index.errors import WhyerrError
from index.exports import exported_provenance
from index.provenance import DOCUMENT, TABLE, Kind, Provenance, path_key
from index.record import Record, derive_id
from whyerr.ingest.formats import json_text
from whyerr.ingest.formats.decoding import open_text
from whyerr.ingest.formats.documents import Document, kind_of, read_document
from whyerr.ingest.formats.documents.blocks import MAX_CHARACTERS
from whyerr.ingest.formats.documents.office import office_format, read_office
from whyerr.ingest.formats.documents.records import (
    AddOptions,
    checkout_of,
    document_records,
    project_of,
)
from whyerr.ingest.formats.errlookup_text import is_page, read_pages
from whyerr.ingest.formats.tables import MAX_BYTES, WORKBOOKS, NotErrors, is_table, read_table
from whyerr.ingest.gitignore import walk
from whyerr.ingest.validation import Problem, to_record

_HEAD = 2**16
_ERRLOOKUP = Provenance(Kind.ERRLOOKUP_FILE)
_STARTS_AS_JSON = re.compile(r"\s*(?:```\w*\s*)?(?:\[\s*)?\{")
_NOT_TEXT = (
    "it is not all UTF-8, Windows-1252, or UTF-16 or UTF-32 with a byte order mark. "
    "Save it as UTF-8"
)
_NO_RECORDS = (
    "holds no records (expected JSON, JSON Lines, a saved ErrLookup page, Markdown, MDX, "
    "reStructuredText, HTML, Word, PDF, CSV, TSV, XLSX or YAML)"
)
_OLD_WORD = "it is in an old format of Word's. Open it in Word, and save it as .docx"

Item = Record | Problem


@dataclass(frozen=True)
class WholeFile:
    """A document's sections or a table's rows, which are stored together."""

    provenance: Provenance
    items: list[Item]


@dataclass(frozen=True)
class _File:
    path: Path
    within: str  # Its path below the folder that was given, or its name.
    in_folder: bool  # Found by walking a folder, so it is no fault if it holds no records.

    def skipped(self, reason: str) -> Problem:
        return Problem(str(self.path), f"skipped: {reason}", harmless=self.in_folder)

    def unknown(self) -> Problem:
        return self.skipped(_OLD_WORD if self.path.suffix.lower() == ".doc" else _NO_RECORDS)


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
            yield from part.items if isinstance(part, WholeFile) else [part]

    def parts(self) -> Iterator[Item | WholeFile]:
        """Yield JSON records one by one, and each document or table as a `WholeFile`."""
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
            except UnicodeDecodeError:
                yield Problem(str(file.path), f"can't be read to its end: {_NOT_TEXT}")
            except WhyerrError as error:
                yield Problem(str(file.path), f"can't be read: {error}")
            except (OSError, EOFError, zlib.error) as error:
                reason = getattr(error, "strerror", None) or error
                yield Problem(str(file.path), f"can't be read to its end: {reason}")

    def _read(self, stream: BufferedReader, file: _File) -> Iterable[Item | WholeFile]:
        """Choose the file's reader. Content that says what it is wins over the file's name."""
        name, start = file.path.name.removesuffix(".gz"), stream.peek(_HEAD)[:_HEAD]
        if office := office_format(file.path.name, start):
            return [self._document(read_office(stream, office, file.path.stem), file)]
        if start.startswith(WORKBOOKS) and is_table(name, start):
            return [self._table(stream.read(MAX_BYTES + 1), file)]
        text = open_text(stream, "strict")
        try:
            head = text.read(_HEAD) + text.readline(json_text.MAX_LINE)
        except UnicodeDecodeError:
            head = None
        if head is None or "\0" in head[:2]:  # Binary, or UTF-16 without a byte order mark.
            if is_table(name, b"") or kind_of(name, "") or ".json" in name:
                raise WhyerrError(_NOT_TEXT)
            return [file.unknown()]
        mentions_records = '"errorMessage"' in head
        if is_page(head):
            return self._records(read_pages(json_text.read_all(head, text)), file, from_page=True)
        if mentions_records and _STARTS_AS_JSON.match(head):
            return self._records(json_text.values(head, text), file)
        if is_table(name, head.encode()):
            return [self._table((head + text.read(MAX_BYTES)).encode(), file)]
        if kind := kind_of(name, head):
            document = read_document(head + text.read(MAX_CHARACTERS), kind, Path(name).stem)
            return [self._document(document, file)]
        # This may be damaged JSON, whose reader says what is wrong with it.
        if mentions_records or (not file.in_folder and re.match(r"\s*[\[{]", head)):
            return self._records(json_text.values(head, text), file)
        return [file.unknown()]

    def _records(
        self, values: Iterable[tuple[int, Any]], file: _File, *, from_page: bool = False
    ) -> Iterator[Item]:
        for line, value in values:
            where = f"{file.path}:{line}"
            if isinstance(value, Exception):
                yield Problem(where, f"not valid JSON: {json_text.explain(value)}")
                continue
            fields = self._unwrapped(value)
            if self._options.repo and isinstance(fields, dict) and not fields.get("repo"):
                fields["repo"] = self._options.repo
            item = to_record(fields, where)
            if isinstance(item, Record):
                is_errlookups = from_page or fields is not value
                item.set_provenance(_ERRLOOKUP if is_errlookups else exported_provenance(item))
            yield item

    def _unwrapped(self, value: Any) -> Any:
        """Return the record inside an ErrLookup API reply, or any other value as it is."""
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
            # Given with a folder, the address is that of its documents.
            if (base := self._options.link_base) and fields.get("ticket") and not file.in_folder:
                fields.setdefault("url", _ticket_url(base, str(fields["ticket"])))
            items.append(to_record(fields, where))
        kinds = {exported_provenance(item).kind for item in items if isinstance(item, Record)}
        kind = Kind.ERRLOOKUP_FILE if kinds == {Kind.ERRLOOKUP_FILE} else Kind.ADDED
        return WholeFile(Provenance(kind, path_key(TABLE, absolute(file.path))), items)

    def _document(self, document: Document, file: _File) -> WholeFile:
        path = absolute(file.path)
        nothing = file.skipped(
            "holds no records, as it treats no error. Give each problem a heading, with its "
            "message and its fix"
        )
        kind = Kind.MANUAL if self._options.manual else Kind.DOCUMENT
        records = document_records(document, path, file.within, self._options)
        return WholeFile(Provenance(kind, path_key(DOCUMENT, path)), records or [nothing])


def _ticket_url(base: str, key: str) -> str:
    start = base if base.endswith(("/", "=")) else f"{base}/"
    return start + quote(key.removeprefix("#"), safe="", errors="replace")


def absolute(path: Path) -> Path:
    """Resolve the folder only, so that a linked file belongs to the folder that has the link."""
    return path.parent.resolve() / path.name


def _files(path: Path) -> list[_File]:
    if not path.is_dir():
        return [_File(path, path.name, in_folder=False)]
    top = path.resolve()
    names = (file.relative_to(top).as_posix() for file in walk(top))
    return [_File(path / name, name, in_folder=True) for name in names]
