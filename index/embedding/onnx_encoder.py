"""An exported int8 model, run by ONNX Runtime. Imports no torch."""

import json
import os
import threading
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

from index.cores import cores_for_a_query
from index.embedding import MAX_TOKENS, Role, Vectors, calibration

# Larger batches fall out of the CPU's cache and run slower per token.
_TOKENS_PER_BATCH = 384
_QUERY_GRAPH_VERSION = 1  # Raise this when query_graph.py makes another graph.
_SAME_VECTOR = 0.998  # A cosine. Rounding to int8 at other scales moves a vector a little.


class OnnxEncoder:
    """An `Encoder` that several threads may call at once."""

    def __init__(self, folder: Path, revision: str | None = None) -> None:
        self.revision = revision
        settings = json.loads((folder / "settings.json").read_text())
        self.scale: tuple[float, float] = tuple(settings["scale"])
        self._prompts: dict[str, str] = settings["prompts"]
        self._max_tokens: int = settings["max_tokens"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(self._max_tokens)
        self._model_file = folder / "model.onnx"
        # Documents get one core each, side by side.
        self._sessions = {"query": _open(self._query_file(), threads=cores_for_a_query())}
        self._opening = threading.Lock()

    def _query_file(self) -> Path:
        """Return the leaner graph for queries, made once. Its file is empty if there is none."""
        export = self._model_file.resolve()
        file = export.with_name(f"queries-{_QUERY_GRAPH_VERSION}-{export.stat().st_size}.onnx")
        if not file.exists() and os.access(export.parent, os.W_OK):
            draft = file.with_suffix(f".{uuid.uuid4().hex}.draft")
            try:
                draft.write_bytes(self._checked_query_graph())
                draft.replace(file)
            except OSError:  # A full disk. The export serves queries too.
                draft.unlink(missing_ok=True)
        return file if file.exists() and file.stat().st_size else export

    def _checked_query_graph(self) -> bytes:
        from index.embedding.query_graph import query_graph  # onnx is slow to import.

        original = _open(self._model_file, threads=1)
        texts = [*calibration.QUESTIONS, " ".join(calibration.DOCUMENTS)]
        inputs = [{"input_ids": np.array([self._tokens(t, "query")], np.int64)} for t in texts]
        try:
            graph = query_graph(self._model_file)
            lean = _open(graph, threads=1)
            worst = min(lean.run(None, x)[0][0] @ original.run(None, x)[0][0] for x in inputs)
        except Exception:  # Another kind of model. ONNX Runtime raises types of its own.
            return b""
        return graph if worst >= _SAME_VECTOR else b""

    def encode(self, texts: Sequence[str], role: Role) -> Vectors:
        if role not in self._sessions:
            with self._opening:
                self._sessions[role] = self._sessions.get(role) or _open(self._model_file, 1)
        rows = [self._tokens(text, role) for text in texts]
        vectors: dict[int, Vectors] = {}
        for batch in _batches(rows):
            ids = np.array([rows[n] for n in batch], dtype=np.int64)
            vectors.update(
                zip(batch, self._sessions[role].run(None, {"input_ids": ids})[0], strict=True)
            )
        return np.array([vectors[n] for n in range(len(rows))])

    def cuts_off(self, document: str) -> bool:
        return len(self._tokens(document, "document")) >= self._max_tokens

    def _tokens(self, text: str, role: Role) -> list[int]:
        limit = MAX_TOKENS[role]
        ids: list[int] = self._tokenizer.encode(self._prompts[role] + text[: limit * 12]).ids
        return ids if len(ids) <= limit else [*ids[: limit - 1], ids[-1]]


def _open(model: Path | bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _batches(rows: list[list[int]]) -> Iterator[list[int]]:
    """Yield the numbers of rows that have one length, so the graph needs no padding or mask."""
    by_length: dict[int, list[int]] = {}
    for number, row in enumerate(rows):
        by_length.setdefault(len(row), []).append(number)
    for length, numbers in by_length.items():
        size = max(1, _TOKENS_PER_BATCH // max(1, length))
        yield from (numbers[start : start + size] for start in range(0, len(numbers), size))
