"""Open the parts of a workbook that belong to one sheet, such as its comments."""

from collections.abc import Callable, Iterator
from typing import Any

from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.xml.functions import iterparse

Charge = Callable[[int], None]  # Counts cells against the workbook's limit.
_BYTES_PER_CELL = 10


class Parts:
    def __init__(self, sheet: Any, charge: Charge) -> None:
        self._archive, self._charge = sheet.parent._archive, charge
        path = get_rels_path(sheet._worksheet_path)  # type: ignore[no-untyped-call]
        self.related: list[Any] = []
        if path in self._archive.NameToInfo:
            self.related = list(get_dependents(self._archive, path))

    def elements(self, kind: str, *tags: str) -> Iterator[tuple[str, Any]]:
        """Yield the elements with these tags from the parts of one kind, each after its tag."""
        for one in self.related:
            member = self._archive.NameToInfo.get(one.Target)
            if not member or not one.Type.endswith(f"/{kind}"):
                continue
            # A file may refer to one part many times.
            self._charge(member.file_size // _BYTES_PER_CELL + 100)
            with self._archive.open(member) as source:
                for _, element in iterparse(source):
                    if (tag := element.tag.rpartition("}")[2]) in tags:
                        yield tag, element
                        element.clear()
