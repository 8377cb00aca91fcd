import gzip
import json
import time
import zlib

import pytest

from index.errors import WhyerrError
from index.provenance import ADDED, Kind, Provenance
from tests.support import both_stores, many, record, serving, until, whyerr

WEB, API = many(3, "acme/web"), many(2, "other/api")


def ids(library):
    return {json.loads(line)["id"] for line in library.reader.lookup.export()}


def ids_of(*rows):
    return {row["id"] for row in rows}


def asked(site):
    paths = sorted(request.path.removeprefix("/data/") for request in site.requests)
    site.requests.clear()
    return paths


@pytest.fixture
def synced(library, site):
    site.publish({"acme/web": WEB, "other/api": API})
    assert not library.sync(site.url).problems
    asked(site)
    return library


@both_stores
def test_only_what_changed_is_fetched(synced, site):
    synced.sync(site.url)
    etag = f'"{zlib.crc32(site.files["manifest.json"])}"'
    assert site.requests[0].headers["if-none-match"] == etag and asked(site) == ["manifest.json"]
    site.publish({"acme/web": WEB[1:], "other/api": API})
    assert synced.sync(site.url).changes["removed"] == 1
    assert asked(site) == ["manifest.json", "repos.json", "repos/acme/web.json"]
    assert synced.index.refresh().dataset_version == "2026-09-02T00:00:00.000Z"


@both_stores
def test_full_finds_an_edit_that_the_listing_missed(synced, site):
    site.files["repos/other/api.json"] = json.dumps([API[0] | {"slug": "edited"}, API[1]]).encode()
    assert not synced.sync(site.url).changes
    assert synced.sync(site.url, full=True).changes["replaced"] == 1
    assert synced.record(API[0]["id"]).slug == "edited"


@both_stores
def test_a_stale_cached_file_is_asked_for_again(synced, site):
    site.faults["repos/acme/web.json"] = [(200, {}, site.files["repos/acme/web.json"])]
    site.publish({"acme/web": WEB[:1], "other/api": API})
    synced.sync(site.url)
    synced.sync(site.url)
    assert ids(synced) == ids_of(WEB[0], *API)


@both_stores
def test_the_users_records_outlive_their_repository(synced, site):
    synced.writer.add([record("mine", "acme/web", id=WEB[0]["id"])], ADDED)
    synced.index.store.replace(
        [record("scanned", "acme/web", id="scanned")], Provenance(Kind.SCAN, "web")
    )
    site.publish({"other/api": API})
    synced.sync(site.url)
    assert ids(synced) == ids_of(WEB[0], *API) | {"scanned"}
    assert synced.record(WEB[0]["id"]).error_message == "mine"


@both_stores
def test_patterns_are_remembered(library, site):
    site.publish({"acme/web": WEB, "other/api": API})
    library.sync(site.url, ["ACME/*"])
    assert "no repository" in library.sync(site.url, ["typo/*"]).problems[0].reason
    library.sync(site.url)
    assert ids(library) == ids_of(*WEB)
    library.sync(site.url, ["*"])
    assert ids(library) == ids_of(*WEB, *API)


FAULTS = {
    "404": [(404, {}, b"")],
    "html": [(200, {}, b"<html>Bad gateway</html>")],
    "malformed": [(200, {}, b'[{"id": "x", ')],
    "cut off": [(200, {"Content-Length": 999}, b"[]")] * 3,
    "empty": [(200, {}, b"[]")],
    "not records": [(200, {}, b'[{"a": 1}]')],
    "another repo": [(200, {}, json.dumps([API[0]]).encode())],
    "new schema": [(200, {}, json.dumps([WEB[0] | {"schemaVersion": 3}]).encode())],
    "bomb": [(200, {"Content-Encoding": "gzip"}, gzip.compress(b" " * 70_000_000, 1))],
}
REASONS = {
    "404": "answered 404",
    "html": "a web page",
    "malformed": "malformed",
    "cut off": "download failed",
    "empty": "is empty",
    "not records": "Field required",
    "another repo": "another repository",
    "new schema": "schema version is 3",
    "bomb": "limit of 64 MB",
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_download_leaves_its_repository_and_spares_the_others(synced, site, fault):
    site.publish({"acme/web": WEB[:1], "other/api": API[:1]})
    site.faults["repos/acme/web.json"] = list(FAULTS[fault])
    (problem,) = synced.sync(site.url).problems
    assert problem.where.startswith("acme/web") and ids(synced) == ids_of(*WEB, API[0])
    assert REASONS[fault] in problem.reason
    asked(site)
    assert not synced.sync(site.url).problems
    assert asked(site) == ["manifest.json", "repos/acme/web.json"] and ids(synced) == ids_of(
        WEB[0], API[0]
    )


@pytest.mark.parametrize("fault", ["hash", "lists no", "schema version is 3"])
def test_a_bad_listing_changes_nothing(synced, site, fault):
    site.publish(
        {} if fault == "lists no" else {"acme/web": []}, schema=3 if "schema" in fault else 2
    )
    site.files["repos.json"] += b" " * (fault == "hash")
    with pytest.raises(WhyerrError, match=fault):
        synced.sync(site.url)
    assert ids(synced) == ids_of(*WEB, *API)
    assert synced.reader.setting("dataset_version") == "2026-09-01T00:00:00.000Z"


def test_retry_after_is_honoured(library, site):
    site.publish({"acme/web": WEB})
    site.faults["repos/acme/web.json"] = [(429, {"Retry-After": "1"}, b"")]
    started = time.monotonic()
    assert not library.sync(site.url).problems
    assert time.monotonic() - started >= 1 and ids(library) == ids_of(*WEB)


def test_odd_repository_names_reach_no_address(library, site):
    names = ["../../secret", "a/..", "../a", "a/b?c", "a/b/c", "/a", "a/b\n", 7]
    site.publish(
        {"acme/web": WEB}, [{"repo": name, "errorCount": 3} for name in [*names, "acme/web"]]
    )
    assert len(library.sync(site.url).problems) == len(names)
    assert asked(site) == ["manifest.json", "repos.json", "repos/acme/web.json"]


@both_stores
def test_a_folder_is_a_mirror(index, site, tmp_path):
    site.publish({"acme/web": WEB})
    for name, body in site.files.items():
        (path := tmp_path / "copy/data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(body)
    assert "3 added" in whyerr(index, "sync", tmp_path / "copy", "--no-embed").stdout


def test_a_server_keeps_itself_fresh(index, site, encoder):
    site.publish({"acme/web": WEB})
    with serving(index, "--no-handbook", "--sync-every", "0.2s", "--sync-url", site.url) as server:
        row = API[0] | {
            "slug": "a-slug",
            "analyzedAt": "2026-08-01T00:00:00.000Z",
            "documentation": "Why.",
        }
        site.publish({"acme/web": WEB, "other/api": [row]})
        until(lambda: server.get("/healthz").json()["datasetVersion"].startswith("2026-09-02"))
        answer = server.ask(row["errorMessage"])
        assert "analysis of 2026-08-01" in answer["answer"]
        assert f"({site.url}/other/api/a-slug/)" in answer["answer"]
        assert "whyerr_last_good_sync_timestamp_seconds 1." in server.get("/metrics").text
