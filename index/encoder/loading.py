"""Choose a runtime for a model, exporting it into the user's cache on first use."""

import logging
import os
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs
import xxhash
from filelock import FileLock

from index.encoder import Encoder
from index.errors import WhyerrError

EXPORT_VERSION = 1
log = logging.getLogger("whyerr")


def canonical_name(model: str) -> str:
    """One spelling for each model, so that an index can tell whether it is given its own."""
    if Path(model).is_dir():
        return str(Path(model).resolve())
    return model if "/" in model else f"sentence-transformers/{model}"


def is_exported(model: str) -> bool:
    return (_cache_folder(model) / "settings.json").exists()


def load_encoder(model: str) -> Encoder:
    from index.encoder.onnx_encoder import OnnxEncoder

    folder = _cache_folder(model)
    if not folder.exists():
        _export(model, folder)
    if (reason := folder / "unexportable.txt").exists():
        log.warning(
            "%s runs through sentence-transformers, which is slower, as it won't export: %s",
            model,
            reason.read_text(encoding="utf-8"),
        )
        from index.encoder.torch_encoder import TorchEncoder

        return TorchEncoder(model)
    try:
        return OnnxEncoder(folder)
    except Exception:  # ONNX Runtime and tokenizers raise types of their own for damaged files.
        log.warning("The cached export of %s is damaged.", model)
        shutil.rmtree(folder)
        _export(model, folder)
        return OnnxEncoder(folder)


def load_gpu_encoder(model: str) -> Encoder | None:
    """The model on a GPU, if there is one. Looks for a driver first, as torch is slow to load."""
    if not shutil.which("nvidia-smi"):
        return None
    import torch

    from index.encoder.torch_encoder import TorchEncoder

    return TorchEncoder(model, device="cuda") if torch.cuda.is_available() else None


def _cache_folder(model: str) -> Path:
    identity = [model, str(EXPORT_VERSION)]
    if Path(model).is_dir():  # A folder can be trained again under the same name.
        files = sorted(path for path in Path(model).rglob("*") if path.is_file())
        identity += [f"{path} {path.stat().st_size} {path.stat().st_mtime_ns}" for path in files]
    digest = xxhash.xxh3_64_hexdigest("\n".join(identity).encode())
    cache = Path(os.environ.get("WHYERR_CACHE") or platformdirs.user_cache_dir("whyerr"))
    return cache / "models" / f"{Path(model).name}-{digest}"


def _export(model: str, folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if folder.exists():
            return
        log.info("Downloading and preparing the model %s. This happens once: a minute.", model)
        draft = folder.with_name(f"{folder.name}.{os.getpid()}.draft")
        draft.mkdir(exist_ok=True)
        try:
            # -P: the user's working directory may hold an `index` module of its own.
            command = [sys.executable, "-P", "-m", "index.encoder.export", model, str(draft)]
            run = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
            )
            if (unavailable := draft / "unavailable.txt").exists():
                raise WhyerrError(unavailable.read_text(encoding="utf-8"))
            if run.returncode:
                last = (run.stderr.strip().splitlines() or [f"exit status {run.returncode}"])[-1]
                raise WhyerrError(
                    f"Preparing the model {model} failed ({last}). It needs about 3 GB of memory "
                    f"and 1 GB of disk in {folder.parent}; free them and try again."
                )
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)
