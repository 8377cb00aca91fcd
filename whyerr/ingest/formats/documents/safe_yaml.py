"""YAML as plain lists, dicts and text, within limits.

Every value stays as it was written: `no`, `0755` and `1.10` are words of a message or a code, and
no tag builds an object.
"""

from collections.abc import Iterator
from typing import Any

from index.errors import WhyerrError

MAX_NESTING = 32
# What aliases may add to a file, in characters, once they are written out.
MAX_ALIASED_CHARACTERS = 5_000_000


class InvalidYaml(WhyerrError):
    pass


class Keys(dict[str, Any]):
    """A mapping that knows where it starts."""

    line = 1


def load_all(text: str) -> list[Any]:
    import yaml

    events = yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    builder = _Builder(events)
    try:
        return [
            builder.value(next(events), 0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except (yaml.YAMLError, UnicodeError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", None) or getattr(error, "reason", error)
        raise InvalidYaml(
            f"not valid YAML{where}: {problem}. Indent with spaces, and put quotes around a value "
            "that holds ': '"
        ) from None


class _Builder:
    """Works from the parser's events, as PyYAML's own composer has no limits."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._size = 0
        self._aliased = 0

    def value(self, event: Any, depth: int) -> Any:
        if depth > MAX_NESTING:
            raise WhyerrError(f"the YAML is nested over {MAX_NESTING} levels deep. Flatten it")
        kind, before = type(event).__name__, self._size
        if kind == "AliasEvent":
            return self._alias(event)
        self._size += 8 + len(getattr(event, "value", ""))
        value: Any
        if kind == "ScalarEvent":
            is_null = not event.style and event.value in ("", "~", "null", "Null", "NULL")
            value = None if is_null else event.value
        else:
            value = []
            while not type(child := next(self._events)).__name__.endswith("EndEvent"):
                value.append(self.value(child, depth + 1))
            if kind == "MappingStartEvent":
                value = _keys(value, event.start_mark.line + 1)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise InvalidYaml(
                f"not valid YAML at line {event.start_mark.line + 1}: *{event.anchor} names no "
                "finished anchor. Put quotes around a value that starts with *"
            )
        value, size = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_CHARACTERS:
            raise WhyerrError(
                f"its YAML aliases expand to over {MAX_ALIASED_CHARACTERS:,} characters, which "
                "is the limit. Write the values out"
            )
        return value


def _keys(flat: list[Any], line: int) -> Keys:
    keys = Keys()
    keys.line = line
    for key, value in zip(flat[::2], flat[1::2], strict=True):
        if key == "<<":
            for merged in value if isinstance(value, list) else [value]:
                if isinstance(merged, dict):
                    keys.update({name: merged[name] for name in merged if name not in keys})
        elif isinstance(key, str):
            keys[key] = value
    return keys
