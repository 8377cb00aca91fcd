"""Who on the machine can read an index, its backups and its caches."""

import os
import shutil
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import psycopg
import pytest

import whyerr
from tests.support import ROOT, WordEncoder, both_stores, many, until, write_lines
from whyerr.library import Library

FIXTURES = ROOT / "tests/fixtures"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it acts as other users")
GROUP, STRANGER = 4242, 4343


@pytest.fixture(autouse=True)
def _usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def filled(index, store=None):
    library = Library.open(index, encoder=WordEncoder(), store=store)
    library.add_records(many(600))
    library.embed()
    return library


def rights(folder, mask):
    return {path.name for path in [folder, *folder.rglob("*")] if path.stat().st_mode & mask}


@both_stores
def test_an_index_and_its_backup_are_private(index, store, tmp_path):
    with filled(index, store) as library:
        library.writer.back_up(tmp_path / "copy")
        for folder in (index, tmp_path / "copy"):
            assert list(folder.rglob("vectors-*/*")) and not rights(folder, 0o077)


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize("released", ["format-1.zip", "format-2.zip"])
def test_an_existing_index_is_made_private(index, released, read_only):
    shutil.unpack_archive(FIXTURES / released, index)
    assert rights(index, 0o044)
    with whyerr.open(index, read_only=read_only):
        assert not rights(index, 0o077)


def test_a_folder_with_other_files_is_left_open_and_so_are_they(index, tmp_path):
    index.mkdir()
    notes = write_lines(index / "notes.jsonl", [])
    with filled(index):
        (index / "search/link").symlink_to(write_lines(tmp_path / "outside", []))
    whyerr.open(index).close()
    assert rights(index, 0o077) == {index.name, notes.name, "link"}


def test_a_group_that_was_singled_out_keeps_its_rights(index):
    index.mkdir(0o750)
    with filled(index):
        assert (index / "records.sqlite").stat().st_mode & stat.S_IRGRP
        assert not rights(index, 0o007)


@as_root
def test_only_the_chosen_group_can_read():
    def status(*groups):
        script = (
            f"import os, whyerr\nwith whyerr.open({str(index)!r}) as mine: mine.index.refresh()\n"
            f"os.setgroups({list(groups)}); os.setgid({STRANGER}); os.setuid({STRANGER})\n"
            f"try: print(whyerr.open({str(index)!r}).index.refresh().segments[0].size)\n"
            "except whyerr.WhyerrError as error: print(error)"
        )
        return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout

    with tempfile.TemporaryDirectory() as public:
        Path(public).chmod(0o755)
        filled(index := Path(public, "index")).close()
        assert "is private to another user" in status(GROUP)
        subprocess.run(
            f"chgrp -R {GROUP} {index} && chmod -R g+rwX {index}", shell=True, check=True
        )
        with filled(index) as library:  # Files that are made later are the group's too.
            library.add_records(many(600, seed=1))
            library.embed()
        assert status(GROUP) == "1200\n"
        assert "is private to another user" in status()


@both_stores
def test_closing_lets_go_of_every_threads_connection(index, store):
    def held():
        files = [f.path for f in psutil.Process().open_files() if f.path.startswith(str(index))]
        if not store:
            return files
        with psycopg.connect(store) as connection:
            others = "datname = current_database() AND application_name = 'whyerr'"
            return (
                files
                + connection.execute(f"SELECT pid FROM pg_stat_activity WHERE {others}").fetchall()
            )

    with ThreadPoolExecutor(4) as pool:
        library = filled(index, store)
        list(pool.map(library.ask, ["the kiln overheated"] * 20))
        assert held()
        library.close()
        assert until(lambda: not held()) and not list(index.rglob("*-wal"))
