"""One file's bytes to its errors, in whichever language."""

from index.sources.scan import python_file
from index.sources.scan.python_file import Fields

Parsed = list[Fields] | str  # The errors, or why the file was skipped.


def parse(path: str, data: bytes) -> Parsed:
    try:
        errors = python_file.errors_in(data) if path.endswith(".py") else []
    except Exception as error:  # Whatever one file does to a parser, the others are still read.
        return str(error) or type(error).__name__
    first: dict[str, Fields] = {}
    for fields in errors:  # A file's message has one id, wherever it repeats.
        first.setdefault(fields["errorMessage"], fields)
    return list(first.values())
