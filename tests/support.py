"""Helpers that many tests share: records, real processes, and loopback stand-ins for remote services."""

import atexit
import hashlib
import json
import os
import random
import re
import select
import subprocess
import sys
import tempfile
import threading
import time
import zlib
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import numpy as np
import psutil
import pytest

from index.record import Record
from index.text.words import words
from tests import forking
from whyerr.ingest.errlookup.seeds import FOLDER as SEEDS

ROOT = Path(__file__).parents[1]
WHYERR = str(Path(sys.executable).with_name("whyerr"))
BATCH, KEYFRAME, RPC = "a5db87702355e410", "025098ede28599b5", "5350bffb088d3cc6"
SEED_FILES = sorted(SEEDS.glob("*.txt"))
CHAIN = "RuntimeError: RPC error on worker-3: ValueError('cached keyframe preparation disagrees with the resolved plan')"
HOSTILE = {
    "id": "hostile",
    "repo": "evil/<b>corp</b>",
    "errorMessage": "gremlin invasion detected in sector {sector} <img src=x onerror=alert(1)>",
    "filePath": "src/<i>gremlin</i>.py",
    "githubUrl": "javascript:alert(1)",
    "documentation": "<script>alert(1)</script> <!channel> <@U123> [click](javascript:alert(1)) \x1b[2J\x1b]0;title\x07\x9b "
    + "long & wordy. " * 900,
    "solutions": [
        "![pixel](http://127.0.0.1:9/p.png) <http://127.0.0.1:9|safe>",
        *["&<>" * 900] * 70,
    ],
    "exampleFix": "```\n</pre><script>alert(1)</script>",
    "sourceCode": "raise Gremlin('<svg onload=alert(1)>')",
}
_STARTING = threading.Lock()
both_stores = pytest.mark.parametrize("store", ["embedded", "postgresql"], indirect=True)


class WordEncoder:
    """Stands in for the model where meaning doesn't matter."""

    scale = (0.0, 0.5)

    def __init__(self):
        self.documents = []

    def encode(self, texts, role):
        self.documents += texts if role == "document" else []
        vectors = np.full((len(texts), 64), 1e-3, dtype=np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            for word in words(text):
                vector += np.random.default_rng(zlib.crc32(word.encode())).normal(size=64)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    def cuts_off(self, document):
        return len(document) > 2000


def record(message, repo="acme/shop", **fields):
    return Record.model_validate({"repo": repo, "errorMessage": message, **fields})


def many(count, repo="acme/bulk", seed=0, **fields):
    """Records whose messages have nothing but made-up words."""
    rng = random.Random(seed)
    word = lambda: "".join(rng.choices("bdfgklmnprstvz", k=3)) + "".join(rng.choices("aeiou", k=3))  # noqa: E731
    return [
        {
            "id": f"{repo}-{seed}-{n}",
            "repo": repo,
            "errorMessage": " ".join(word() for _ in range(5)),
            **fields,
        }
        for n in range(count)
    ]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def environment(**more):
    ours, kept = ("WHYERR_", "SLACK_"), ("WHYERR_CACHE", "WHYERR_STORE")  # See the `store` fixture.
    return {k: v for k, v in os.environ.items() if k in kept or not k.startswith(ours)} | more


@cache
def _fork_server():
    folder = tempfile.TemporaryDirectory()
    address = f"{folder.name}/socket"
    server = subprocess.Popen(
        [sys.executable, "-P", forking.__file__, address], stdout=subprocess.PIPE, env=environment()
    )
    atexit.register(lambda: (server.kill(), server.communicate(), folder.cleanup()))
    assert server.stdout.readline() == b"ready\n"
    return address


def fork_server():
    with _STARTING:
        return _fork_server()


def forked_whyerr():
    """Return a command line that runs `whyerr` without the wait for its imports."""
    return [sys.executable, "-IS", forking.__file__, fork_server(), "--"]


class Forked(psutil.Process):
    """A `whyerr` that has started without that wait. It is signalled and awaited as a `Popen` is."""

    def __init__(self, arguments, output, env):
        self.returncode = None
        with Path(os.devnull).open() as nothing:
            streams = [nothing.fileno(), output.fileno(), output.fileno()]
            pid, self._ending = forking.start(fork_server(), arguments, streams, env)
        super().__init__(pid)

    def poll(self, timeout=0):
        if self.returncode is None and select.select([self._ending], [], [], timeout)[0]:
            with self._ending:
                self.returncode = int(self._ending.recv(forking.WIDTH))
        return self.returncode

    def wait(self, timeout=None):
        if self.poll(timeout) is None:
            raise subprocess.TimeoutExpired("whyerr", timeout)
        return self.returncode


def whyerr(index, command, *arguments, status=0, stdin=b"", env=None, **options):
    """With an environment or limits of its own, it starts anew, as imports may depend on those."""
    program = [WHYERR] if env or options else forked_whyerr()
    line = [*program, command, "--index", str(index), *map(str, arguments)]
    done = subprocess.run(
        line,
        input=stdin,
        capture_output=True,
        env=environment(**(env or {})),
        timeout=280,
        **options,
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def sqlite_file(index):
    """An index's, or a cache's."""
    (file,) = [*index.glob("records.sqlite"), *index.glob("copy-*/records.sqlite")]
    return file


def until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


class Server(httpx.Client):
    """A client of a real `whyerr serve` process."""

    def __init__(self, process, log):
        self.process, self._log = process, log
        self.url = until(lambda: self._address(), 120).replace("0.0.0.0", "127.0.0.1")
        super().__init__(base_url=self.url, timeout=60)

    def _address(self):
        assert self.process.poll() is None, self.log
        return next(iter(re.findall(r"Serving .* at (\S+)\n", self.log)), None)

    @property
    def log(self):
        return self._log.read_text()

    def ask(self, question, **more):
        return self.post("/api/ask", json={"question": question, **more}).raise_for_status().json()

    def wait_until_embedded(self):
        until(lambda: (s := self.get("/healthz").json())["embedded"] == s["records"], 200)
        return self


@contextmanager
def serving(index, *arguments, anew=False, **env):
    """It starts `anew` where its imports matter, and is otherwise forked."""
    log = index.with_name(f"{index.name}-{time.monotonic_ns()}.log")
    line = ["serve", "--index", str(index), "--port", "0", *map(str, arguments)]
    with log.open("w") as file:
        if anew:
            process = subprocess.Popen(
                [WHYERR, *line], stdout=file, stderr=file, env=environment(**env)
            )
        else:
            process = Forked(line, file, environment(**env))
    try:
        with Server(process, log) as server:
            yield server
    finally:
        if process.poll() is None:
            process.kill()
        process.wait()


@contextmanager
def loopback(respond):
    """A server whose `respond(request)` gives (status, headers, body). It keeps its `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            server.requests.append(self)
            status, headers, body = respond(self)
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # A client that hangs up is part of some tests.
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class Dataset:
    """ErrLookup's published files. `faults` maps a path to replies that are given first."""

    def __init__(self):
        self.files, self.faults, self.version = {}, {}, 0

    def publish(self, repos, listing=None, schema=2):
        self.version += 1
        self.files = {
            f"repos/{repo}.json": json.dumps(rows).encode() for repo, rows in repos.items()
        }
        if listing is None:
            listing = [
                {
                    "repo": repo,
                    "stars": 7,
                    "errorCount": len(rows),
                    "analyzedAt": str(zlib.crc32(self.files[f"repos/{repo}.json"])),
                }
                for repo, rows in repos.items()
            ]
        self.files["repos.json"] = body = json.dumps(listing).encode()
        entry = {
            "path": "/data/repos.json",
            "bytes": len(body),
            "sha256": hashlib.sha256(body).hexdigest(),
        }
        manifest = {
            "schemaVersion": schema,
            "datasetVersion": f"2026-09-{self.version:02}T00:00:00.000Z",
            "files": {"repos": entry},
        }
        self.files["manifest.json"] = json.dumps(manifest).encode()

    def respond(self, request):
        path = request.path.removeprefix("/data/")
        if self.faults.get(path):
            return self.faults[path].pop(0)
        if path not in self.files:
            return 404, {}, b"not found"
        etag = f'"{zlib.crc32(self.files[path])}"'
        return (
            (304, {}, b"")
            if request.headers.get("if-none-match") == etag
            else (200, {"ETag": etag}, self.files[path])
        )
