"""Load YAML as plain lists, dicts and text, within limits.

Every value stays as it was written: `no`, `0755` and `1.10` are words of a message or a code, and
no tag builds an object.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from index.errors import WhyerrError

MAX_NESTING = 32
# What aliases may add to a file, in characters, once they are written out.
MAX_ALIASED_CHARACTERS = 5_000_000


class InvalidYaml(WhyerrError):
    pass


class YamlMap(dict[str, Any]):
    """A mapping that knows where it starts."""

    line = 1


def load_all(text: str) -> list[Any]:
    import yaml

    try:
        return _build(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise InvalidYaml(
            f"not valid YAML{where}: {problem}. Indent with spaces, and put quotes around a value "
            "that holds ': '"
        ) from None


def _build(events: Iterator[Any]) -> list[Any]:
    """Build each document from the parser's events, as PyYAML's own composer has no limits."""
    anchors: dict[str, tuple[Any, int]] = {}  # Each value, and its size when written out.
    size = aliased = 0

    def build(event: Any, depth: int) -> Any:
        nonlocal size, aliased
        if depth > MAX_NESTING:
            raise WhyerrError(f"the YAML is nested over {MAX_NESTING} levels deep. Flatten it")
        kind, line, before = type(event).__name__, event.start_mark.line + 1, size
        if kind == "AliasEvent":
            if event.anchor not in anchors:
                raise InvalidYaml(
                    f"not valid YAML at line {line}: *{event.anchor} names no finished anchor. "
                    "Put quotes around a value that starts with *"
                )
            value, added = anchors[event.anchor]
            size, aliased = size + added, aliased + added
            if aliased > MAX_ALIASED_CHARACTERS:
                raise WhyerrError(
                    f"its YAML aliases expand to over {MAX_ALIASED_CHARACTERS:,} characters, which "
                    "is the limit. Write the values out"
                )
            return value
        size += 8 + len(getattr(event, "value", ""))
        if kind == "ScalarEvent":
            is_null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            value = None if is_null else event.value
        else:
            children = takewhile(lambda child: "End" not in type(child).__name__, events)
            items = [build(child, depth + 1) for child in children]
            value = _mapping(items, line) if kind == "MappingStartEvent" else items
        if event.anchor:
            anchors[event.anchor] = value, size - before
        return value

    return [build(next(events), 0) for e in events if type(e).__name__ == "DocumentStartEvent"]


def _mapping(flat: list[Any], line: int) -> YamlMap:
    mapping = YamlMap()
    mapping.line = line
    for key, value in zip(flat[::2], flat[1::2], strict=True):
        if key == "<<":
            for merged in value if isinstance(value, list) else [value]:
                if isinstance(merged, dict):
                    mapping.update({name: merged[name] for name in merged if name not in mapping})
        elif isinstance(key, str):
            mapping[key] = value
    return mapping
