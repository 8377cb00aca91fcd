import gzip
import io
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.errors import WhyerrError
from tests.support import ROOT
from whyerr.ingest.formats import decoding
from whyerr.ingest.formats.decoding import UndecodableError, decode, open_text
from whyerr.ingest.formats.files import FileReader

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)

BLOCK = 2**16
WIDE = ["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"]
RUSSIAN = "# Ошибка подключения\n\nПерезапустите сервер и проверьте настройки сети.\n"


class Pipe(io.RawIOBase):
    """Gives a few bytes at a time."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[:1001])


def streamed(data, errors="strict"):
    return open_text(io.BufferedReader(Pipe(data)), errors).read()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", *WIDE])
@pytest.mark.parametrize(
    "text", ["", "a", "ok", "é", "fermé", "café – “closed”\n", "_ _ _ _ _ _ `é`: {[(<>)]}\n"]
)
def test_short_text_reads_alike_in_every_encoding(text, encoding):
    if len(text) == 1 and encoding in ("utf-16-le", "utf-16-be"):
        text += "."  # One character and a NUL could be anything.
    data = text.encode(encoding)
    assert decode(data) == streamed(data) == streamed(gzip.compress(data)) == text


@quick
@given(st.lists(st.sampled_from(["\x1b[31m", "✖", "━", "Ã©", "\0", "a"]) | st.text(max_size=4)))
def test_valid_utf_8_is_never_taken_for_something_else(pieces):
    text = "log " + "".join(pieces)
    assert decode(text.encode()) == text


@pytest.mark.parametrize("hole", [64, BLOCK, BLOCK + 2])
def test_a_log_that_was_truncated_in_place_starts_with_nuls(hole):
    text = "\0" * hole + "café is closed now\n"
    assert decode(text.encode()) == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("before", range(1, 5))
def test_a_character_may_straddle_two_blocks(encoding, before):
    text = "a" * (BLOCK // (1 if encoding == "utf-8" else 2) - before) + "🔥 is out\n"
    assert streamed(text.encode(encoding)) == text


def test_utf_8_needs_no_ascii_at_all():
    assert streamed(("找" * BLOCK).encode()) == "找" * BLOCK


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    text = "all is well\n" * 20_000 + "café – closed\n"
    assert streamed(text.encode(encoding)) == text


def test_stray_bytes_in_a_log_cost_only_themselves():
    assert decode("✖ ‘x’ failed ".encode() + b"\xff") == "✖ ‘x’ failed \ufffd"
    assert decode(b"no gas \x81\n") == "no gas \ufffd\n"
    assert decode("no gas\n".encode("utf-16")[:-1]) == "no gas\ufffd"
    long = b"caf\xe9\n" + b"all is well\n" * 20_000 + "✖ failed".encode()
    assert streamed(long, "replace").endswith("well\n✖ failed")


@pytest.mark.parametrize("lines", [1, 20_000])
def test_a_stray_byte_in_a_file_is_reported_with_its_line(lines):
    with pytest.raises(UndecodableError, match=rf"line {lines + 1}\). Save it as UTF-8"):
        streamed("✖ failed\n".encode() * lines + b"caf\xe9\n")


def test_a_file_in_another_encoding_fails_only_if_its_name_promises_records(tmp_path):
    for name in ("a.md", "b.csv", "c.jsonl", "d.txt"):
        (tmp_path / name).write_bytes(RUSSIAN.encode("cp1251"))
    problems = list(FileReader([tmp_path]))
    assert [problem.harmless for problem in problems] == [False, False, False, True]
    assert all("Save it as UTF-8" in problem.reason for problem in problems)


def test_an_old_workbook_is_not_taken_for_text(tmp_path):
    (path := tmp_path / "errors.xls").write_bytes(b"\xd0\xcf\x11\xe0" + bytes(100))
    [problem] = FileReader([path])
    assert "Save it as .xlsx" in problem.reason


def test_a_stream_is_read_only_as_far_as_it_is_needed():
    pipe = Pipe("café\r\n".encode() * 10**6)
    assert open_text(io.BufferedReader(pipe)).readline() == "café\n"
    assert pipe.data.tell() < 3 * BLOCK


def test_a_large_file_that_packs_as_records_do_is_no_bomb(monkeypatch):
    monkeypatch.setattr(decoding, "_RATIO_CHECKED_FROM", 1000)
    text = json.dumps(list(range(50_000)))
    assert streamed(gzip.compress(text.encode())) == text
    monkeypatch.setattr(decoding, "MAX_UNPACKED_BYTES", 100_000)
    with pytest.raises(WhyerrError, match="unpacks to over"):
        streamed(gzip.compress(text.encode()))


def test_utf_8_is_read_without_importing_the_detector():
    code = f"import sys, {decoding.__name__} as d; d.decode(b'caf\\xc3\\xa9'); print('charset_normalizer' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"


def test_nuls_later_in_a_log_do_not_change_its_encoding():
    text = "x" * BLOCK + "n\0o\0 \0g\0a\0s\0"
    assert decode(text.encode()) == text
