"""Find the errors in one file, with the parser for its language."""

from whyerr.ingest.code.fields import Fields
from whyerr.ingest.code.languages import MODULES
from whyerr.ingest.code.python.file import python_errors
from whyerr.ingest.code.tree_file import tree_sitter_errors

Parsed = list[Fields] | str  # The errors, or why the file was skipped.


def parse(path: str, data: bytes) -> Parsed:
    suffix = "." + path.rpartition(".")[2]
    try:
        errors = tree_sitter_errors(data, suffix) if suffix in MODULES else python_errors(data)
    except Exception as error:  # Whatever one file does to a parser, the others are still read.
        return str(error) or type(error).__name__
    first: dict[str, Fields] = {}
    for fields in errors:  # A file's message has one id, wherever it repeats.
        first.setdefault(fields["errorMessage"], fields)
    return list(first.values())
