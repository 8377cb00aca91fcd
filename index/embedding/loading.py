"""Choose a runtime for a model, exporting it into the user's cache on first use."""

import json
import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from index.cores import limit_native_threads, thread_variables
from index.embedding import Encoder, cache, revisions
from index.embedding.backoff import remembering_failure
from index.embedding.revisions import Source
from index.errors import WhyerrError

log = logging.getLogger("whyerr")


class _Damaged(WhyerrError):
    pass


def canonical_name(model: str) -> str:
    """Return the model's one spelling, so that an index can tell whether it is given its own."""
    if Path(model).is_dir():
        return str(Path(model).resolve())
    return model if "/" in model else f"sentence-transformers/{model}"


def is_exported(model: str, revision: str | None = None) -> bool:
    folder = cache.find(canonical_name(model), revision)
    return bool(folder and (folder / "settings.json").exists())


def load_encoder(model: str, revision: str | None = None) -> Encoder:
    """Load exactly that `revision` of the model, or raise a WhyerrError.

    Without one, it is the one at hand, else the pinned one, else the hub's newest. So whoever holds
    vectors must name their revision; that of the handbook's shipped ones is DEFAULT_REVISION.
    """
    model = canonical_name(model)
    limit_native_threads()
    folder = cache.find(model, revision) or _prepare(model, revision)
    try:
        return _open(model, folder)
    except _Damaged:
        log.warning("The cached export of %s is damaged.", model)
        revision = revision or cache.revision_of(model, folder)
        shutil.rmtree(folder, ignore_errors=True)
        return _open(model, _prepare(model, revision))


def load_gpu_encoder(model: str, revision: str | None = None) -> Encoder | None:
    """Load the model on a GPU, if there is one. The driver is looked for before the slow torch."""
    if not shutil.which("nvidia-smi"):
        return None
    import torch

    if not torch.cuda.is_available():
        return None
    if folder := cache.find(model, revision):  # The questions' vectors will come from that.
        revision = cache.revision_of(model, folder)
    try:
        return _open_with_torch(model, revision, "cuda")
    except WhyerrError:  # A machine that was given only the export still embeds with it.
        return None


def _open(model: str, folder: Path) -> Encoder:
    revision = cache.revision_of(model, folder)
    if (reason := folder / "unexportable.txt").exists():
        log.warning(
            "%s runs through sentence-transformers, which is slower, as it won't export: %s",
            model,
            reason.read_text(encoding="utf-8"),
        )
        return _open_with_torch(model, revision, None)
    from index.embedding.onnx_encoder import OnnxEncoder

    try:
        return OnnxEncoder(folder, revision)
    except Exception as error:  # ONNX Runtime and tokenizers raise types of their own.
        raise _Damaged(f"The export in {folder} won't load. Delete it, and try again.") from error


def _open_with_torch(model: str, revision: str | None, device: str | None) -> Encoder:
    source = revisions.downloaded(model, revision) or revisions.locate(model, revision)
    from index.embedding.torch_encoder import TorchEncoder

    return TorchEncoder(source, device)


def _prepare(model: str, revision: str | None) -> Path:
    first = cache.first_folder(model)
    try:
        first.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(cache.beside(first, "lock")):
            if folder := cache.find(model, revision):  # Another process was quicker.
                return folder
            with remembering_failure(cache.beside(first, "failed"), revision):
                source = revisions.locate(model, revision)
                return _export(source, cache.new_folder(model, source.revision))
    except OSError as error:
        raise WhyerrError(
            f"Can't keep the model {model} in {first.parent} ({error}). Free some space there, or "
            "set WHYERR_CACHE to a folder that you can write to."
        ) from error
    except WhyerrError as error:
        if first.is_dir() and revisions.reembed(model) not in str(error):
            raise WhyerrError(
                f"{error} The index needs another revision than the cached one. "
                + revisions.reembed(model)
            ) from error
        raise


def _export(source: Source, folder: Path) -> Path:
    doing = "Preparing" if source.on_disk else "Downloading and preparing"
    log.info("%s the model %s. This happens once: a minute.", doing, source.model)
    draft = cache.beside(folder, f"{os.getpid()}.draft")
    draft.mkdir(exist_ok=True)
    # Not all of transformers' requests heed the token that it is given.
    no_token = {} if source.needs_token else {"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}
    try:
        # -P: the user's working directory may hold an `index` module of its own.
        run = subprocess.run(
            [sys.executable, "-P", "-m", "index.embedding.export", json.dumps(source), str(draft)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            env=thread_variables() | dict(os.environ) | no_token,
        )
        if (unavailable := draft / "unavailable.txt").exists():
            raise WhyerrError(unavailable.read_text(encoding="utf-8"))
        if run.returncode:
            last = (run.stderr.strip().splitlines() or [f"exit status {run.returncode}"])[-1]
            raise WhyerrError(
                f"Preparing the model {source.model} failed ({last}). It needs about 3 GB of "
                f"memory and 1 GB of disk in {folder.parent}; free them and try again."
            )
        (draft / cache.REVISION_FILE).write_text(source.revision, encoding="ascii")
        return draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
