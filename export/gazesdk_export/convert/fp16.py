"""FP16, written into the graph, as TensorRT 11 requires. Inputs and outputs stay 32-bit."""

from collections.abc import Collection

import numpy as np
import onnx
from onnxruntime.transformers.float16 import convert_float_to_float16
from onnxruntime.transformers.onnx_model import OnnxModel

from gazesdk.arrays import Tensor
from gazesdk_export.convert.graph import Graph, attribute
from gazesdk_export.convert.statistics import measure_levels

SAFE_REACH = 65504 / 8  # leaves room below FP16's largest value for faces that calibration did not see


class Fp16:
    """Gives a model for any choice of its `layers`. Nodes whose values could overflow always stay 32-bit."""

    def __init__(self, model: onnx.ModelProto, crops: Tensor) -> None:
        self._model = model
        graph = Graph(model)
        levels = measure_levels(
            model, (graph.producers.keys() | graph.consumers.keys()) - graph.constants.keys() - {""}, crops
        )
        reach = {name: found.reach.max() for name, found in levels.items()}
        reach |= {
            name: np.abs(value).max(initial=0)
            for name, value in graph.constants.items()
            if value.dtype == np.float32
        }
        self._floats = set(reach)
        self._too_large = [
            node.name
            for node in graph.nodes
            if any(reach.get(name, 0) > SAFE_REACH for name in (*node.input, *node.output))
        ]
        self.layers = [
            node.name for node in graph.nodes if graph.is_layer(node) and node.name not in self._too_large
        ]

    def convert(self, layers: Collection[str]) -> onnx.ModelProto:
        halved = convert_float_to_float16(
            Graph(self._model).finish(), keep_io_types=True, node_block_list=self._kept(layers)
        )
        _drop_round_trips(halved)
        OnnxModel.graph_topological_sort(halved.graph)
        return Graph(halved).finish()

    def trial(self, layers: Collection[str]) -> onnx.ModelProto:
        """The float graph with FP16's rounding written out. x86 runs an FP16 graph in 32 bits, hiding it."""
        graph, kept = Graph(self._model), self._kept(layers)
        nodes, rounded = [], {}
        for node in graph.nodes:
            for index, name in enumerate(node.input):
                maker = graph.producers.get(name)
                if name in self._floats and (node.name not in kept or (maker and maker.name not in kept)):
                    if name not in rounded:
                        rounded[name] = f"{name}/rounded"
                        nodes += _round_trip(name, rounded[name])
                    node.input[index] = rounded[name]
            nodes.append(node)
            for index, name in enumerate(node.output):
                if name in graph.outputs and not graph.consumers[name] and node.name not in kept:
                    node.output[index] = f"{name}/exact"
                    nodes += _round_trip(node.output[index], name)
        graph.nodes = nodes
        return graph.finish()

    def _kept(self, layers: Collection[str]) -> list[str]:
        """The nodes that stay 32-bit. Those between layers follow the layer before them."""
        kept, graph = set(self._too_large), Graph(self._model)
        for node in graph.nodes:
            makers = [graph.producers[name].name for name in node.input if name in graph.producers]
            if node.name not in layers if graph.is_layer(node) else kept.issuperset(makers):
                kept.add(node.name)
        return sorted(kept)


def _round_trip(tensor: str, output: str) -> list[onnx.NodeProto]:
    return [
        onnx.helper.make_node("Cast", [tensor], [f"{output}/16"], to=onnx.TensorProto.FLOAT16),
        onnx.helper.make_node("Cast", [f"{output}/16"], [output], to=onnx.TensorProto.FLOAT),
    ]


def _drop_round_trips(model: onnx.ModelProto) -> None:
    """The converter casts down and up again between two 32-bit nodes, which would overflow all the same."""
    graph = Graph(model)

    def source(tensor: str, to: int) -> str | None:
        node = graph.producers.get(tensor)
        return node.input[0] if node and node.op_type == "Cast" and attribute(node, "to", 0) == to else None

    for node in model.graph.node:
        halved = node.op_type == "Cast" and source(node.output[0], onnx.TensorProto.FLOAT)
        if halved and (exact := source(halved, onnx.TensorProto.FLOAT16)):
            node.input[0] = exact
    used = {name for node in model.graph.node for name in node.input}.union(graph.outputs)
    for index in reversed(range(len(model.graph.node))):
        if model.graph.node[index].op_type == "Cast" and model.graph.node[index].output[0] not in used:
            del model.graph.node[index]
