"""A sheet as its authors meant it: what is a step, what warns, and what its cells show."""

import json
from datetime import datetime
from pathlib import Path

import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from index.errors import WhyerrError
from tests.whyerr.ingest.formats.table_files import (
    delimited,
    read,
    records,
    with_sheet_xml,
    workbook,
)
from whyerr.ingest.formats.tables import NotErrors

CASES = Path(__file__).parents[3] / "fixtures/cases/runbooks"
HEADER = ["Error", "Cause", "Fix"]
GAS, CLAY = ["no gas", "Shut.", "Open it"], ["no clay", "Used up.", "Buy more"]
NEVER = "Never light the oven by hand."


def merged(rows, *ranges):
    """As XML, since openpyxl would make a cell for each that a range spans."""
    xml = "".join(f'<mergeCell ref="{one}"/>' for one in ranges)
    end = f"</sheetData><mergeCells>{xml}</mergeCells>".encode()
    return with_sheet_xml(workbook(S=rows), lambda old: old.replace(b"</sheetData>", end))


def styled(rows, **cells):
    """Set cells' attributes, as in `A2={"font": …}`."""

    def edit(sheet):
        for cell, attributes in cells.items():
            for name, value in attributes.items():
                setattr(sheet[cell], name, value)

    return workbook(edit, S=rows)


def stored(library):
    return {row["errorMessage"]: row for row in map(json.loads, library.reader.export())}


def test_a_merged_cell_serves_every_row_that_it_spans(library):
    assert library.add(CASES / "merged.xlsx", embed=False) == {"added": 3}
    assert {key: (row["documentation"], row["solutions"]) for key, row in stored(library).items()} == {
        "ledger is closed for posting": ("month end", ["Reopen the ledger"]),
        "period is locked for posting": ("month end", ["Reopen the ledger"]),
        "queue is full again": ("slow consumer", ["Stop the producer", "Drain the queue", "Start the producer"]),
    }  # fmt: skip


def test_rows_that_share_a_code_are_each_a_record(library):
    added = [library.add(CASES / "same-code.csv", embed=False) for _ in range(2)]
    assert added == [{"added": 3}, {"unchanged": 3}]


@pytest.mark.parametrize("column", ["Cause", "Environment"])
def test_the_cases_of_a_merged_error_are_not_one_list_of_steps(column):
    rows = [["Error", column, "Fix"], ["no gas", "A", "Open it"], [None, "B", "Use wood"]]
    assert [row["solutions"] for row in records(merged(rows, "A2:A3"))] == [
        ["Open it"],
        ["Use wood"],
    ]


def test_a_header_may_have_two_rows():
    rows = [["Error", "What to do"], [None, "Fix", "Rollback"], ["no gas", "Open it", "Shut it"]]
    assert records(merged(rows, "A1:A2", "B1:C1")) == [
        {"errorMessage": "no gas", "solutions": ["Open it"], "rollback": ["Shut it"]}
    ]


def test_a_huge_merged_range_costs_only_its_filled_rows():
    found = records(merged([HEADER, GAS, CLAY[:2]], "C2:XFD1048576"))
    assert [row["solutions"] for row in found] == [["Open it"]] * 2


def test_what_rows_share_counts_against_the_limit(monkeypatch):
    monkeypatch.setattr("whyerr.ingest.formats.tables.grid.MAX_CHARACTERS", 1000)
    long = f"{NEVER} {'Really. ' * 30}"
    for data in (
        merged([HEADER, [*GAS[:2], long], *[CLAY[:2]] * 5], "C2:C7"),
        delimited([[long], HEADER, *[CLAY] * 5]),
    ):
        with pytest.raises(WhyerrError, match="over 1,000 characters"):
            read(data)


def test_a_link_keeps_its_address():
    wiki = "https://wiki.example/"
    data = styled(
        [
            ["Error", "Fix", "Runbook"],
            ["no gas", "Follow the guide", "here"],
            ["no clay", "Buy more"],
            ["K7", f'=HYPERLINK("{wiki}a","Read ""this""")', f'=HYPERLINK("{wiki}"&A4,"open")'],
        ],
        B2={"hyperlink": f"{wiki}guide"},
        C2={"hyperlink": f"{wiki}gas"},
        A3={"hyperlink": f"{wiki}clay"},
    )
    assert [(row["errorMessage"], *row["solutions"], row["url"]) for row in records(data)] == [
        ("no gas", f"Follow the guide ({wiki}guide)", f"{wiki}gas"),
        ("no clay", "Buy more", f"{wiki}clay"),
        ("K7", f'Read "this" ({wiki}a)', f"{wiki}K7"),
    ]


def test_a_code_is_read_as_it_is_shown():
    formats = {"0000": "0042", '"E"000': "E042", "00\\-00": "00-42", "0": "42", "General": "42"}
    cells = {f"A{n}": {"number_format": one} for n, one in enumerate(formats, 2)}
    data = styled([["Code", "Error"], *[[42, "no gas"]] * len(formats)], **cells)
    assert [row["errorCode"] for row in records(data)] == list(formats.values())


def test_a_code_that_gains_its_zeros_keeps_its_record(library, tmp_path):
    for shown in ("General", "0000"):
        data = styled([["Code", "Error"], [42, "no gas"]], A2={"number_format": shown})
        (tmp_path / "t.xlsx").write_bytes(data)
        changes = library.add(tmp_path / "t.xlsx", embed=False)
    assert changes == {"replaced": 1} and stored(library)["no gas"]["errorCode"] == "0042"


def test_a_hidden_sheet_is_skipped_and_named():
    def hide(sheet):
        sheet.sheet_state = "hidden"

    (_, row), old = read(workbook(hide, Now=[HEADER, GAS], Old=[HEADER, CLAY]), "t.xlsx")
    assert row["errorMessage"] == "no gas"
    assert (old.where, old.harmless, "hidden" in old.reason) == ("t.xlsx:Old", True, True)
    with pytest.raises(NotErrors, match=r"Hidden, and so not read: t\.xlsx:Old"):
        read(workbook(hide, Cover=[["Ours"]], Old=[HEADER, CLAY]), "t.xlsx")


def test_struck_out_text_is_never_a_step(library, tmp_path):
    struck = {"font": Font(strike=True)}
    steps = CellRichText(
        "1. Vent it\n2. ", TextBlock(InlineFont(strike=True), "Light it"), "\n3. Wait"
    )
    rows = [["Error", "Fix"], ["no gas", steps], ["no clay", "Dig"], ["no wood", "Fell a tree"]]
    for data in (workbook(S=[rows[0], *rows[2:]]), styled(rows, B3=struck, A4=struck, B4=struck)):
        (tmp_path / "t.xlsx").write_bytes(data)
        library.add(tmp_path / "t.xlsx", embed=False)
    assert {k: (r.get("solutions"), r["struckOut"], r.get("status")) for k, r in stored(library).items()} == {
        "no gas": (["Vent it", "Wait"], ["Light it"], None),
        "no clay": (None, ["Dig"], None),
        "no wood": (None, ["Fell a tree"], "Withdrawn (struck out)"),
    }  # fmt: skip


def test_a_row_that_is_struck_out_keeps_its_code():
    cells = {cell: {"font": Font(strike=True)} for cell in ("A2", "B2")}
    [row] = records(styled([["Code", "Error"], ["K7", "no gas"]], **cells))
    assert row == {"errorCode": "K7", "errorMessage": "no gas", "status": "Withdrawn (struck out)"}


@pytest.mark.parametrize(
    ("column", "cell", "fields"),
    [
        ("⚠ Warning", "It is\nhot", {"warnings": ["It is\nhot"]}),
        ("Cautions", "- Hot\n- Heavy", {"warnings": ["Hot", "Heavy"]}),
        ("Pre-condition", "It is cold", {"warnings": ["Pre-condition: It is cold"]}),
        ("Do NOT", "Kick it\nNever shout", {"whatNotToDo": ["Do not: Kick it", "Never shout"]}),
        ("How to verify", "It hisses", {"verification": ["It hisses"]}),
        ("Rollback (if it fails)", "1. Shut it\n2. Vent it", {"rollback": ["Shut it", "Vent it"]}),
        ("Escalate to", "@potters", {"escalation": ["@potters"]}),
        ("Status", "Deprecated", {"status": "Deprecated"}),
        ("Last updated", "3 Nov 2026", {"date": "2026-11-03"}),
        ("Notes", "It is rare.", {"documentation": "It is rare."}),
        ("Notes", NEVER, {"warnings": [NEVER]}),
        ("Comment", "Restart it", {"notes": [{"heading": "Comments", "text": "Restart it"}]}),
        ("Old way", "Run kiln reset", {"notes": [{"heading": "Old way", "text": "Run kiln reset"}]}),
        ("Bob says", NEVER, {"warnings": [f"Bob says: {NEVER}"]}),
        ("#", "7", {}),
    ],
)  # fmt: skip
def test_only_a_column_of_fixes_gives_steps(column, cell, fields):
    assert records(delimited([["Error", column, "Fix"], ["no gas", cell, "Open it"]])) == [
        {"errorMessage": "no gas", "solutions": ["Open it"], **fields}
    ]


def test_a_remark_is_not_the_error_of_a_row_that_has_none():
    _, second = read("Error,Fix,Remarks\nno gas,Open it,checked\n,Light it,checked\n")
    assert "has no error message" in second.reason


def test_a_column_of_steps_holds_the_fix_if_no_other_does():
    assert records("Error,Steps\nno gas,Open it\n")[0]["solutions"] == ["Open it"]


def test_a_workbooks_date_is_a_day():
    data = workbook(S=[["Error", "Updated"], ["no gas", datetime(2026, 3, 4, 5)]])
    assert records(data)[0]["date"] == "2026-03-04"


def test_a_cell_of_steps_may_hold_more_than_steps():
    cell = f"⚠ It is hot\n1. Open it\n2. {NEVER}\n3. Wait\nVerify: it hisses\nRollback:\n1. Shut it"
    assert records(delimited([["Error", "Fix"], ["no gas", cell]])) == [
        {
            "errorMessage": "no gas",
            "warnings": ["⚠ It is hot"],
            "solutions": ["Open it", "Wait"],
            "whatNotToDo": [NEVER],
            "verification": ["it hisses"],
            "rollback": ["Shut it"],
        }
    ]


@pytest.mark.parametrize("at", [0, 2, 3], ids=["above", "between", "below"])
@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ([NEVER], NEVER),
        (["", "", f"Note: {NEVER}"], f"Note: {NEVER}"),
        (["WARNING: take a backup first"], "WARNING: take a backup first"),
        (["Always tell the potters."], "Always tell the potters."),
        (["Caution:", "it is hot"], "Caution: it is hot"),
    ],
)
def test_a_sheets_warning_holds_for_every_row(row, warning, at):
    rows = [HEADER, GAS, CLAY]
    rows.insert(at, row)
    assert [one["warnings"] for one in records(delimited(rows))] == [[warning]] * 2


def test_a_row_across_the_sheet_is_no_error_and_holds_for_no_other_sheet():
    remark = "Ask in the studio about anything else."
    rows = [HEADER, ["Ovens"], GAS, ["all this is irreversible"], CLAY, [remark]]
    found = records(merged(rows, "A2:C2", "A4:C4", "A6:C6"))
    assert [(row["warnings"], row["notes"]) for row in found] == [
        (["all this is irreversible"], [{"text": remark}])
    ] * 2
    found = records(workbook(A=[[NEVER], HEADER, GAS], B=[HEADER, CLAY]))
    assert ["warnings" in row for row in found] == [True, False]


@pytest.mark.parametrize("message", ["Warning: the disk is full", "id must not be null"])
def test_a_message_without_a_fix_is_no_warning(message):
    first, second = records(delimited([HEADER, GAS, [message]]))
    assert "warnings" not in first and second == {"errorMessage": message}


def test_a_sheet_may_be_deprecated_as_a_whole():
    [row] = records(delimited([["DEPRECATED: see the wiki"], HEADER, GAS]))
    assert row["status"] == "DEPRECATED: see the wiki"


def test_a_yaml_files_warning_holds_for_every_record():
    text = f"warning: {NEVER}\nerrors:\n- {{error: no gas, warning: Hot}}\n- {{error: no clay}}\n"
    assert [row["warnings"] for row in records(text, "t.yaml")] == [[NEVER, "Hot"], [NEVER]]
