"""Getting a model when the hub is away, slow, or at another revision. None of this needs torch."""

import shutil
import socket
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub.constants
import pytest

from index.embedding import DEFAULT_MODEL, DEFAULT_REVISION, cache, revisions
from index.embedding.loading import is_exported, load_encoder
from index.errors import WhyerrError
from tests.support import loopback, whyerr

NEWER = "f" * 40
REEMBED = f"whyerr embed --model {DEFAULT_MODEL} --reembed"


@pytest.fixture
def export(encoder):
    return cache.find(DEFAULT_MODEL, None)


@pytest.fixture
def machine(export, tmp_path, monkeypatch):
    """One that has never seen a model."""
    monkeypatch.setenv("WHYERR_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path


@pytest.fixture
def hub(machine, monkeypatch):
    """A mirror that holds only the `main` branch, at `commit`, of any model."""

    def respond(request):
        time.sleep(server.delay)
        if server.is_private and not request.headers.get("authorization"):
            return 401, {}, b""
        ref, _, name = request.path.partition("/resolve/")[2].partition("/")
        if server.status != 200 or ref not in ("main", server.commit):
            return server.status if server.status != 200 else 404, {}, b""
        return 200, {"X-Repo-Commit": server.commit, "ETag": server.files.get(name, "x")}, b""

    with loopback(respond) as server:
        server.RequestHandlerClass.do_HEAD = server.RequestHandlerClass.do_GET
        server.commit, server.files, server.status, server.delay = NEWER, {}, 200, 0
        server.is_private = False
        address = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", address)
        yield server


@contextmanager
def refusing_address():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}"


def copy_as_an_earlier_release_left_it(export, model=DEFAULT_MODEL):
    (folder := cache.first_folder(model)).mkdir(parents=True)
    for name in ("model.onnx", "settings.json", "tokenizer.json"):
        (folder / name).symlink_to(export / name)


def download(machine, model, commit):
    repo = machine / "hub" / f"models--{model.replace('/', '--')}"
    for name, text in {f"snapshots/{commit}/model.safetensors": "", "refs/main": commit}.items():
        (repo / name).parent.mkdir(parents=True)
        (repo / name).write_text(text)


def test_behind_a_dead_socks_proxy_it_answers_by_words_and_starts_no_export(index, tmp_path):
    with refusing_address() as address:
        env = dict.fromkeys(("all_proxy", "http_proxy"), f"socks5://me:hunter2@{address}")
        env |= {"HF_ENDPOINT": f"http://me:hunter2@{address}", "no_proxy": ""}
        env |= {"HF_HOME": str(tmp_path), "WHYERR_CACHE": str(tmp_path)}
        done = whyerr(
            index, "ask", "what causes RPC error on …", "--no-handbook", env=env, status=1
        )
    assert done.stdout.startswith("ANSWERED") and "by words alone" in done.stderr
    assert "proxy settings" in done.stderr and "hunter2" not in done.stderr
    assert "reparing the model" not in done.stderr


def test_a_mirror_gets_the_users_token_only_if_it_asks_for_it(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "sesame")
    assert not revisions.locate(DEFAULT_MODEL, None).needs_token
    assert hub.requests and not any(r.headers.get("authorization") for r in hub.requests)
    hub.is_private = True
    assert revisions.locate(DEFAULT_MODEL, None).needs_token
    assert hub.requests[-1].headers["authorization"] == "Bearer sesame"


def test_only_a_slow_failure_is_remembered_and_not_for_long(hub, monkeypatch):
    def asks():
        hub.requests.clear()
        with pytest.raises(WhyerrError, match="503"):
            load_encoder(DEFAULT_MODEL)
        return bool(hub.requests)

    monkeypatch.setattr("index.embedding.backoff._QUICK_SECONDS", 600)
    hub.status = 503
    assert asks() and asks()
    monkeypatch.setattr("index.embedding.backoff._QUICK_SECONDS", 0.4)
    hub.delay = 0.5
    assert asks() and not asks()
    monkeypatch.setenv("HF_HOME", "elsewhere")
    assert asks() and not asks()
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + 901)
    assert asks()


def test_an_export_that_is_killed_is_not_tried_on_every_run(hub, machine, monkeypatch):
    """Offline, with the model downloaded. The script stands for an interpreter out of memory."""
    hub.status = 503
    download(machine, DEFAULT_MODEL, DEFAULT_REVISION)
    (python := machine / "python").write_text('#!/bin/sh\necho >> "$0.runs"\nkill -9 $$\n')
    python.chmod(0o700)
    monkeypatch.setattr(sys, "executable", str(python))
    monkeypatch.setattr("index.embedding.backoff._QUICK_SECONDS", 0)
    monkeypatch.setattr("index.embedding.backoff._PAUSE_PER_SECOND", 1e9)
    for _ in range(2):
        with pytest.raises(WhyerrError, match="3 GB of memory") as failure:
            load_encoder(DEFAULT_MODEL)
    assert (machine / "python.runs").read_text() == "\n"
    Path(str(failure.value).partition("delete ")[2].rstrip(".")).unlink()
    with pytest.raises(WhyerrError):
        load_encoder(DEFAULT_MODEL)
    assert (machine / "python.runs").read_text() == "\n\n"


def test_a_mirror_without_the_pinned_revision(hub, machine, caplog):
    with pytest.raises(WhyerrError, match=REEMBED):
        load_encoder(DEFAULT_MODEL, DEFAULT_REVISION)
    assert revisions.locate(DEFAULT_MODEL, None).revision == NEWER and NEWER[:12] in caplog.text
    hub.files = revisions.DEFAULT_FILES  # Now only its README differs.
    source = revisions.locate(DEFAULT_MODEL, DEFAULT_REVISION)
    assert (source.revision, source.ref) == (DEFAULT_REVISION, "main")
    download(machine, DEFAULT_MODEL, DEFAULT_REVISION)
    assert revisions.locate(DEFAULT_MODEL, DEFAULT_REVISION).on_disk


def test_an_export_of_an_earlier_release_is_kept_and_gets_its_revision(hub, machine, export):
    hub.status = 503
    copy_as_an_earlier_release_left_it(export)
    copy_as_an_earlier_release_left_it(export, "acme/other")
    download(machine, "acme/other", NEWER)
    assert is_exported(DEFAULT_MODEL, DEFAULT_REVISION) and not is_exported(DEFAULT_MODEL, NEWER)
    assert load_encoder("acme/other").revision == NEWER
    shutil.rmtree(machine / "hub")
    assert is_exported("acme/other", NEWER) and not hub.requests
    with pytest.raises(WhyerrError, match=f"503.*{REEMBED}"):
        load_encoder(DEFAULT_MODEL, NEWER)


def test_a_folder_is_known_by_its_weights(machine):
    (folder := machine / "tuned").mkdir()
    (folder / "model.safetensors").write_text("first training")
    revision = revisions.locate(str(folder), None).revision
    (folder / "README.md").write_text("Ours.")
    assert revisions.locate(str(shutil.copytree(folder, machine / "copy")), revision)
    (folder / "model.safetensors").write_text("other training")
    with pytest.raises(WhyerrError, match=f"whyerr embed --model {folder} --reembed"):
        load_encoder(str(folder), revision)
