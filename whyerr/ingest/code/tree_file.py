"""Find the errors of one file in a language that tree-sitter parses."""

import importlib
import re
from collections.abc import Iterator
from functools import cache

from tree_sitter import Node

from whyerr.ingest.code.fields import Fields, source_fields
from whyerr.ingest.code.languages import MODULES
from whyerr.ingest.code.surroundings import comment_above, doc_on, function_of, guard_of
from whyerr.ingest.code.syntax import Language, Site, Source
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


def errors_in(data: bytes, suffix: str) -> list[Fields]:
    """A record's fields for each error, in the file's order."""
    language = language_of(suffix)
    data = decode(data).replace("\r\n", "\n").encode()
    hints = [] if is_generated(data) else list(language.hint.finditer(data))
    if not hints:
        return []
    source = Source(data, language)
    errors: list[Fields] = []
    for node in _nodes(source, hints):
        try:
            errors += [f for site in language.sites(source, node) for f in _fields(source, site)]
        except RecursionError:  # One endless expression doesn't cost the file its other errors.
            continue
    return errors


def is_generated(data: bytes) -> bool:
    """It says so, or most of it is in lines that nobody could read."""
    if _GENERATED.search(data, 0, 3000):
        return True
    return sum(n for n in map(len, data.split(b"\n")) if n > _MINIFIED_LINE) > len(data) * 0.7


def _nodes(source: Source, hints: list[re.Match[bytes]]) -> list[Node]:
    found = {}
    for hint in hints:
        path = source.path(hint.start(), hint.start() + 1, into_macros=True)
        if not any(_NOT_CODE.search(node.type) for node in path[-2:]):
            node = next((n for n in reversed(path) if n.type in source.language.site_types), None)
            if node:
                found[node.id] = node
    return list(found.values())


def _fields(source: Source, site: Site) -> Iterator[Fields]:
    messages = [template(text) for text in site.messages if _WORD.search(literal_of(text))]
    if not messages:
        return
    around = source.around(site.node)
    name, function = function_of(source, around)
    comment = comment_above(source, function) if function else ""
    fields = {
        "errorClass": site.error_class,
        "errorType": site.kind,
        "severity": site.severity,
        "functionName": name,
        "guardCondition": site.guard or guard_of(source, around),
        "raisesDoc": site.doc or (doc_on(site, comment) if comment else None),
        **source_fields(source.lines, site.node.start_point[0] + 1, site.node.end_point[0] + 1),
    }
    for message in messages[:_MAX_MESSAGES_PER_SITE]:
        yield {"errorMessage": message, **fields}
