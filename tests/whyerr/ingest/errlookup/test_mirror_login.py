"""A mirror's login is in one file, for its owner's eyes, and nowhere else."""

import base64
import json
import logging
import sqlite3
import sys
import zipfile
from contextlib import closing

import pytest

from index import mirror_login as credentials
from index.errors import WhyerrError
from tests.support import ROOT, Dataset, WordEncoder, loopback, many
from whyerr.library import Library

SECRET = "hunter2"


@pytest.fixture
def mirror():
    """It serves only those who send its `login`."""
    dataset = Dataset()
    dataset.publish({"acme/web": many(3, "acme/web")})

    def respond(request):
        wanted = f"Basic {base64.b64encode(server.login.encode()).decode()}"
        allowed = request.headers.get("authorization") == wanted
        return dataset.respond(request) if allowed else (401, {}, b"")

    with loopback(respond) as server:
        server.login = f"me:{SECRET}"
        server.with_login = lambda login=server.login: server.url.replace("//", f"//{login}@")
        yield server


def holding_the_secret(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        (f"me:{SECRET}", f"me:{SECRET}"),
        (SECRET, f"{SECRET}:"),
        (f"me:a@b{SECRET}%2F", f"me:a@b{SECRET}/"),
    ],
)
def test_a_bare_sync_remembers_the_login_apart(library, index, mirror, caplog, typed, sent):
    caplog.set_level(logging.DEBUG)
    mirror.login = sent
    assert library.sync(mirror.with_login(typed)).changes["added"] == 3
    again = library.sync(full=True)
    assert (again.fetched, again.problems) == (1, [])
    assert holding_the_secret(index) == [credentials.FILE_NAME]
    assert (index / credentials.FILE_NAME).stat().st_mode & 0o777 == 0o600
    assert mirror.url in caplog.text and SECRET not in caplog.text


def test_a_wrong_login_does_not_replace_the_right_one(library, mirror):
    library.sync(mirror.with_login())
    with pytest.raises(WhyerrError, match=r"401 .*USER:PASSWORD@HOST"):
        library.sync(mirror.with_login("me:typo"))
    assert not library.sync().problems


def test_a_login_goes_to_no_other_mirror(library, index, mirror, site):
    library.sync(mirror.with_login())
    site.publish({"acme/web": many(3, "acme/web")})
    library.sync(site.url)
    assert not any(request.headers.get("authorization") for request in site.requests)
    assert not holding_the_secret(index)


@pytest.mark.parametrize(
    "typed",
    [
        "http://me:a@{secret}@{host}",
        "HTTP://{secret}@{host}",
        "http://me:{secret}/x@{host}",
        "http://{host}/?token={secret}",
        "htp://me:{secret}@{host}",
        "me:{secret}@{host}",
        "htp://" + "x" * 300 + "{secret}@{host}",
    ],
)
def test_no_message_shows_a_password(library, mirror, typed):
    host = mirror.url.removeprefix("http://")
    with pytest.raises(WhyerrError) as failure:
        library.sync(typed.format(secret=SECRET, host=host))
    assert host in str(failure.value) and SECRET not in str(failure.value)


@pytest.fixture
def old(index, mirror):
    """An index of the last release, which has synced several times."""
    zipfile.ZipFile(ROOT / "tests/fixtures/format-1.zip").extractall(index)
    with closing(sqlite3.connect(index / "records.sqlite", isolation_level=None)) as connection:
        connection.execute("PRAGMA secure_delete = OFF")
        for size in (90_000, 50_000, 10):
            state = {"listing": ["x" * size], "location": mirror.with_login(), "patterns": ["a*"]}
            connection.execute("REPLACE INTO meta VALUES ('sync', ?)", [json.dumps(state)])
    return index


def test_an_older_index_gives_up_its_login_and_keeps_no_trace(old):
    library = Library.open(old, encoder=WordEncoder())
    assert (old / "format-1/records.sqlite").exists()
    assert holding_the_secret(old) == [credentials.FILE_NAME]
    assert Library.open(old / "format-1", read_only=True).index.format == 1
    assert library.sync().changes["added"] == 3


def test_a_backup_of_a_read_only_older_index_has_no_login(old, tmp_path):
    original = Library.open(old, read_only=True)
    assert holding_the_secret(old) == ["records.sqlite"]
    original.writer.back_up(tmp_path / "copy")
    assert not holding_the_secret(tmp_path / "copy")


def test_a_proxy_that_cannot_be_used_gets_a_clear_word(library, site, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", site.url.replace("http://", f"socks4://me:{SECRET}@"))
    with pytest.raises(WhyerrError, match="socks5://") as failure:
        library.sync(site.url)
    assert SECRET not in str(failure.value)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems take only Unicode names.")
def test_a_folder_whose_name_is_not_utf_8_is_remembered(library, site, tmp_path):
    site.publish({"acme/web": many(3, "acme/web")})
    for name, body in site.files.items():
        (path := tmp_path / "caf\udce9" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(body)
    assert library.sync(str(tmp_path / "caf\udce9")).changes["added"] == 3
    assert not library.sync().problems and not library.index.store.db.damage
