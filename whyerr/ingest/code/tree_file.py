"""Find the errors of one file in a language that tree-sitter parses."""

import importlib
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache

from tree_sitter import Node

from whyerr.ingest.code.fields import Fields, source_fields
from whyerr.ingest.code.languages import MODULES
from whyerr.ingest.code.source_file import ErrorSite, Language, SourceFile
from whyerr.ingest.code.surroundings import comment_above, function_of, guard_of, raises_doc
from whyerr.ingest.code.texts import literal_of, template
from whyerr.ingest.formats.decoding import decode

_MAX_MESSAGES_PER_SITE = 16
_MINIFIED_LINE = 1000
_GENERATED = re.compile(rb"^\W*(?:Code generated .*DO NOT EDIT|@generated\b)", re.MULTILINE)
_WORD = re.compile(r"[^\W\d_]{2}")
_NOT_CODE = re.compile("comment|string_(?:literal_)?(?:content|fragment)")


@cache
def language_of(suffix: str) -> Language:
    module = importlib.import_module(f"{__package__}.languages.{MODULES[suffix]}")
    language: Language = module.language(suffix)
    return language


def tree_sitter_errors(data: bytes, suffix: str) -> list[Fields]:
    """Return a record's fields for each error, in the file's order."""
    language = language_of(suffix)
    data = decode(data).replace("\r\n", "\n").encode()
    starts = [] if _is_generated(data) else [m.start() for m in language.prefilter.finditer(data)]
    if not starts:
        return []
    file = SourceFile(data, language)
    errors: list[Fields] = []
    for node in {node.id: node for start in starts if (node := _site_node(file, start))}.values():
        with suppress(RecursionError):  # One endless expression doesn't cost the other errors.
            errors += [f for site in language.sites(file, node) for f in _fields(file, site)]
    return errors


def _is_generated(data: bytes) -> bool:
    """Return whether the file says that it is generated, or is mostly minified lines."""
    if _GENERATED.search(data, 0, 3000):
        return True
    return sum(n for n in map(len, data.split(b"\n")) if n > _MINIFIED_LINE) > len(data) * 0.7


def _site_node(file: SourceFile, position: int) -> Node | None:
    """Return the node that may be an error site here, unless this is a comment or a string."""
    nodes = file.nodes_at(position, position + 1)
    if any(_NOT_CODE.search(node.type) for node in nodes[:2]):
        return None
    return next((node for node in nodes if node.type in file.language.site_types), None)


def _fields(file: SourceFile, site: ErrorSite) -> Iterator[Fields]:
    messages = [template(text) for text in site.messages if _WORD.search(literal_of(text))]
    if not messages:
        return
    ancestors = file.nodes_at(*site.node.byte_range)
    name, function = function_of(file, ancestors)
    comment = comment_above(file, function) if function else ""
    fields = {
        "errorClass": site.error_class,
        "errorType": site.kind,
        "severity": site.severity,
        "functionName": name,
        "guardCondition": site.guard or guard_of(file, ancestors),
        "raisesDoc": site.doc or (raises_doc(site, comment) if comment else None),
        **source_fields(file.lines, site.node.start_point[0] + 1, site.node.end_point[0] + 1),
    }
    for message in messages[:_MAX_MESSAGES_PER_SITE]:
        yield {"errorMessage": message, **fields}
