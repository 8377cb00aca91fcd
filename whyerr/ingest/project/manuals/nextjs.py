"""The documents on its messages that Next.js ships, from version 16."""

from functools import partial
from pathlib import Path

from whyerr.ingest.code.disk import text_of
from whyerr.ingest.project.inventory import Inventory, Items, fingerprint_of
from whyerr.ingest.project.manuals.shared import add_manual, manual_record


def find(inventory: Inventory) -> None:
    package = inventory.packages.get("npm:next")
    if package and (folder := package / "dist/docs/messages").is_dir():
        fingerprint = fingerprint_of(package / "package.json", folder)
        add_manual(inventory, "Next.js's messages", fingerprint, partial(_read, folder))


def _read(folder: Path) -> Items:
    return [
        record
        for file in sorted(folder.glob("*.md*"))
        if not file.is_symlink()
        for record in manual_record(
            text_of(file),
            "mdx",
            "vercel/next.js",
            file.stem,
            errorCode=file.stem,  # Next.js prints a link that ends with it.
            url=f"https://nextjs.org/docs/messages/{file.stem}",
            tags=["next.js", "nextjs"],
        )
    ]
