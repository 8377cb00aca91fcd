"""The entry, which is the unit that is searched, and what else searches take and return."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

# The scanner reads files by these, and frames are told by them.
C_SUFFIXES = "c h cc cpp cxx c++ C hh hpp hxx h++ H inl ipp tpp tcc txx cppm ixx cu cuh hip".split()
JAVASCRIPT_SUFFIXES = "js jsx mjs cjs ts tsx mts cts".split()
PYTHON_SUFFIXES = ["py", "pyw"]

_LANGUAGES = {
    **dict.fromkeys([*PYTHON_SUFFIXES, "pyx", "pyi"], "python"),
    **dict.fromkeys(["java", "kt", "kts", "scala", "groovy"], "jvm"),
    **dict.fromkeys(JAVASCRIPT_SUFFIXES, "javascript"),
    **dict.fromkeys(C_SUFFIXES, "c"),
    **{suffix: suffix for suffix in ["go", "php", "swift", "dart", "lua", "zig"]},
    "cs": "csharp",
    "ex": "elixir",
    "rb": "ruby",
    "rs": "rust",
}

_GENERIC_FOLDERS = frozenset("src lib libs core python main org com io net apache google".split())

# Entry numbers with the retriever's own score, best first: what every search returns.
Hits = dict[int, float]


class Entry(NamedTuple):
    """One searchable error. It stands for every record that differs only in its place."""

    number: int
    family: int  # Equal for the entries of one project that have one wording.
    repo: str
    error_class: str
    error_code: str
    language: str  # Empty if unknown.
    package: str  # The name that tracebacks know the project by: sklearn, for scikit-learn.
    documented: bool
    message: str
    from_code: bool  # Its message is a source file's own. One that a person wrote down is looser.
    # What only a record from a document, or one with several wordings, has:
    document_source: str = ""  # "handbook", "manual" or "document".
    other_messages: tuple[str, ...] = ()
    other_codes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # Of the tools that it is about.

    @property
    def tool(self) -> str:
        """The tool that prints it, if it is the handbook's. Empty if any may."""
        return self.names[0] if self.document_source == "handbook" and self.names else ""

    @property
    def is_section(self) -> bool:
        """Whether it is a section of someone's document: long, and with messages picked by rule."""
        return self.document_source in ("manual", "document")

    @property
    def has_examples(self) -> bool:
        """Whether values in its messages may be mere examples. The handbook's are meant."""
        return self.documented and not self.from_code and self.document_source != "handbook"


class Place(NamedTuple):
    """Where one of an entry's records is raised."""

    entry: int
    record_id: str
    path: str
    line: int | None


@dataclass(frozen=True)
class Filter:
    """Records in any of `repos`, with this class and severity, and with all of `tags`."""

    repos: tuple[str, ...] = ()
    error_class: str = ""
    severity: str = ""
    tags: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.repos or self.error_class or self.severity or self.tags)


def language_of(path: str) -> str:
    return _LANGUAGES.get(path.rpartition(".")[2], "")


def language_named(tags: Iterable[str]) -> str:
    """Return the language that these tags name, if they name just one."""
    named = {"jvm" if tag == "java" else tag for tag in tags} & set(_LANGUAGES.values())
    return named.pop() if len(named) == 1 else ""


def package_of(path: str) -> str:
    if language_of(path) not in ("python", "jvm"):
        return ""
    folders = path.lower().split("/")[:-1]
    for root in ("java", "kotlin", "src"):  # What comes before a source root is a module's folder.
        if root in folders[:-1] and language_of(path) == "jvm":
            folders = folders[folders.index(root) + 1 :]
    return next((folder for folder in folders if folder not in _GENERIC_FOLDERS), "")


def project_name(repo: str) -> str:
    return repo.rpartition("/")[2]
