"""JAX and Flax, whose manuals are the docstrings of their exceptions."""

import ast
from functools import partial
from pathlib import Path

from whyerr.ingest.code.disk import text_of
from whyerr.ingest.code.python.file import python_errors
from whyerr.ingest.code.python.syntax import parse_module
from whyerr.ingest.project.inventory import Inventory, Items, fingerprint_of
from whyerr.ingest.project.manuals.shared import add_manual, manual_record

_MANUALS = {  # By package: the manual's name, its repository and its file.
    "jax": ("JAX's errors", "jax-ml/jax", "jax/_src/errors.py"),
    "flax": ("Flax's errors", "google/flax", "flax/errors.py"),
}
_URLS = {
    "jax": "https://docs.jax.dev/en/latest/errors.html",
    "flax": "https://flax.readthedocs.io/en/latest/api_reference/flax.errors.html",
}
_FEWEST_WORDS = 8  # Fewer only name a base class.


def find(inventory: Inventory) -> None:
    for package, (name, repo, path) in _MANUALS.items():
        site = inventory.packages.get(f"package:{package}")
        if site and (file := site / path).is_file():
            add_manual(inventory, name, fingerprint_of(file), partial(_read, file, package, repo))


def _read(file: Path, package: str, repo: str) -> Items:
    source, items = text_of(file), []
    errors = python_errors(source.encode())
    for node in parse_module(source)[0].body:
        if not isinstance(node, ast.ClassDef):
            continue
        if len((text := ast.get_docstring(node) or "").split()) < _FEWEST_WORDS:
            continue
        name, full_name = node.name, f"{package}.errors.{node.name}"
        messages = [e["errorMessage"] for e in errors if e.get("errorClass") == name] or [name]
        items += manual_record(
            f"Errors\n======\n\n{name}\n{'-' * len(name)}\n\n{text}\n",
            "rst",
            repo,
            name,
            errorMessage=messages[0],
            otherMessages=messages[1:],
            errorClass=name,
            errorCode=name,
            otherCodes=[full_name],  # The link that the error prints ends with it.
            url=f"{_URLS[package]}#{full_name}",
            tags=[package],
        )
    return items
