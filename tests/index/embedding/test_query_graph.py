"""Queries run on a leaner graph where the model allows it, and on the export where it doesn't."""

import json

import onnx
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

from index.embedding import DEFAULT_MODEL, cache
from index.embedding.onnx_encoder import OnnxEncoder


def test_the_default_model_has_one_that_gives_the_same_vectors(encoder):
    texts = ["x", "why is my pod pending?", "the disk is full again, and " * 7]
    same = (encoder.encode(texts, "query") * encoder.encode(texts, "document")).sum(axis=1)
    assert same.min() > 0.998
    graphs = cache.find(DEFAULT_MODEL, None).glob("queries-*.onnx")
    assert any(graph.stat().st_size for graph in graphs)


def test_another_kind_of_model_answers_from_its_export(encoder, tmp_path):
    graph = make_graph(
        [make_node("Cast", ["input_ids"], ["vector"], to=onnx.TensorProto.FLOAT)],
        "echo",
        [make_tensor_value_info("input_ids", onnx.TensorProto.INT64, [None, None])],
        [make_tensor_value_info("vector", onnx.TensorProto.FLOAT, [None, None])],
    )
    model = make_model(graph, opset_imports=[make_opsetid("", 20)], ir_version=10)
    onnx.save(model, tmp_path / "model.onnx")
    (tmp_path / "tokenizer.json").symlink_to(cache.find(DEFAULT_MODEL, None) / "tokenizer.json")
    settings = {"scale": [0, 1], "prompts": {"query": "", "document": ""}, "max_tokens": 64}
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    echo = OnnxEncoder(tmp_path)
    assert (echo.encode(["a pod"], "query") == echo.encode(["a pod"], "document")).all()
    assert [graph.stat().st_size for graph in tmp_path.glob("queries-*.onnx")] == [0]
