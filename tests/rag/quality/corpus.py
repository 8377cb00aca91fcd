"""The index that the ranking is measured on."""

import json
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import yaml

from whyerr import Library
from whyerr.ingest.code.source import Code

DATA = Path(__file__).with_name("data")
# Installed by `.[dev]`. Of the two largest, only some folders, for time's sake.
SCANNED = """anyio bs4 click docutils fastapi filelock h11 httpx idna jinja2 jsonschema markdown_it
    openpyxl packaging pydantic pygments starlette uvicorn yaml numpy/lib numpy/linalg numpy/ma
    numpy/polynomial scipy/interpolate scipy/linalg scipy/spatial""".split()
NOT_EMBEDDED = "acme/media"


class RememberingEncoder:
    """The real model, which encodes a question only once however often it is asked."""

    def __init__(self, encoder):
        self._encoder = encoder
        self._query = cache(lambda *texts: encoder.encode(texts, "query"))

    def encode(self, texts, role):
        return self._query(*texts) if role == "query" else self._encoder.encode(texts, role)

    def __getattr__(self, name):
        return getattr(self._encoder, name)


def open_library(folder, encoder):
    return Library.open(folder, encoder=RememberingEncoder(encoder))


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
