import gzip
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from index.provenance import Kind
from index.record import Record
from tests.support import BATCH, KEYFRAME, RPC, SEED_FILES, record
from whyerr.ingest.formats import json_text
from whyerr.ingest.formats.documents.records import AddOptions
from whyerr.ingest.formats.errlookup_text import HEADINGS, read_pages
from whyerr.ingest.formats.files import FileReader
from whyerr.ingest.validation import Problem, to_record

ONE = {
    "id": "x1",
    "repo": "a/b",
    "errorMessage": "café closed",
    "severity": "error",
    "solutions": ["Wait", "Go home"],
}


def read(tmp_path, data):
    (path := tmp_path / "records.dat").write_bytes(
        data if isinstance(data, bytes) else data.encode()
    )
    return [item.as_given() if isinstance(item, Record) else item for item in FileReader([path])]


def test_an_api_reply_comes_back_as_given():
    (seed,) = reader = FileReader(SEED_FILES[:1])
    assert seed.as_given() == json.loads(SEED_FILES[0].read_text())["record"]
    assert reader.dataset_version == "2026-08-28T06:17:29.519Z"


def test_unknown_keys_and_odd_times_survive(tmp_path):
    odd = ONE | {"analyzedAt": "2026-01-02T03:04:05.100+00:00", "team": {"on_call": [1, None]}}
    assert read(tmp_path, json.dumps(odd)) == [odd]


def test_a_missing_id_is_derived_as_errlookup_does():
    for seed in FileReader(SEED_FILES):
        assert (
            record(seed.error_message, seed.repo, filePath=seed.file_path).id
            == seed.id
            in (BATCH, KEYFRAME, RPC)
        )


def test_a_page_gives_every_field_that_it_shows():
    keyframe, rpc = FileReader(SEED_FILES[1:])
    assert (keyframe.id, keyframe.error_class, keyframe.line_number, keyframe.error_code) == (
        KEYFRAME,
        "ValueError",
        158,
        None,
    )
    assert keyframe.source_code.startswith(
        "def minimax_h3_prepared_keyframes("
    ) and keyframe.source_code.endswith("        )")
    assert (keyframe.repo, keyframe.severity, keyframe.analyzed_at) == (
        "sgl-project/sglang",
        "error",
        "2026-08-28",
    )
    assert keyframe.documentation.startswith("The stage found a previously computed keyframe")
    assert keyframe.solutions[1].startswith("Make the cache key content-addressed")
    assert keyframe.prevention_tips[1] == "Key caches by plan content, not batch identity"
    assert len(keyframe.solutions) == 3 and len(keyframe.prevention_tips) == 2
    assert (
        keyframe.example_fix.startswith("// before") and keyframe.handling_strategy == "validation"
    )
    assert keyframe.validation_code.startswith("cached = ") and keyframe.type_guard.startswith(
        "def cache_is_fresh"
    )
    assert keyframe.try_catch_pattern.endswith("raise")
    assert keyframe.trigger_scenarios.startswith(
        "batch.extra"
    ) and keyframe.common_situations.endswith("plan content.")
    assert rpc.source_code.startswith("    def __init__") and rpc.type_guard is None
    assert (
        rpc.source_url
        == "https://github.com/sgl-project/sglang/blob/0132848349/python/sglang/srt/debug_utils/dumper.py#L1502"
    )


SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16, big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "windows": lambda text: text.replace("\n", "\r\n").encode("cp1252"),
    "blank lines": lambda text: f"\n\n{text}\n\n".encode(),
    "gzip": lambda text: gzip.compress(text.encode("utf-16")),
}
TWO = [ONE, ONE | {"id": "x2"}]
FORMS = {
    "lines": "\n".join(json.dumps(row, ensure_ascii=False) for row in TWO),
    "array": json.dumps(TWO, ensure_ascii=False),
    "indented array": json.dumps(TWO, indent=2),
    "array of lines": "[\n" + ",\n".join(map(json.dumps, TWO)) + "\n]",
    "fenced array": f"```json\n{json.dumps(TWO)}\n```",
    "fenced lines": "```\n" + "\n".join(map(json.dumps, TWO)) + "\n```",
    "joined replies": "".join(json.dumps({"record": row}, indent=1) for row in TWO),
}


@pytest.mark.parametrize("saved", SAVED_AS)
def test_files_read_alike_however_they_were_saved(tmp_path, saved):
    for text in FORMS.values():
        assert read(tmp_path, SAVED_AS[saved](text)) == TWO
    page = SEED_FILES[2].read_text()
    assert read(tmp_path, SAVED_AS[saved](f"My notes\n\n{page}")) == read(tmp_path, page)


@pytest.mark.parametrize(
    "solutions", ["Wait\nGo home", "1. Wait\n2) Go\n  home", ["- Wait", "• Go home"]]
)
def test_lists_and_severity_may_be_written_loosely(tmp_path, solutions):
    assert read(tmp_path, json.dumps(ONE | {"solutions": solutions, "severity": "Error"})) == [ONE]


def test_a_page_may_number_its_solutions(tmp_path):
    page = SEED_FILES[1].read_text()
    numbered, count = re.subn(r"(?m)^(?=Clear/|Make the|If regen)", "1. ", page)
    (found,) = read(tmp_path, numbered)
    assert [found] == read(tmp_path, page) and len(found["solutions"]) == count == 3


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        ('{"repo": "a/b"}', "errorMessage: Field required"),
        ('{"repo": "a/b", "errorMessage": " "}', "blank"),
        ('{"repo": "a/b", "errorMessage": "x", "lineNumber": 0}', "lineNumber"),
        ('{"repo": "a/b", "errorMessage": "x", "n": NaN}', "NaN"),
        ('{"repo": "a/b", "errorMess', "not valid JSON"),
        ("42", "JSON object"),
        ('{"a":' * 40 + "1" + "}" * 40, "nested"),
        ('{"a":' * 100_000, "nested"),
        (json.dumps(ONE | {"documentation": "x" * 1_100_000}), "1 MB"),
        ("x" * 9_000_000, "1 MB"),
    ],
    ids=range(10),
)
def test_a_bad_line_is_named_and_its_neighbours_are_kept(tmp_path, bad, reason):
    first, problem, last = read(tmp_path, f"{json.dumps(ONE)}\n\n{bad}\n{json.dumps(ONE)}")
    assert first == last == ONE
    assert problem.where.endswith("records.dat:3") and reason in problem.reason


def test_a_bad_record_in_an_array_has_its_line(tmp_path):
    _, problem = read(tmp_path, f'[\n{json.dumps(ONE)},\n\n{{"repo": "a/b"}}\n]')
    assert problem.where.endswith(":4")


def test_cut_off_files_and_bombs_are_reported(tmp_path):
    *kept, problem = read(tmp_path, FORMS["array"][:-1])
    assert "cut off" in problem.reason and kept == TWO
    assert "can't be read" in read(tmp_path, gzip.compress(FORMS["lines"].encode())[:-9])[-1].reason
    bomb = gzip.compress(FORMS["lines"].encode() + b"\n") + gzip.compress(b" " * 2**20) * 300
    assert "unpacks" in read(tmp_path, bomb)[-1].reason


def test_half_a_character_is_replaced(tmp_path):
    assert (
        read(tmp_path, '{"repo": "a/b", "errorMessage": "cut \\ud83d"}')[0]["errorMessage"]
        == "cut \ufffd"
    )


def test_other_files_in_a_folder_are_named_and_skipped(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(ONE))
    (tmp_path / "logo.png").write_bytes(bytes(range(256)))
    (tmp_path / "package.json").write_text('{"name": "x"}')
    found, *skipped = FileReader([tmp_path])
    assert found.id == "x1"
    assert [(p.where.rpartition("/")[2], p.harmless) for p in skipped] == [
        ("logo.png", True),
        ("package.json", True),
    ]
    assert not next(iter(FileReader([tmp_path / "logo.png"]))).harmless


@given(
    st.lists(
        st.sampled_from([*HEADINGS, "a/b · error", "Thrown at x.py:0", "Trigger:", "Strategy: ?"])
        | st.text(max_size=20)
    )
)
def test_any_page_gives_a_record_or_a_problem(lines):
    pages = read_pages("\n".join(["a/b · error · E", "title", "Error message", *lines]))
    line, first = pages[0]
    assert (line, first["repo"], first["errorClass"]) == (1, "a/b", "E")
    for _, fields in pages:
        item = to_record(fields, "here")
        if isinstance(item, Problem):
            assert item.where == "here" and item.reason
        else:
            assert isinstance(item, Record) and item.error_message.strip()


def test_joined_files_keep_their_boms(tmp_path):
    assert read(tmp_path, f"{json.dumps(ONE)}\n".encode("utf-8-sig") * 2) == [ONE, ONE]


def test_a_json_document_over_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(json_text, "MAX_DOCUMENT_CHARACTERS", 100)
    [problem] = read(tmp_path, FORMS["array"])
    assert "Save it as JSON Lines" in problem.reason


def test_the_repo_option_fills_in_only_a_missing_repo(tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps([ONE, {"errorMessage": "no gas"}]))
    assert [one.repo for one in FileReader([path], AddOptions(repo="c/d"))] == ["a/b", "c/d"]


def test_only_replies_and_saved_pages_are_credited_to_errlookup(tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps(ONE))
    kinds = [one.provenance.kind for one in FileReader([*SEED_FILES[:2], path])]
    assert kinds == [Kind.ERRLOOKUP_FILE, Kind.ERRLOOKUP_FILE, Kind.ADDED]


def test_hidden_ignored_and_installed_files_are_passed_over(tmp_path):
    (tmp_path / ".gitignore").write_text("old.json\nbuild/\n")
    for name in ("docs/a", "old", ".a", "build/a", ".cache/a", "node_modules/a"):
        (path := tmp_path / f"{name}.json").parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(ONE | {"id": path.parent.name + path.stem}))
    assert [one.id for one in FileReader([tmp_path])] == ["docsa"]


def test_each_row_needs_an_id_of_its_own(tmp_path):
    (path := tmp_path / "a.csv").write_text("Issue key,Error\nOPS-1,no gas\nOPS-2,no gas\n")
    assert len({one.id for one in FileReader([path])}) == 2
    path.write_text("id,repo,errorMessage\nx,a/b,no gas\nx,a/b,no clay\n")
    first, problem = FileReader([path])
    assert first.error_message == "no gas" and "an earlier row has its id" in problem.reason


def test_a_manuals_sections_have_their_own_ids_and_links(tmp_path):
    (tmp_path / "a b.md").write_text("# Troubleshooting\n" + "## Cold oven\nLight it.\n" * 2)
    options = AddOptions(link_base="https://wiki.example/", manual=True)
    [manual] = FileReader([tmp_path], options).parts()
    assert manual.provenance.kind is Kind.MANUAL
    assert len({one.id for one in manual.items}) == 2
    assert [one.url for one in manual.items] == [
        "https://wiki.example/a%20b.md#cold-oven",
        "https://wiki.example/a%20b.md#cold-oven-1",
    ]
