"""The pages on its messages that Next.js ships, from version 16."""

from functools import partial
from pathlib import Path

from whyerr.ingest.project.manifests import text_of
from whyerr.ingest.project.manuals.shared import add_manual, manual_record
from whyerr.ingest.project.part import Items, Survey, stamp_of


def find(survey: Survey) -> None:
    package = survey.packages.get("npm:next")
    if package and (folder := package / "dist/docs/messages").is_dir():
        stamp = stamp_of(package / "package.json", folder)
        add_manual(survey, "Next.js's messages", stamp, partial(_read, folder))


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
