"""What whyerr is measured against: (A) the usual recipe, and (B) bm25s.

`python -m bench.baselines INDEX_FILE QUESTION` is A from a cold start.
"""

import sys
from collections.abc import Callable

import faiss
import torch
from sentence_transformers import SentenceTransformer

from index.embedding import DEFAULT_MODEL, DEFAULT_REVISION


def load_model(max_tokens: int = 256) -> SentenceTransformer:
    options = {"local_files_only": True, "model_kwargs": {"dtype": torch.float32}}
    model = SentenceTransformer(DEFAULT_MODEL, revision=DEFAULT_REVISION, device="cpu", **options)
    model.max_seq_length = max_tokens
    return model


def usual_recipe(model: SentenceTransformer, flat: faiss.Index) -> Callable[[str], object]:
    def search(text: str) -> object:
        vector = model.encode([text], normalize_embeddings=True, show_progress_bar=False)
        faiss.omp_set_num_threads(1)
        return flat.search(vector, 5)

    return search


def bm25s_search(texts: list[str]) -> Callable[[str], object]:
    import bm25s

    retriever = bm25s.BM25()
    retriever.index(bm25s.tokenize(texts, show_progress=False), show_progress=False)
    return lambda text: retriever.retrieve(
        bm25s.tokenize(text, show_progress=False), k=5, show_progress=False
    )


if __name__ == "__main__":
    usual_recipe(load_model(), faiss.read_index(sys.argv[1]))(sys.argv[2])
