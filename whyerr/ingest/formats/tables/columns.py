"""Match a table's column names to record fields."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from index.errors import WhyerrError
from whyerr.ingest.formats.documents.roles import Role, role_of

# Other names of a field, after its own. Names before a "|" are preferred to those after it, and a
# column goes to the first field that takes it.
_SYNONYMS = {
    "errorMessage": "error errors errormessages errormsg errortext errorstring message messages "
    "msg logmessage logline | exception | log logs stacktrace traceback errorlog",
    "title": "summary subject | shortdescription | problem issue | name errorname",
    "errorCode": "errorid errornumber errno | code | alert alertname",
    "errorClass": "exception exceptionclass exceptiontype",
    "documentation": "description body meaning explanation details problem issue reprosteps",
    "notes": "note remark remarks",
    "triggerScenarios": "cause causes rootcause likelycause possiblecause possiblecauses reason",
    "commonSituations": "symptom symptoms",
    "solutions": "solution fix fixes howtofix suggestedfix resolution resolutionnotes "
    "resolutionsteps closenotes workaround workarounds remedy remediation mitigation whattodo "
    "recommendedaction correctiveaction",
    "preventionTips": "prevention howtoprevent",
    "comments": "comment worknotes additionalcomments commentsandworknotes lastnotes",
    "tags": "tag labels label components keywords",
    "ticket": "issuekey | ticketid ticketnumber issuenumber | key | number | issueid bugid",
    "url": "link runbook runbookurl issueurl ticketurl | weburl permalink",
    "owner": "team ownerteam assignmentgroup | assignee assignees | assignedto",
    "repo": "repository | project",
    "status": "state incidentstate lifecycle",
    "resolution": "resolutioncode closecode statereason resolvedreason",
    "date": "resolved resolvedat resolveddate resolutiondate closed closedat closedatutc "
    "closeddate completed solvedat lastreviewed reviewed lastupdated lastupdate updated updatedat "
    "updatedatutc updatedon sysupdatedon lastmodified modified changed changeddate created "
    "createdat createdatutc createdon createddate opened openedat",
}
# The parts of a runbook that are no steps, and the names of their columns.
ASIDES = {
    "warnings": r"(?:safety)?(?:(?:warning|(?:pre)?caution|precondition|prereq(?:uisite)?|precheck"
    r"|caveat|danger|risk|gotcha)s?(?:and|or)?)+(?:notes?)?|(?:safety|important)(?:notes?)?"
    r"|before(?:you|starting)\w*",
    "whatNotToDo": r"(?:what)?(?:donot|dont|never|notto)s?(?:do(?:this)?)?|(?:whatto)?avoid",
    "verification": r"(?:howto)?(?:verif(?:y|ying|ication)|validat(?:e|ion))"
    r"(?:steps?|(?:the)?fix)?",
    "rollback": r"(?:howto)?(?:rollback|backout|undo|revert)(?:plan|steps?|procedure)?",
    "escalation": r"escalat(?:e|ions?)(?:to|path|contacts?)?|whom?to(?:call|contact|page)",
    "failedAttempts": r"failedattempts|(?:already)?tried|whatdid(?:not|nt)work",
    "struckOut": "struckout",
}
CAUTIONS = frozenset({"warnings", "whatNotToDo"})
_OTHERS = (
    "id otherMessages otherCodes reference slug messagePattern errorType httpStatus severity "
    "filePath lineNumber sourceCode sourceCodeStart sourceCodeEnd githubUrl exampleFix "
    "handlingStrategy validationCode typeGuard tryCatchPattern backgroundTag analyzedSha "
    "analyzedAt contentChangedAt schemaVersion functionName guardCondition raisesDoc"
)
FIELDS = (*_SYNONYMS, *ASIDES, *_OTHERS.split())
# These gather all their columns, as Jira repeats Labels and a sheet may have Fix and Workaround.
_MULTI_COLUMN = {"documentation", "triggerScenarios", "commonSituations", "solutions", "comments"}
_MULTI_COLUMN |= {"preventionTips", "tags", "otherMessages", "otherCodes", "notes", *ASIDES}
# These take the first of their columns that a row fills, in the order of the names above.
FIRST_FILLED = {"status", "resolution", "date"}
_KNOWN = {*map(str.lower, FIELDS), *" ".join(_SYNONYMS.values()).split()} - {"|"}
# Columns that only an issue tracker's export has, and those that a team's own list may have too.
_TRACKERS = {"issuekey", "issuetype", "issueid", "bugid", "workitemtype", "statereason", "tracker"}
_TRACKERS |= {"shortdescription", "body"}
_PEOPLE = {"assignee", "assignees", "assignedto", "reporter", "requester"}

Columns = dict[str, list[int]]  # The positions of each field's columns.


@dataclass(frozen=True)
class Header:
    names: Sequence[str]
    columns: Columns
    is_tracker: bool  # It is an export of tickets.

    @cached_property
    def fields(self) -> dict[int, list[str]]:
        """The fields at each position. `--map` may give one column to several."""
        fields: dict[int, list[str]] = {}
        for field, positions in self.columns.items():
            for at in positions:
                fields.setdefault(at, []).append(field)
        return fields

    def name(self, at: int) -> str:
        return _plain(self.names[at]) if at < len(self.names) else ""

    def key(self, at: int) -> str:
        return _key(self.name(at))


class NotErrors(WhyerrError):
    """The file is valid, but is no table of errors."""


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    name = " ".join(name[:200].split()).rstrip(":")
    custom = re.fullmatch(r"custom field \((.*)\)", name, re.I)  # Jira's.
    return custom[1] if custom else name


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", _plain(name).lower())


def aside_of(name: str) -> str | None:
    """Return the field of `ASIDES` that a column or a label of this name holds."""
    key = _key(re.sub(r"(?<=\w) ?\([^()]*\)$", "", _plain(name)))  # "Rollback (if it fails)"
    return next((field for field, names in ASIDES.items() if re.fullmatch(names, key)), None)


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
        return count_known(names, {}) > 1 and bool(read_header(names, {}))
    except WhyerrError as error:
        return not isinstance(error, NotErrors)  # An ambiguous header is still one.


def has_column(names: Sequence[str], column: str) -> bool:
    return _key(column) in map(_key, names)


def read_header(names: Sequence[str], mapping: Mapping[str, str]) -> Header:
    keys = _keys(names)
    columns = {field: _mapped_columns(field, name, names) for field, name in mapping.items()}
    taken = {at for found in columns.values() for at in found}
    ambiguous = []
    for field in FIELDS:
        if field in mapping or field in ASIDES:
            continue
        tiers = [[field.lower()], *map(str.split, _SYNONYMS.get(field, "").split("|"))]
        if field in FIRST_FILLED:
            order = [name for tier in tiers for name in tier]
            found = [at for at, key in enumerate(keys) if key in order and at not in taken]
            if found:
                columns[field] = sorted(found, key=lambda at: order.index(keys[at]))
                taken.update(found)
            continue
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
    is_tracker = _is_tracker(columns, set(keys))
    if not is_tracker and not _is_about_errors(columns, keys, mapping):
        raise not_errors(names)
    if ambiguous:
        raise _ambiguous(ambiguous[0], [names[at] for at in columns[ambiguous[0]]])
    # Another tool's ids, such as 1, 2 and 3, would replace the records of the last table.
    if "id" in columns and "id" not in mapping and not {"errormessage", "repo"} <= set(keys):
        columns.setdefault("ticket", columns.pop("id"))
    has_steps = "solutions" in columns
    for at, name in enumerate(names):
        if at not in taken and (other := _other_field(name, is_tracker, has_steps)):
            columns.setdefault(other, []).append(at)
    return Header(names, columns, is_tracker)


def _keys(names: Sequence[str]) -> list[str]:
    keys = list(map(_key, names))
    if "workitemtype" in keys:  # Azure DevOps gives the reason for the state, not for the error.
        return ["statereason" if key == "reason" else key for key in keys]
    if "tracker" in keys:  # Redmine.
        return ["key" if name == "#" else key for name, key in zip(names, keys, strict=True)]
    return keys


def _other_field(name: str, is_tracker: bool, has_steps: bool) -> str | None:
    """Return the field of a column whose name doesn't show that the table is about errors."""
    if aside := aside_of(name):
        return aside
    # A ticket's "Steps" and "Expected result" are how to reproduce it.
    role = None if is_tracker else role_of(_plain(name))
    if role is Role.FIX:
        return None if has_steps else "solutions"
    return role.value if role and role.value in ASIDES else None


def _is_tracker(columns: Columns, keys: set[str]) -> bool:
    if not ({"title", "documentation"} & set(columns) and {"ticket", "id"} & set(columns)):
        return False
    if "status" not in columns:
        return "issuekey" in keys or {"number", "body"} <= keys
    return bool(keys & _TRACKERS or (keys & _PEOPLE and "solutions" not in columns))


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
    describing = {
        "errorMessage",
        "title",
        "documentation",
        "commonSituations",
        "errorCode",
        "notes",
    }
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
