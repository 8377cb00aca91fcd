"""Real rewordings: the messages of older wheels that became a corpus's."""

from collections.abc import Iterator
from pathlib import Path

from index.entry import language_of
from index.record import Record
from index.text.template import parse_template
from whyerr.ingest.code.locating import locate
from whyerr.ingest.code.scanning import scan

# Shares of words in common. Between the two it is unclear whether a message is the same error.
_SAME_FROM, _GONE_BELOW = 0.5, 0.25


def older_records(wheels: Path, cache: Path) -> list[Record]:
    if not cache.exists():
        codebases = (locate(str(wheel), None) for wheel in sorted(wheels.glob("*.whl")))
        records = (record for found in scan(codebases, lambda _: None) for record in found)
        cache.write_text("".join(record.to_json() + "\n" for record in records))
    return [Record.model_validate_json(line) for line in cache.read_text().split("\n")[:-1]]


def rewordings(older: list[Record], corpus: list[Record]) -> Iterator[tuple[Record, Record | None]]:
    """Each older message that the corpus lacks, with what it became, or None if it is gone."""
    by_file: dict[str, list[Record]] = {}
    for record in corpus:
        if language_of(record.file_path or "") == "python":
            by_file.setdefault(_file(record), []).append(record)
    known = {parse_template(record.error_message).words for record in corpus}
    still_there = {parse_template(record.error_message).words for record in older}
    for old in older:
        words = parse_template(old.error_message).words
        if len(words) < 4 or words in known or _file(old) not in by_file:
            continue
        known.add(words)
        share, new = max(
            ((_in_common(words, new), new) for new in by_file[_file(old)]), key=lambda pair: pair[0]
        )
        if share >= _SAME_FROM and parse_template(new.error_message).words not in still_there:
            yield old, new
        elif share < _GONE_BELOW:
            yield old, None


def _file(record: Record) -> str:
    return "/".join((record.file_path or "").split("/")[-2:])


def _in_common(words: tuple[str, ...], other: Record) -> float:
    ours, theirs = set(words), set(parse_template(other.error_message).words)
    return len(ours & theirs) / len(ours | theirs)
