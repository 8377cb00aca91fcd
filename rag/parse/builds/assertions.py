"""Read a failed test's report for what was expected, what came, and where. Doubt gives nothing."""

import re

_VALUE = r"(?P<{}>\S.{{0,400}}?)"
_EXPECTED, _GOT = _VALUE.format("expected"), _VALUE.format("got")
_LABELLED_EXPECTED = re.compile(
    r"^[\sE#$]*(?:expected(?: (?:value|length|substring|pattern|number of calls|path))?"
    r"|want(?:ed)?)(?:->\S+)? *[:=] +(?:is )?(\S.*?),?$",
    re.IGNORECASE | re.MULTILINE,
)
_LABELLED_GOT = re.compile(
    r"^[\sE#$]*(?:received(?: \w+(?: of calls)?)?|actual|got|but(?: was)?|have)"
    r"(?:->\S+)? *[:=] +(?:was )?(\S.*?),?$",
    re.IGNORECASE | re.MULTILINE,
)
_IN_A_SENTENCE = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"[Ee]xpected: ?<{_EXPECTED}>(?: but was|\. Actual): ?<{_GOT}>",
        rf"expected \[{_EXPECTED}\] but found \[{_GOT}\]",
        rf"Error: expected {_GOT} to (?:be|(?:deeply |strictly )?equal) (?![a-z]{{2,}} )"
        rf"(?!(?:true|false|null|undefined|defined|truthy|falsy|ok|empty)\b){_EXPECTED}(?: //.*)?$",
        rf"Failed asserting that (?:actual )?{_GOT} "
        rf"(?:is identical to|matches expected) {_EXPECTED}\.$",
        rf"(?:\b[Gg]ot:?|\) =) {_GOT}[,;]? (?:but )?(?:want(?:ed)?|expected):? {_EXPECTED}$",
        rf"\b(?:[Ee]xpected|[Ww]ant):? (?!(?:an?|no|to|the|error|nil)\b){_EXPECTED}[,;]? "
        rf"(?:but )?(?:got|actual is|received):? {_GOT}$",
        rf"^got:\n{_GOT}\nwant:\n{_EXPECTED}\Z",
        rf"^\s*{_GOT} !== {_EXPECTED}$",
    )
]
# The legend of a diff, as in `- Expected` above `+ Received`, or `+ expected - actual`.
_LEGEND = re.compile(r"([-+]) +(?:expected|snapshot|want)\b", re.IGNORECASE)
_OTHER_LEGEND = re.compile(r"[-+] +(?:received|actual|got)\b", re.IGNORECASE)
# These show two sides, and only the test's source tells which was expected.
_SIDES = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        r"^(?:E +)?(?:AssertionError: )?assert (\S.{0,400}?) == (\S.{0,400})$",
        r"^AssertionError: (?:\w+ differ: )?(\S.{0,400}?) != (\S.{0,400}?)(?: : .*)?$",
        r"^\s*left: +`?(\S.{0,400}?)`?,?\n\s*right: +`?(\S.{0,400}?)(?:`.*)?$",
    )
]
_SOURCE = re.compile(
    r"^(?:>|\s*code:|\s).*?\bassert(?: (?P<operands>.* == .*)|\w*Equal\((?P<arguments>.*)\)$)",
    re.MULTILINE,
)
_KNOWN = re.compile(
    r"""(?:-?\d[\d._]*|[a-z]?".*"|[a-z]?'.*'|%?[\[{(].*[\]})]|:\w+|True|False|None|true|false|nil)$"""
    r"|[\w.]*(?i:expect|want)"
)
_ASSERTS = re.compile(
    r"Assertion\w*|ComparisonFailure|\bassert|Failed asserting|^\s*expect\(|\b[Ee]xpected\b"
)
_PLACE = re.compile(
    r"(?<![\w./\\@-])(?P<path>(?:[A-Z]:)?[\w./\\@+-]{1,300}\.(?:py|[cm]?[jt]sx?|vue|svelte|java|kt"
    r"|scala|groovy|go|rs|rb|php|[cf]s|exs?|t|p[lm]|bats|c|cc|cpp|h|swift|dart|clj|hs|lua|feature))"
    r'(?::(?:line )?|"?,? line )(?P<line>\d{1,7})\b'
)
_NOT_THE_USERS = re.compile(
    r"node_modules|node:|-packages/|/lib/python\d|/gems/|/vendor/|/rustc/|_testmain|/go/src/\w+/"
    r"|/pkg/mod/|/registry/src/|^\s*\((?:elixir|ex_unit)"
    r"|^\s*at (?:[\w.]+//?)?(?:org\.(?:junit|opentest4j|assertj|hamcrest|mockito|testng"
    r"|springframework|apache)|junit|javax?|jdk|sun|kotlin)\."
)
_SPACES = str.maketrans(" \t", "·→")
_MAX_CHANGED = 3  # A longer diff is shown as it is.


def compared(text: str) -> tuple[str, str]:
    """Return what was expected and what came, or "" for both."""
    return _told_apart(*_compared(text))


def _told_apart(one: str, other: str) -> tuple[str, str]:
    """Show the spaces of two values that differ in nothing else, as an answer joins spaces."""
    if one.split() != other.split():
        return one, other
    return one.translate(_SPACES), other.translate(_SPACES)


def _compared(text: str) -> tuple[str, str]:
    expected, got = _LABELLED_EXPECTED.search(text), _LABELLED_GOT.search(text)
    if expected and got and _is_whole(expected[1]) and _is_whole(got[1]):
        return expected[1], got[1]
    if (sides := sides_of(text)) and (source := list(_SOURCE.finditer(text))):
        written = _split(source[-1]["operands"] or source[-1]["arguments"])
        known = [bool(_KNOWN.match(side)) for side in written[:2]]
        if known in ([True, False], [False, True]) and "..." not in sides[0] + sides[1]:
            return sides if known[0] else (sides[1], sides[0])
    if changes := _changes(text):
        return changes
    for pattern in _IN_A_SENTENCE:
        if (found := pattern.search(text)) and found["expected"] != found["got"]:
            return found["expected"], found["got"]
    return "", ""


def sides_of(text: str) -> tuple[str, str] | None:
    found = next(filter(None, (pattern.search(text) for pattern in _SIDES)), None)
    return _told_apart(found[1], found[2]) if found else None


def has_diff(text: str) -> bool:
    return any(
        line.lstrip()[:1] in ("-", "+") and _LEGEND.search(line) for line in text.split("\n")
    )


def is_assertion(line: str) -> bool:
    return bool(_ASSERTS.search(line))


def _is_whole(value: str) -> bool:
    """Whether it ends in its line."""
    opened = sum(map(value.count, "([{")) - sum(map(value.count, ")]}"))
    return value.endswith(("'", '"')) if value[0] in "'\"" else opened <= 0 and value != "|-"


def _split(source: str) -> list[str]:
    """Split a comparison or a list of arguments, outside its brackets and strings."""
    parts, depth = [""], 0
    for token in re.findall(r""""[^"]*"|'[^']*'| == |.""", source[:1000]):
        depth += (token in "([{") - (token in ")]}")
        if not depth and token in (",", " == "):
            parts.append("")
        else:
            parts[-1] += token
    return [part.strip() for part in parts]


def _changes(text: str) -> tuple[str, str] | None:
    """Return the lines of a short diff by its legend."""
    lines = [line.strip() for line in text.split("\n")]
    legends = [n for n, line in enumerate(lines) if line[:1] in "-+" and _LEGEND.search(line)]
    if not legends or not (legend := _LEGEND.search(lines[legends[0]])):
        return None
    below = lines[legends[0] + 1 : legends[1] if legends[1:] else None]
    changed = [x for x in below if x[:1] in ("-", "+") and not _OTHER_LEGEND.search(x[:16])]
    expected = [line[1:].strip().rstrip(",") for line in changed if line[0] == legend[1]]
    got = [line[1:].strip().rstrip(",") for line in changed if line[0] != legend[1]]
    if expected and got and expected != got and max(len(expected), len(got)) <= _MAX_CHANGED:
        return ", ".join(expected), ", ".join(got)
    return None


def place_in(text: str) -> str:
    """Return the innermost place in the user's own code that a report names, as `file:line`."""
    text = text.rpartition("stacktrace:")[2]  # ExUnit first says where the test starts.
    lines = [line[:1000] for line in text.split("\n") if ":" in line or " line " in line]
    places = [
        found
        for line in lines
        if (found := _PLACE.search(line)) and not _NOT_THE_USERS.search(line.replace("\\", "/"))
    ]
    if not places:
        return ""
    found = places[-1] if places[0]["path"].endswith(".py") else places[0]
    return f"{found['path'].removeprefix('./')}:{found['line']}"
