"""What a workbook says beside its visible rows: on a cover, in comments, and by hiding."""

import io
import zipfile

import pytest
from openpyxl.comments import Comment
from openpyxl.worksheet.filters import AutoFilter
from openpyxl.worksheet.table import Table

from index.errors import WhyerrError
from tests.whyerr.ingest.formats.table_files import read, workbook
from whyerr.ingest.validation import Problem

HEADER, GAS, CLAY = ["Error", "Fix"], ["no gas", "Open it"], ["no clay", "Buy more"]
ROWS = [HEADER, GAS, CLAY]
NEVER = "Never light the oven by hand"


def split(data):
    """Return the records, and what is said of the rest."""
    items = read(data, "t.xlsx")
    said = [one for one in items if isinstance(one, Problem)]
    assert all(one.harmless for one in said)
    return [one[1] for one in items if not isinstance(one, Problem)], list(map(str, said))


def sheet(rows=ROWS, *, hide=(), merge=(), more=None, **comments):
    def edit(one):
        for line in hide:
            (one.row_dimensions if isinstance(line, int) else one.column_dimensions)[
                line
            ].hidden = True
        for cells in merge:
            one.merge_cells(cells)
        for cell, text in comments.items():
            one[cell].comment = Comment(text, "Ann Lee")
        if more:
            more(one)

    return workbook(edit, S=rows)


@pytest.mark.parametrize(
    ("cover", "warnings"),
    [
        ([["Our ovens"], [NEVER], ["Ask in the studio about the rest."]], [NEVER]),
        ([["Owner", "Ann"], ["Caution", "it is hot"]], ["Caution: it is hot"]),
        ([["Warnings"], ["It is hot"], [], ["Kept by Ann"]], ["It is hot"]),
        ([["Do not:"], ["Kick it"]], ["Do not: Kick it"]),
    ],
)
def test_a_covers_warnings_hold_for_the_whole_workbook(cover, warnings):
    found, said = split(workbook(A=[HEADER, GAS], Cover=cover, B=[HEADER, CLAY]))
    assert [(row["warnings"], "notes" in row) for row in found] == [(warnings, False)] * 2
    assert said == ["t.xlsx:Cover: its warnings go with every row of the workbook"]


def test_a_row_of_another_table_speaks_only_of_itself():
    staff = [["Who", "Phone", "Hours"], ["Ann", "12", "Never call at night"]]
    found, said = split(workbook(S=ROWS, Staff=staff, Cover=[["Ours"]]))
    assert not any("warnings" in row for row in found)
    assert ["--map" in one for one in said] == [True, False]


@pytest.mark.parametrize(
    ("cell", "holds"),
    [("B3", [1, 0]), ("F4", [0, 1]), ("A1", [1, 1]), ("B2", [1, 1]), ("A9", [1, 1])],
)
def test_a_comment_goes_with_its_row_or_with_all(cell, holds):
    for text, field, kept in (NEVER, "warnings", NEVER), ("Rare", "notes", {"text": "Rare"}):
        found, _ = split(sheet([["Ovens"], *ROWS], **{cell: f"Ann Lee:\n{text}"}))
        assert [row.get(field, []) for row in found] == [[kept] * one for one in holds]


def test_a_merged_cells_comment_serves_all_its_rows():
    found, _ = split(sheet(merge=["B2:B3"], B2=f"{NEVER}\n\t-Bo Ek"))
    assert [row["warnings"] for row in found] == [[NEVER]] * 2


def test_a_thread_is_read_in_place_of_its_note():
    posts = "".join(f'<threadedComment ref="B2"><text>{one}</text></threadedComment>' for one in (NEVER, "Agreed"))  # fmt: skip
    link = b'<Relationship Id="t" Type="x/threadedComment" Target="../t.xml"/></Relationships>'
    data = io.BytesIO()
    old = zipfile.ZipFile(io.BytesIO(sheet(B2="[Threaded comment] Your version of Excel")))
    with zipfile.ZipFile(data, "w") as new:
        new.writestr("xl/t.xml", f'<ThreadedComments xmlns="x">{posts}</ThreadedComments>')
        for name in old.namelist():
            part = old.read(name)
            new.writestr(
                name, part.replace(b"</Relationships>", link) if "sheet1" in name else part
            )
    (row, _), _ = split(data.getvalue())
    assert (row["warnings"], row["notes"]) == ([NEVER], [{"text": "Agreed"}])


def test_comments_and_covers_count_against_the_limit(monkeypatch):
    monkeypatch.setattr("whyerr.ingest.formats.tables.grid.MAX_CHARACTERS", 1000)
    long = f"{NEVER}. {'Really. ' * 70}"
    for data in sheet(A1=long), sheet(merge=["B2:B3"], B2=long), workbook(S=ROWS, C=[[long]]):
        with pytest.raises(WhyerrError, match="over 1,000 characters"):
            read(data)


def filtered(one, *, in_table=False, is_active=True):
    rule = AutoFilter("A1:B3")
    if is_active:
        rule.add_filter_column(0, ["no clay"])
    if in_table:
        one.add_table(Table(displayName="T", ref="A1:B3", autoFilter=rule))
    else:
        one.auto_filter = rule


@pytest.mark.parametrize(
    ("view", "is_read"),
    [
        (None, False),
        (filtered, True),
        (lambda one: filtered(one, in_table=True), True),
        (lambda one: filtered(one, is_active=False), False),
        (lambda one: filtered(one, in_table=True, is_active=False), False),
        (lambda one: one.row_dimensions.group(2, 2, hidden=True), True),
        (lambda one: [setattr(one.row_dimensions[n], "outlineLevel", 1) for n in (2, 3)], False),
    ],
)
def test_only_a_row_that_someone_hid_is_skipped(view, is_read):
    found, said = split(sheet(hide=[2], more=view))
    assert [row["errorMessage"] for row in found] == ["no gas"] * is_read + ["no clay"]
    hidden = "t.xlsx:S:2: skipped: the row is hidden. Unhide it to have it read"
    assert said == [hidden] * (not is_read)


def test_a_hidden_step_of_a_merged_error_leaves_only_its_warning():
    rows = [[*HEADER, "Warning"], CLAY, ["no gas", "Kick it", "Hot"], [None, "Open it"], [NEVER]]
    found, _ = split(sheet(rows, hide=[3, 5], merge=["A3:A4"]))
    assert [(row["errorMessage"], row["solutions"], row["warnings"]) for row in found] == [
        ("no clay", ["Buy more"], [NEVER]),
        ("no gas", ["Open it"], [NEVER, "Hot"]),
    ]


def test_a_hidden_column_gives_no_steps_and_keeps_its_warnings():
    rows = [["Code", *HEADER, "Warning"], ["K7", "no gas", f"Kick it. {NEVER}", "Hot"]]
    assert split(sheet(rows, hide="ACD")) == (
        [{"errorCode": "K7", "errorMessage": "no gas", "warnings": [NEVER, "Hot"]}],
        ["t.xlsx:S: skipped: the column 'Fix' is hidden. Unhide it to have it read"],
    )
    found, _ = split(sheet(more=lambda one: one.column_dimensions.group("B", hidden=True)))
    assert found[0]["solutions"] == ["Open it"]
