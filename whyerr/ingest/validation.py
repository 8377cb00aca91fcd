"""Validate a parsed value as a `Record`, or say why it is none."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from index.record import Record
from index.text.characters import well_formed

MAX_RECORD_CHARACTERS = 1_000_000
MAX_NESTING = 32
TOO_LARGE = "the record is over the limit of 1 MB; shorten it"


@dataclass(frozen=True)
class Problem:
    """Something that was not added. A `harmless` one doesn't make the command fail."""

    where: str
    reason: str
    harmless: bool = False

    def __str__(self) -> str:
        return f"{self.where}: {self.reason}"


OnProblem = Callable[[Problem], None]


def good_records(items: Iterable[Record | Problem], on_problem: OnProblem) -> Iterator[Record]:
    """Yield the records, and pass each problem to `on_problem`."""
    for item in items:
        if isinstance(item, Problem):
            on_problem(item)
        else:
            yield item


def to_record(value: Any, where: str) -> Record | Problem:
    if not isinstance(value, dict):
        return Problem(where, "a record must be a JSON object with repo and errorMessage")
    if _nests_deeper(value, MAX_NESTING):
        return Problem(where, f"the record is nested over {MAX_NESTING} levels deep; flatten it")
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return Problem(where, "NaN and Infinity are not JSON; write null")
    if len(text) > MAX_RECORD_CHARACTERS:
        return Problem(where, TOO_LARGE)
    if (repaired := well_formed(text)) != text:
        value = json.loads(repaired)
    try:
        return Record.model_validate(value)
    except ValidationError as error:
        reasons = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        return Problem(where, "; ".join(reasons))


def _nests_deeper(value: dict[str, Any] | list[Any], levels: int) -> bool:
    children = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(
        _nests_deeper(child, levels - 1) for child in children if isinstance(child, (dict, list))
    )
