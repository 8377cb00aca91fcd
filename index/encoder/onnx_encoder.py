"""An exported int8 model, run by ONNX Runtime. Imports no torch."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from index.encoder import MAX_TOKENS, Role, Vectors

# Larger batches fall out of the CPU's cache and run slower per token.
TOKENS_PER_BATCH = 384


class OnnxEncoder:
    """Each call runs on one thread; several calls may run at once."""

    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "settings.json").read_text())
        self.scale: tuple[float, float] = tuple(settings["scale"])
        self._prompts: dict[str, str] = settings["prompts"]
        self._max_tokens: int = settings["max_tokens"]
        self._pad_id: int = settings["pad_id"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._max_tokens)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(
            str(folder / "model.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        rows = [self._tokens(text, role) for text in texts]
        order = sorted(range(len(rows)), key=lambda n: -len(rows[n]))
        vectors = np.concatenate([self._run(b) for b in _batches([rows[n] for n in order])])
        return vectors[np.argsort(order)]

    def cuts_off(self, document: str) -> bool:
        return len(self._tokens(document, "document")) >= self._max_tokens

    def _tokens(self, text: str, role: Role) -> list[int]:
        limit = MAX_TOKENS[role]
        ids: list[int] = self._tokenizer.encode(self._prompts[role] + text[: limit * 12]).ids
        return ids if len(ids) <= limit else [*ids[: limit - 1], ids[-1]]

    def _run(self, rows: list[list[int]]) -> Vectors:
        ids = np.full((len(rows), len(rows[0])), self._pad_id, dtype=np.int64)
        mask = np.zeros_like(ids)
        for n, row in enumerate(rows):
            ids[n, : len(row)] = row
            mask[n, : len(row)] = 1
        vectors: Vectors = self._session.run(None, {"input_ids": ids, "attention_mask": mask})[0]
        return vectors


def _batches(longest_first: list[list[int]]) -> Iterator[list[list[int]]]:
    start = 0
    while start < len(longest_first):
        size = max(1, TOKENS_PER_BATCH // max(1, len(longest_first[start])))
        yield longest_first[start : start + size]
        start += size
