"""Looks things up in an ONNX graph, and edits a copy of it."""

import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnx
import onnxruntime
from numpy.typing import ArrayLike, NDArray
from onnx import NodeProto, helper, numpy_helper

from gazesdk.engines.onnx import FATAL_ONLY

OPSET = 17  # the newest that TensorRT 8.6 parses
IR_VERSION = 8
WEIGHTED = ("Conv", "Gemm", "MatMul")
_Value = TypeVar("_Value")


class Graph:
    """Edit `nodes` and add constants; `finish` gives the model, less whatever is no longer used."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self._model = model
        self.nodes = [NodeProto.FromString(node.SerializeToString()) for node in model.graph.node]
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        self.outputs = [output.name for output in model.graph.output]
        self.producers = {name: node for node in self.nodes for name in node.output}
        self.consumers: defaultdict[str, list[NodeProto]] = defaultdict(list)
        for node in self.nodes:
            for name in node.input:
                self.consumers[name].append(node)

    def sole_consumer(self, tensor: str) -> NodeProto | None:
        consumers = self.consumers[tensor]
        return consumers[0] if len(consumers) == 1 and tensor not in self.outputs else None

    def is_layer(self, node: NodeProto) -> bool:
        """Whether the node applies fixed float weights to a tensor."""
        if node.op_type not in WEIGHTED or node.input[0] in self.constants:
            return False
        weights = self.constants.get(node.input[1])
        return (
            weights is not None
            and weights.dtype == np.float32
            and weights.ndim == (4 if node.op_type == "Conv" else 2)
            and all(name in self.constants for name in node.input[2:] if name)
        )

    def bias(self, convolution: NodeProto) -> NDArray[np.float32]:
        if any(convolution.input[2:]):
            return self.constants[convolution.input[2]]
        return np.zeros(len(self.constants[convolution.input[1]]), np.float32)

    def constant(self, name: str, value: ArrayLike) -> str:
        """Adds a constant under a free name. The old one may be shared, so it is never changed."""
        while name in self.constants:
            name += "_"
        self.constants[name] = np.asarray(value)
        return name

    def finish(self) -> onnx.ModelProto:
        used = {name for node in self.nodes for name in _inputs_within(node)}.union(self.outputs)
        source = self._model.graph
        tensors = [
            numpy_helper.from_array(value, name) for name, value in self.constants.items() if name in used
        ]
        inputs = [value for value in source.input if value.name not in self.constants]
        graph = helper.make_graph(self.nodes, source.name or "engine", inputs, source.output, tensors)
        domains = {"", *(node.domain for node in self.nodes)}
        opsets = [opset for opset in self._model.opset_import if opset.domain in domains]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="gazesdk")
        model.metadata_props.extend(self._model.metadata_props)
        return model


def attribute(node: NodeProto, name: str, default: _Value) -> _Value:
    return next(
        (helper.get_attribute_value(found) for found in node.attribute if found.name == name), default
    )


def with_metadata(model: onnx.ModelProto, key: str, value: str) -> onnx.ModelProto:
    helper.set_model_props(model, {entry.key: entry.value for entry in model.metadata_props} | {key: value})
    return model


def with_outputs(model: onnx.ModelProto, names: Sequence[str]) -> onnx.ModelProto:
    """The model with these outputs alone, in this order, and only the nodes that lead to them."""
    graph, needed, kept = Graph(model), set(names), []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.output):
            needed.update(filter(None, _inputs_within(node)))
            kept.append(node)
    graph.nodes = kept[::-1]
    pruned, outputs = graph.finish(), {value.name: value for value in model.graph.output}
    del pruned.graph.output[:]
    pruned.graph.output.extend(outputs[name] for name in names)
    return pruned


def with_offsets(model: onnx.ModelProto, offsets: Mapping[str, NDArray[np.float32]]) -> onnx.ModelProto:
    """The model with a constant added to each of these outputs."""
    graph = Graph(model)
    for node in graph.nodes:
        for names in (node.input, node.output):
            names[:] = [f"{name}/shifted" if name in offsets else name for name in names]
    for name, offset in offsets.items():
        graph.nodes.append(
            helper.make_node("Add", [f"{name}/shifted", graph.constant(f"{name}/offset", offset)], [name])
        )
    return graph.finish()


def opset_of(model: onnx.ModelProto) -> int:
    return max((opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")), default=0)


def simplified(model: onnx.ModelProto) -> onnx.ModelProto:
    """Constants and batch normalisation folded, in standard operators, with a unique name on each node."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL_ONLY
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "simplified.onnx"))
        onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        graph = Graph(onnx.load(options.optimized_model_filepath))
    for node in graph.nodes:
        node.name = f"{node.op_type}:{node.output[0]}"
    return graph.finish()


def _inputs_within(node: NodeProto) -> list[str]:
    """A branch or a loop's body may use constants of the graph around it."""
    inner = (inner for found in node.attribute for inner in found.g.node)
    return [*node.input, *(name for child in inner for name in _inputs_within(child))]
