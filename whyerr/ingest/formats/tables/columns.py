"""Match a table's column names to record fields."""

import re
import shlex
from collections.abc import Mapping, Sequence

from index.errors import WhyerrError

# Other names of a field, after its own. Names before a "|" are preferred to those after it, and a
# column goes to the first field that takes it.
_SYNONYMS = {
    "errorMessage": "error errors errormessages errormsg errortext errorstring message messages "
    "msg logmessage logline | exception | log logs stacktrace traceback errorlog",
    "title": "summary subject | problem issue | name errorname",
    "errorCode": "errorid errornumber errno | code | alert alertname",
    "errorClass": "exception exceptionclass exceptiontype",
    "documentation": "description body meaning explanation details problem issue notes",
    "triggerScenarios": "cause causes rootcause likelycause possiblecause possiblecauses reason",
    "commonSituations": "symptom symptoms",
    "solutions": "solution fix fixes howtofix suggestedfix resolution resolutionnotes "
    "resolutionsteps closenotes workaround workarounds remedy remediation mitigation whattodo "
    "recommendedaction correctiveaction",
    "preventionTips": "prevention howtoprevent",
    "comments": "comment",
    "tags": "tag labels label components keywords",
    "ticket": "issuekey | ticketid ticketnumber issuenumber | key | number",
    "url": "link runbook runbookurl issueurl ticketurl",
    "owner": "team ownerteam assignmentgroup | assignee assignees",
    "repo": "repository | project",
}
_OTHERS = (
    "id otherMessages otherCodes reference slug messagePattern errorType httpStatus severity "
    "filePath lineNumber sourceCode sourceCodeStart sourceCodeEnd githubUrl exampleFix "
    "handlingStrategy validationCode typeGuard tryCatchPattern backgroundTag analyzedSha "
    "analyzedAt contentChangedAt schemaVersion functionName guardCondition raisesDoc"
)
FIELDS = (*_SYNONYMS, *_OTHERS.split())
# These gather all their columns, as Jira repeats Labels and a sheet may have Fix and Workaround.
_MULTI_COLUMN = {"documentation", "triggerScenarios", "commonSituations", "solutions", "comments"}
_MULTI_COLUMN |= {"preventionTips", "tags", "otherMessages", "otherCodes"}
_KNOWN = {*map(str.lower, FIELDS), *" ".join(_SYNONYMS.values()).split()} - {"|"}

Columns = dict[str, list[int]]  # The positions of each field's columns.


class NotErrors(WhyerrError):
    """The file is valid, but is no table of errors."""


def _key(name: str) -> str:
    name = name[:200].strip().lower()
    custom = re.fullmatch(r"custom field \((.*)\)", name)  # Jira's.
    return re.sub(r"[\W_]", "", custom[1] if custom else name)


def checked_mapping(mapping: Mapping[str, str]) -> dict[str, str]:
    """Return the `--map` options with each field under its proper name."""
    fields = {_key(field): field for field in FIELDS}
    for field in mapping:
        if _key(field) not in fields:
            raise WhyerrError(f"--map names no field {field!r}. The fields: {', '.join(FIELDS)}")
    return {fields[_key(field)]: column for field, column in mapping.items()}


def count_known(names: Sequence[str], mapping: Mapping[str, str]) -> int:
    """Score how much a row looks like a header. Columns that `mapping` names count most."""
    keys = set(map(_key, names)) - {""}
    return len(keys & _KNOWN) + 100 * len(keys & set(map(_key, mapping.values())))


def is_header(names: Sequence[str]) -> bool:
    try:
        return count_known(names, {}) > 1 and bool(find_columns(names, {}))
    except WhyerrError as error:
        return not isinstance(error, NotErrors)  # An ambiguous header is still one.


def has_column(names: Sequence[str], column: str) -> bool:
    return _key(column) in map(_key, names)


def find_columns(names: Sequence[str], mapping: Mapping[str, str]) -> Columns:
    keys = [_key(name) for name in names]
    columns = {field: _mapped_columns(field, name, names) for field, name in mapping.items()}
    taken = {at for found in columns.values() for at in found}
    ambiguous = []
    for field in FIELDS:
        if field in mapping:
            continue
        tiers = [[field.lower()], *map(str.split, _SYNONYMS.get(field, "").split("|"))]
        if field in _MULTI_COLUMN:
            tiers = [[name for tier in tiers for name in tier]]
        elif field == "url":
            tiers.insert(0, ["htmlurl"])  # Beside it, GitHub's `url` is the API's.
        for tier in tiers:
            if found := [at for at, key in enumerate(keys) if key in tier and at not in taken]:
                columns[field] = found
                taken.update(found)
                ambiguous += [field] if len(found) > 1 and field not in _MULTI_COLUMN else []
                break
    if not _is_about_errors(columns, keys, mapping):
        raise not_errors(names)
    if ambiguous:
        raise _ambiguous(ambiguous[0], [names[at] for at in columns[ambiguous[0]]])
    # Another tool's ids, such as 1, 2 and 3, would replace the records of the last table.
    if "id" in columns and "id" not in mapping and not {"errormessage", "repo"} <= set(keys):
        columns.setdefault("ticket", columns.pop("id"))
    return columns


def not_errors(names: Sequence[str]) -> NotErrors:
    named = [name for name in names if name.strip()]
    if not named:
        return NotErrors("it is empty, or has no row or key that names its columns")
    return NotErrors(
        f"no column holds an error; it has {_listed(named)}. If one does, name it: "
        "--map errorMessage=COLUMN --map solutions=COLUMN"
    )


def unknown_column(field: str, column: str, names: Sequence[str]) -> NotErrors:
    return NotErrors(f"--map {field}={column} names no column. The columns: {_listed(names)}")


def _mapped_columns(field: str, column: str, names: Sequence[str]) -> list[int]:
    found = [at for at, name in enumerate(names) if name.strip() == column.strip()]
    found = found or [at for at, name in enumerate(names) if _key(name) == _key(column) != ""]
    if not found:
        raise unknown_column(field, column, names)
    if len(found) > 1 and field not in _MULTI_COLUMN:
        raise _ambiguous(field, [names[at] for at in found])
    return found


def _is_about_errors(columns: Columns, keys: list[str], mapping: Mapping[str, str]) -> bool:
    """Return whether the columns describe errors. A "Message" alone may be a chat's."""
    describing = {"errorMessage", "title", "documentation", "commonSituations", "errorCode"}
    if not describing & set(columns):
        return False
    if describing & set(mapping) or "solutions" in columns:
        return True
    named = [keys[at] for field in ("errorMessage", "errorCode") for at in columns.get(field, [])]
    if any(key.startswith(("err", "exception", "stacktrace", "traceback")) for key in named):
        return True
    has = set(keys)
    if has & {"message", "symptom", "symptoms", "problem"}:
        return "triggerScenarios" in columns or "code" in has
    return {"issuekey", "summary"} <= has or (
        {"title", "body"} <= has and bool(has & {"number", "state", "labels"})
    )


def _ambiguous(field: str, names: list[str]) -> WhyerrError:
    if len(set(names)) == 1:
        return WhyerrError(f"{len(names)} columns are named {names[0]!r}. Rename all but one")
    choices = " or ".join(f"--map {shlex.quote(f'{field}={name}')}" for name in names[:5])
    return WhyerrError(f"{_listed(names)} could each be the {field}. Choose one: {choices}")


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:40]) for name in names[:30] if name)
    return shown + (f" and {len(names) - 30} more" if len(names) > 30 else "")
