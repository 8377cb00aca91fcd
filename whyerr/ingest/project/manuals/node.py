"""Node's errors.md, which is installed beside it. Node itself is not run."""

from functools import partial
from pathlib import Path

from whyerr.ingest.formats.decoding import open_text
from whyerr.ingest.formats.documents import read_document
from whyerr.ingest.formats.documents.blocks import MAX_CHARACTERS
from whyerr.ingest.formats.documents.records import section_fields
from whyerr.ingest.project.inventory import Inventory, Items, fingerprint_of
from whyerr.ingest.project.manuals.shared import add_manual, machine_program
from whyerr.ingest.validation import to_record

_URL = "https://nodejs.org/api/errors.html"


def find(inventory: Inventory) -> None:
    if not inventory.files_named("package.json"):
        return
    node = machine_program("node", inventory)
    prefix = node.file.resolve().parent.parent if node else None
    if prefix and (files := sorted(prefix.glob("share/doc/node*/api/errors.md*"))):
        add_manual(inventory, "Node's errors", fingerprint_of(files[0]), partial(_read, files[0]))
    else:
        inventory.notes.append("Node's errors.md is not installed. Debian has it in nodejs-doc.")


def _read(file: Path) -> Items:
    with file.open("rb") as stream:  # Debian packs it.
        document = read_document(open_text(stream).read(MAX_CHARACTERS), "markdown", "errors")
    items = []
    every = section_fields(document, "nodejs/node", "errors")
    for section, fields in zip(document.sections, every, strict=True):
        url = f"{_URL}#{section.anchor}" if section.anchor else _URL
        items.append(to_record(fields | {"url": url, "tags": ["node"]}, f"{file}:{section.line}"))
    return items
