"""Find what a project consists of: its source, its pages, its dependencies and their manuals.

Folders are read. Nothing is downloaded, and no program of the project or its environment is run.
"""

import re
from pathlib import Path

from whyerr.ingest.code.files import own_files
from whyerr.ingest.project import own
from whyerr.ingest.project.ecosystems import cargo, go, maven, npm, python
from whyerr.ingest.project.manuals import deadends, docstrings, nextjs, node, ruff, rust
from whyerr.ingest.project.part import UNREADABLE, Survey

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


def survey_of(folder: Path, environment: str | None, last_used: str | None) -> Survey:
    """`folder` is resolved. `environment` is Python's if named, and `last_used` the last resort."""
    survey = Survey(folder, list(own_files(folder, _is_wanted)))
    own.find(survey)
    survey.environments = python.environments_of(survey, environment, last_used)
    for group, finders in _FINDERS.items():
        for finder in finders:
            try:
                finder.find(survey)
            except UNREADABLE as error:
                survey.unsure |= {group, "Manuals"}
                survey.notes.append(f"{group} could not all be found: {error}")
    return survey


def _is_wanted(path: str) -> bool:
    return own.is_page(path) or (bool(_MANIFEST.search(path)) and "/vendor/" not in f"/{path}")
