"""Corpora of any size, with the seeds' fields and lengths and a real corpus's vocabulary."""

import json
import random
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from index.embedding import Vectors
from index.record import Record
from index.store.vectors import fill_vectors, load_vectors
from whyerr.library import Library

# Words in each field, as in the seeds.
PROSE = {"documentation": 48, "triggerScenarios": 35, "commonSituations": 30}
_WORD = re.compile(r"(?<![%{\w])[A-Za-z_]{3,}")


def generate(
    real: list[Record], count: int, seed: int = 0, keep: bool = True
) -> Iterator[dict[str, Any]]:
    """With `keep`, the real messages come first as they are, so that real queries have answers."""
    rng = random.Random(seed)
    running_text = " ".join(text for record in real for text in record.prose).split()
    message_words = _WORD.findall(" ".join(record.error_message for record in real))

    def other_word(found: re.Match[str]) -> str:
        draw = rng.random()
        if draw < 0.03:  # A vocabulary grows with its corpus.
            return f"{rng.choice(message_words)}_{rng.choice(message_words)[:3]}{found[0][-3:]}"
        return rng.choice(message_words) if draw < 0.45 else found[0]

    def prose(length: int, message: list[str]) -> str:
        start = rng.randrange(len(running_text) - length)
        own = message[: length // 6]
        return " ".join(own + running_text[start : start + length - len(own)])

    for number in range(count):
        model = real[number % len(real)]
        record = model.as_given()
        if not keep or number >= len(real):
            record["id"] = f"{rng.getrandbits(64):016x}"
            record["repo"] = f"generated/project-{number // 400}"
            record["errorMessage"] = _WORD.sub(other_word, model.error_message)
            record["errorCode"] = model.error_code and f"{model.error_code}_{number}"
        own = record["errorMessage"].split()
        code = "\n".join(f"        {prose(5, [])}" for _ in range(8))
        yield {
            **record,
            **{field: record.get(field) or prose(n, own) for field, n in PROSE.items()},
            "solutions": record.get("solutions") or [prose(15, []) for _ in range(4)],
            "preventionTips": [prose(10, []) for _ in range(3)],
            "sourceCode": "\n".join([code] * 4),
            "exampleFix": code,
            "tryCatchPattern": code[:200],
            "tags": rng.sample(message_words, 4),
            "slug": f"error-{number}",
            "analyzedAt": "2026-01-01T00:00:00.000Z",
            "schemaVersion": 2,
            "vectorOf": model.id,
        }


def write(path: Path, records: Iterator[dict[str, Any]]) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


def give_vectors(library: Library, real: Library) -> None:
    """Embedding would take hours, so each entry gets the vector of its real model, with noise."""
    vectors: dict[int, Any] = {}
    for documented in (True, False):
        vectors |= dict(
            zip(*load_vectors(real.index.store, documented=documented, since=0), strict=True)
        )
    rng = np.random.default_rng(0)
    rows = library.index.store.db.execute(  # Far quicker than loading each record.
        "SELECT entry, id, json_extract(json, '$.vectorOf') FROM records"
    )
    entry_of = cache(real.reader.lookup.entry_of)
    models = {entry: (entry_of(model_id) or 0, id_ == model_id) for entry, id_, model_id in rows}

    def noisy(entry: int, _text_hash: int) -> Vectors:
        model, is_real = models[entry]
        vector: Vectors = vectors[model].astype(np.float32)
        vector += rng.standard_normal(len(vector), np.float32) * (0.002 if is_real else 0.015)
        vector /= np.linalg.norm(vector)
        return vector[None]

    fill_vectors(library.index.store, real.reader.model, noisy)
    library.index.update_segments()
