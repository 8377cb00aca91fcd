"""Export a model to int8 ONNX: `python -m index.embedding.export SOURCE_AS_JSON FOLDER`.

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

from index.embedding import calibration
from index.embedding.onnx_encoder import OnnxEncoder
from index.embedding.revisions import Source
from index.embedding.torch_encoder import TorchEncoder
from index.errors import WhyerrError

MIN_COSINE = 0.97
# 23 has attention as one operator, which runs a seventh faster, but not every model exports to it.
OPSETS = (23, 20)


class _WholeModel(torch.nn.Module):  # type: ignore[misc]
    """Pooling and normalising go into the graph, so the runtime needs no model-specific code."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.rotary = any("rotary" in name for name, _ in model.named_modules())

    def forward(self, input_ids: Any) -> Any:
        features = {"input_ids": input_ids, "attention_mask": torch.ones_like(input_ids)}
        if self.rotary:  # ONNX's operator for rotary positions wants them for each row of a batch.
            features["position_ids"] = features["attention_mask"].cumsum(dim=1) - 1
        output = self.model(features)
        return torch.nn.functional.normalize(output["sentence_embedding"], dim=1)


def export(original: TorchEncoder, folder: Path, opset: int) -> None:
    tokenizer = original.model.tokenizer
    graph = torch.onnx.export(
        _WholeModel(original.model).eval(),
        (tokenizer(calibration.DOCUMENTS[:1] * 2, return_tensors="pt")["input_ids"],),
        input_names=["input_ids"],
        dynamic_shapes=({0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC},),
        dynamo=True,
        opset_version=opset,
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
    }
    (folder / "settings.json").write_text(json.dumps(settings))


def check(original: TorchEncoder, folder: Path) -> None:
    texts = [*calibration.QUESTIONS * 2, *calibration.DOCUMENTS, " ".join(calibration.DOCUMENTS)]
    exported = OnnxEncoder(folder).encode(texts, "document")
    worst = (exported * original.encode(texts, "document")).sum(axis=1).min()
    if not worst >= MIN_COSINE:
        raise ValueError(f"its int8 vectors are too far from the original's (cosine {worst:.3f})")


def main(source: Source, folder: Path) -> None:
    try:
        original = TorchEncoder(source, device="cpu")
    except WhyerrError as error:
        (folder / "unavailable.txt").write_text(str(error), encoding="utf-8")
        return
    for opset in OPSETS:
        try:
            export(original, folder, opset)
            check(original, folder)
            return
        except (OSError, MemoryError):
            raise  # A lack of room is no verdict on the model, and must not be cached as one.
        except Exception as error:
            reason = (str(error).strip().splitlines() or [type(error).__name__])[0]
    for file in folder.iterdir():
        file.unlink()
    (folder / "unexportable.txt").write_text(reason, encoding="utf-8")


if __name__ == "__main__":
    main(Source(*json.loads(sys.argv[1])), Path(sys.argv[2]))
