"""JAX and Flax, whose manuals are the docstrings of their exceptions."""

import ast
from functools import partial
from pathlib import Path
from typing import NamedTuple

from whyerr.ingest.code.python import file as python_file
from whyerr.ingest.code.python import syntax as python_syntax
from whyerr.ingest.project.manifests import text_of
from whyerr.ingest.project.manuals.shared import add_manual, manual_record
from whyerr.ingest.project.part import Items, Survey, stamp_of


class _Manual(NamedTuple):
    name: str
    repo: str
    file: str
    url: str


_MANUALS = {
    "jax": _Manual(
        "JAX's errors",
        "jax-ml/jax",
        "jax/_src/errors.py",
        "https://docs.jax.dev/en/latest/errors.html",
    ),
    "flax": _Manual(
        "Flax's errors",
        "google/flax",
        "flax/errors.py",
        "https://flax.readthedocs.io/en/latest/api_reference/flax.errors.html",
    ),
}
_FEWEST_WORDS = 8  # Fewer only name a base class.


def find(survey: Survey) -> None:
    for package, manual in _MANUALS.items():
        site = survey.packages.get(f"package:{package}")
        if site and (file := site / manual.file).is_file():
            add_manual(survey, manual.name, stamp_of(file), partial(_read, file, package))


def _read(file: Path, package: str) -> Items:
    manual, source, items = _MANUALS[package], text_of(file), []
    errors = python_file.errors_in(source.encode())
    for node in python_syntax.Module(source).tree.body:
        if not isinstance(node, ast.ClassDef):
            continue
        if len((text := ast.get_docstring(node) or "").split()) < _FEWEST_WORDS:
            continue
        name, full_name = node.name, f"{package}.errors.{node.name}"
        messages = [e["errorMessage"] for e in errors if e.get("errorClass") == name] or [name]
        items += manual_record(
            f"Errors\n======\n\n{name}\n{'-' * len(name)}\n\n{text}\n",
            "rst",
            manual.repo,
            name,
            errorMessage=messages[0],
            otherMessages=messages[1:],
            errorClass=name,
            errorCode=name,
            otherCodes=[full_name],  # The link that the error prints ends with it.
            url=f"{manual.url}#{full_name}",
            tags=[package],
        )
    return items
