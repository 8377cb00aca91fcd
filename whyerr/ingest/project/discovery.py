"""Find a project's components: its source, documents, dependencies and their manuals.

Folders are read. Nothing is downloaded, and no program of the project or its environment is run.
"""

import re
from pathlib import Path

from whyerr.ingest.code.disk import UNREADABLE
from whyerr.ingest.code.files import files_in
from whyerr.ingest.project import own
from whyerr.ingest.project.ecosystems import cargo, go, maven, npm, python
from whyerr.ingest.project.inventory import Inventory
from whyerr.ingest.project.manuals import deadends, docstrings, nextjs, node, ruff, rust

# In order: the manuals that fit follow from the languages and the packages.
_FINDERS = {
    python.GROUP: [python],
    npm.GROUP: [npm],
    go.GROUP: [go],
    cargo.GROUP: [cargo],
    maven.GROUP: [maven],
    "Manuals": [rust, ruff, node, nextjs, docstrings, deadends],
}
_MANIFEST = re.compile(
    r"(?:^|/)(?:pyproject\.toml|requirements[\w.-]*\.txt|setup\.py|Pipfile|pixi\.toml"
    r"|environment\.ya?ml|\.?ruff\.toml|\.pre-commit-config\.yaml"
    r"|package\.json|go\.mod|Cargo\.toml|pom\.xml"
    r"|[^/]+\.gradle(?:\.kts)?|gradle\.(?:lockfile|properties)|[^/]+\.versions\.toml)$"
)


def take_inventory(folder: Path, environment: str | None, last_used: str | None) -> Inventory:
    """List a resolved folder's components, with Python's from `environment` if it is named."""
    inventory = Inventory(folder, list(files_in(folder, _is_wanted)))
    own.find(inventory)
    inventory.environments = python.environments_of(inventory, environment, last_used)
    for group, finders in _FINDERS.items():
        for finder in finders:
            try:
                finder.find(inventory)
            except UNREADABLE as error:
                inventory.incomplete_groups |= {group, "Manuals"}
                inventory.notes.append(f"{group} could not all be found: {error}")
    return inventory


def _is_wanted(path: str) -> bool:
    return own.is_document(path) or (bool(_MANIFEST.search(path)) and "/vendor/" not in f"/{path}")
