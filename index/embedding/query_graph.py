"""A leaner graph for queries, made from the export of a ModernBERT, such as the default model.

A query is so short that moving its numbers about takes a good part of its time.
"""

from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.helper import get_node_attr_value, make_attribute, make_node

Node = Any


def query_graph(export: Path) -> bytes:
    """Return the graph. Compare its vectors with the export's: not every model pools as assumed."""
    model = onnx.load(export)
    wiring = _Wiring(model.graph)
    attentions = [node for node in model.graph.node if node.op_type == "Attention"]
    for attention in attentions:
        _leave_heads_in_place(wiring, attention)
    _finish_first_token_only(wiring, attentions[-1])
    _drop_unused(model.graph)
    serialised: bytes = model.SerializeToString()
    return serialised


class _Wiring:
    """Which node made each value of the export, and which read it."""

    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self._producers = {name: node for node in graph.node for name in node.output}
        self._consumers: dict[str, list[Node]] = defaultdict(list)
        for node in graph.node:
            for name in node.input:
                self._consumers[name].append(node)

    def before(self, value: str, *kinds: str) -> Node:
        """Go back from a value through nodes of these kinds, and return the last."""
        for kind in kinds:
            node = _expect(self._producers.get(value), kind)
            value = node.input[0]
        return node

    def after(self, value: str, *kinds: str) -> Node:
        """Go forward from a value through nodes of these kinds, and return the last."""
        for kind in kinds:
            node = _expect(next(iter(self._consumers[value]), None), kind)
            value = node.output[0]
        return node


def _expect(node: Node, kind: str) -> Node:
    if node is None or node.op_type != kind:
        raise ValueError("the graph isn't a ModernBERT's")
    return node


def _leave_heads_in_place(wiring: _Wiring, attention: Node) -> None:
    """Give attention its heads side by side, which spares twelve steps of each layer."""
    queries, keys = (wiring.before(name, "RotaryEmbedding") for name in attention.input[:2])
    packed = wiring.before(attention.input[2], "Transpose", "Squeeze", "Slice", "Reshape").input[0]
    parts = [f"{packed}_{part}" for part in ("queries", "keys", "values")]
    wiring.graph.node.append(make_node("Split", [packed], parts, axis=2, num_outputs=3))
    queries.input[0], keys.input[0], attention.input[2] = parts
    del attention.input[3:]  # The mask: a query is shorter than a layer's window.
    heads = get_node_attr_value(queries, "num_heads")
    attention.attribute.extend(make_attribute(n, heads) for n in ("q_num_heads", "kv_num_heads"))
    joining = wiring.after(attention.output[0], "Transpose", "Reshape")
    attention.output[0], joining.output[0] = joining.output[0], f"{joining.output[0]}_unused"


def _finish_first_token_only(wiring: _Wiring, last_attention: Node) -> None:
    """Drop the other tokens after the last attention, as the vector is the first token's."""
    attended = last_attention.output[0]
    projection = wiring.after(attended, "DynamicQuantizeLinear")
    residual = wiring.after(projection.output[0], "MatMulInteger", "Cast", "Mul", "Add")
    for number, name in enumerate(["query_zero", "query_one"]):
        wiring.graph.initializer.append(onnx.numpy_helper.from_array(np.array([number]), name))
    for node in (projection, residual):
        every, first = node.input[0], f"{node.input[0]}_first"
        start_end_axis = ["query_zero", "query_one", "query_one"]
        wiring.graph.node.append(make_node("Slice", [every, *start_end_axis], [first]))
        node.input[0] = first


def _drop_unused(graph: Any) -> None:
    """Drop the nodes that no output needs, and sort the rest as ONNX requires."""
    nodes = list(graph.node)
    producers = {name: number for number, node in enumerate(nodes) for name in node.output}
    needs: dict[int, list[int]] = {}
    waiting = [producers[output.name] for output in graph.output]
    while waiting:
        if (number := waiting.pop()) not in needs:
            needs[number] = [producers[name] for name in nodes[number].input if name in producers]
            waiting += needs[number]
    del graph.node[:], graph.value_info[:]
    graph.node.extend(nodes[number] for number in TopologicalSorter(needs).static_order())
