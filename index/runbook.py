"""The parts of a record that are no steps to do, and how its steps branch.

They are further keys of the record, which may hold anything. What doesn't fit is passed over.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

_DEPRECATED = re.compile(
    r"\W*(?:deprecated|obsolete|archived|supersed|retired|outdated|out of date|withdrawn)", re.I
)

Texts = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Label = Annotated[str, BeforeValidator(lambda v: str(v) if type(v) is int else v)]


class Alternative(BaseModel):
    """One of several ways, such as Staging's. Each of its steps begins with its `lead`."""

    title: str
    steps: list[int] = []  # Their positions in `solutions`, from 1.
    warnings: Texts = []

    @property
    def lead(self) -> str:
        """It keeps the ways apart for a program that reads `solutions` alone."""
        return f"{self.title}:\n\n"


class Note(BaseModel):
    """Text that is no step: under its own heading, or as a remark after one of `solutions`."""

    text: str
    heading: str = ""
    step: int | None = None


class Runbook(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)

    warnings: Texts = []  # With the preconditions.
    what_not_to_do: Texts = []
    alternatives: list[Alternative] = []
    verification: Texts = []
    rollback: Texts = []
    escalation: Texts = []
    failed_attempts: Texts = []
    struck_out: Texts = []
    notes: list[Note] = []
    omitted: Texts = []  # What the section includes from elsewhere, which was not read.
    page_title: Label = ""
    status: Label = ""
    date: Label = ""
    ticket: Label = ""  # Its key, such as OPS-101.
    resolution: Label = ""

    @property
    def is_deprecated(self) -> bool:
        return is_deprecated(self.status) and not self.ticket

    @property
    def cautions(self) -> list[str]:
        """All that must be read before any step."""
        own = [text for one in self.alternatives for text in one.warnings]
        return [*self.warnings, *own, *self.what_not_to_do]

    def texts(self) -> Iterator[str]:
        """Yield what it says of the error, for searching. Warnings may be a whole page's."""
        for note in self.notes:
            yield f"{note.heading} {note.text}".strip()
        yield from (*self.verification, *self.rollback, *self.failed_attempts)

    def alternative_of(self, position: int) -> Alternative | None:
        return next((one for one in self.alternatives if position in one.steps), None)

    def numbers(self, count: int) -> list[int]:
        """Return the numbers of `count` steps. Each alternative counts on from the shared ones."""
        owners = {at: n for n, one in enumerate(self.alternatives) for at in one.steps}
        numbers: list[int] = []
        fork = highest = 0
        for at in range(1, count + 1):
            if at not in owners:
                fork = highest + 1
                numbers.append(fork)
            else:
                numbers.append((numbers[-1] if owners.get(at - 1) == owners[at] else fork) + 1)
            highest = max(highest, numbers[-1])
        return numbers


KEYS = frozenset(map(to_camel, Runbook.model_fields))
_NONE = Runbook()


def is_deprecated(status: str) -> bool:
    return bool(_DEPRECATED.match(status))


def runbook_of(fields: Mapping[str, Any]) -> Runbook:
    if not (given := {key: fields[key] for key in KEYS.intersection(fields)}):
        return _NONE
    try:
        return Runbook.model_validate(given)
    except ValidationError as error:
        unfit = {problem["loc"][0] for problem in error.errors()}
        return Runbook.model_validate({k: v for k, v in given.items() if k not in unfit})
