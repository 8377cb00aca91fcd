"""A team's documents and tables, from `add` to the answer."""

import json
import shutil
import subprocess

import pytest

import whyerr as interface
from index.provenance import ADDED, Kind, Provenance
from tests.support import ROOT, WordEncoder, record, whyerr
from whyerr import Library, WhyerrError

CASES = ROOT / "tests/fixtures/cases"
POOL = (CASES / "pastes/sa-pool.txt").read_text()
PAGE = """# Payments

## {title}
```
GatewayError: settlement window 2026-10 is closed for merchant 4471
```
### Fix
1. Reopen it:
   ```sh
   payctl reopen --window WINDOW
   ```
2. Look at the listener with `lsof -i :{{port}}`.
"""
MANUAL = """# Errors

## QueuePool limit of size <x> overflow <y> reached, connection timed out, timeout <z>

More connections are wanted at once than the pool allows.

### Solution

Return connections sooner.
"""


def page(folder, name="payments.md", title="The window is closed", front=""):
    (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
    file.write_text(front + PAGE.format(title=title))
    return file


def stored(library):
    return [json.loads(line) for line in library.reader.export()]


@pytest.mark.parametrize(
    ("paste", "fix", "source"),
    [
        (POOL, "scale deploy/export", "document"),
        ("BillingError: ledger 2027-02 is closed for posting", "shopctl ledger reopen", "document"),
        ("error: vault token for checkout expired", "vault token renew", "added"),
        ("kafka.errors.CommitFailedError: Commit cannot be completed since the group has already rebalanced", "max.poll.interval.ms", "added"),
        ("ResponseError: OOM command not allowed when used memory > 'maxmemory'.", "allkeys-lru", "added"),
    ],
)  # fmt: skip
def test_a_teams_folder_as_it_really_is(library, paste, fix, source):
    assert library.add(CASES / "team")["added"] == 6
    answer = library.ask(paste)
    assert (answer.verdict, answer.matches[0].source) == ("answered", source)
    assert fix in answer.answer and "ErrLookup" not in answer.answer


def test_a_document_is_known_by_its_path(library, tmp_path):
    folder = tmp_path / "runbooks"
    first, second = page(folder), page(folder, "old/b.md")
    elsewhere = page(tmp_path / "runbooks-2", title="Elsewhere")
    library.add(folder, elsewhere)
    assert library.add(first) == {"unchanged": 1}
    page(folder, title="Renamed")
    assert library.add(first) == {"added": 1, "removed": 1}
    second.unlink()
    elsewhere.unlink()
    assert library.add(folder) == {"unchanged": 1, "removed": 1}
    assert sorted(row["title"] for row in stored(library)) == ["Elsewhere", "Renamed"]


def test_project_and_link(library, tmp_path):
    def added(**options):
        library.add(tmp_path / "docs", **options)
        (row,) = stored(library)
        return row["repo"], row.get("url")

    file, anchor = page(tmp_path / "docs", "pay/a b.md"), "#the-window-is-closed"
    assert added() == ("pay", None)
    assert f"{file}:3" in library.ask("settlement window 7 is closed for merchant 1").answer
    for line in ("init -q", "remote add origin https://me:hunter2@git.example.com/acme/ops.git"):
        subprocess.run(["git", "-C", tmp_path, *line.split()], check=True)
    assert added() == (
        "acme/ops",
        f"https://git.example.com/acme/ops/blob/HEAD/docs/pay/a%20b.md{anchor}",
    )
    wiki = {"repo": "acme/pay", "link_base": "https://wiki.example.com/"}
    assert added(**wiki) == ("acme/pay", f"https://wiki.example.com/pay/a%20b.md{anchor}")
    page(tmp_path / "docs", "pay/a b.md", front="---\nrepo: x/y\nurl: https://example.com/p\n---\n")
    assert added(**wiki) == ("x/y", f"https://example.com/p{anchor}")


def test_steps_keep_their_code_and_their_numbers(library, tmp_path):
    library.add(page(tmp_path / "docs", front="---\nowner: payments\n---\n"))
    answer = library.ask("GatewayError: settlement window 2027-01 is closed for merchant 9")
    assert (answer.matches[0].title, answer.matches[0].owner) == (
        "The window is closed",
        "payments",
    )
    steps = {citation.n for citation in answer.citations if citation.field == "solutions"}
    fix = [(b.kind, b.number, b.text) for b in answer.blocks if b.citation in steps]
    assert fix == [
        ("step", 1, "Reopen it:"),
        ("code", None, "payctl reopen --window WINDOW"),
        ("step", 2, "Look at the listener with `lsof -i :{port}`."),
    ]


@pytest.mark.parametrize(
    ("step", "port", "shown"),
    [
        ("`sudo lsof -i :{port} | grep LISTEN`", "8080", "`sudo lsof -i :8080 | grep LISTEN`"),
        ("`lsof -i :{port}`", "80;reboot", "`lsof -i :{port}`"),
        ("`fuser -k {port}/tcp`", "8080", "`fuser -k {port}/tcp`"),
        ("`lsof -ti :{port} | xargs kill`", "8080", "`lsof -ti :{port} | xargs kill`"),
        ("`ss -K dport = {port}`", "8080", "`ss -K dport = {port}`"),
    ],
)
def test_only_a_number_goes_into_a_command_and_only_into_one_that_looks(library, step, port, shown):
    library.writer.add(
        [record("the gateway's listener {port} is taken already", solutions=[step])], ADDED
    )
    answer = library.ask(f"error: the gateway's listener {port} is taken already")
    assert [block.text for block in answer.blocks if block.kind == "step"] == [shown]
    assert step in [citation.quote for citation in answer.citations]


def test_whose_fix_comes_first(index, tmp_path, encoder):
    library = interface.open(index)
    message = "QueuePool limit of size %d overflow %d reached, connection timed out, timeout %0.2f"
    place = {"filePath": "sqlalchemy/pool/impl.py", "lineNumber": 167, "errorClass": "TimeoutError"}
    (manual := tmp_path / "errors.md").write_text(MANUAL)

    def sources():
        answer = library.ask(POOL)
        assert answer.verdict == "answered" and "no documentation" not in answer.answer
        assert "sqlalchemy/pool/impl.py:167" in answer.answer and "What to do" in answer.answer
        return [m.source for m in answer.matches if m.source != "scan" and "QueuePool" in m.message]

    library.writer.add([record(message, "sqlalchemy/sqlalchemy", **place)], Provenance(Kind.SCAN))
    library.add(handbook=True)
    assert sources() == ["handbook"]
    library.add(manual, manual=True, repo="sqlalchemy/sqlalchemy")
    assert sources() == ["manual", "handbook"]
    theirs = record(message, "sqlalchemy/sqlalchemy", id="x", solutions=["Close them."], **place)
    library.writer.add([theirs], Provenance(Kind.SYNCED))
    assert sources() == ["errlookup", "manual", "handbook"]
    library.add(CASES / "team/runbook-pool.md")
    assert sources() == ["document", "errlookup", "manual", "handbook"]


def test_a_runbook_that_quotes_the_start_of_a_message_comes_first(index, tmp_path, encoder):
    (runbook := tmp_path / "checkout.md").write_text(
        "# Checkout fails\n## Symptom\n```\nsqlalchemy.exc.TimeoutError: QueuePool limit of size 5 "
        "overflow 10 reached\n```\n## Fix\n1. Scale the export job down.\n"
    )
    library = interface.open(index)
    library.add(runbook, handbook=True)
    answer = library.ask(POOL)
    assert [match.source for match in answer.matches[:2]] == ["document", "handbook"]
    assert answer.verdict == "answered" and "Scale the export job down." in answer.answer


@pytest.mark.parametrize("value", [7, None, {"a": 1}, [["x"], 3, None], "", "javascript:alert(1)"])
def test_the_new_keys_may_still_hold_anything(library, value):
    keys = dict.fromkeys(
        ["title", "otherMessages", "otherCodes", "url", "owner", "teamFixes"], value
    )
    library.writer.add(
        [record("the kettle has boiled dry", id="k", solutions=["Fill it."], **keys)], ADDED
    )
    answer = library.ask("error: the kettle has boiled dry")
    assert (answer.matches[0].id, answer.matches[0].url) == ("k", None)
    assert keys.items() <= library.record("k").as_given().items()


def test_other_messages_and_codes_are_matched(library):
    more = {"otherMessages": ["samovar {n} ran out of water"], "otherCodes": ["KTL-0042"]}
    library.writer.add(
        [record("the kettle has boiled dry", id="k", solutions=["Fill it."], **more)], ADDED
    )
    for text in ("error: samovar 3 ran out of water", "what is KTL-0042?"):
        answer = library.ask(text)
        assert (answer.verdict, answer.matches[0].id) == ("answered", "k")


def test_an_export_keeps_whose_words_a_document_is(library, tmp_path):
    library.add(page(tmp_path / "docs"), manual=True)
    (file := tmp_path / "export.jsonl").write_text("\n".join(library.reader.export()))
    copy = Library.open(tmp_path / "copy", encoder=WordEncoder())
    copy.add(file)
    assert copy.record(stored(library)[0]["id"]).source == "manual"


def test_finding_nothing_is_a_failure_that_says_why(library, tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "README.md").write_text("# Shop\n\nRun it with `make`.\n")
    with pytest.raises(WhyerrError, match="no record was found"):
        library.add(folder)
    with pytest.raises(WhyerrError, match="treats no error"):
        library.add(folder / "README.md")


def test_the_command_maps_columns_and_shows_what_it_would_read(index, tmp_path):
    shutil.copy(CASES / "team/runbook-pool.md", tmp_path)
    (table := tmp_path / "t.csv").write_text("Seen;Done\nthe kettle has boiled dry;Fill it\n")
    assert "--map" in whyerr(index, "add", table, "--dry-run", status=1).stderr
    columns = ["--map", "errorMessage=Seen", "--map", "solutions=Done"]
    shown = whyerr(index, "add", table, tmp_path / "runbook-pool.md", *columns, "--dry-run").stdout
    assert "the kettle has boiled dry" in shown and "QueuePool limit" in shown
    assert not index.exists()


def test_a_dry_run_shows_how_a_page_was_understood(index, tmp_path):
    (page := tmp_path / "kettle.md").write_text(
        "---\nstatus: deprecated\n---\n# Kettle\n\n## Symptom\n```\nDryError: no water\n```\n"
        "## Fix\n**Never lift the lid.**\n\n### Staging\n1. Run:\n   ```sh\n   fill\n   ```\n"
        "### Production\n1. Call the plumber.\n## Rollback\nDrain it.\n## Folklore\nIt hums.\n"
    )
    shown = whyerr(index, "add", page, "--dry-run").stdout
    assert "Deprecated." in shown
    assert (
        "  Warning\n    - Never lift the lid.\n"
        "  What to do: Staging\n    1. Run: `fill`\n"
        "  Or: Production\n    1. Call the plumber.\n"
        "  Rollback\n    - Drain it.\n"
        "  Folklore\n    - It hums.\n"
    ) in shown


@pytest.mark.parametrize(
    ("paste", "expected"),
    [
        (
            '  File "/v/site-packages/kettle/pot.py", line 3, in boil\n    raise Dry(x)\nkettle.DryError: no water in pot 4',
            ["Line 3", "`kettle.DryError: no water in pot 4`", "`whyerr scan kettle`"],
        ),
        ((CASES / "pastes/own-class.txt").read_text(), ["InsufficientFunds", "`whyerr learn`"]),
        ('File "/v/site-packages/a;b $(x)/c.py", line 3, in f\nDryError: no', ["`whyerr learn`"]),
        ("¿por qué se cierra la conexión cuando guardo el pedido?", ["must be in English"]),
        ("注文を保存すると接続が切れるのはなぜですか", ["must be in English"]),
    ],
)  # fmt: skip
def test_no_match_helps(library, paste, expected):
    answer = library.ask(paste)
    assert answer.verdict == "no-match"
    assert [text for text in expected if text not in answer.answer] == []


@pytest.mark.parametrize(
    ("paste", "verdict"),
    [
        ("error: E4103 label printer PRN-22 jammed in warehouse Hamburg", "answered"),
        ("error: E4109 label printer PRN-07 jammed in warehouse Hamburg", "no-match"),
        ("error: Voucher WINTER25 exhausted for user bob", "answered"),
        ("error: Voucher SUMMER24 expired for user bob", "unsure"),
    ],
)
def test_other_values_are_the_same_error_but_another_code_or_verb_is_not(library, paste, verdict):
    messages = [
        "E4103 label printer PRN-07 jammed in warehouse Hamburg",
        "Voucher SUMMER24 exhausted for user bob",
    ]
    library.writer.add([record(message, solutions=["Call us."]) for message in messages], ADDED)
    assert library.ask(paste).verdict == verdict
