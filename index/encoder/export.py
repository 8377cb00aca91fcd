"""Export a model to int8 ONNX: `python -m index.encoder.export MODEL FOLDER`.

This runs as a process of its own, so that torch's memory never stays in a server. It leaves one of
three things in FOLDER: the checked export, `unavailable.txt` or `unexportable.txt`.
"""

import json
import sys
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from index.encoder import probes
from index.encoder.onnx_encoder import OnnxEncoder
from index.encoder.torch_encoder import TorchEncoder
from index.errors import WhyerrError

MIN_COSINE = 0.97


class _WholeModel(torch.nn.Module):  # type: ignore[misc]
    """Pooling and normalising go into the graph, so the runtime needs no model-specific code."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        output = self.model({"input_ids": input_ids, "attention_mask": attention_mask})
        return torch.nn.functional.normalize(output["sentence_embedding"], dim=1)


def export(original: TorchEncoder, folder: Path) -> None:
    tokenizer = original.model.tokenizer
    sample = tokenizer(probes.DOCUMENTS[:2], padding=True, return_tensors="pt")
    axes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    graph = torch.onnx.export(
        _WholeModel(original.model).eval(),
        (sample["input_ids"], sample["attention_mask"]),
        input_names=["input_ids", "attention_mask"],
        dynamic_shapes=(axes, axes),
        dynamo=True,
    ).model_proto
    del graph.graph.value_info[:]  # The exporter's shape notes contradict the quantiser's.
    float_model = folder / "float.onnx"
    onnx.save(graph, float_model)
    quantize_dynamic(
        float_model,
        folder / "model.onnx",
        op_types_to_quantize=["MatMul"],
        weight_type=QuantType.QInt8,
        per_channel=True,
        reduce_range=True,
    )
    float_model.unlink()
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    settings = {
        "scale": original.scale,
        "prompts": original.prompts,
        "max_tokens": original.max_tokens,
        "pad_id": tokenizer.pad_token_id or 0,
    }
    (folder / "settings.json").write_text(json.dumps(settings))


def check(original: TorchEncoder, folder: Path) -> None:
    texts = [*probes.QUESTIONS, *probes.DOCUMENTS, " ".join(probes.DOCUMENTS)]
    exported = OnnxEncoder(folder).encode(texts, "document")
    worst = (exported * original.encode(texts, "document")).sum(axis=1).min()
    if not worst >= MIN_COSINE:
        raise ValueError(f"its int8 vectors are too far from the original's (cosine {worst:.3f})")


def main(name: str, folder: Path) -> None:
    try:
        original = TorchEncoder(name, device="cpu")
    except WhyerrError as error:
        (folder / "unavailable.txt").write_text(str(error), encoding="utf-8")
        return
    try:
        export(original, folder)
        check(original, folder)
    except OSError:
        raise  # A full disk is no verdict on the model, and must not be cached as one.
    except Exception as error:
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
        (folder / "unexportable.txt").write_text(reason, encoding="utf-8")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
