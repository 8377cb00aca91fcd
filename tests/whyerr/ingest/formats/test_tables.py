import csv
import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.errors import WhyerrError
from tests.whyerr.ingest.formats.table_files import (
    delimited,
    read,
    records,
    with_sheet_xml,
    workbook,
)
from whyerr.ingest.formats.tables import NotErrors, is_table
from whyerr.ingest.validation import Problem

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)

CLEAN = 'Error,Cause,Fix\n"oven 3 is cold, again",No gas.,Open the valve\nno clay – été,Used up.,Buy more\n'
RECORDS = [
    {"errorMessage": "oven 3 is cold, again", "documentation": "No gas.", "solutions": ["Open the valve"]},
    {"errorMessage": "no clay – été", "documentation": "Used up.", "solutions": ["Buy more"]},
]  # fmt: skip
ROWS = list(csv.reader(io.StringIO(CLEAN)))


SAVED = {
    "clean": CLEAN.encode(),
    "semicolons": delimited(ROWS, delimiter=";"),
    "pipes": delimited(ROWS, delimiter="|"),
    "all quoted": delimited(ROWS, quoting=csv.QUOTE_ALL),
    "unicode text": delimited(ROWS, delimiter="\t").decode().encode("utf-16"),
    "bom": CLEAN.encode("utf-8-sig"),
    "ansi": CLEAN.encode("cp1252"),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "sep line": b"sep=;\n" + delimited(ROWS, delimiter=";"),
    "title": ("Errors\nKept by ops, since May,,\n\n" + CLEAN).encode(),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "fenced": f"```csv\n{CLEAN}```\n".encode(),
    "footer": (CLEAN + "Total: 2,,\n").encode(),
    "header again": (CLEAN + "Error,Cause,Fix\n").encode(),
    "spelling": CLEAN.replace("Error,Cause,Fix", " ERROR_MESSAGE ,root cause, How to fix?").encode(),
    "workbook": workbook(Errors=[["Our errors"], [], *([None, *row] for row in ROWS)]),
}  # fmt: skip


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_however_it_was_saved_it_reads_like_the_clean_file(data):
    assert records(data) == RECORDS


def test_our_own_names_and_types():
    assert read(
        """\
        id,repo,errorMessage,other messages,Error Code,other_codes,HTTP status,Severity,errorType,tags,solutions
        a1,acme/kiln,no gas,"gas is off
        valve shut",007,"K1, K2",503,Warning,Network,"[""gas"", ""oven""]","1. Open it
        slowly
        2. Light it"
        """
    ) == [
        (
            "t.csv:2",
            {
                "id": "a1",
                "repo": "acme/kiln",
                "errorMessage": "no gas",
                "otherMessages": ["gas is off", "valve shut"],
                "errorCode": "007",
                "otherCodes": ["K1", "K2"],
                "httpStatus": 503,
                "severity": "warning",
                "tags": ["gas", "oven"],
                "solutions": ["Open it\nslowly", "Light it"],
            },
        )
    ]


def test_another_tools_ids_are_only_tickets():
    assert records("ID,Error\n1,no gas\n") == [{"ticket": "1", "errorMessage": "no gas"}]


def test_a_jira_export():
    header = "Summary,Issue key,Issue id,Status,Resolution,Assignee,Labels,Labels,Description,Custom field (Root Cause),Comment,Comment"
    log = "We could not fire today.\n{code:java}\nkiln.GasException: valve 3 is shut\n\tat kiln.Oven.fire(Oven.java:1)\n{code}"
    comments = ["1/May/26 9:00 AM;u1;Looking.", "1/May/26 9:30 AM;u2;Fixed by running {{kiln gas on}}."]  # fmt: skip
    rows = [
        header.split(","),
        ["Oven cold", "OPS-1", "9", "Closed", "Done", "potters", "gas", "oven", log, "Shut overnight.", *comments],
        ["No clay", "OPS-2", "10", "Closed", "Buy more", "", "", "", "clay bin is not filled"],
        ["Pots crack", "OPS-3", "11", "Closed", "Won't Do", "", "", "", "We do not know why."],
    ]  # fmt: skip
    first, second, third = records(delimited(rows))
    assert first == {
        "title": "Oven cold",
        "ticket": "OPS-1",
        "owner": "potters",
        "tags": ["gas", "oven"],
        "errorMessage": "kiln.GasException: valve 3 is shut",
        "documentation": "We could not fire today.\n```\nkiln.GasException: valve 3 is shut\n\tat kiln.Oven.fire(Oven.java:1)\n```",
        "triggerScenarios": "Shut overnight.",
        "solutions": ["Fixed by running `kiln gas on`."],
        "notes": [{"heading": "Comments", "text": "Looking."}],
        "status": "Closed",
        "resolution": "Done",
    }
    assert (second["errorMessage"], second["solutions"]) == ("clay bin is not filled", ["Buy more"])
    assert (third["errorMessage"], "solutions" in third) == ("Pots crack", False)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("It does not work.\n2026-01-02 03:04:05 ERROR probe 3 is not answering\nAny idea?", "probe 3 is not answering"),
        ("Firing stops with GasError: valve 3 is shut", "GasError: valve 3 is shut"),
        ('Since Monday it fails with "shelf 2 is over its limit" and we cannot fire.', "shelf 2 is over its limit"),
        ("### Log\n```console\n$ kiln fire\nkiln: cannot open the door\n```", "kiln: cannot open the door"),
    ],
)  # fmt: skip
def test_a_github_export(body, message):
    rows = [
        ["id", "number", "title", "body", "url", "html_url"],
        ["88", "7", "Broken", body, "https://api.example/7", "https://git.example/7"],
    ]
    assert records(delimited(rows)) == [
        {
            "ticket": "7",
            "title": "Broken",
            "documentation": body,
            "url": "https://git.example/7",
            "errorMessage": message,
        }
    ]


def test_a_traceback_in_the_error_column_gives_its_message():
    log = 'Traceback (most recent call last):\n  File "a.py", line 1\nGasError: valve is shut'
    assert records(delimited([["Error"], [log], ["the valve\nis not open"]])) == [
        {"errorMessage": "GasError: valve is shut", "documentation": f"```\n{log}\n```"},
        {"errorMessage": "the valve is not open"},
    ]


def test_ambiguous_columns_are_named_with_the_map_that_would_do():
    table = "Error,Log message,Fix,Workaround\nGas,valve is shut,Open it,Use wood\n"
    with pytest.raises(WhyerrError) as raised:
        read(table)
    assert not isinstance(raised.value, NotErrors)
    assert "--map errorMessage=Error or --map 'errorMessage=Log message'" in str(raised.value)
    assert records(table, errormessage="log message") == [
        {
            "errorMessage": "valve is shut",
            "solutions": ["Open it", "Use wood"],
            "notes": [{"heading": "Error", "text": "Gas"}],
        }
    ]


def test_a_map_wins_and_its_mistakes_list_what_is_valid():
    table = "Fehler;Lösung;Fix\nkein Gas;Ventil öffnen;v2\n"
    assert records(table, errorMessage="Fehler", solutions="Lösung") == [
        {
            "errorMessage": "kein Gas",
            "solutions": ["Ventil öffnen"],
            "notes": [{"heading": "Fix", "text": "v2"}],
        }
    ]
    with pytest.raises(WhyerrError, match=r"no field 'fehler'.*errorMessage, title"):
        read(table, fehler="Fehler")
    with pytest.raises(WhyerrError, match=r"no column.*'Fehler', 'Lösung', 'Fix'"):
        read(table, errorMessage="Meldung")


@pytest.mark.parametrize(
    ("name", "text", "column"),
    [
        ("sales.csv", "Name,Description,Price\nPot,A blue pot,4\n", "Price"),
        ("chat.csv", "user,message\nu1,hello\n", "user"),
        ("fit.csv", "step,error\n1,0.25\n2,1e-3\n", "step"),
        ("docker-compose.yml", "services:\n  db:\n    image: pg\n", "services"),
        ("en.yml", "errors:\n  blank: must be filled in\n", "errors"),
        ("ci.yml", "name: CI\ndescription: x\nsteps:\n- run: a\n- run: b\n", "run"),
    ],
)
def test_a_table_of_something_else(name, text, column):
    with pytest.raises(NotErrors, match=f"'{column}'.*--map errorMessage=COLUMN"):
        read(text, name)


@pytest.mark.parametrize(
    ("name", "text"), [("a.csv", ""), ("a.yml", "# nothing\n"), ("a.yml", "{{- if .x }}\na: b\n")]
)
def test_an_empty_file_or_a_template_is_no_table_of_errors(name, text):
    with pytest.raises(NotErrors):
        read(text, name)


def test_a_bad_row_is_reported_by_its_line_and_the_rest_are_read():
    items = read('Error,Fix\n"two\nlines",a\n,b\nc,d,e\n"f"g,h\nno gas,i\n"open,j\nk,l\n')
    assert [item[0] for item in items if not isinstance(item, Problem)] == ["t.csv:2", "t.csv:7"]
    assert [(item.where, item.reason[:20]) for item in items if isinstance(item, Problem)] == [
        ("t.csv:4", "the row has no error"),
        ("t.csv:5", "the row has 3 cells "),
        ("t.csv:6", "a quoted cell has te"),
        ("t.csv:8", "a quote opens here a"),
    ]


def test_tsv_may_have_no_quoting():
    [fields] = records('Error\tFix\n"gas" is not defined\tDefine it\n', "t.tsv")
    assert fields["errorMessage"] == '"gas" is not defined'


def test_every_sheet_with_a_header_is_read_and_no_formula_is_evaluated():
    data = workbook(
        Cover=[["Kept by ops"]],
        Gas=[["Code", "Message", "Fix"], [404.0, "no gas", '=CONCAT("a","b")']],
        Clay=[["Error"], [], ["no clay"]],
    )
    *found, cover = read(data, "t.xlsx")
    assert found == [
        ("t.xlsx:Gas:2", {"errorCode": "404", "errorMessage": "no gas"}),
        ("t.xlsx:Clay:3", {"errorMessage": "no clay"}),
    ]
    assert (cover.where, cover.harmless) == ("t.xlsx:Cover", True)


@pytest.mark.parametrize("dimension", [b"A1:XFD1048576", b"A1:A1"])
def test_a_sheets_declared_size_is_ignored(dimension):
    data = with_sheet_xml(workbook(S=ROWS), lambda xml: xml.replace(b"A1:C3", dimension))
    assert records(data, "t.xlsx") == RECORDS


YAML = {
    "list": "- error: no gas\n  fix: [Open it]\n- message: no clay\n  solutions: Buy more\n",
    "documents": "error: no gas\nfix: Open it\n---\nerror: no clay\nfix: Buy more\n",
    "under a key": "version: 1\nerrors:\n- {error: no gas, fix: Open it}\n- {error: no clay, fix: Buy more}\n",
    "merged": "- &a {error: no gas, fix: Open it}\n- {<<: *a, error: no clay, fix: Buy more}\n",
}


@pytest.mark.parametrize("text", YAML.values(), ids=YAML)
def test_yaml_layouts(text):
    assert records(text, "t.yaml") == [
        {"errorMessage": "no gas", "solutions": ["Open it"]},
        {"errorMessage": "no clay", "solutions": ["Buy more"]},
    ]


def test_yaml_records_may_be_keyed_by_their_codes():
    assert records("errors:\n  K0042:\n    message: no gas\n", "t.yaml") == [
        {"errorMessage": "no gas", "errorCode": "K0042"}
    ]


def test_yaml_values_stay_as_written():
    text = """\
        repo: acme/kiln
        known:
          - errorMessage: [no gas, gas is off]
            errorCode: 0755
            tags: [no, 1.10]
            owner: !!python/name:os.getcwd
            solutions:
              - Run: kiln gas on
          - note: unfinished
        """
    first, second = read(text, "t.yml")
    assert first == (
        "t.yml:3",
        {
            "repo": "acme/kiln",
            "errorMessage": "no gas",
            "otherMessages": ["gas is off"],
            "errorCode": "0755",
            "tags": ["no", "1.10"],
            "solutions": ["Run: kiln gas on"],
        },
    )
    assert second == Problem("t.yml:9", "the record has no errorMessage. Add one")


def zip_bomb():
    data = io.BytesIO()
    with (
        zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("xl/sharedStrings.xml", "w") as member,
    ):
        for _ in range(201):
            member.write(bytes(10**6))
    return data.getvalue()


def far_cells():
    rows = b"".join(b'<row r="%d"><c r="XFD%d"/></row>' % (n, n) for n in range(4, 2000))
    return with_sheet_xml(workbook(S=ROWS), lambda x: x.replace(b"</sheetData>", rows + b"</sheetData>"))  # fmt: skip


LAUGHS = "a0: &a0 [ha, ha]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("t.csv", lambda: bytes(50_000_001), "50 MB"),
        ("t.csv", lambda: "Error\n" + "x\n" * 200_001, "200,000 rows"),
        ("t.csv", lambda: "Error" + ",x" * 2_000, "2,000 columns"),
        ("t.yml", lambda: LAUGHS, "aliases"),
        ("t.yml", lambda: "error: &a [*a]", "no finished anchor"),
        ("t.yml", lambda: "[" * 99 + "]" * 99, "nested over"),
        ("t.yml", lambda: "- error: Gas: none\n", "not valid YAML at line 1"),
        ("t.xlsx", zip_bomb, "unpacks to over 200 MB"),
        ("t.xlsx", far_cells, "20,000,000 cells"),
        ("t.xlsx", lambda: workbook(S=ROWS)[:500], "no readable XLSX"),
        ("t.xls", lambda: b"\xd0\xcf\x11\xe0", "Save it as .xlsx"),
    ],
)
def test_limits_and_damage(name, make, reason):
    with pytest.raises(WhyerrError, match=reason) as raised:
        read(make(), name)
    assert not isinstance(raised.value, NotErrors)


@pytest.mark.parametrize(
    ("name", "head", "expected"),
    [
        ("a.CSV", b"", True),
        ("a.yml", b"", True),
        ("a.xlsx", b"PK", True),
        ("~$a.xlsx", b"", False),
        ("export.txt", "Error\tFix\r\n".encode("utf-16"), True),
        ("notes.txt", b"Error, as they say, is human\n", False),
        ("records", b'{"repo": "a", "errorMessage": "b"}\n', False),
        ("a.md", b"Error,Fix\n", False),
        ("empty", b"", False),
    ],
)
def test_is_table(name, head, expected):
    assert is_table(name, head) is expected


words = st.text("abé,;|\"' ", max_size=12).map(lambda text: " ".join(f"x{text}x".split()))


@quick
@given(st.lists(st.tuples(words, words), min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_what_a_csv_writer_wrote_comes_back(rows, separator):
    data = delimited([("errorMessage", "solutions"), *rows], delimiter=separator)
    assert records(data) == [{"errorMessage": error, "solutions": [fix]} for error, fix in rows]


PIECES = ["error", "fix", "title", "tags", ",", "\t", "\n", '"', ": ", "- ", "[", "]", "{", "}", "&a ", "*a", "  ", "x", "\0", "---\n"]  # fmt: skip


@quick
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.sampled_from(["t.csv", "t.yml"]))
def test_any_text_gives_records_or_a_clear_error(pieces, name):
    try:
        items = read("".join(["error", *pieces]), name)
    except WhyerrError:
        return
    assert all(isinstance(item, Problem) or item[1]["errorMessage"].strip() for item in items)


@pytest.mark.parametrize(
    ("column", "cell", "fields"),
    [
        ("Fix", "N/A", {}),
        ("Fix", "Run:\n```\nkiln on\n```", {"solutions": ["Run:\n```\nkiln on\n```"]}),
        ("HTTP status", "404.0", {"httpStatus": 404}),
        ("Cause", "No gas._x000D_\nNo wood.", {"documentation": "No gas.\nNo wood."}),
    ],
)
def test_cells_as_other_tools_write_them(column, cell, fields):
    data = workbook(S=[["Error", column], ["cold", cell]])
    assert records(data, "t.xlsx") == [{"errorMessage": "cold", **fields}]
