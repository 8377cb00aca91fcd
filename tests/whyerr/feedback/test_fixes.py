import json
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest

from index.provenance import ADDED, Kind, Provenance
from index.search import segments
from tests.support import (
    CHAIN,
    KEYFRAME,
    WordEncoder,
    both_stores,
    many,
    record,
    sqlite_file,
    until,
    write_lines,
)
from whyerr import Library, Question, WhyerrError
from whyerr.access import OWNER

pytestmark = both_stores
TRACE = (
    'Traceback (most recent call last):\n  File "/app/billing.py", line 3, in charge\n    go()\n'
)
SEALED = "ledger shard {shard} is sealed against further postings"
PASTE = "ERROR ledger shard 7 is sealed against further postings"


def fixes_in(answer):
    return [c.quote for c in answer.citations if c.field.startswith("teamFixes")]


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


def scan(library, *records):
    library.writer.replace(records, Provenance(Kind.SCAN, "shop"))


def test_an_unknown_error_gets_a_record_that_answers_other_values(library, index):
    log = (
        "INFO starting for ann@acme.com with zebracrossing\n"
        "ERROR lease 4411 lost on db-7.acme.internal:5432 while writing /var/lib/x.db token=hunter2"
    )
    saved = library.fix("Run make lease with password=swordfish9", error=log, author="ops")
    kept = library.record(saved.record_id)
    assert kept.error_message == "lease {number} lost on {host} while writing {path} token={secret}"
    answer = library.ask("ERROR lease 9 lost on 10.0.0.2:6432 while writing /srv/y.db token=other")
    assert (answer.verdict, answer.matches[0].source) == ("answered", "team")
    assert "Run make lease with password=[masked]" in fixes_in(answer)
    for private in (b"zebracrossing", b"ann@", b"db-7", b"hunter2", b"swordfish", b"/var/lib"):
        assert private not in on_disk(index)
    again = library.fix("Or wait.", error=log.replace("4411", "5"))
    assert again.record_id == saved.record_id
    assert library.fix("Or wait.", about=saved.record_id) == again


def test_a_corrected_draft_keeps_its_placeholders_and_values(library):
    draft = library.draft_error("ERROR tenant acme has no billing plan on port 5432, request 77")
    assert draft == "tenant acme has no billing plan on port {number}, request {number}"
    corrected = "tenant {tenant} has no billing plan on port 5432, request {number}"
    saved = library.fix("Give it a plan.", error=corrected, repo="acme/shop")
    kept = library.record(saved.record_id)
    assert (kept.error_message, kept.repo) == (corrected, "acme/shop")


def test_a_fix_for_one_value_is_not_laid_over_an_everyday_error(index, store, encoder):
    library = Library.open(index, encoder=encoder, store=store)
    library.prepare()
    library.embed()
    for template, ours, theirs in (
        ("KeyError: '{}'", "tenant", "price"),
        ("AttributeError: 'NoneType' object has no attribute '{}'", "ledger", "get"),
        ("ModuleNotFoundError: No module named '{}'", "acmelib", "numpy"),
    ):
        saved = library.fix(f"Ours, for {ours}.", error=TRACE + template.format(ours))
        assert library.ask(TRACE + template.format(ours)).matches[0].id == saved.record_id
        other = library.ask(TRACE + template.format(theirs))
        assert not fixes_in(other)
    with pytest.raises(WhyerrError, match="too many other errors"):
        library.fix("No.", error="ERROR 123456789")
    full = library.fix("Run make prune.", error="OSError: [Errno 28] No space left on device")
    assert library.record(full.record_id).source == "team"
    answer = library.ask(TRACE + "OSError: [Errno 28] No space left on device")
    assert [match.source for match in answer.matches[:2]] == ["team", "handbook"]

    saved = library.fix("Rotate the flux capacitor gasket.", error=CHAIN)
    assert KEYFRAME in {citation.record_id for citation in library.ask(CHAIN).citations}
    assert library.reader.count_unembedded() == 0
    assert library.ask("rotate the flux capacitor gasket").matches[0].id == saved.record_id


def test_a_fix_follows_its_error_and_outlives_it(library):
    scan(library, first := record(SEALED, filePath="a.py", lineNumber=3))
    saved = library.fix("Reopen the shard.", about=first.id)
    library.vote(first.id, True, fix_id=saved.id)

    scan(library, record(SEALED, filePath="a.py", lineNumber=90))
    fresh = library.record(first.id)
    assert (fresh.line_number, fresh.source, fresh.documented) == (90, "scan", True)

    scan(library, moved := record(SEALED, filePath="b.py", lineNumber=1))
    assert library.record(first.id) is None
    assert library.votes(moved.id).fixes[saved.id].helpful == 1

    scan(library)
    answer = library.ask(PASTE)
    assert (answer.verdict, answer.matches[0].source) == ("answered", "team")
    assert "Reopen the shard." in fixes_in(answer)

    scan(library, moved)
    assert library.record(moved.id).file_path == "b.py"
    assert library.remove(moved.id) == [moved.id]
    assert [fix.id for fix in library.record(moved.id).team_fixes] == [saved.id]
    library.delete_fix(saved.id)
    assert library.reader.lookup.counts()[0] == 0


def test_a_fix_does_not_stop_a_better_record_from_taking_the_id(library):
    library.writer.add([record(SEALED, id="x")], ADDED)
    library.fix("Reopen the shard.", about="x")
    library.writer.add(
        [record(SEALED, id="x", documentation="It is closed.")], Provenance(Kind.SYNCED)
    )
    kept = library.record("x")
    assert (kept.documentation, len(kept.team_fixes)) == ("It is closed.", 1)


@pytest.mark.parametrize("repo", ["acme/shop", "acme/other"])
@pytest.mark.parametrize("fixed", ["a", "b"])
def test_of_twins_and_copies_the_one_with_a_fix_leads(library, repo, fixed):
    library.writer.add(
        [
            record(SEALED, id="a", filePath="a.py", documentation="One."),
            record(SEALED, repo, id="b", filePath="b.py", documentation="Two."),
        ],
        ADDED,
    )
    library.fix("Reopen the shard.", about=fixed)
    answer = library.ask(PASTE)
    assert answer.matches[0].id == fixed and "Reopen the shard." in fixes_in(answer)


def test_an_edited_or_deleted_text_leaves_every_file(library, index, monkeypatch):
    monkeypatch.setattr(segments, "MAX_DELTA", 0)
    library.writer.add([record(row["errorMessage"]) for row in many(20)], ADDED)
    library.writer.add(
        [record(SEALED, id="known", documentation="Closed."), record("b", id="b")], ADDED
    )
    known = library.fix("Use the quokkawrench. " * 300, about="known")
    own = library.fix("Use the narwhalspanner.", error="ERROR flange 7 came loose in the hopper")
    others = [library.fix(f"Filler {n} " * 200, about="b") for n in range(12)]
    library.embed()
    assert list(index.rglob("search/words-*")) and list(index.rglob("search/vectors-*"))
    assert library.ask("use the quokkawrench").matches[0].id == "known"
    assert library.ask("use the narwhalspanner").matches[0].id == own.record_id
    with closing(sqlite3.connect(sqlite_file(index))) as db:
        sql = "SELECT data FROM vectors JOIN entries USING (text_hash) WHERE repo = 'team'"
        [(vector,)] = db.execute(sql)

    library.edit_fix(known.id, "Use the other tool.")
    library.delete_fix(own.id)
    for erased in (b"quokka", b"narwhal", vector):
        assert erased not in on_disk(index)
    assert len(library.record("b").team_fixes) == len(others)
    assert library.record(own.record_id) is None


def test_erasing_is_finished_once_a_reader_lets_go(library, index, monkeypatch):
    monkeypatch.setattr("index.store.team._SHORT_TIMEOUT", 0)
    saved = library.fix("Use the quokkawrench.", error=PASTE)
    with closing(sqlite3.connect(sqlite_file(index), isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM fixes").fetchall()
        library.delete_fix(saved.id)
        assert b"quokka" in on_disk(index)
    library.index.refresh()
    assert b"quokka" not in on_disk(index)


def test_export_and_backup_keep_fixes_and_sync_brings_none(library, tmp_path, site):
    library.writer.add([record(SEALED, id="known")], ADDED)
    library.fix("Reopen the shard.", about="known", author="ops")
    own = library.fix("Tighten it.", error="ERROR flange 7 came loose in the hopper", agent=True)
    exported = list(map(json.loads, library.reader.export()))
    library.writer.back_up(tmp_path / "backup")
    added = Library.open(tmp_path / "added", encoder=WordEncoder())
    file = write_lines(tmp_path / "export.jsonl", exported)
    assert [+added.add(file) for _ in range(2)] == [{"added": 2}, {"unchanged": 2}]
    for copy in (added, Library.open(tmp_path / "backup", read_only=True)):
        assert list(map(json.loads, copy.reader.export())) == exported
        assert copy.record(own.record_id).source == "team"
    added.delete_fix(own.id)
    assert added.record(own.record_id) is None

    site.publish({"acme/shop": [row | {"repo": "acme/shop"} for row in exported]})
    synced = Library.open(tmp_path / "synced")
    synced.sync(site.url)
    records = [synced.record(row["id"]) for row in exported]
    assert [(r.source, r.team_fixes) for r in records] == [("errlookup", [])] * 2


def test_fixes_stay_within_the_allowed_projects(library):
    library.writer.add([record(SEALED, "acme/hidden", id="hidden")], ADDED)
    only = {"access": replace(OWNER, only_repos=("acme/shop",))}
    for wrong in ({"about": "hidden"}, {"error": PASTE, "repo": "acme/hidden"}):
        with pytest.raises(WhyerrError):
            library.fix("No.", **wrong, **only)
    assert library.record(library.fix("Yes.", error=PASTE, **only).record_id).repo == "acme/shop"


def test_a_voter_counts_once_and_votes_change_no_answer(library, index):
    saved = library.fix("Reopen the shard.", error=PASTE)
    before, generation = library.ask(PASTE), library.reader.snapshot.generation
    for voter, helpful in (("U0ANN", True), ("U0ANN", False), ("U0BOB", True)):
        library.vote(saved.record_id, helpful, fix_id=saved.id, voter=voter)
    assert library.failing_fixes() == []
    library.vote(saved.record_id, False, fix_id=saved.id)
    library.vote(saved.record_id, True)
    votes = library.votes(saved.record_id)
    assert (votes.helpful, votes.unhelpful) == (1, 0)
    assert [(f.id, f.helpful, f.unhelpful) for f in library.failing_fixes()] == [(saved.id, 1, 2)]
    assert (library.ask(PASTE), library.reader.snapshot.generation) == (before, generation)
    assert b"U0ANN" not in on_disk(index)
    library.edit_fix(saved.id, "Reopen it twice.")
    assert library.failing_fixes() == []


def note(library, text, **more):
    question = Question(question=text, **more)
    library.note_gaps(question, library.ask(text, **more))


def test_gaps_hold_only_the_root_message_until_it_has_a_fix(library, index):
    library.writer.add(
        [record(SEALED, documentation="Closed."), record("kiln {n} overheated badly")], ADDED
    )
    for n in range(3):
        note(
            library,
            f"INFO zebracrossing\nERROR GET /orders/{{id}} denied for ann{n}@acme.com from "
            f"10.9.8.{n} with key sk-abcdefghijklmnop{n}\nINFO giraffeneck",
        )
    flange = "ERROR flange 7 came loose in the hopper"
    note(library, flange)
    history = [{"role": "user", "content": flange}]
    note(library, "how do I fix it?", history=history)
    note(library, "why does my okapi keep crashing?")
    note(library, PASTE)
    note(library, "ERROR kiln 4 overheated badly")
    gaps = library.gaps()
    assert (gaps[0].message, gaps[0].count) == (
        "GET {path} denied for {address} from {host} with key {secret}",
        3,
    )
    assert {gap.message: gap.count for gap in gaps[1:]} == {
        "flange {number} came loose in the hopper": 1,
        "kiln {number} overheated badly": 1,
    }
    for private in (b"zebra", b"giraffe", b"acme.com", b"10.9.8", b"sk-abc", b"okapi"):
        assert private not in on_disk(index)
    library.fix("Sign in again.", error=gaps[0].message)
    library.writer.add(
        [record("flange {n} came loose in the hopper", solutions=["Tighten it."])], ADDED
    )
    assert [gap.message for gap in library.gaps()] == ["kiln {number} overheated badly"]


def test_noting_a_gap_does_not_wait_for_a_writer(library, index):
    library.index.refresh()
    with closing(sqlite3.connect(sqlite_file(index), isolation_level=None)) as writer:
        writer.execute("BEGIN IMMEDIATE")
        note(library, PASTE)
        note(library, PASTE)
    until(lambda: [gap.count for gap in library.gaps()] == [2])


def test_gaps_expire_and_the_rarest_make_room(library, index, monkeypatch):
    monkeypatch.setattr("index.store.team.MAX_GAPS", 3)
    with monkeypatch.context() as long_ago:
        long_ago.setattr("index.store.team.now", lambda days_ago=0: "2001-01-01T00:00:00.000Z")
        library.writer.team.count_gaps({"ancient failure": 99})
    assert library.gaps() == []
    for counts in ({"often": 9, "rare": 2, "usual": 5}, {"new": 1}):
        library.writer.team.count_gaps(counts)
        time.sleep(0.002)  # Times are kept to the millisecond.
    assert [gap.message for gap in library.gaps()] == ["often", "usual", "new"]


def test_the_inventory_counts_and_pages_each_source(library):
    library.writer.add([record(f"failure number {n}") for n in range(5)], ADDED)
    scan(library, record(SEALED, filePath="a.py"))
    library.fix("Tighten it.", error="ERROR flange 7 came loose in the hopper")
    rows = [("acme/shop", "added", 5), ("acme/shop", "scan", 1), ("team", "team", 1)]
    assert library.reader.inventory() == rows
    page = library.reader.browse("acme/shop", "added", 3, 10)
    assert [r.error_message for r in page] == ["failure number 3", "failure number 4"]
    assert library.reader.browse("team", "team", 0, 10)[0].team_fixes
    scan(library)
    assert library.reader.inventory() == [rows[0], rows[2]]
