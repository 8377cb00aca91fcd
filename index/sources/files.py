"""Read records from files and folders. Content decides the format, never the file's name."""

import io
import itertools
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from index.errors import WhyerrError
from index.record import Record
from index.sources.decoding import open_text
from index.sources.page import is_page, read_pages
from index.sources.validation import Problem, to_record

SEEDS = Path(__file__).parents[2] / "seeds"
# JSON Lines are streamed. Every other format is read whole, up to this size.
MAX_DOCUMENT_CHARACTERS = 256_000_000
_MAX_LINE = 8_000_000  # A record of 1 MB, with every character escaped.
_HEAD = 2**16
_BETWEEN_VALUES = re.compile(r"(?:[\s,\ufeff]+|```\w*)*")
_FORMATS = "JSON, JSON Lines or a saved ErrLookup page"

Item = Record | Problem


class FileReader:
    """Streams the records in some paths, and the problems met on the way."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._files = [found for path in paths for found in _files(path)]
        self.total_bytes = sum(path.stat().st_size for path, _ in self._files if path.is_file())
        self.bytes_read = 0
        self.dataset_version: str | None = None

    def __iter__(self) -> Iterator[Item]:
        for path, in_folder in self._files:
            before = self.bytes_read
            try:
                with path.open("rb") as file:
                    seekable = file.seekable()
                    for item in self._read(open_text(file), str(path), in_folder):
                        self.bytes_read = before + (file.tell() if seekable else 0)
                        yield item
            except FileNotFoundError:
                yield Problem(str(path), "no such file or folder; check the path")
            except (OSError, EOFError, zlib.error, WhyerrError) as error:
                reason = getattr(error, "strerror", None) or error
                yield Problem(str(path), f"can't be read to its end: {reason}")

    def _read(self, text: IO[str], name: str, in_folder: bool) -> Iterator[Item]:
        head = text.read(_HEAD)
        head += text.readline(_MAX_LINE)
        if from_page := is_page(head):
            values: Iterable[tuple[int, Any]] = read_pages(_whole(head, text))
        elif '"errorMessage"' not in head and (in_folder or not re.match(r"\s*[\[{]", head)):
            yield Problem(name, f"skipped: holds no records (expected {_FORMATS})", in_folder)
            return
        elif _is_json_lines(head):
            values = _json_lines(head, text)
        else:
            values = _json_document(_whole(head, text))
        for line, value in values:
            where = f"{name}:{line}"
            if isinstance(value, Exception):
                yield Problem(where, f"not valid JSON: {_explain(value)}")
                continue
            fields = self._unwrapped(value)
            item = to_record(fields, where)
            from_errlookup = from_page or fields is not value
            yield item.credit("errlookup") if from_errlookup and isinstance(item, Record) else item

    def _unwrapped(self, value: Any) -> Any:
        """The record inside an API reply."""
        if not isinstance(value, dict) or "record" not in value or "errorMessage" in value:
            return value
        version = value.get("datasetVersion")
        if isinstance(version, str) and version.isprintable():
            self.dataset_version = max(version, self.dataset_version or "")
        return value["record"]


def _files(path: Path) -> Iterator[tuple[Path, bool]]:
    if not path.is_dir():
        yield path, False
        return
    for folder, subfolders, names in os.walk(path):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(names):
            if not name.startswith(".") and (file := Path(folder, name)).is_file():
                yield file, True


def _whole(head: str, rest: IO[str]) -> str:
    parts, size = [head], len(head)
    while part := rest.read(2**22):
        parts.append(part)
        size += len(part)
        if size > MAX_DOCUMENT_CHARACTERS:
            raise WhyerrError(
                "one JSON document may hold 256 MB. Save it as JSON Lines: jq -c '.[]' FILE"
            )
    return "".join(parts)


def _is_json_lines(head: str) -> bool:
    """Whether a whole object stands alone on one of the first lines, and not inside an array."""
    lines = [line.strip() for line in head.split("\n") if line.strip() and line[:3] != "```"][:5]
    if not lines or lines[0].startswith("[") or lines[0] == "{":
        return False
    whole = [line for line in lines if line.startswith("{") and line.endswith("}")]
    return bool(whole) and (len(lines) > 1 or "}{" not in whole[0])


def _json_lines(head: str, rest: IO[str]) -> Iterator[tuple[int, Any]]:
    lines = itertools.chain(io.StringIO(head), iter(lambda: rest.readline(_MAX_LINE), ""))
    for number, line in enumerate(lines, 1):
        if len(line) >= _MAX_LINE:
            while line and not line.endswith("\n"):
                line = rest.readline(_MAX_LINE)
            yield number, ValueError("the line is far over the limit of 1 MB a record")
        # Joined files keep their BOMs, and text copied from a chat keeps its fences.
        elif (line := line.strip().strip("\ufeff\x1a")) and not line.startswith("```"):
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError) as error:
                yield number, error


def _json_document(text: str) -> Iterator[tuple[int, Any]]:
    """Each object of a document or of its array, with its line, up to the first syntax error."""
    decoder = json.JSONDecoder()
    position, line, in_array = 0, 1, False
    while True:
        gap = _BETWEEN_VALUES.match(text, position)
        start = gap.end() if gap else position
        line += text.count("\n", position, start)
        if text[start : start + 1] in ("", "\x1a"):
            if in_array:
                yield line, ValueError("the array is never closed; is the file cut off?")
            return
        if text[start] == ("]" if in_array else "["):
            position, in_array = start + 1, not in_array
            continue
        try:
            value, position = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            yield getattr(error, "lineno", line), error
            return
        yield line, value
        line += text.count("\n", start, position)


def _explain(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg} (column {error.colno})"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
