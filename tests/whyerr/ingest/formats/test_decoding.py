import gzip
import io
import json
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.errors import WhyerrError
from index.text.characters import printable
from whyerr.ingest.formats import decoding
from whyerr.ingest.formats.decoding import decode, open_text
from whyerr.ingest.formats.files import FileReader

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)

BLOCK = 2**16
WIDE = ["utf-16", "utf-32"]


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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("before", range(1, 5))
def test_a_character_may_straddle_two_blocks(encoding, before):
    text = "a" * (BLOCK // (1 if encoding == "utf-8" else 2) - before) + "🔥 is out\n"
    assert streamed(text.encode(encoding)) == text


@pytest.mark.parametrize("before", range(4))
def test_a_line_too_long_for_one_block_is_cut_between_characters(monkeypatch, before):
    monkeypatch.setattr(decoding, "_MAX_LINE", BLOCK)
    text = "x" * before + "🔥" * BLOCK
    assert decode(text.encode()) == open_text(io.BytesIO(text.encode()), "strict").read() == text


def test_utf_8_needs_no_ascii_at_all():
    assert streamed(("找" * BLOCK).encode()) == "找" * BLOCK


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(encoding):
    text = "all is well\n" * 20_000 + "café – closed\n"
    assert streamed(text.encode(encoding)) == text


@pytest.mark.parametrize("stray", [b"\xff", b"\xc3", b"\x98", b"\x81", b"caf\xe9"])
def test_a_stray_byte_garbles_no_other_line(stray):
    line = "main.c:3:5: error: expected ‘;’ in the dépôt\n"
    data = stray + b"\n" + line.encode() + stray
    assert line in decode(data) and line in streamed(data, "replace")


def test_many_short_lines_cost_no_library_call_each(monkeypatch):
    spy = Mock(wraps=decoding.from_bytes)
    monkeypatch.setattr(decoding, "from_bytes", spy)
    text = "".join(f"é{n}\n" for n in range(5000))
    assert decode(text.encode("cp1252") + "”\n".encode()) == text + "”\n"
    assert spy.call_count < 10


def test_utf_16_may_be_cut_off_or_added_to():
    assert streamed("5 € short\n".encode("utf-16") + b"\n", "replace") == "5 € short\n\ufffd"


def test_a_file_with_bytes_of_no_encoding_is_reported(tmp_path):
    rows = b"errorMessage,solution\n" + b"no gas,Fill up\n" * 20_000 + b"ferm\x81,Wait\n"
    (path := tmp_path / "errors.csv").write_bytes(rows)
    [problem] = FileReader([path])
    assert "Save it as UTF-8" in problem.reason and not problem.harmless


@pytest.mark.parametrize("encoding", ["shift_jis", "utf-16-le", "utf-16-be"])
def test_a_file_in_another_encoding_fails_only_if_its_name_promises_records(tmp_path, encoding):
    for name in ("a.md", "b.csv", "c.jsonl", "d.txt"):
        (tmp_path / name).write_bytes("# 接続できません。\n".encode(encoding))
    problems = list(FileReader([tmp_path]))
    assert [problem.harmless for problem in problems] == [False, False, False, True]
    assert all("Save it as UTF-8" in problem.reason for problem in problems[:3])


@pytest.mark.parametrize(
    "data",
    [
        b"no gas in the kiln \x81",
        b"\xff no gas in the kiln",
        "no gas in the kiln".encode("utf-16-le"),
    ],
)
def test_a_log_keeps_its_words_whatever_else_it_holds(data):
    assert "no gas in the kiln" in printable(streamed(data, "replace"))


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


def test_nuls_later_in_a_log_do_not_change_its_encoding():
    text = "x" * BLOCK + "n\0o\0 \0g\0a\0s\0"
    assert decode(text.encode()) == text
