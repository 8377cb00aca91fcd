"""Ask about an error, or paste its log, and get the cause and the fix.

import whyerr

with whyerr.open() as library:
    print(library.ask("KeyError: 'price'").answer)
"""

import importlib
import importlib.util
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from index.errors import WhyerrError
    from index.record import Record
    from rag.model import Answer, Question
    from whyerr.library import Library

__all__ = ["Answer", "Library", "Question", "Record", "WhyerrError", "open"]

# Both report to their makers unless this is set when they load, which a program may do before us.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

# Imported when first used, so that `import whyerr` costs a program nothing.
_MODULES = {
    "Answer": "rag.model",
    "Library": "whyerr.library",
    "Question": "rag.model",
    "Record": "index.record",
    "WhyerrError": "index.errors",
}


def open(
    folder: str | os.PathLike[str] | None = None,
    *,
    model: str | None = None,
    read_only: bool = False,
    store: str | None = None,
) -> "Library":
    """Open the index in this folder, or the user's own. Opening adds no records.

    With a `store`, a postgresql:// URL, everything is kept there, and the folder is its cache.
    """
    _check_not_hidden()
    from whyerr.library import Library, own_index

    store = store or os.environ.get("WHYERR_STORE")
    folder = folder or os.environ.get("WHYERR_INDEX") or own_index(store)
    return Library.open(Path(folder).expanduser(), model, read_only=read_only, store=store)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'whyerr' has no attribute {name!r}")
    _check_not_hidden()
    return getattr(importlib.import_module(_MODULES[name]), name)


def _check_not_hidden() -> None:
    for name in ("rag", "index"):
        spec = importlib.util.find_spec(name)
        found = Path(spec.origin or name).resolve() if spec else None
        if found and found != Path(__file__).resolve().parents[1] / name / "__init__.py":
            raise ImportError(
                f"Your own `{name}` ({found}) hides whyerr's package of that name, so whyerr can't "
                f"run in this process. Rename yours, or run `whyerr serve` and ask over HTTP: "
                "POST /api/ask."
            )
