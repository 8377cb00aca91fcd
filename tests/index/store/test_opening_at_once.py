"""Several processes open one segment at the same moment."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from index.record import Record
from index.search.keywords import KeywordIndex

OPEN_OFTEN = """
import sys
from pathlib import Path
from index.search.keywords import KeywordIndex

for _ in range(30):
    index = KeywordIndex.open(Path(sys.argv[1]), read_only=sys.argv[2] == "True")
    assert index.messages_with("ledger") == 1
"""


@pytest.fixture
def segment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("segment")
    record = Record.model_validate({"repo": "acme/books", "errorMessage": "the ledger is closed"})
    KeywordIndex.build([(1, record)], folder)
    return folder


def test_each_of_them_opens_it(segment, tmp_path):
    started = [
        subprocess.Popen(
            [sys.executable, "-c", OPEN_OFTEN, str(segment), str(read_only)],
            env={**os.environ, "TMPDIR": str(tmp_path)},
            stderr=subprocess.PIPE,
            text=True,
        )
        for read_only in (True, True, False, False)
    ]
    assert [process.communicate()[1] for process in started] == [""] * len(started)
    assert not list(tmp_path.iterdir())


def test_a_lock_file_may_come_back_while_its_folder_is_removed(segment, tmp_path, monkeypatch):
    """On a busy machine tantivy's thread is that late about once in 3,000 times."""
    remove = os.rmdir

    def remove_after_a_late_lock(folder, **options):
        monkeypatch.setattr(os, "rmdir", remove)
        Path(folder, ".tantivy-meta.lock").touch()
        remove(folder, **options)

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(os, "rmdir", remove_after_a_late_lock)
    assert KeywordIndex.open(segment, read_only=True).messages_with("ledger") == 1
    assert not list(tmp_path.iterdir())
