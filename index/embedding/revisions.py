"""Which revision of a model can be had, and from where. Takes a request or two, and no torch."""

import hashlib
import logging
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from index.embedding import DEFAULT_MODEL, DEFAULT_REVISION
from index.errors import WhyerrError

if TYPE_CHECKING:
    from huggingface_hub import HfFileMetadata

# What makes the default's vectors, by the hub's hashes. A commit that keeps these, such as one to
# its README, is as good as the pinned one.
DEFAULT_FILES = {
    "model.safetensors": "dcbfaf2ee50d358763cbc0c08e5b045ecbf6aeb02dc0e86ffb910029bf9ebb5f",
    "config.json": "8e739547c8ba5895d15a19e43b38e36dede8f1bf",
    "modules.json": "2c787222b8b9fc64a5a5c6bcf7506e2c4906bec5",
    "sentence_bert_config.json": "b3030f4edaca7791ed3d3bfd6dd41bb25b54718c",
    "tokenizer.json": "2f4d8583e507b7466d2490e2d6c045647a822698",
    "1_Pooling/config.json": "7bee187588eb931bb73f2ccf257e06f09d52a8a4",
}
_WEIGHTS = (".safetensors", ".bin")
log = logging.getLogger("whyerr")


class Source(NamedTuple):
    model: str
    revision: str  # What its vectors are known by.
    ref: str | None = None  # What the hub knows it by.
    on_disk: bool = True
    needs_token: bool = False


def preferred(model: str, wanted: str | None) -> str | None:
    return wanted or (DEFAULT_REVISION if model == DEFAULT_MODEL else None)


def locate(model: str, wanted: str | None) -> Source:
    """Find the `wanted` revision. Without one, find the pinned one, else the newest."""
    if Path(model).is_dir():
        found = Source(model, _hash_of_weights(Path(model)))
    else:
        found = _on_the_hub(model, preferred(model, wanted))
    if wanted and found.revision != wanted:
        raise WhyerrError(
            f"The index's vectors are from revision {wanted[:12]} of the model {model}, but only "
            f"{found.revision[:12]} is to be had, and their vectors don't mix. {reembed(model)}"
        )
    if model == DEFAULT_MODEL and found.revision != DEFAULT_REVISION:
        log.warning(
            "The hub lacks the revision of %s that whyerr is tested with, so it uses %.12s.",
            model,
            found.revision,
        )
    return found


def downloaded(model: str, revision: str | None) -> Source | None:
    """Return the model from the hub's cache on this machine, if its weights are there."""
    from huggingface_hub import try_to_load_from_cache

    for weights in ("model.safetensors", "pytorch_model.bin"):
        try:
            path = try_to_load_from_cache(model, weights, revision=revision)
        except ValueError:  # Not a name that the hub allows.
            return None
        if isinstance(path, str):
            commit = Path(path).parent.name
            return Source(model, commit, commit)
    return None


def reembed(model: str) -> str:
    return f"Switch to the one at hand with: whyerr embed --model {shlex.quote(model)} --reembed"


def unavailable(model: str, error: Exception | str) -> WhyerrError:
    reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
    reason = re.sub(r"(?<=://)[^/\s]*@", "", reason)  # A proxy's or a mirror's password.
    return WhyerrError(
        f"Can't download or load the model {model} ({reason}). Check its name, your connection to "
        "huggingface.co and your proxy settings, or give --model a folder that holds it."
    )


def _on_the_hub(model: str, revision: str | None) -> Source:
    """Ask the hub before the disk, as only a load with its help completes a broken download."""
    from huggingface_hub import get_token

    try:
        try:
            return _published(model, revision, token=False)
        except Exception as error:
            # The hub's client would send the user's token to any mirror. Few models need it.
            refused = getattr(getattr(error, "response", None), "status_code", 0) in (401, 429)
            if not (get_token() and (refused or isinstance(error, LookupError))):
                raise
            return _published(model, revision, token=True)
    except Exception as error:  # The network, a proxy's setting and the hub each have their types.
        if kept := downloaded(model, revision):
            return kept
        raise unavailable(model, error) from error


def _published(model: str, revision: str | None, token: bool) -> Source:
    if revision and _commit(model, revision, token):
        return Source(model, revision, revision, on_disk=False, needs_token=token)
    if revision and (kept := downloaded(model, revision)):
        return kept
    if not (newest := _commit(model, "main", token)):  # Some mirrors hold nothing else.
        raise LookupError("the hub has no such model")
    if (model, revision) == (DEFAULT_MODEL, DEFAULT_REVISION) and _main_is_like_the_pinned(token):
        newest = DEFAULT_REVISION
    return Source(model, newest, "main", on_disk=False, needs_token=token)


def _commit(model: str, ref: str, token: bool) -> str | None:
    files = (_describe(model, name, ref, token) for name in ("config.json", "modules.json"))
    return next((file.commit_hash for file in files if file), None)


def _main_is_like_the_pinned(token: bool) -> bool:
    return all(
        (file := _describe(DEFAULT_MODEL, name, "main", token)) and file.etag == etag
        for name, etag in DEFAULT_FILES.items()
    )


def _describe(model: str, name: str, ref: str, token: bool) -> "HfFileMetadata | None":
    """Return a file's metadata, or None. This asks once, where a download retries for a minute."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url
    from huggingface_hub.errors import HfHubHTTPError

    try:
        return get_hf_file_metadata(hf_hub_url(model, name, revision=ref), token=token)
    except HfHubHTTPError as error:
        if error.response.status_code in (403, 404):
            return None
        raise


def _hash_of_weights(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob("*") if path.suffix in _WEIGHTS):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
