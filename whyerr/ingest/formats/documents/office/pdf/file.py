"""Open a PDF and give its pages, within limits of size."""

import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import pdfplumber
from pdfminer.pdfdocument import PDFEncryptionError
from pdfminer.pdfpage import PDFPage
from pdfminer.pdftypes import int_value, stream_value
from pdfplumber.utils.exceptions import PdfminerException

from index.errors import WhyerrError

MAX_PAGES = 300
MAX_CHARACTERS = 1_000_000
MAX_UNPACKED_BYTES = 50_000_000  # Without the pictures, which are never unpacked.
MAX_PAGE_BYTES = 2_000_000


def open_pdf(data: bytes) -> Any:
    for library in ("pdfminer", "pdfplumber"):  # They log each flaw that they work around.
        logging.getLogger(library).setLevel(logging.CRITICAL)
    _check_unpacked_size(data)
    try:
        pdf = pdfplumber.open(io.BytesIO(data), raise_unicode_errors=False)
    except PdfminerException as error:
        if isinstance(error.args[0], PDFEncryptionError):
            raise WhyerrError("it is encrypted. Save a copy without a password") from None
        raise
    if len(list(islice(PDFPage.create_pages(pdf.doc), MAX_PAGES + 1))) > MAX_PAGES:
        raise _too_large(f"{MAX_PAGES} pages")
    return pdf


def pages_of(pdf: Any) -> Iterator[Any]:
    """Yield each page, and free it before the next."""
    characters = 0
    for page in pdf.pages:
        streams = [stream_value(one) for one in page.page_obj.contents]
        if sum(len(stream.get_data()) for stream in streams) > MAX_PAGE_BYTES:
            raise _too_large(f"{MAX_PAGE_BYTES // 10**6} MB of text and drawing on a page")
        if (characters := characters + len(page.chars)) > MAX_CHARACTERS:
            raise _too_large(f"{MAX_CHARACTERS:,} characters")
        # pdfminer gives a stream that it can't unpack as empty. One that is empty packs smaller.
        if any(not one.get_data() and int_value(one.get("Length", 99)) > 30 for one in streams):
            raise WhyerrError(f"its page {page.page_number} is damaged. Export it again")
        yield page
        page.close()


def _too_large(limit: str) -> WhyerrError:
    return WhyerrError(f"a PDF may hold {limit}. Split it, or add the file that it was made from")


def _check_unpacked_size(data: bytes) -> None:
    """Unpack the streams within a limit, which pdfminer doesn't have."""
    room = MAX_UNPACKED_BYTES
    for match in re.finditer(rb"(?s)>>\s*stream\r?\n(.*?)(?:endstream|\Z)", data):
        header = data[max(0, match.start() - 400) : match.start()].rpartition(b"obj")[2]
        packed = b"" if re.search(rb"/Subtype\s*/Image", header) else match[1]
        with suppress(zlib.error):
            # A stream may be packed more than once.
            while packed := zlib.decompressobj().decompress(packed, room):
                if (room := room - len(packed)) <= 0:
                    raise _too_large(f"{MAX_UNPACKED_BYTES // 10**6} MB unpacked, without pictures")
