"""The modules of earlier releases, which programs may still import, and where they are now."""

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "api.chat.masking": "index.text.masking",
    "api.problems": "whyerr.problems",
    "index.database": "index.store.database",
    "index.lookup": "index.store.lookup",
    "index.template": "index.text.template",
    "index.words": "index.text.words",
    "rag.alignment": "rag.retrieve.alignment",
    "rag.draft": "rag.answer.draft",
    "rag.markdown": "rag.answer.markdown",
    "rag.spelling": "rag.retrieve.spelling",
    "rag.writing": "rag.answer.writing",
}
# Names that left a module which is still there, or which was split.
MOVED_NAMES = {
    "api.service": {"log_failure": "api.upkeep"},
    "index.embedding": dict.fromkeys(
        ["count_waiting", "load_vectors", "use_model"], "index.store.vectors"
    ),
    "index.entry": dict.fromkeys(["full_text", "heading"], "index.text.searched"),
    "index.search.keywords": {"stems": "index.text.stems"},
    "index.sources.files": {"MAX_DOCUMENT_CHARACTERS": "index.sources.json_text"},
    "rag.answer.writing": {"raising_line": "rag.answer.sections"},
    "rag.decision": {
        **dict.fromkeys(["MAX_MATCHES", "Role", "Verdict"], "rag.model"),
        **dict.fromkeys(["ANSWER_FROM", "LIST_FROM"], "rag.rank.decision"),
    },
}


class _Finder(MetaPathFinder):
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name in MOVED:
            return ModuleSpec(name, _Alias())
        if name not in MOVED_NAMES:
            return None
        others = (finder for finder in sys.meta_path if finder is not self)
        specs = (finder.find_spec(name, path) for finder in others)  # type: ignore[arg-type]
        spec = next(filter(None, specs), None) or ModuleSpec(name, None)
        spec.loader = _WithOldNames(spec.loader)
        return spec


class _Alias(Loader):
    def exec_module(self, module: ModuleType) -> None:
        # The very module, so that setting a value on it has its effect.
        sys.modules[module.__name__] = importlib.import_module(MOVED[module.__name__])


class _WithOldNames(Loader):
    def __init__(self, loader: Loader | None) -> None:
        self._loader = loader

    def exec_module(self, module: ModuleType) -> None:
        homes = MOVED_NAMES[module.__name__]

        def old_name(name: str) -> object:
            if name not in homes:
                raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}")
            return getattr(importlib.import_module(homes[name]), name)

        if self._loader:
            module.__loader__ = self._loader
            self._loader.exec_module(module)
        vars(module)["__getattr__"] = old_name


def install() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
