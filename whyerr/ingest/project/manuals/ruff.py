"""Ruff's rules."""

import json
from functools import partial

from whyerr.ingest.code.disk import text_of
from whyerr.ingest.programs import Program
from whyerr.ingest.project.inventory import Inventory, Items
from whyerr.ingest.project.manuals.shared import add_manual, machine_program, manual_record


def find(inventory: Inventory) -> None:
    settings = map(text_of, inventory.files_named("pyproject.toml", ".pre-commit-config.yaml"))
    is_used = "package:ruff" in inventory.packages or inventory.files_named(
        "ruff.toml", ".ruff.toml"
    )
    if not is_used and not any("ruff" in text for text in settings):
        return
    ruff = machine_program("ruff", inventory)
    if ruff and (version := ruff.output("--version")):
        add_manual(inventory, "Ruff's rules", version, partial(_read, ruff), version)
    else:
        inventory.notes.append(
            "Ruff's rules need a ruff on the PATH, outside the project and its environment."
        )


def _read(ruff: Program) -> Items:
    items = []
    for rule in json.loads(ruff.output("rule", "--all", "--output-format", "json")):
        name, code = rule["name"], rule["code"] or rule["name"]
        first, *others = rule["message_formats"] or [name]
        explanation = f"\n{rule['explanation'] or first}".replace("\n## ", "\n### ")
        items += manual_record(
            f"# Errors\n\n## {name} ({code})\n\n{explanation}",
            "markdown",
            "astral-sh/ruff",
            name,
            title=f"{name} ({code})" if rule["code"] else name,
            errorMessage=first,
            otherMessages=others,
            errorCode=code,
            otherCodes=[name] if rule["code"] else [],
            url=f"https://docs.astral.sh/ruff/rules/{name}/",
            tags=["ruff"],
        )
    return items
