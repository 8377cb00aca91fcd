"""A model run by sentence-transformers itself: on a GPU, or when it won't export."""

import threading
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import torch
from sentence_transformers import SentenceTransformer

from index.cores import usable_cores
from index.embedding import MAX_TOKENS, Role, Vectors, calibration
from index.embedding.revisions import Source, unavailable


class TorchEncoder:
    def __init__(self, source: Source, device: str | None = None) -> None:
        self.revision = source.revision
        torch.set_num_threads(min(torch.get_num_threads(), usable_cores()))
        try:
            self.model = SentenceTransformer(
                source.model,
                device=device,
                revision=source.ref,
                token=source.needs_token,
                local_files_only=source.on_disk,
                model_kwargs={"dtype": torch.float32},
            )
        except Exception as error:  # The hub and the loaders raise a dozen unrelated types.
            raise unavailable(source.model, error) from error
        self.max_tokens = min(self.model.max_seq_length or 512, MAX_TOKENS["document"])
        with suppress(AttributeError):  # Static embeddings have no limit to set.
            self.model.max_seq_length = self.max_tokens
        self.prompts = self._prompts(source.model)
        self._lock = threading.Lock()  # The tokenizer's settings change with each call.
        self.scale = calibration.measure_scale(self)

    def _prompts(self, name: str) -> dict[str, str]:
        given = self.model.prompts
        query = given.get("query") or ""
        document = given.get("document") or given.get("passage") or ""
        # The E5 family is trained with these prefixes, but its configuration leaves them out.
        if not query and "e5" in name.lower().replace("/", "-").split("-"):
            query, document = "query: ", "passage: "
        return {"query": query, "document": document}

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        with self._lock:
            vectors = self.model.encode(
                list(texts),
                prompt=self.prompts[role],
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        return np.asarray(vectors, dtype=np.float32)

    def cuts_off(self, document: str) -> bool:
        return len(document) > 3.5 * self.max_tokens  # An estimate: not every model has tokens.
