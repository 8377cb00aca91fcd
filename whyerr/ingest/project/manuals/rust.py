"""The compiler's error codes."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from whyerr.ingest.code.disk import text_of
from whyerr.ingest.formats.documents import Kind
from whyerr.ingest.programs import Program
from whyerr.ingest.project.inventory import Inventory, Items
from whyerr.ingest.project.manuals.shared import add_manual, machine_program, manual_record

_SECTION = re.compile(
    r"<h1[^>]*>(?:<a[^>]*>)?Error code (E\d{4}).*?</h1>(.*?)(?=<h1|</main>)", re.S
)
_CODES_AT_ONCE = 100  # No gap between codes is as long.
_LAST_CODE = 2000


def find(inventory: Inventory) -> None:
    if not inventory.files_named("Cargo.toml") and "rust" not in inventory.languages:
        return
    rustc = machine_program("rustc", inventory)
    if rustc and (version := _run(rustc, "--version")):
        add_manual(inventory, "Rust's error codes", version, partial(_read, rustc), version)
    else:
        inventory.notes.append("Rust's error codes need a rustc on the PATH, outside the project.")


def _run(rustc: Program, *arguments: str) -> str:
    """Run rustc, so that rustup neither installs a toolchain nor takes one from a folder."""
    environment = {**os.environ, "RUSTUP_AUTO_INSTALL": "0"}
    if os.sep in environment.get("RUSTUP_TOOLCHAIN", ""):
        del environment["RUSTUP_TOOLCHAIN"]
    return rustc.output(*arguments, environment=environment)


def _read(rustc: Program) -> Items:
    toolchain = Path(_run(rustc, "--print", "sysroot") or os.devnull)
    book = text_of(toolchain / "share/doc/rust/html/error_codes/print.html")
    explanations = dict(_SECTION.findall(book))
    kind: Kind = "html" if explanations else "markdown"
    if not explanations:  # The toolchain lacks its docs.
        compiler = toolchain / "bin" / rustc.file.name  # Twice as quick as through rustup.
        explanations = _explained(replace(rustc, file=compiler) if compiler.is_file() else rustc)
    return [
        record
        for code, text in explanations.items()
        if "no longer emitted" not in text[:400]
        for record in manual_record(
            text,
            kind,
            "rust-lang/rust",
            code,
            errorCode=code,
            url=f"https://doc.rust-lang.org/error_codes/{code}.html",
            tags=["rust", "rustc"],
        )
    ]


def _explained(rustc: Program) -> dict[str, str]:
    explanations: dict[str, str] = {}
    with ThreadPoolExecutor(4) as threads:
        for first in range(0, _LAST_CODE, _CODES_AT_ONCE):
            codes = [f"E{number:04}" for number in range(first, first + _CODES_AT_ONCE)]
            texts = list(threads.map(partial(_run, rustc, "--explain"), codes))
            if not any(texts):
                break
            explanations |= {code: text for code, text in zip(codes, texts, strict=True) if text}
    return explanations
