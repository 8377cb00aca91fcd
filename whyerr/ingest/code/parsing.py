"""One file's bytes to its errors, in whichever language."""

from whyerr.ingest.code import tree_file
from whyerr.ingest.code.fields import Fields
from whyerr.ingest.code.languages import MODULES
from whyerr.ingest.code.python import file as python_file

Parsed = list[Fields] | str  # The errors, or why the file was skipped.


def parse(path: str, data: bytes) -> Parsed:
    suffix = "." + path.rpartition(".")[2]
    try:
        errors = (
            tree_file.errors_in(data, suffix) if suffix in MODULES else python_file.errors_in(data)
        )
    except Exception as error:  # Whatever one file does to a parser, the others are still read.
        return str(error) or type(error).__name__
    first: dict[str, Fields] = {}
    for fields in errors:  # A file's message has one id, wherever it repeats.
        first.setdefault(fields["errorMessage"], fields)
    return list(first.values())
