"""Exports of tickets: which have a fix, and which of their comments state it."""

import json
from pathlib import Path

import pytest

from tests.whyerr.ingest.formats.table_files import delimited, records

TICKETS = Path(__file__).parents[3] / "fixtures/cases/runbooks/tickets.csv"
FIX = "Fixed by opening the valve."


def ticket(*comments, status="Done", resolution="Fixed", **columns):
    header = [
        "Issue key",
        "Summary",
        "Status",
        "Resolution",
        *columns,
        *["Comment"] * len(comments),
    ]
    row = ["OPS-1", "Oven cold", status, resolution, *columns.values(), *comments]
    [fields] = records(delimited([header, row]))
    return fields


def notes(fields):
    return [note["text"] for note in fields.get("notes", [])]


def test_every_ticket_is_stored_and_only_a_fixed_one_has_steps(library):
    library.add(TICKETS, link_base="https://jira.example/browse", embed=False)
    rows = {row["ticket"]: row for row in map(json.loads, library.reader.export())}
    assert {k: (r["status"], r.get("resolution"), r["date"], r.get("solutions")) for k, r in rows.items()} == {
        "OPS-101": ("Done", "Fixed", "2026-11-02", ["Fixed by deleting /var/cache/fonts/.lock and setting FONT_CACHE=per-worker"]),
        "OPS-102": ("Closed", "Won't Do", "2026-11-03", None),
        "OPS-103": ("Open", None, "2026-11-04", None),
        "OPS-104": ("Done", "Done", "2026-11-05", None),
    }  # fmt: skip
    assert rows["OPS-101"]["failedAttempts"] == ["Tried restarting the pod, no luck"]
    assert rows["OPS-103"]["notes"] == [
        {"heading": "Comments", "text": "Maybe disable signature checks?"}
    ]
    assert rows["OPS-102"]["url"] == "https://jira.example/browse/OPS-102"


def test_a_ticket_that_is_reopened_loses_its_fix(library, tmp_path):
    for name, status in (("a.csv", "Done"), ("b.csv", "Reopened")):
        (tmp_path / name).write_text(f"Issue key,Summary,Status,Comment\nOPS-1,Cold,{status},{FIX}")
        library.add(tmp_path / name, embed=False)
    [row] = map(json.loads, library.reader.export())
    assert "solutions" not in row and notes(row) == [FIX]


def test_a_folders_address_is_not_its_tickets(library):
    library.add(TICKETS.parent, link_base="https://wiki.example", embed=False)
    assert not any("url" in r for r in map(json.loads, library.reader.export()) if "ticket" in r)


@pytest.mark.parametrize(
    ("status", "resolution"),
    [
        ("Todo", ""),
        ("With the vendor", ""),
        ("Reopened", "Fixed"),
        ("In Progress", "Unresolved"),
        ("Closed", "Won’t Fix"),
        ("Closed", "Duplicate of OPS-7"),
        ("Done", "Cannot Reproduce"),
        ("RESOLVED", "WORKSFORME"),
        ("Declined", ""),
        ("Closed (Won't Do)", ""),
    ],
)
def test_a_ticket_without_a_fix_has_no_steps(status, resolution):
    fields = ticket(FIX, status=status, resolution=resolution, Workaround="Use wood")
    assert (fields["status"], fields.get("resolution", "")) == (status, resolution)
    assert "solutions" not in fields
    assert fields["notes"] == [
        {"heading": "Workaround", "text": "Use wood"},
        {"heading": "Comments", "text": FIX},
    ]


def test_a_teams_own_list_keeps_its_steps_under_any_status():
    [fields] = records("ID,Title,Error,Status,Fix\n1,Gas,no gas,Active,Open it\n")
    assert fields["solutions"] == ["Open it"]


@pytest.mark.parametrize(
    ("comments", "steps", "failed"),
    [
        (["Restart it", "Please attach the logs", "Can this be fixed by a restart?"], [], []),
        (["This is not fixed by a restart.", "It should be fixed by tomorrow", "Fixed it!"], [], []),
        ([f"Tried a restart. No luck. {FIX} Thanks all!"], [FIX], ["Tried a restart. No luck."]),
        (["Restarting didn't help; resolved by venting"], ["resolved by venting"], ["Restarting didn't help;"]),
        (["I raised the limit. That fixed it."], ["I raised the limit. That fixed it."], []),
        (["Raise the limit", "Thanks, that worked"], ["Raise the limit"], []),
        (["Raise the limit", "That didn't work."], [], ["Raise the limit"]),
        (["Fixed by a restart", "Thanks", "Still failing today.", FIX], [FIX], ["Fixed by a restart"]),
        ([FIX, "No change needed. It is back.", "This doesn't fix the root cause."], [FIX], []),
        (["Fix:\n{code}kiln gas on{code}\nThen restart it."], ["Fix:\n```\nkiln gas on\n```\nThen restart it."], []),
    ],
)  # fmt: skip
def test_only_what_states_the_fix_is_a_step(comments, steps, failed):
    fields = ticket(*comments)
    assert (fields.get("solutions", []), fields.get("failedAttempts", [])) == (steps, failed)


def test_a_warning_in_a_comment_goes_with_the_fix():
    fields = ticket(f"{FIX} Never do that while it burns.", "Thanks")
    assert (fields["warnings"], notes(fields)) == (["Never do that while it burns."], ["Thanks"])


def test_closing_notes_may_tell_what_failed():
    fields = ticket(Workaround="Tried a restart\nNo luck\nOpened the valve")
    assert fields["solutions"] == ["Opened the valve"]
    assert fields["failedAttempts"] == ["Tried a restart\nNo luck"]


def test_a_long_thread_does_not_cost_its_ticket():
    assert len(json.dumps(ticket(*["x" * 9_000] * 120, status="Open"))) < 1_000_000


def test_of_a_trackers_other_columns_only_prose_is_kept():
    steps = "Open the door and light the oven"
    fields = ticket(Reporter="Ann Lee", Sprint="The one in which we fix ovens", Steps=steps)
    assert fields["notes"] == [{"heading": "Steps", "text": steps}] and "solutions" not in fields


JOURNAL = f"2026-03-04 10:00:00 - Ann (Work notes)\n{FIX}\n\n2026-03-03 09:00:00 - Bo (Work notes)\nStill failing."
EXPORTS = {
    "GitHub": (
        "number,title,body,state,stateReason,closedAt,url,comments",
        "7,Cold,,CLOSED,NOT_PLANNED,2026-03-04T05:06:07Z,https://git.example/7,2",
        {"ticket": "7", "status": "CLOSED", "resolution": "NOT_PLANNED", "url": "https://git.example/7"},
    ),
    "GitLab": (
        "Title,Issue ID,URL,State,Created At (UTC),Closed At (UTC),Labels",
        "Cold,7,https://git.example/7,Closed,2026-01-01 01:00:00,2026-03-04 05:06:07,wontfix",
        {"ticket": "7", "status": "Closed", "resolution": "wontfix", "url": "https://git.example/7", "tags": ["wontfix"]},
    ),
    "Linear": (
        "ID,Title,Status,Assignee,Updated",
        "ENG-7,Cold,Backlog,,Wed Mar 04 2026 05:06:07 GMT+0000 (GMT)",
        {"ticket": "ENG-7", "status": "Backlog"},
    ),
    "Azure DevOps": (
        "ID,Work Item Type,Title,State,Reason,Changed Date,Repro Steps",
        "7,Bug,Cold,Closed,As Designed,2026/03/04,<div>Light it &amp; wait</div>",
        {"ticket": "7", "status": "Closed", "resolution": "As Designed", "documentation": "Light it & wait"},
    ),
    "ServiceNow": (
        "number,short_description,state,close_code,sys_updated_on,work_notes",
        f'INC07,Cold,Resolved,Solved (Permanently),2026-03-04 10:00:00,"{JOURNAL}"',
        {"ticket": "INC07", "status": "Resolved", "resolution": "Solved (Permanently)", "solutions": [FIX], "notes": [{"heading": "Comments", "text": "Still failing."}]},
    ),
    "Zendesk": (
        "Id,Subject,Requester,Status,Solved at",
        "7,Cold,Ann,Solved,2026-03-04 05:06",
        {"ticket": "7", "status": "Solved"},
    ),
    "Redmine": ("#,Tracker,Status,Subject,Updated", "7,Bug,New,Cold,04.03.2026 05:06", {"ticket": "7", "status": "New"}),
}  # fmt: skip


@pytest.mark.parametrize(("header", "row", "fields"), EXPORTS.values(), ids=EXPORTS)
def test_other_trackers(header, row, fields):
    assert records(f"{header}\n{row}\n".encode()) == [
        {"title": "Cold", "errorMessage": "Cold", "date": "2026-03-04", **fields}
    ]


@pytest.mark.parametrize(
    ("written", "date"),
    [
        ("Nov 2, 2026", "2026-11-02"),
        ("11/23/2026 9:14 AM", "2026-11-23"),
        ("23/11/2026", "2026-11-23"),
        ("02/11/2026", "02/11/2026"),
        ("31/Feb/26", "31/Feb/26"),
        ("46328", "2026-11-02"),
        ("46328.75", "2026-11-02"),
        ("2026", "2026"),
        ("21126", "21126"),
    ],
)
def test_a_date_is_iso_where_it_can_be_read_in_one_way(written, date):
    assert ticket(Created=written)["date"] == date


GAS = "GasError: valve 3 is shut"


@pytest.mark.parametrize(
    "echo",
    [GAS, f"{{code:java}}{GAS}{{code}}", f"```\n2026-03-04 10:00:00 {GAS}\n{GAS}\n```", "Oven cold."],
)  # fmt: skip
def test_a_description_that_only_repeats_the_error_explains_nothing(echo):
    assert "documentation" not in ticket(Description=echo)
    assert ticket(Description=echo, Cause="No gas.")["documentation"] == "No gas."
    assert "since Monday" in ticket(Description=f"{echo}\nWe see it since Monday.")["documentation"]


@pytest.mark.parametrize(
    ("columns", "resolution"),
    [
        ({"Outward issue link (Duplicate)": "OPS-7"}, "Duplicate of OPS-7"),
        ({"Duplicate of": "7"}, "Duplicate of 7"),
        ({"Related issues": "Is duplicate of #7"}, "Duplicate of #7"),
        ({"Comment": "Closing as a dupe of OPS-7."}, "Duplicate of OPS-7"),
        ({"Comment": "It is not a duplicate of OPS-7."}, "Duplicate"),
        ({"Inward issue link (Duplicate)": "OPS-7"}, "Duplicate"),
    ],
)
def test_a_duplicate_names_its_original(columns, resolution):
    assert ticket(resolution="Duplicate", **columns)["resolution"] == resolution
    assert ticket(**columns)["resolution"] == "Fixed"
