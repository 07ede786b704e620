"""Static INT8 with a scale for each filter, as Q/DQ nodes in the layout that the target runs fast.

ONNX Runtime's own quantiser calibrates again for each choice of layers, and takes no equalised levels.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, helper

from gazesdk.arrays import Tensor
from gazesdk.engines.reference import Target
from gazesdk_export.convert.equalise import equalise
from gazesdk_export.convert.graph import Graph, attribute
from gazesdk_export.convert.rounding import Patches
from gazesdk_export.convert.statistics import Levels, measure_levels, tap, widen

CLAMPS = ("Relu", "Clip")  # both back ends fold these into the layer before
TINY = 1e-12  # scales must be positive


class Rounded(NamedTuple):
    """A layer's weights in whole steps."""

    steps: Tensor
    scales: Tensor  # one for each filter
    axis: int  # of the filters
    bias: Tensor | None

    @property
    def values(self) -> Tensor:
        return self.steps * self.scales.reshape(-1, *[1] * (self.steps.ndim - 1 - self.axis))


class Int8:
    """Calibrates once, then gives a model for any choice of its `layers`."""

    def __init__(
        self, model: onnx.ModelProto, crops: Tensor, target: Target, may_saturate: bool = False
    ) -> None:
        """`may_saturate` prepares it for x86's fast kernels, which add pairs of products in 16 bits."""
        self._may_saturate = may_saturate
        graph = Graph(model)
        layers = {layer.name: layer for layer in _hidden_layers(graph)}
        self.layers = list(layers)
        equalise(
            graph, measure_levels(model, {layer.input[0] for layer in layers.values()}, _both_ways(crops))
        )
        self._model = graph.finish()

        self._layout = _CpuLayout if target == "cpu" else _TensorRTLayout
        self._levels: dict[str, Levels] = {}
        patches = {
            name: Patches(layer, graph.constants[layer.input[1]])
            for name, layer in layers.items()
            if layer.op_type == "Conv"
        }
        for values in tap(self._model, self._layout(graph, layers).activations(), _both_ways(crops)):
            widen(self._levels, values)
            for name, seen in patches.items():
                seen.add(values[layers[name].input[0]])
        self._rounded = {name: self._round(graph, layer, patches.get(name)) for name, layer in layers.items()}

    def convert(self, layers: Collection[str]) -> onnx.ModelProto:
        return self._layout(Graph(self._model), layers).apply(self._levels, self._rounded)

    trial = convert  # the Q/DQ nodes state their own rounding

    def _round(self, graph: Graph, layer: NodeProto, patches: Patches | None) -> Rounded:
        weights = graph.constants[layer.input[1]]
        axis = 0 if patches or attribute(layer, "transB", 0) else 1
        others = tuple(other for other in range(weights.ndim) if other != axis)
        bias = graph.bias(layer).ravel() if patches or any(layer.input[2:]) else None
        input_scale, input_zero = _unsigned_grid(self._levels[layer.input[0]])
        # After a ReLU most inputs are small. A signed input lies around 128, and needs 7-bit weights.
        largest = 63 if self._may_saturate and input_zero else 127
        scales = np.maximum(np.abs(weights).max(axis=others) / largest, TINY)
        if bias is not None:
            # A filter of almost no weight would push its bias past 32 bits.
            scales = np.maximum(scales, np.abs(bias) / input_scale / 2**30)
        if patches:
            steps, scales, shift = patches.rounded(scales)
            return Rounded(steps, scales, axis, graph.bias(layer) - shift)
        return Rounded(np.rint(weights / np.expand_dims(scales, others)), scales, axis, bias)


def _both_ways(crops: Tensor) -> Iterator[Tensor]:
    """A mirrored face is as likely a face, and covers the side that the images may lack."""
    for crop in crops:
        yield crop
        yield np.ascontiguousarray(crop[..., ::-1])


def _unsigned_grid(levels: Levels) -> tuple[np.float32, np.uint8]:
    low, high = min(levels.low.min(), 0), max(levels.high.max(), 0)
    scale = np.float32(max((high - low) / 255, TINY))
    return scale, np.uint8(round(-low / scale))


def _hidden_layers(graph: Graph) -> list[NodeProto]:
    """Every layer but the last matrix products. Those cost little time, and their error is not averaged."""
    layers: list[NodeProto] = []
    feeds_a_layer: set[str] = set()
    for node in reversed(graph.nodes):
        is_hidden, is_layer = not feeds_a_layer.isdisjoint(node.output), graph.is_layer(node)
        if is_layer and (is_hidden or node.op_type == "Conv"):
            layers.append(node)
        if is_layer or is_hidden:
            feeds_a_layer.update(node.input)
    return layers[::-1]


class _Layout:
    def __init__(self, graph: Graph, layers: Collection[str]) -> None:
        self.graph = graph
        self.layers = {node.name: node for node in graph.nodes if node.name in layers}
        self.nodes: list[NodeProto] = []

    def add(self, operator: str, inputs: list[str], output: str, axis: int | None = None) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [output], f"{operator}:{output}", axis=axis))
        return output

    def grid(self, name: str, scale: Tensor | np.float32, zero: np.integer) -> list[str]:
        zeros = np.full(scale.shape, zero)
        return [self.graph.constant(f"{name}/scale", scale), self.graph.constant(f"{name}/zero", zeros)]

    def pair(self, tensor: str, grid: list[str], output: str, axis: int | None = None) -> str:
        integers = self.add("QuantizeLinear", [tensor, *grid], f"{output}/integers", axis)
        return self.add("DequantizeLinear", [integers, *grid], output, axis)

    def finish(self) -> onnx.ModelProto:
        self.graph.nodes = self.nodes
        return self.graph.finish()


class _CpuLayout(_Layout):
    """Unsigned activations, quantised where they are made, and integer biases: each layer a QLinearConv."""

    def activations(self) -> dict[str, str]:
        """The tensors to quantise, each with the tensor whose scale it takes."""
        tensors = {layer.input[0]: layer.input[0] for layer in self.layers.values()}
        for node in self.graph.nodes:
            passes_integers = node.op_type in ("Add", "MaxPool") and all(
                name in tensors for name in node.input
            )
            if node.name not in self.layers and not passes_integers:
                continue
            after = self.graph.sole_consumer(node.output[0])
            output = after.output[0] if after and after.op_type in CLAMPS else node.output[0]
            if node.op_type == "MaxPool":
                tensors[node.output[0]] = tensors[node.input[0]]
            elif output not in self.graph.outputs:
                tensors[output] = output
        return tensors

    def apply(self, levels: dict[str, Levels], rounded: dict[str, Rounded]) -> onnx.ModelProto:
        grids = {tensor: _unsigned_grid(levels[source]) for tensor, source in self.activations().items()}
        for tensor in grids:
            if tensor not in self.graph.producers:
                self._quantise(tensor, *grids[tensor])
        for node in self.graph.nodes:
            if node.name in self.layers:
                self._quantise_weights(node, rounded[node.name], grids[node.input[0]][0])
            node.input[:] = [f"{name}/rounded" if name in grids else name for name in node.input]
            self.nodes.append(node)
            for tensor in node.output:
                if tensor in grids:
                    self._quantise(tensor, *grids[tensor])
        return self.finish()

    def _quantise(self, tensor: str, scale: np.float32, zero: np.uint8) -> None:
        self.pair(tensor, self.grid(tensor, scale, zero), f"{tensor}/rounded")

    def _quantise_weights(self, layer: NodeProto, rounded: Rounded, input_scale: np.float32) -> None:
        steps, scales, axis, bias = rounded
        layer.input[1] = self._stored(f"{layer.name}/weights", steps, scales, np.int8(0), axis)
        if bias is not None:
            scales = scales * input_scale
            layer.input[2:] = [
                self._stored(f"{layer.name}/bias", np.rint(bias / scales), scales, np.int32(0), 0)
            ]

    def _stored(self, name: str, steps: Tensor, scales: Tensor, zero: np.integer, axis: int) -> str:
        integers = self.graph.constant(f"{name}/integers", steps.astype(zero.dtype))
        return self.add(
            "DequantizeLinear", [integers, *self.grid(name, scales, zero)], f"{name}/rounded", axis
        )


class _TensorRTLayout(_Layout):
    """Signed and symmetric, a pair before each consumer, float weights behind a pair, and float biases."""

    def activations(self) -> set[str]:
        return {node.input[index] for node in self.graph.nodes for index in self._quantised_inputs(node)}

    def apply(self, levels: dict[str, Levels], rounded: dict[str, Rounded]) -> onnx.ModelProto:
        inputs = [self._quantised_inputs(node) for node in self.graph.nodes]
        for node, indices in zip(self.graph.nodes, inputs, strict=True):
            if node.name in self.layers:
                self._quantise_weights(node, rounded[node.name])
            for index in indices:
                name = f"{node.name}/input"
                scale = np.float32(max(levels[node.input[index]].reach.max() / 127, TINY))
                node.input[index] = self.pair(node.input[index], self.grid(name, scale, np.int8(0)), name)
            self.nodes.append(node)
        return self.finish()

    def _quantised_inputs(self, node: NodeProto) -> list[int]:
        if node.name in self.layers:
            return [0]
        if node.op_type == "Add" and all(name in self.graph.producers for name in node.input):
            # With its shortcut in INT8, TensorRT fuses a residual sum into the convolution.
            for index, name in enumerate(node.input):
                if self.graph.producers[name].name in self.layers and self.graph.sole_consumer(name):
                    return [1 - index]
        return []

    def _quantise_weights(self, layer: NodeProto, rounded: Rounded) -> None:
        name = f"{layer.name}/weights"
        floats = self.graph.constant(f"{name}/float", rounded.values)
        layer.input[1] = self.pair(floats, self.grid(name, rounded.scales, np.int8(0)), name, rounded.axis)
        if rounded.bias is not None:
            layer.input[2:] = [self.graph.constant(f"{layer.name}/bias", rounded.bias)]
