"""What a source of records is. To add one, write a class with a `read` method."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from index.provenance import Provenance
from index.reader import Reader
from index.record import Record
from index.writer import Changes, Writer
from whyerr.ingest.validation import OnProblem

OnProgress = Callable[[int, int], None]  # Given how much is done, and the total.


@dataclass(frozen=True)
class Batch:
    """The records of one document, package or repository, which `provenance.key` names.

    A `complete` batch is all that its key has, so the key's other records are pruned. To delete a
    key, yield an empty batch for it, after the new ones: fixes then follow a renamed document.
    """

    provenance: Provenance
    records: Sequence[Record]
    complete: bool = True


@dataclass(frozen=True)
class Missing:
    """Paths that no longer exist, with their keys. They are pruned only if they have moved.

    A path has moved if most of its records are among those of the `candidates`.
    """

    paths: Mapping[Path, Sequence[Provenance]]
    candidates: Sequence[Provenance]


Steps = Generator[Batch | Missing, None, None]


@dataclass
class Run:
    """What a source may use. It yields its records, and writes only its own state."""

    reader: Reader
    writer: Writer
    on_problem: OnProblem
    on_progress: OnProgress
    changes: Changes = field(default_factory=Changes)  # So far.


class Source(Protocol):
    def read(self, run: Run) -> Steps:
        """Yield what is new, changed or gone.

        Each step is stored before this resumes. To store steps together with the source's state,
        yield them inside `run.writer.transaction()`, and do no slow work there.
        """
