"""The index that the ranking is measured on."""

import hashlib
import json
import os
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import yaml

from whyerr import Library
from whyerr.ingest.code.source import Code

DATA = Path(__file__).with_name("data")
# Installed by `.[dev]`. Of the two largest, only some folders, for time's sake.
SCANNED = """anyio bs4 click docutils fastapi filelock h11 httpx idna jinja2 jsonschema markdown_it
    openpyxl packaging pydantic pygments starlette uvicorn yaml numpy/lib numpy/linalg numpy/ma
    numpy/polynomial scipy/interpolate scipy/linalg scipy/spatial""".split()
NOT_EMBEDDED = "acme/media"
_PROBE = "ValueError: the connection to worker-3 timed out. " * 60  # Past both token limits.


class CachingEncoder:
    """The real model, which encodes a text only if `folder` has no vector of it from a past run."""

    def __init__(self, encoder, folder):
        self._encoder = encoder
        # A change to the export, the tokenizer or the runtime changes these vectors too.
        probes = [encoder.encode([_PROBE], role).tobytes() for role in ("query", "document")]
        name = hashlib.sha256(b"".join(probes)).hexdigest()[:16]
        self._file, self._vectors = folder / f"{encoder.revision}-{name}.npz", {}
        if self._file.exists():
            with np.load(self._file) as saved:
                self._vectors = dict(zip(saved["keys"].tolist(), saved["vectors"], strict=True))

    def encode(self, texts, role):
        keys = [hashlib.sha256(f"{role} {text}".encode()).hexdigest() for text in texts]
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self._vectors}
        if new:
            vectors = self._encoder.encode(list(new.values()), role)
            self._vectors.update(zip(new, vectors, strict=True))
        return np.array([self._vectors[key] for key in keys])

    def save(self):
        draft = self._file.with_suffix(f".{os.getpid()}.npz")  # A killed run leaves no half file.
        np.savez(draft, keys=list(self._vectors), vectors=list(self._vectors.values()))
        draft.replace(self._file)

    def __getattr__(self, name):
        return getattr(self._encoder, name)


@contextmanager
def open_library(folder, encoder, cache_folder):
    caching = CachingEncoder(encoder, cache_folder)
    with Library.open(folder, encoder=caching) as library:
        yield library
    caching.save()


def fill(library, scratch):
    sources = []
    for name in SCANNED:
        package, _, part = name.partition("/")
        folder = Path(find_spec(package).origin).parent / part
        sources.append(
            Code(str(folder) if part else package, package if part else None, sys.executable)
        )
    library.ingest(*sources, embed=False)
    for embed in (True, False):
        rows = [row for row in documented() if (row["repo"] != NOT_EMBEDDED) == embed]
        (path := scratch / "documented.json").write_text(json.dumps(rows))
        library.add(path, embed=embed)


def documented():
    projects = yaml.safe_load((DATA / "documented.yaml").read_text(encoding="utf-8"))
    return [
        {
            "id": code,
            "repo": repo,
            "errorCode": code,
            "errorMessage": message,
            "documentation": explanation,
            "solutions": [fix],
        }
        for repo, records in projects.items()
        for code, (message, explanation, fix) in records.items()
    ]
