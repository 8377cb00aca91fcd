"""Documents that an earlier release stored are read again as the index opens."""

import pytest

from index.provenance import ADDED, DOCUMENT, Kind, Provenance, path_key
from index.record import derive_id
from tests.support import WordEncoder, both_stores, record
from whyerr.ingest import rereading
from whyerr.library import Library

MESSAGE = "KilnError: the glaze pump is jammed"
RUNBOOK = f"""# Glaze pump jams

> **Warning:** Never open the kiln while it is hot.

## Symptom
```
{MESSAGE}
```
## Fix
1. Run `kiln drain`.

## Rollback
Run `kiln fill`.
"""
FLATTENED = ["Run `kiln drain`.", "Run `kiln fill`."]
URL = "https://wiki.example.com/ops/pump.md"


@pytest.fixture
def opened(index, store):
    return lambda **more: Library.open(index, encoder=WordEncoder(), store=store, **more)


@pytest.fixture
def store_old(opened, tmp_path):
    """Store runbooks as an earlier release did, each with a fix and a vote. Return their ids."""

    def store_old(*names, message=MESSAGE, edited=False):
        ids = []
        with opened() as library:
            for file in (tmp_path / name for name in names):
                file.write_text(RUNBOOK)
                ids.append(id_ := derive_id("acme/kiln", file.name, "Glaze pump jams", "1"))
                fields = {"title": "Glaze pump jams", "filePath": file.name, "url": URL}
                old = record(message, "acme/kiln", id=id_, solutions=FLATTENED, **fields)
                library.writer.replace([old], Provenance(Kind.MANUAL, path_key(DOCUMENT, file)))
                if edited:
                    library.writer.add([record(message, id=id_, solutions=["Ours."])], ADDED)
                library.fix("Tap the pump.", about=id_)
                library.vote(id_, True)
            library.writer.set_setting("rules", 3)
        return ids

    return store_old


def is_read_again(library, id_):
    return library.record(id_).solutions == FLATTENED[:1]


@both_stores
def test_a_runbook_is_read_again_once_as_it_was_added(store_old, opened, tmp_path):
    (id_,) = store_old("pump.md")
    with opened(read_only=True) as library:
        assert library.record(id_).solutions == FLATTENED
    with opened() as library:
        new = library.record(id_)
        assert is_read_again(library, id_) and new.runbook.rollback == FLATTENED[1:]
        assert (new.repo, new.url, new.source) == ("acme/kiln", URL, "manual")
        assert library.votes(id_).helpful == 1
        answer = library.ask(MESSAGE).answer
        assert "Tap the pump." in answer and answer.index("Never open") < answer.index("kiln drain")
        assert library.embed() == 1
    (tmp_path / "pump.md").write_text(RUNBOOK.replace("drain", "flush"))
    with opened() as library:
        assert is_read_again(library, id_)


def test_a_section_whose_message_is_read_otherwise_keeps_its_id_and_feedback(store_old, opened):
    (id_,) = store_old("pump.md", message="Glaze pump jams")
    with opened() as library:
        new = library.record(id_)
        assert (new.error_message, new.source, len(new.team_fixes)) == (MESSAGE, "manual", 1)
        assert library.votes(id_).helpful == 1 and library.reader.lookup.counts()[0] == 1


def test_records_stay_unless_the_file_is_still_that_document(store_old, opened, tmp_path, caplog):
    contents = {
        "empty.md": b"# Notes\n",
        "binary.md": b"\0\0\xff",
        "json.md": b'{"repo": "a/b", "errorMessage": "the door is ajar"}',
        "other.md": b"# Door\n## Symptom\n```\nDoorError: it is ajar\n```\n## Fix\n1. Shut it.\n",
    }
    ids = store_old("gone.md", *contents)
    (tmp_path / "gone.md").unlink()
    for name, content in contents.items():
        (tmp_path / name).write_bytes(content)
    with opened() as library:
        assert [library.record(id_).solutions for id_ in ids] == [FLATTENED] * 5
        assert library.reader.lookup.counts()[0] == 5
    opened().close()
    assert caplog.text.count("gone.md") == caplog.text.count("other.md") == 1
    (tmp_path / "gone.md").write_text(RUNBOOK)  # As on the machine that it was added from.
    with opened() as library:
        assert is_read_again(library, ids[0])


def test_a_users_edit_of_a_record_stays(store_old, opened):
    (id_,) = store_old("pump.md", edited=True)
    with opened() as library:
        assert library.record(id_).solutions == ["Ours."]


def test_the_next_opening_finishes_what_was_interrupted(store_old, opened, monkeypatch):
    ids = store_old("a.md", "b.md")
    read = rereading.FileReader

    def interrupted(paths, options):
        if paths[0].name == "b.md":
            raise KeyboardInterrupt
        return read(paths, options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(rereading, "_DOCUMENTS_PER_TRANSACTION", 1)
        patch.setattr(rereading, "FileReader", interrupted)
        opened()
    for read_only, expected in ((True, [True, False]), (False, [True, True])):
        with opened(read_only=read_only) as library:
            assert [is_read_again(library, id_) for id_ in ids] == expected
