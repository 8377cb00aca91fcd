"""Which record a row or a section is, when its file is edited, moved or read again."""

import json
import os
import random
import shutil

import pytest

from tests.support import WordEncoder, both_stores, write_lines
from whyerr import Library, WhyerrError

ROWS = [
    "500,ledger is closed for posting,Reopen the ledger",
    "500,payment gateway timed out,Retry the payment",
    "500,inventory lock not acquired,Restart inventory",
    ",the kiln is too hot,Open the door",
    ",the kiln is too hot,Turn off the gas",
]
SEALED = "LedgerError: ledger shard is sealed against postings"
PAGE = f"# Sealed\n\n## Symptom\n```\n{SEALED}\n```\n## Fix\n1. Reopen the shard.\n"


@pytest.fixture
def ops(tmp_path):
    (tmp_path / "ops").mkdir()
    return tmp_path / "ops"


def add_table(library, path, rows, header="Code,Error,Fix"):
    path.write_text("\n".join([header, *rows]))
    return library.add(path, embed=False)


def records(library):
    return [json.loads(line) for line in library.reader.export()]


def ids(library):
    """By each record's fix."""
    return {row["solutions"][0]: row["id"] for row in records(library)}


@both_stores
@pytest.mark.parametrize("seed", range(3))
def test_every_row_is_kept_under_the_same_id_as_rows_come_and_move(library, ops, seed):
    rng, rows, known = random.Random(seed), [], {}
    for row in rng.sample(ROWS, len(ROWS)):
        rows = rng.sample([*rows, row], len(rows) + 1)
        changes = add_table(library, ops / "errors.csv", rows)
        assert (changes["added"], changes["replaced"]) == (1, 0)
        assert ids(library).items() > known.items()
        known = ids(library)
    assert len(known) == len(ROWS)


def test_the_order_of_rows_does_not_decide_their_ids(library, ops, tmp_path):
    other = Library.open(tmp_path / "other", encoder=WordEncoder())
    add_table(library, ops / "errors.csv", ROWS)
    add_table(other, ops / "errors.csv", ROWS[::-1])
    assert ids(library) == ids(other)


def test_an_edited_row_keeps_its_id(library, ops):
    add_table(library, ops / "errors.csv", [*ROWS, "E7,glase has cracked,Fire it again"])
    before = ids(library)
    edited = [row.replace("Retry", "Never retry").replace("Open the", "Shut the") for row in ROWS]
    changes = add_table(
        library, ops / "errors.csv", [*edited, "E7,glaze has cracked,Fire it again"]
    )
    assert (changes["replaced"], changes["added"]) == (3, 0)
    after = ids(library)
    assert after["Never retry the payment"] == before["Retry the payment"]
    assert after["Shut the door"] == before["Open the door"]


def test_a_fix_never_moves_to_another_error_of_its_code(library, ops):
    add_table(library, ops / "errors.csv", ROWS[:1])
    saved = library.fix("Ask finance.", about=ids(library)["Reopen the ledger"])
    for rows in (ROWS[1:2], ROWS[::-1]):
        add_table(library, ops / "errors.csv", rows)
        assert library.record(saved.record_id).error_message == "ledger is closed for posting"
    assert sum(bool(row.get("teamFixes")) for row in records(library)) == 1


def test_tables_do_not_overwrite_each_other_and_a_renamed_one_updates(library, ops):
    for name, row in zip("abcde", ROWS, strict=True):
        add_table(library, ops / f"{name}.csv", [row])
    for name, row in zip(
        "fgh",
        ["1,clay is wet,Dry it", "1,wheel is stuck,Oil it", "1,clay is wet,Wait"],
        strict=True,
    ):
        add_table(library, ops / f"{name}.csv", [row], "ID,Error,Fix")
    before = ids(library)
    assert len(before) == 8 and library.add(ops, embed=False) == {"unchanged": 8}
    (ops / "b.csv").unlink()
    add_table(library, ops / "new.csv", [ROWS[1].replace("Retry", "Void")])
    assert (
        ids(library)["Void the payment"] == before["Retry the payment"] and len(ids(library)) == 8
    )


def test_records_that_share_a_code_are_all_kept(library, ops):
    rows = [
        {"repo": "a/b", "errorCode": code, "errorMessage": message, "solutions": [fix]}
        for code, message, fix in (row.split(",") for row in ROWS[:3])
    ]
    given = library.add_records(rows)
    assert len(set(given)) == 3
    library.add(write_lines(ops / "again.jsonl", rows[::-1]), embed=False)
    assert sorted(ids(library).values()) == sorted(given)


def test_loose_records_that_share_a_message_are_all_kept(library, ops):
    rows = [{"repo": "a/b", "errorMessage": "upstream refused", "solutions": [fix]} for fix in "xy"]
    assert library.add(write_lines(ops / "a.jsonl", rows), embed=False) == {"added": 2}
    assert library.add(write_lines(ops / "a.jsonl", rows[::-1]), embed=False) == {"unchanged": 2}


def fixed(library):
    return [row for row in records(library) if row.get("teamFixes")]


@pytest.mark.parametrize("cause", ["Redis", "Postgres"])
def test_edited_rows_of_one_message_keep_their_own_fixes(library, ops, cause):
    def add(verb, *causes):
        rows = [f"upstream refused us,{one} is down,{verb} {one}" for one in causes]
        add_table(library, ops / "a.csv", rows, "Error,Cause,Fix")

    add("Start", "Redis", "Postgres")
    library.fix("Page its owner.", about=ids(library)[f"Start {cause}"])
    add("Restart", "Redis", "Postgres")
    assert len(records(library)) == 2 and fixed(library)[0]["solutions"] == [f"Restart {cause}"]
    add("Replace", "Kafka")
    assert fixed(library)[0]["solutions"] == [f"Restart {cause}"]


def test_rows_that_are_numbered_anew_keep_their_ids(library, ops):
    def add(rows):
        numbered = [f"{n},{row.partition(',')[2]}" for n, row in enumerate(rows, 1)]
        return add_table(library, ops / "a.csv", numbered, "ID,Error,Fix")

    add(ROWS[:2])
    before = ids(library)
    assert add(ROWS[::-1])["added"] == 3 and ids(library).items() > before.items()
    assert add(ROWS[::-1]) == {"unchanged": 5}


@both_stores
def test_a_fix_stays_with_its_error_among_sections_of_one_title(library, ops):
    def add(*tools):
        section = (
            "## {0}\n### Timeout\n```\n{0}Error: no reply from {0}\n```\nFix: Restart {0}.\n\n"
        )
        (ops / "a.md").write_text("".join(map(section.format, tools)))
        return library.add(ops, embed=False)

    add("Redis")
    library.fix("Flush it.", about=records(library)[0]["id"])
    for tools in (["Kafka", "Redis"], ["Redis", "Nats", "Kafka"], ["Kafka"], ["Nats"], ["Redis"]):
        add(*tools)
        assert [row["errorMessage"] for row in fixed(library)] == [
            "RedisError: no reply from Redis"
        ]
        assert add(*tools) == {"unchanged": len(tools)}


def test_records_follow_their_files_after_their_export_is_added(library, ops, tmp_path):
    (ops / "a.md").write_text(PAGE)
    library.add(ops)
    library.add(write_lines(tmp_path / "export.jsonl", records(library)))
    (ops / "a.md").write_text(PAGE.replace("# Sealed", "# Closed").replace("Reopen", "Leave"))
    library.add(ops)
    assert list(ids(library)) == ["Leave the shard."]


def test_two_rows_with_one_id_are_refused(library, ops):
    with pytest.raises(WhyerrError, match=r"csv:3: an earlier row has its id"):
        add_table(
            library, ops / "t.csv", ["x,a/b,one thing", "x,a/b,another"], "id,repo,errorMessage"
        )


def vote_and_fix(library):
    (row,) = [row for row in records(library) if "sealed" in row["errorMessage"]]
    saved = library.fix("Ask finance.", about=row["id"])
    library.vote(row["id"], True, voter="first")
    library.vote(row["id"], False, fix_id=saved.id, voter="first")
    return saved.id


def assert_feedback_is_whole(library, fix_id):
    (row,) = [row for row in records(library) if "sealed" in row["errorMessage"]]
    assert [fix["id"] for fix in row["teamFixes"]] == [fix_id] and library.record(
        row["id"]
    ).source != "team"
    library.vote(row["id"], True, voter="first")  # It still counts once.
    votes = library.votes(row["id"])
    assert (votes.helpful, votes.unhelpful, votes.fixes[fix_id].unhelpful) == (1, 0, 1)
    library.vote(row["id"], False, voter="first")
    assert library.votes(row["id"]).helpful == 0


@both_stores
@pytest.mark.parametrize("change", ["retitle", "rename", "export"])
def test_votes_outlast_a_new_title_a_new_name_and_an_export(library, ops, tmp_path, change):
    (ops / "a.md").write_text(PAGE)
    library.add(ops)
    fix_id = vote_and_fix(library)
    before = library.votes(records(library)[0]["id"])
    (ops / "a.md").write_text(PAGE.replace("# Sealed", "# A shard takes no postings"))
    if change == "rename":
        (ops / "a.md").rename(ops / "b.md")
    library.add(ops)
    if change == "export":
        export = write_lines(tmp_path / "export.jsonl", records(library))
        library = Library.open(tmp_path / "other", encoder=WordEncoder())
        assert [library.add(export), library.add(export)] == [{"added": 1}, {"unchanged": 1}]
        assert "whyerrVotes" not in library.record(records(library)[0]["id"]).as_given()
    assert library.votes(records(library)[0]["id"]) == before
    assert_feedback_is_whole(library, fix_id)


def test_they_follow_a_learnt_page_that_is_renamed(library, ops, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    (ops / "a.md").write_text(PAGE)
    library.learn(ops, handbook=False)
    fix_id = vote_and_fix(library)
    (ops / "a.md").rename(ops / "b.md")
    library.learn(ops, handbook=False)
    assert_feedback_is_whole(library, fix_id)


def test_votes_without_a_fix_follow_a_section_that_has_only_a_title(library, ops):
    for title in ("Checkout is slow", "Checkout takes minutes"):
        (ops / "a.md").write_text(f"# {title}\n\n## Cause\nThe export runs.\n## Fix\n1. Stop it.\n")
        library.add(ops)
        (row,) = records(library)
        library.vote(row["id"], True)
    assert library.votes(row["id"]).helpful == 2


@pytest.mark.parametrize(
    ("to", "edited"), [("elsewhere/ops", False), ("new", False), ("new", True)]
)
@pytest.mark.parametrize(
    ("how", "name", "text"),
    [
        ("add", "a.md", PAGE),
        ("add", "a.csv", "Error,Fix\nledger shard is sealed,Reopen it"),
        ("scan", "a.py", "raise ValueError('ledger shard is sealed')"),
        ("learn", "a.md", PAGE),
        ("learn", "a.py", "raise ValueError('ledger shard is sealed')"),
    ],
)
def test_a_moved_folder_keeps_one_copy_of_its_records(
    library, ops, how, name, text, to, edited, monkeypatch
):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    options = {"embed": False} | ({"handbook": False} if how == "learn" else {})
    (ops / name).write_text(text)
    getattr(library, how)(ops, **options)
    fix_id = vote_and_fix(library)
    (ops / name).write_text(text.replace("Reopen", "Never reopen") if edited else text)
    os.renames(ops, ops.parent / to)
    getattr(library, how)(ops.parent / to, **options)
    assert len(records(library)) == 1
    assert_feedback_is_whole(library, fix_id)


def test_a_copy_is_no_move_and_neither_is_another_page_on_the_error(library, ops, tmp_path):
    (ops / "a.md").write_text(PAGE)
    library.add(ops, shutil.copytree(ops, tmp_path / "copy"))
    assert len(records(library)) == 2
    shutil.rmtree(ops)
    (other := tmp_path / "other/ops").mkdir(parents=True)
    (other / "b.md").write_text(PAGE.replace("Reopen the shard", "Post tomorrow"))
    library.add(other)
    assert len(records(library)) == 3


def test_another_projects_page_is_no_move(library, ops, tmp_path):
    (ops / "a.md").write_text(PAGE)
    library.add(ops, repo="acme/shop")
    library.add(ops.rename(tmp_path / "next"), repo="acme/billing")
    assert len(records(library)) == 2


def test_a_path_that_is_not_utf_8_is_known_again(library, tmp_path):
    (folder := tmp_path / os.fsdecode(b"caf\xe9")).mkdir()
    for byte in (b"\xe8", b"\xe9"):
        (folder / os.fsdecode(byte + b".md")).write_text(
            PAGE.replace("shard.", f"shard {byte[0]}.")
        )
    assert [library.add(folder), library.add(folder)] == [{"added": 2}, {"unchanged": 2}]
    (folder / os.fsdecode(b"\xe8.md")).unlink()
    assert library.add(folder) == {"unchanged": 1, "removed": 1}
