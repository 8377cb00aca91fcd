"""Read Word and PDF files. Their parsers are imported when first needed.

`word` and `pdf` give formatted paragraphs, and `document` makes blocks of them, by their looks.
"""

import warnings
from pathlib import PurePath
from typing import IO, Any, Literal

from index.errors import WhyerrError
from whyerr.ingest.formats.documents import Document, document_of
from whyerr.ingest.formats.documents.blocks import Block

MAX_BYTES = 50_000_000

Format = Literal["Word", "PDF"]

_SUFFIXES: dict[str, Format] = {".docx": "Word", ".pdf": "PDF"}
_OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # An encrypted .docx starts so too.


def office_format(file_name: str, head: bytes = b"") -> Format | None:
    """Return a file's format by its first bytes, or else by its suffix."""
    if file_name.startswith(("~$", "._")):  # Word's lock on an open file, and macOS's metadata.
        return None
    suffix = PurePath(file_name).suffix.lower()
    if suffix in ("", ".doc", *_SUFFIXES):  # Other programs' files, such as .ai, are PDFs inside.
        if head.startswith(b"%PDF-"):
            return "PDF"
        if head.startswith(b"PK") and b"word/" in head:
            return "Word"
    return _SUFFIXES.get(suffix)


def read_office(stream: IO[bytes], kind: Format, name: str) -> Document:
    """Return the problems that the file treats. `name` is its stem."""
    return document_of(*parse_office(stream.read(MAX_BYTES + 1), kind), name)


def parse_office(data: bytes, kind: Format) -> tuple[dict[str, Any], list[Block]]:
    if len(data) > MAX_BYTES:
        raise WhyerrError(
            f"a {kind} file may hold {MAX_BYTES // 10**6} MB. Compress its pictures, or split it"
        )
    if kind == "Word" and data.startswith(_OLD_OFFICE):
        raise WhyerrError(
            "it is an encrypted or old Word file. Save it as .docx, without a password"
        )
    if kind == "PDF":
        from whyerr.ingest.formats.documents.office.pdf import parse_pdf as parse
    else:
        from whyerr.ingest.formats.documents.office.word import parse_word as parse
    try:
        with warnings.catch_warnings(action="ignore"):
            return parse(data)
    except WhyerrError:
        raise
    except Exception as error:  # The libraries let through whatever a damaged file causes.
        again = "Export it again" if kind == "PDF" else "Open it in Word, and save it as .docx"
        raise WhyerrError(f"it is damaged, or is no {kind} file. {again}") from error
