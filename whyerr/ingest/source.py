"""What a source of records is. To add one, write a class with a `read` method.

tests/whyerr/ingest/test_pipeline.py has an example.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from index.provenance import Origin, Provenance
from index.reader import Reader
from index.record import Record
from index.writer import Changes, Writer
from whyerr.ingest.validation import OnProblem

OnProgress = Callable[[int, int], None]  # Given how much is done, and the total.


@dataclass(frozen=True)
class Batch:
    """The records of one document, package or repository, which `provenance.key` names.

    A team's own documents are `Kind.DOCUMENT`, under a key such as "wiki:Billing". A `complete`
    batch is all that its key has, so the key's other records are pruned. To delete a key, yield an
    empty batch for it, after all others: fixes then follow a renamed document.
    """

    provenance: Provenance
    records: Sequence[Record]
    complete: bool = True

    def __post_init__(self) -> None:
        # Records that were added one by one have a key without a colon, and must not be pruned.
        key, origin = self.provenance.key, self.provenance.kind.origin
        if self.complete and not (":" in key if origin is Origin.ADDED else key):
            raise ValueError(f'A complete batch needs a key such as "wiki:Billing", not "{key}".')


@dataclass(frozen=True)
class Missing:
    """Paths that no longer exist, with their keys. They are pruned only if they have moved.

    A path has moved if most of its records are among those of the `candidates`.
    """

    paths: Mapping[Path, Sequence[Provenance]]
    candidates: Sequence[Provenance]


Steps = Iterable[Batch | Missing]


@dataclass
class Run:
    """What a source may use. It yields its records, and writes only its own state."""

    reader: Reader
    writer: Writer
    on_problem: OnProblem
    on_progress: OnProgress
    changes: Changes = field(default_factory=Changes)  # So far.

    def keys(self, *prefixes: str) -> set[str]:
        """Return the stored keys that start with one of these."""
        return {key for one in Origin for key in self.writer.keys(one) if key.startswith(prefixes)}


class Source(Protocol):
    def read(self, run: Run) -> Steps:
        """Yield what is new, changed or gone. Records that haven't changed cost no write.

        Each step is stored before this resumes. To store steps together with the source's state,
        such as a cursor, yield them inside `run.writer.transaction()`, and do no slow work there.
        """
