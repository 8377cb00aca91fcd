"""NFD, no-break spaces and padding don't make a second record."""

import json
import shutil
import sqlite3
import unicodedata
from contextlib import closing

import pytest

from index.provenance import ADDED, Kind, Provenance
from index.record import derive_id
from tests.support import ROOT, WordEncoder, record
from whyerr.library import Library

PLAIN = {"repo": "acme/café", "errorMessage": "café {name} is closed", "filePath": "é/shop.py"}
NFD = {key: unicodedata.normalize("NFD", text) for key, text in PLAIN.items()}
NO_BREAK = PLAIN | {"errorMessage": "café\xa0{name}\u202fis closed"}
PADDED = {key: f" {text}\t" for key, text in PLAIN.items()}
SPELLINGS = [PLAIN, NFD, NO_BREAK, PADDED]


def made(fields, **more):
    return record(fields["errorMessage"], **fields | more)


@pytest.mark.parametrize("first", SPELLINGS)
def test_a_duplicate_updates_the_record_under_the_id_that_it_has(library, first):
    id_ = derive_id(*first.values())
    assert library.add_records([first]) == [id_]
    fix = library.fix("Come back tomorrow.", about=id_)
    for number, duplicate in enumerate(SPELLINGS):
        given = duplicate | {"documentation": f"Reason {number}."}
        assert library.add_records([given]) == [id_]
        stored = library.reader.record(id_)
        assert given.items() <= stored.as_given().items() and stored.team_fixes[0].id == fix.id
    assert library.reader.lookup.counts()[0] == 1


def test_duplicates_in_one_batch_and_duplicates_by_their_code(library):
    assert len(set(library.add_records(SPELLINGS[::-1]))) == 1
    library.writer.add(
        [record("one wording", errorCode="E1\xa0"), record("another", errorCode="E1")], ADDED
    )
    assert library.reader.lookup.counts()[0] == 2


def test_ids_that_were_given_are_never_merged(library):
    given = [fields | {"id": derive_id(*fields.values())} for fields in SPELLINGS]
    ids = library.add_records([*given, NFD | {"id": "mine"}, *SPELLINGS])
    assert ids == [*(row["id"] for row in given), "mine", *(row["id"] for row in given)]
    assert library.reader.lookup.counts()[0] == 5


def test_a_source_that_is_respelt_keeps_its_record_and_its_fixes(library):
    library.writer.replace([first := made(NFD)], Provenance(Kind.ADDED, "notes"))
    library.fix("Come back tomorrow.", about=first.id)
    changes = library.writer.replace([made(PLAIN)], Provenance(Kind.ADDED, "notes"))
    assert +changes == {"replaced": 1}
    library.writer.replace([], Provenance(Kind.ADDED, "notes"))
    library.writer.add([made(PADDED)], ADDED)
    assert library.reader.record(first.id).team_fixes and library.reader.lookup.counts()[0] == 1


def test_fixes_follow_a_respelt_message_whose_id_is_given(library):
    library.writer.replace([made(NFD, id="old")], Provenance(Kind.SCAN, "shop"))
    library.fix("Come back tomorrow.", about="old")
    library.writer.replace([made(PLAIN, id="new")], Provenance(Kind.SCAN, "shop"))
    assert library.reader.record("new").team_fixes and library.reader.lookup.counts()[0] == 1


def test_a_record_of_the_last_release_is_found_by_its_duplicate(index):
    shutil.unpack_archive(ROOT / "tests/fixtures/format-1.zip", index)
    id_ = derive_id(*NFD.values())
    with closing(sqlite3.connect(index / "records.sqlite")) as db, db:
        text = json.dumps(NFD | {"id": id_})
        db.execute("UPDATE records SET id = ?, json = ? WHERE id = 'ours'", [id_, text])
    library = Library.open(index, encoder=WordEncoder())
    assert library.add_records([PLAIN]) == [id_] and library.reader.lookup.counts()[0] == 4
