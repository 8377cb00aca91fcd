"""Whose words a record holds is the writer's to say, and an export carries that to `add` alone."""

import json

import pytest

from index.provenance import ADDED, Kind, Provenance, Rank, stored_kind
from index.store import settings
from tests.support import WordEncoder, both_stores, many, record, write_lines
from whyerr import Library
from whyerr.ingest import handbook

CLAIMS = {
    "whyerrSource": "handbook",
    "whyerrOrigin": "seed:handbook",
    "reproducedWith": "bash 5",
    "thirdParty": True,
}
KILN = {
    "id": "kiln",
    "repo": "acme/web",
    "errorMessage": "the kiln is far too hot to open",
    "documentation": "It is still firing.",
}
RUNBOOK = "# Till\n\n## Till is jammed\n```\nTillError: drawer jammed\n```\n### Fix\n1. Kick it.\n"


@pytest.fixture
def other(tmp_path):
    return Library.open(tmp_path / "other", encoder=WordEncoder())


@pytest.fixture
def small_handbook(tmp_path, monkeypatch):
    """Gives the file of a handbook with one record, which a test can upgrade."""
    (folder := tmp_path / "handbook").mkdir()
    monkeypatch.setattr(handbook, "FOLDER", folder)
    text = (handbook.REPRODUCED_FILE.parent / "redis.md").read_text()
    (file := folder / "redis.md").write_text("\n## ".join(text.split("\n## ")[:3]))
    return file


def rows(library):
    return list(map(json.loads, library.reader.export()))


def export(library, folder):
    return write_lines(folder / "export.jsonl", rows(library))


def code(folder, *conditions):
    folder.mkdir(exist_ok=True)
    lines = [f"    if {c}:\n        raise ValueError('no {c[0]} today')\n" for c in conditions]
    (folder / "shop.py").write_text("def sell():\n" + "".join(lines))
    return folder


@pytest.mark.parametrize("kind", sorted(set(Kind) - {Kind.UNKNOWN}, key=str), ids=str)
@pytest.mark.parametrize("claims", [{}, CLAIMS, {"whyerrSource": "manual"}, {"whyerrSource": [1]}])
def test_a_record_is_what_its_writer_says_also_after_an_export(
    library, other, tmp_path, kind, claims
):
    fix = {"id": "f", "text": "Wait.", "at": "2026-01-01T00:00:00Z"}
    fields = {"teamFixes": [fix]} if kind is Kind.TEAM else {}
    advice = {} if kind in (Kind.TEAM, Kind.SCAN) else {"documentation": "Why."}
    page = {"slug": "m", "analyzedAt": "2026-01-01"}
    provenance = Provenance(kind, "handbook" if kind is Kind.HANDBOOK else "")
    library.writer.add([record("m", id="a", **fields, **advice, **page, **claims)], provenance)
    other.add(export(library, tmp_path), embed=False)
    assert [one.record("a").provenance.kind for one in (library, other)] == [kind, kind]
    assert rows(other) == rows(library)


def test_a_key_that_only_manuals_use_comes_back_from_other_records(library):
    library.add_records([KILN | {"thirdParty": "Acme Kilns"}])
    assert library.record("kiln").as_given()["thirdParty"] == "Acme Kilns"


def test_what_is_unknown_ranks_last_and_is_credited_to_nobody():
    for kind in (record("m", **CLAIMS).provenance.kind, stored_kind(9, "new", CLAIMS)):
        assert (kind.rank, kind.credit, kind.is_published) == (max(Rank), "", False)


@both_stores
def test_a_synced_record_cannot_claim_the_handbooks_credit_or_badge(library, other, site, tmp_path):
    site.publish({"acme/web": [KILN | CLAIMS]})
    library.sync(site.url)
    other.add(export(library, tmp_path), embed=False)
    for one in (library, other):
        answer = one.ask(KILN["errorMessage"])
        assert answer.matches[0].source == "errlookup" and "ErrLookup's AI" in answer.answer
        assert "handbook" not in answer.answer and "reproduced" not in answer.answer


@pytest.mark.parametrize(
    "claims", [CLAIMS, {"whyerrSource": "errlookup"}, {"slug": "k", "analyzedAt": "2026-01-01"}]
)
def test_a_posted_record_is_the_teams_and_is_masked_whatever_it_claims(library, claims):
    library.add_records([KILN | claims | {"exampleFix": "connect(password='hunter2x')"}])
    stored = library.record("kiln")
    assert (stored.source, stored.reproduced_with, stored.errlookup_url) == ("added", None, None)
    assert "hunter2x" not in stored.to_json()


def test_a_table_or_a_document_cannot_claim_a_source(library, tmp_path):
    (tmp_path / "errors.yaml").write_text(json.dumps([KILN | CLAIMS]).replace("[{", "- {")[:-1])
    (tmp_path / "till.md").write_text(f"---\nwhyerrSource: handbook\n---\n{RUNBOOK}")
    library.add(tmp_path / "errors.yaml", tmp_path / "till.md", embed=False)
    assert sorted(holding.source for holding in library.reader.inventory()) == ["added", "document"]


@pytest.mark.parametrize("marked", [True, False], ids=["today's export", "an earlier release's"])
def test_a_later_scan_replaces_an_exported_one(library, other, tmp_path, marked):
    library.scan(code(tmp_path / "shop", "a > 1", "b > 1"), embed=False)
    exported = [row if marked else row | {"whyerrOrigin": None} for row in rows(library)]
    other.add(write_lines(tmp_path / "export.jsonl", exported), embed=False)
    other.scan(code(tmp_path / "shop", "a > 2"), embed=False)
    conditions = sorted(row["guardCondition"] for row in rows(other))
    assert conditions == (["a > 2"] if marked else ["a > 2", "b > 1"])
    again = other.add(tmp_path / "export.jsonl", embed=False)
    assert again["outranked"] == 1 and "a > 2" in str(rows(other))


def test_advice_that_was_written_into_an_exported_scan_is_the_teams(library, tmp_path):
    library.scan(code(tmp_path / "shop", "a > 1"), embed=False)
    (row,) = rows(library)
    library.add(
        write_lines(tmp_path / "edited.jsonl", [row | {"solutions": ["Wait."]}]), embed=False
    )
    library.scan(code(tmp_path / "shop", "b > 1"), embed=False)
    assert (library.record(row["id"]).source, library.record(row["id"]).solutions) == (
        "added",
        ["Wait."],
    )


def test_an_exports_fixes_come_along_on_records_of_any_source(library, other, tmp_path):
    library.scan(code(tmp_path / "shop", "a > 1"), embed=False)
    id_ = rows(library)[0]["id"]
    library.fix("Wait.", about=id_)
    other.scan(tmp_path / "shop", embed=False)
    other.add(export(library, tmp_path), embed=False)
    assert [fix.text for fix in other.record(id_).team_fixes] == ["Wait."]


def test_a_later_sync_replaces_and_prunes_what_an_export_brought(library, other, site, tmp_path):
    site.publish({"acme/web": [KILN, *many(1, "acme/web")]})
    library.sync(site.url)
    site.publish({"acme/web": [KILN | {"documentation": "It has cooled."}]})
    other.sync(site.url)
    assert other.add(export(library, tmp_path), embed=False) == {"added": 1, "outranked": 1}
    other.sync()
    assert [row["documentation"] for row in rows(other)] == ["It has cooled."]


@pytest.mark.parametrize("marked", [True, False], ids=["today's export", "an earlier release's"])
def test_an_upgrade_replaces_an_exported_handbook(library, other, tmp_path, small_handbook, marked):
    library.add(handbook=True, embed=False)
    stale = [row | {"documentation": "Stale."} for row in rows(library)]
    stale = [row if marked else row | {"whyerrOrigin": None} for row in stale]
    other.add(
        write_lines(tmp_path / "export.jsonl", [*stale, stale[0] | {"id": "dropped"}]), embed=False
    )
    assert other.record("dropped").source == "handbook"
    other.prepare()
    assert rows(other) == rows(library)


def test_exported_copies_that_an_earlier_release_stored_give_way_unless_edited(
    library, index, tmp_path, small_handbook
):
    library.add(handbook=True, embed=False)
    library.scan(code(tmp_path / "shop", "a > 2"), embed=False)
    edited, copied = library.reader.lookup.ids_in("handbook/redis")
    (scanned,) = library.reader.lookup.ids_in("shop")
    with library.writer.transaction():
        library.writer.add(map(library.record, (edited, copied, scanned)), ADDED)
        db = library.index.store.db
        db.execute(
            "UPDATE records SET source = 'handbook', json = "
            "(SELECT json FROM shadowed WHERE id = records.id) WHERE id != ?",
            [scanned],
        )
        db.execute(
            "UPDATE records SET json = json_set(json, '$.owner', 'us') WHERE id != ?", [copied]
        )
        settings.write(db, "rules", 2)
    library.close()
    small_handbook.write_text(small_handbook.read_text().replace(" the ", " Upgraded "))
    (upgraded := Library.open(index, encoder=WordEncoder())).prepare()
    found = [upgraded.record(id_) for id_ in (edited, copied, scanned)]
    assert [(one.source, one.owner, "Upgraded" in one.to_json()) for one in found] == [
        ("document", "us", False),
        ("handbook", None, True),
        ("scan", None, False),
    ]
