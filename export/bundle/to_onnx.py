"""Writes a TFLite graph as ONNX, in the form that ONNX Runtime runs fastest.

ONNX Runtime keeps convolutions in a blocked memory layout and leaves it, at the cost of two copies, for
PRelu, Pad and channel counts that do not fill a block. So every feature map is widened to whole blocks
with zero channels, and those two operators become convolutions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import onnx
import tflite
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from bundle.tflite_graph import Graph, Operator

CHANNEL_BLOCK = 16
OPSET = 17  # the newest that TensorRT 8.6 parses
IR_VERSION = 8


@dataclass(frozen=True)
class _Value:
    name: str
    channels: int  # as stored, zero channels included; 0 once the value has left NCHW
    pads: tuple[int, int, int, int] = (0, 0, 0, 0)  # owed to the next convolution: top, left, bottom, right


def convert(
    graph: Graph, outputs: Mapping[str, Sequence[int]], columns: Sequence[int] = ()
) -> onnx.ModelProto:
    """`outputs` names the graph's outputs in order and gives their shapes, less the batch axis.

    With `columns`, the first is cut down to those.
    """
    writer = _Writer(graph)
    for operator in graph.operators:
        writer.values[operator.output] = getattr(writer, operator.kind.lower())(operator)
    if columns:
        writer.keep_columns(graph.outputs[0], columns)
    for tensor, (name, shape) in zip(graph.outputs, outputs.items(), strict=True):
        writer.nodes.append(helper.make_node("Identity", [writer.reshaped(tensor, shape)], [name]))
    _, height, width, channels = graph.shapes[graph.input]

    def batched(name: str, shape: Sequence[int]) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", *shape])

    body = helper.make_graph(
        writer.nodes,
        "gazesdk",
        [batched("image", (channels, height, width))],
        [batched(name, shape) for name, shape in outputs.items()],
        writer.initializers,
    )
    return helper.make_model(body, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION)


def _whole_blocks(channels: int) -> int:
    return -(-channels // CHANNEL_BLOCK) * CHANNEL_BLOCK


def _widened(array: NDArray[Any], *sizes: int) -> NDArray[np.float32]:
    """`array` with zeros appended along its leading axes."""
    widened = np.zeros((*sizes, *array.shape[len(sizes) :]), np.float32)
    widened[tuple(map(slice, array.shape))] = array
    return widened


class _Writer:
    """One method per TFLite operator, named after it."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: list[onnx.NodeProto] = []
        self.initializers: list[onnx.TensorProto] = []
        self.values = {graph.input: _Value("image", graph.shapes[graph.input][3])}

    def conv_2d(self, operator: Operator) -> _Value:
        source = self.values[operator.inputs[0]]
        weight = self.graph.constants[operator.inputs[1]].transpose(0, 3, 1, 2)
        return self._convolution(operator, _widened(weight, _whole_blocks(len(weight)), source.channels), 1)

    def depthwise_conv_2d(self, operator: Operator) -> _Value:
        channels = self.values[operator.inputs[0]].channels
        weight = self.graph.constants[operator.inputs[1]].transpose(3, 0, 1, 2)
        return self._convolution(operator, _widened(weight, channels), channels)

    def relu(self, operator: Operator) -> _Value:
        source = self._settled(operator.inputs[0])
        return _Value(self._node("Relu", source.name), source.channels)

    def prelu(self, operator: Operator) -> _Value:
        # PRelu(x) = x + (1 - a) Relu(-x): two passes, since the Relu and the Add fuse into the convolutions.
        source = self._settled(operator.inputs[0])
        slope = _widened(self.graph.constants[operator.inputs[1]].ravel(), source.channels)
        negative_part = self._node("Relu", self._scaled(source.name, -np.ones_like(slope)))
        return _Value(self._node("Add", self._scaled(negative_part, 1 - slope), source.name), source.channels)

    def add(self, operator: Operator) -> _Value:
        first, second = map(self._settled, operator.inputs)
        return self._activated(operator, self._node("Add", first.name, second.name), first.channels)

    def max_pool_2d(self, operator: Operator) -> _Value:
        source, options = self._settled(operator.inputs[0]), operator.options
        pooled = self._node(
            "MaxPool",
            source.name,
            kernel_shape=[options.FilterHeight(), options.FilterWidth()],
            strides=[options.StrideH(), options.StrideW()],
        )
        return self._activated(operator, pooled, source.channels)

    def pad(self, operator: Operator) -> _Value:
        source = self._settled(operator.inputs[0])
        _, (top, bottom), (left, right), (_, added) = self.graph.constants[operator.inputs[1]].tolist()
        channels = _whole_blocks(self.graph.shapes[operator.output][3])
        if added and channels != source.channels:
            copy = np.eye(channels, source.channels, dtype=np.float32)[:, :, None, None]
            source = _Value(self._node("Conv", source.name, copy), channels)
        return replace(source, pads=(top, left, bottom, right))

    def resize_bilinear(self, operator: Operator) -> _Value:
        source = self._settled(operator.inputs[0])
        factor = self.graph.shapes[operator.output][1] / self.graph.shapes[operator.inputs[0]][1]
        mode = "half_pixel" if operator.options.HalfPixelCenters() else "asymmetric"
        scales = np.array([1, 1, factor, factor], np.float32)
        resized = self._node(
            "Resize", source.name, "", scales, mode="linear", coordinate_transformation_mode=mode
        )
        return _Value(resized, source.channels)

    def depth_to_space(self, operator: Operator) -> _Value:
        spread = self._node(
            "DepthToSpace", self._narrowed(operator.inputs[0]), blocksize=operator.options.BlockSize()
        )
        return _Value(spread, self.graph.shapes[operator.output][3])

    def reshape(self, operator: Operator) -> _Value:
        return _Value(self.reshaped(operator.inputs[0], self.graph.shapes[operator.output][1:]), 0)

    def concatenation(self, operator: Operator) -> _Value:
        names = [self._settled(tensor).name for tensor in operator.inputs]
        return _Value(self._node("Concat", *names, axis=operator.options.Axis()), 0)

    def mean(self, operator: Operator) -> _Value:
        return _Value(
            self._node("Flatten", self._node("GlobalAveragePool", self._narrowed(operator.inputs[0]))), 0
        )

    def fully_connected(self, operator: Operator) -> _Value:
        weight, bias = (self.graph.constants[tensor] for tensor in operator.inputs[1:])
        return _Value(self._node("Gemm", self.values[operator.inputs[0]].name, weight, bias, transB=1), 0)

    def logistic(self, operator: Operator) -> _Value:
        return _Value(self._node("Sigmoid", self.values[operator.inputs[0]].name), 0)

    def keep_columns(self, tensor: int, columns: Sequence[int]) -> None:
        self.values[tensor] = _Value(
            self._node("Gather", self.values[tensor].name, np.array(columns, np.int64), axis=2), 0
        )

    def reshaped(self, tensor: int, shape: Sequence[int]) -> str:
        """The tensor in TFLite's own element order, under a new shape."""
        name = self.values[tensor].name
        if self.values[tensor].channels:
            name = self._node("Transpose", self._narrowed(tensor), perm=[0, 2, 3, 1])
        return self._node("Reshape", name, np.array([-1, *shape], np.int64))

    def _convolution(self, operator: Operator, weight: NDArray[np.float32], groups: int) -> _Value:
        source, options = self.values[operator.inputs[0]], operator.options
        strides = (options.StrideH(), options.StrideW())
        pads = np.array(source.pads)
        if options.Padding() == tflite.Padding.SAME:
            size = np.array(self.graph.shapes[operator.inputs[0]][1:3])
            reach = (np.array(self.graph.shapes[operator.output][1:3]) - 1) * strides + weight.shape[2:]
            missing = np.maximum(reach - size, 0)
            pads += [*(missing // 2), *(missing - missing // 2)]
        bias = _widened(self.graph.constants[operator.inputs[2]], len(weight))
        name = self._node(
            "Conv", source.name, weight, bias, strides=strides, pads=pads.tolist(), group=groups
        )
        return self._activated(operator, name, len(weight))

    def _activated(self, operator: Operator, name: str, channels: int) -> _Value:
        activation = operator.options.FusedActivationFunction()
        if activation == tflite.ActivationFunctionType.RELU:
            name = self._node("Relu", name)
        elif activation == tflite.ActivationFunctionType.RELU6:
            name = self._node("Clip", name, np.array(0, np.float32), np.array(6, np.float32))
        elif activation != tflite.ActivationFunctionType.NONE:
            raise NotImplementedError(f"fused TFLite activation {activation}")
        return _Value(name, channels)

    def _scaled(self, name: str, factors: NDArray[np.float32]) -> str:
        return self._node("Conv", name, factors.reshape(-1, 1, 1, 1), group=len(factors))

    def _settled(self, tensor: int) -> _Value:
        if any(self.values[tensor].pads):
            raise NotImplementedError("spatial padding that no convolution follows")
        return self.values[tensor]

    def _narrowed(self, tensor: int) -> str:
        """The tensor without its zero channels."""
        source, channels = self._settled(tensor), self.graph.shapes[tensor][3]
        if source.channels == channels:
            return source.name
        return self._node("Slice", source.name, *(np.array([bound], np.int64) for bound in (0, channels, 1)))

    def _node(self, kind: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        output = f"{kind.lower()}_{len(self.nodes)}"
        names = [item if isinstance(item, str) else f"{output}_{slot}" for slot, item in enumerate(inputs)]
        self.initializers += [
            numpy_helper.from_array(item, name)
            for item, name in zip(inputs, names, strict=True)
            if not isinstance(item, str)
        ]
        self.nodes.append(helper.make_node(kind, names, [output], name=output, **attributes))
        return output
