"""The errors of deadends.dev, if the project's environment has its wheel."""

from functools import partial
from pathlib import Path

from index.provenance import Kind
from index.record import Record, derive_id
from whyerr.ingest.code.disk import json_of
from whyerr.ingest.project.inventory import Inventory, Items, fingerprint_of
from whyerr.ingest.project.manuals.shared import add_manual
from whyerr.ingest.validation import Problem, to_record

_CREDIT = "From deadends.dev, by YuJin Hong (CC BY 4.0), where nearly all is machine-generated."
# The language or the package that makes each domain fit. Its other domains are no errors, or can't
# be told from a project's folder.
_DOMAINS = {
    "python": "python",
    "pip": "python",
    "node": "javascript",
    "go": "go",
    "rust": "rust",
    "java": "jvm",
    "typescript": "npm:typescript",
    "react": "npm:react",
    "nextjs": "npm:next",
    "pytorch": "package:torch",
    "cuda": "package:torch",
    "tensorflow": "package:tensorflow",
    "huggingface": "package:transformers",
    "opencv": "package:opencv-python",
    "grpc": "package:grpcio",
    "redis": "package:redis",
    "mongodb": "package:pymongo",
    "elasticsearch": "package:elasticsearch",
    "kubernetes": "package:kubernetes",
    "aws": "package:boto3",
}


def find(inventory: Inventory) -> None:
    if not (site := inventory.packages.get("package:deadends-dev")):
        return
    for domain, sign in _DOMAINS.items():
        folder = site / "data/canons" / domain
        if (sign in inventory.languages or sign in inventory.packages) and folder.is_dir():
            name, read = f"deadends.dev/{domain}", partial(_read, folder)
            add_manual(inventory, name, fingerprint_of(folder), read, kind=Kind.THIRD_PARTY_MANUAL)


def _read(folder: Path) -> Items:
    return [_record(file, folder.name) for file in sorted(folder.rglob("*.json"))]


def _record(file: Path, domain: str) -> Record | Problem:
    canon, repo = json_of(file), f"deadends.dev/{domain}"
    fields = {
        "id": derive_id(repo, canon["id"]),
        "repo": repo,
        "errorMessage": canon["error"]["signature"],
        "documentation": f"{canon['verdict']['summary']}\n\n{_CREDIT}",
        "solutions": [
            way["action"] + (f"\n\n```\n{way['how']}\n```" if way.get("how") else "")
            for way in canon.get("workarounds", [])
        ],
        "preventionTips": [
            f"A dead end: {way['action'].rstrip('.')}. {way['why_fails']}"
            for way in canon.get("dead_ends", [])
        ],
        "url": canon.get("url"),
        "tags": [domain],
    }
    return to_record(fields, str(file))
