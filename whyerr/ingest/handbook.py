"""The source for whyerr's handbook: its records, what was reproduced, and its vectors."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import xxhash

from index.provenance import HANDBOOK
from index.reader import Reader, Vectors
from index.record import Record
from index.text import RULES_VERSION
from rag.parse.tools import TOOL_NAMED
from whyerr.ingest.source import Batch, Run, Steps

if TYPE_CHECKING:  # A question shouldn't wait for the document readers to load.
    from whyerr.ingest.formats.documents import Document, Reproduction

FOLDER = Path(__file__).parents[2] / "handbook"
# `scripts/check-handbook --record` writes these two. The first has, by the digest of each
# reproduction that passed, the tools that it ran with. The second spares a new index a minute's
# embedding with the default model.
REPRODUCED_FILE, VECTORS_FILE = FOLDER / "reproduced.json", FOLDER / "vectors.npz"
_TOOL_LINE = re.compile(r"^Tool: (\S+)\n", re.MULTILINE)
_ANY_TOOL = ("any", "os", "dns", "tls")


class Handbook:
    def read(self, run: Run) -> Steps:
        records = [one.record for one in read_handbook()]
        with run.writer.transaction():
            yield Batch(HANDBOOK, records)
            run.writer.set_setting(HANDBOOK.key, edition())
            run.writer.import_default_vectors(shipped_vectors)


def is_outdated(reader: Reader) -> bool:
    """Return whether the index has the handbook of another version of whyerr."""
    return reader.setting(HANDBOOK.key) not in (None, edition()) and reader.has_handbook


def repos() -> list[str]:
    return [f"handbook/{subject}" for subject in subjects()]


class HandbookRecord(NamedTuple):
    record: Record
    reproduction: "Reproduction | None"


def subjects() -> list[str]:
    return sorted(file.stem for file in FOLDER.glob("*.md"))


def edition() -> str:
    """Return a hash that changes whenever the handbook's records may have."""
    digest = xxhash.xxh3_64(seed=RULES_VERSION)
    for file in [*sorted(FOLDER.glob("*.md")), REPRODUCED_FILE]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def digest_of(reproduction: "Reproduction") -> str:
    return xxhash.xxh3_64_hexdigest(
        "\0".join([*reproduction.needs, reproduction.script, reproduction.repair]).encode()
    )


def _read_subject(text: str, subject: str) -> "Document":
    from whyerr.ingest.formats.documents import read_document

    return read_document(text, "markdown", subject, as_written=True)


def read_handbook() -> Iterator[HandbookRecord]:
    from whyerr.ingest.formats.documents.records import section_fields

    reproduced = json.loads(REPRODUCED_FILE.read_text(encoding="utf-8"))
    for subject in subjects():
        text = (FOLDER / f"{subject}.md").read_text(encoding="utf-8")
        document = _read_subject(text, subject)
        every = section_fields(document, f"handbook/{subject}", subject)
        for section, fields in zip(document.sections, every, strict=True):
            fields["url"] = fields.pop("reference")
            fields |= _tool_fields(subject, fields["commonSituations"])
            if section.reproduction and (tools := reproduced.get(digest_of(section.reproduction))):
                fields["reproducedWith"] = tools
            yield HandbookRecord(
                Record.model_validate(fields).set_provenance(HANDBOOK), section.reproduction
            )


def _tool_fields(subject: str, situations: str) -> dict[str, str]:
    """Move a symptom's `Tool:` line to its own field. Without one, the tool is the subject."""
    line = _TOOL_LINE.search(situations)
    name = line[1] if line else subject
    tool = {"tool": TOOL_NAMED[name].name} if name not in _ANY_TOOL else {}
    return {"commonSituations": _TOOL_LINE.sub("", situations), **tool}


def shipped_vectors() -> dict[int, Vectors]:
    """Return the vectors by their text's hash, so a record edited since is simply embedded."""
    with np.load(VECTORS_FILE) as file:
        hashes, vectors = file["hashes"], file["vectors"].astype(np.float32)
    return {int(text_hash): vectors[hashes == text_hash] for text_hash in np.unique(hashes)}
