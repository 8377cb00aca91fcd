"""Find what a project consists of: its source, its pages, its dependencies and their manuals.

Folders are read. Nothing is downloaded, and no program of the project or its environment is run.
"""

import re
from pathlib import Path

from index.errors import WhyerrError
from index.sources.learn import own
from index.sources.learn.ecosystems import cargo, go, maven, npm, python
from index.sources.learn.manuals import deadends, docstrings, nextjs, node, ruff, rust
from index.sources.learn.part import Survey
from index.sources.scan.files import own_files

# What input of the wrong shape raises, in whichever parser.
UNREADABLE = (
    *(OSError, ValueError, TypeError, LookupError, AttributeError, RecursionError, SyntaxError),
    WhyerrError,
)
# In order: the manuals that fit follow from the languages and the packages.
_FINDERS = {
    "Python packages": python,
    "npm packages": npm,
    "Go modules": go,
    "Rust crates": cargo,
    "Java libraries": maven,
    "Rust's manual": rust,
    "Ruff's manual": ruff,
    "Node's manual": node,
    "Next.js's manual": nextjs,
    "packages' manuals": docstrings,
    "deadends.dev": deadends,
}
_MANIFEST = re.compile(
    r"(?:^|/)(?:pyproject\.toml|requirements[\w.-]*\.txt|\.?ruff\.toml|\.pre-commit-config\.yaml"
    r"|package\.json|go\.mod|Cargo\.toml|pom\.xml"
    r"|build\.gradle(?:\.kts)?|gradle\.lockfile|libs\.versions\.toml)$"
)


def survey_of(folder: Path, environment: str | None, last_used: str | None) -> Survey:
    """`folder` is resolved. `environment` is Python's if named, and `last_used` the last resort."""
    survey = Survey(folder, list(own_files(folder, _is_wanted)), None)
    own.find(survey)
    survey.python = python.environment_of(survey, environment, last_used)
    for what, finder in _FINDERS.items():
        try:
            finder.find(survey)
        except UNREADABLE as error:
            survey.is_whole = False
            survey.notes.append(f"Can't tell all of {what}, so nothing is dropped: {error}")
    return survey


def _is_wanted(path: str) -> bool:
    return own.is_page(path) or (bool(_MANIFEST.search(path)) and "/vendor/" not in f"/{path}")
