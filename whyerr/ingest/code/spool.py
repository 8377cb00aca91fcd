"""A list of records that is kept on disk, so that a scan's size doesn't decide its memory."""

import tempfile
from array import array
from collections.abc import Iterable, Sequence
from typing import overload

from index.record import Record

_IN_MEMORY_BYTES = 8 * 2**20


class SpooledRecords(Sequence[Record]):
    """Of several records with one id, only the first is kept."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        self._ends = array("q", [0])
        self._ids: set[str] = set()

    def extend(self, records: Iterable[Record]) -> None:
        self._file.seek(self._ends[-1])
        for record in records:
            if record.id not in self._ids:
                self._ids.add(record.id)
                self._ends.append(self._ends[-1] + self._file.write(record.to_json().encode()))

    def __len__(self) -> int:
        return len(self._ids)

    @overload
    def __getitem__(self, index: int) -> Record: ...
    @overload
    def __getitem__(self, index: slice) -> list[Record]: ...
    def __getitem__(self, index: int | slice) -> Record | list[Record]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        number = range(len(self))[index]
        start, end = self._ends[number : number + 2]
        self._file.seek(start)
        return Record.model_validate_json(self._file.read(end - start))

    def __del__(self) -> None:
        self._file.close()
