"""What ErrLookup really publishes: stubs, both page layouts, blank messages, unescaped paths."""

import json
from urllib.parse import unquote, urlsplit

import pytest

from api.http.routes import errlookup_routes
from api.runtime.service import Service
from api.settings import Settings
from index.provenance import ADDED
from tests.api.chat.chatting import running
from tests.support import RPC, SEED_FILES, WordEncoder, many, record, write_lines
from whyerr.ingest.formats.files import FileReader
from whyerr.library import Library

PAGE = SEED_FILES[2].read_text()
SOURCE = PAGE[PAGE.index("Source\n\nThrown") : PAGE.index("Solutions\n")]
APPENDIX = SOURCE.replace("Source", "Appendix: source", 1)
PLACE = SOURCE[: SOURCE.index("    def __init__")]
WITHOUT = PAGE.replace(SOURCE, "")


def read_page(tmp_path, text):
    (path := tmp_path / "page.txt").write_text(text)
    (found,) = FileReader([path])
    return found


@pytest.mark.parametrize(
    "newer",
    [
        f"{WITHOUT}\n\n{APPENDIX}Home · About",
        f"{WITHOUT}\n\n## {APPENDIX}",
        WITHOUT.replace("AI-assisted analysis", f"{APPENDIX}AI-assisted analysis"),
        f"{PAGE.replace(SOURCE, PLACE)}\n\n{APPENDIX}",
        f"{PAGE}\n\n{APPENDIX}",
    ],
    ids=["last", "as markdown", "before the footer", "place above", "twice"],
)
def test_a_page_may_have_its_source_in_an_appendix(tmp_path, newer):
    assert read_page(tmp_path, newer).as_given() == read_page(tmp_path, PAGE).as_given()


@pytest.mark.parametrize(
    ("title", "message", "code"),
    [
        ("E_LEDGER\n\nE_LEDGER", "the ledger is closed", "E_LEDGER"),
        ("# ENOENT\n\n`ENOENT`", "ENOENT: no such ledger", "ENOENT"),
        ("E_LEDGER", "the ledger is closed", "E_LEDGER"),
        ("# the ledger is", "the ledger\nis closed", None),
    ],
)
def test_a_code_that_is_repeated_under_the_title_is_read_once(tmp_path, title, message, code):
    page = f"acme/shop · error\n\n{title}\n\nError message\n\n{message}\n"
    assert read_page(tmp_path, page).error_code == code


def test_an_exported_page_keeps_its_credit(library, tmp_path):
    library.add(*SEED_FILES[2:], embed=False)
    (export := tmp_path / "export.jsonl").write_text("\n".join(library.reader.export()))
    other = Library.open(tmp_path / "other", encoder=WordEncoder())
    other.add(export, embed=False)
    assert other.record(RPC).source == "errlookup"


@pytest.mark.parametrize(
    "path", ["C#/Ledger.cs", "a/what?.py", "a/50%25 off.py", "my app/[id].ts", "a/é#L2.go"]
)
def test_a_link_leads_to_its_file_whatever_the_path_holds(path):
    base = "https://github.com/acme/shop/blob/abc1234/"
    made = record("closed", filePath=path, lineNumber=7, analyzedSha="abc1234").source_url
    assert (urlsplit(made).fragment, urlsplit(made).query) == ("L7", "") and " " not in made
    assert unquote(urlsplit(made).path) == f"/acme/shop/blob/abc1234/{path}"
    escaped = made.removesuffix("#L7")
    for given in (base + path, escaped):
        for anchor in ("", "#L3", "#L3-L9"):
            fields = {"filePath": path, "githubUrl": given + anchor}
            assert record("closed", **fields, lineNumber=7).source_url == made
            assert record("closed", **fields).source_url == escaped + anchor


def test_a_link_without_a_path_to_go_by_keeps_its_query_and_its_heading():
    def link(end):
        base = "https://github.com/acme/shop/blob/main/"
        return record("closed", githubUrl=base + end).source_url.removeprefix(base)

    assert link("C#/My App.cs#L3") == "C%23/My%20App.cs#L3"
    assert link("C#/App.cs") == "C%23/App.cs"
    assert link("README.md?plain=1#L3") == "README.md?plain=1#L3"
    assert link("README.md#the-ledger") == "README.md#the-ledger"


@pytest.mark.parametrize("odd", [{"errorMessage": " "}, {"sourceCode": "x" * 1_100_000}])
def test_a_record_of_no_use_does_not_keep_its_repository_from_syncing(library, site, odd):
    *good, last = many(4, "acme/web")
    site.publish({"acme/web": [*good, last]})
    library.sync(site.url)
    site.publish({"acme/web": [*good[1:], last | odd]})
    before = library.reader.setting("last_good_sync")
    (note,) = library.sync(site.url).problems
    assert (
        note.harmless
        and "record 3: skipped" in str(note)
        and library.reader.setting("last_good_sync") > before
    )
    assert [json.loads(line)["id"] for line in library.reader.export()] == [
        r["id"] for r in good[1:]
    ]
    again = library.sync(site.url)
    assert (again.fetched, again.problems) == (0, [])


def test_the_tags_route_lists_the_families(library):
    library.writer.add(
        [record("bare", backgroundTag=None), record("other", more={"backgroundTag": "x"})], ADDED
    )
    tagged = [("a/b", "timeout"), ("a/b", "timeout"), ("c/d", "timeout"), ("a/b", "disk-full")]
    service = Service(library, Settings())
    with running(service, errlookup_routes(service)) as client:
        assert client.get("/api/tags").json()["tags"] == []
        library.writer.add(
            [record(f"m{n}", repo, backgroundTag=t) for n, (repo, t) in enumerate(tagged)], ADDED
        )
        reply = client.get("/api/tags?uncovered=1&limit=many").json()
        none = {"infoSlug": None, "infoUrl": None}
        assert reply == {
            "tags": [
                {"tag": "timeout", "errorCount": 3, "repoCount": 2, **none},
                {"tag": "disk-full", "errorCount": 1, "repoCount": 1, **none},
            ],
            "total": 2,
            "covered": 0,
            "datasetVersion": None,
        }
        for query in ("limit=1", "minErrors=2"):
            assert client.get(f"/api/tags?{query}").json() == reply | {"tags": reply["tags"][:1]}
        assert client.options("/api/tags").status_code == 204


def test_half_a_character_in_the_listing_does_not_break_the_repos_route(library, site):
    site.publish({"a/b": many(1, "a/b")}, [{"repo": "a/b", "description": "cut \ud83d"}])
    library.sync(site.url)
    service = Service(library, Settings())
    with running(service, errlookup_routes(service)) as client:
        assert client.get("/api/repos").json()["repos"][0]["description"] == "cut \ufffd"


def test_a_synced_record_links_to_the_mirror_that_has_it(library, index, site, tmp_path):
    page = {"slug": "closed", "analyzedAt": "2026-08-01T00:00:00.000Z"}
    (web,), (api,) = many(1, "acme/web", **page), many(1, "acme/api", **page)
    site.publish({"acme/web": [web], "acme/api": [api]})
    for name, body in site.files.items():
        (path := tmp_path / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(body)
    library.add(write_lines(tmp_path / "added.jsonl", many(1, "acme/shop", id="added", **page)))
    library.sync(str(tmp_path / "copy"))
    library.sync(site.url.replace("//", "//me:hunter2@") + "/data/", ["acme/web"])
    assert [
        library.reader.record(id_).errlookup_url for id_ in (web["id"], api["id"], "added")
    ] == [
        f"{site.url}/acme/web/closed/",
        None,
        "https://errors.standardbeagle.com/acme/shop/closed/",
    ]

    # The last release noted only where the last sync was from.
    library.index.store.set_setting("site:acme/web", None)
    library.index.store.set_setting("rules", 2)
    upgraded = Library.open(index, encoder=WordEncoder())
    assert upgraded.record(web["id"]).errlookup_url == f"{site.url}/acme/web/closed/"
