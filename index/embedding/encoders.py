"""The model that an index's vectors are made with, down to its revision, and its encoder."""

import threading

from index.embedding import Encoder
from index.embedding.loading import is_exported, load_encoder, load_gpu_encoder
from index.store import Store, vectors

_WORTH_A_GPU = 1000  # Entries.


class Encoders:
    """Loads a model at the revision that the store has recorded, and keeps the last one."""

    def __init__(self, given: dict[str, Encoder]) -> None:
        self._loaded, self._loading = given, threading.Lock()

    def loaded(self, store: Store, model: str) -> Encoder | None:
        encoder = self._loaded.get(model)
        ours, theirs = revision_of(encoder), vectors.revision(store, model)
        return None if ours and theirs and ours != theirs else encoder

    def load(self, store: Store, model: str) -> Encoder:
        with self._loading:
            if not (encoder := self.loaded(store, model)):
                encoder = load_encoder(model, vectors.revision(store, model))
                self._loaded = {model: encoder}
            return encoder

    def is_prepared(self, store: Store, model: str) -> bool:
        return bool(self.loaded(store, model)) or is_exported(model, vectors.revision(store, model))

    def for_embedding(self, store: Store, model: str, count: int) -> Encoder:
        """Return the fastest encoder. Record the model only then, so a misspelt name isn't kept."""
        revision = vectors.revision(store, model)
        on_gpu = load_gpu_encoder(model, revision) if count >= _WORTH_A_GPU else None
        encoder = on_gpu or self.load(store, model)
        if not (store.setting("model") and revision):
            with store.changing():  # Unless another node was quicker.
                vectors.use_model(store, store.setting("model") or model)
                if not vectors.revision(store, model):
                    vectors.use_revision(store, model, revision_of(encoder))
        return encoder

    def switch(self, store: Store, model: str) -> None:
        """Switch the index to a model, at the revision at hand, if that loads."""
        with self._loading:
            encoder = self._loaded.get(model) or load_encoder(model)
            self._loaded = {model: encoder}
        with store.changing():
            vectors.use_revision(store, model, revision_of(encoder))
            vectors.use_model(store, model)


def revision_of(encoder: Encoder | None) -> str | None:
    """Return the encoder's revision. A program's own encoder needn't have one."""
    return getattr(encoder, "revision", None)
