"""The core's own back end, for small engines that run on every frame. They carry their layers as metadata."""

import math
from collections.abc import Mapping
from typing import Final, Literal

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gazesdk import _core
from gazesdk.arrays import Tensor
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.record import Record
from gazesdk.engines.runner import Runner

LAYERS_KEY = "gazesdk_layers"
LAYERS_VERSION: Final = 1
TOLERANCE = 1e-3  # the two back ends differ only in the order of their sums

Activation = Literal["none", "relu", "exp", "gated", "binned"]  # as in csrc/convnet.h


class Layer(Struct, frozen=True):
    shape: tuple[int, int, int, int]  # outputs, rows, columns and inputs
    weights: bytes  # bfloat16
    bias: bytes  # float32
    stride: int
    padding: int
    activation: Activation

    def arrays(self) -> tuple[NDArray[np.uint16], Tensor]:
        weights = np.frombuffer(self.weights, np.uint16).reshape(self.shape)
        return weights, np.frombuffer(self.bias, np.float32)


class Layers(Struct, frozen=True):
    """The heads' answers, one after another, make up the record's outputs."""

    version: Literal[1]
    trunk: list[Layer]
    heads: list[Layer]


class ConvNetRunner:
    def __init__(self, layers: Layers, record: Record) -> None:
        trunk, heads = (
            [(*layer.arrays(), layer.stride, layer.padding, layer.activation) for layer in part]
            for part in (layers.trunk, layers.heads)
        )
        self.record, shapes = record, record.output_shapes
        self.run = network = _core.ConvNet(record.input.shape, trunk, heads)
        self.inputs, self.past = network.inputs, np.zeros((1, 0, 0), np.float32)
        parts = np.split(network.answers, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1])
        self.outputs: Mapping[str, Tensor] = {
            name: part.reshape(1, *shapes[name]) for name, part in zip(shapes, parts, strict=True)
        }


def layers_in(metadata: Mapping[str, str]) -> Layers | None:
    return msgspec.json.decode(metadata[LAYERS_KEY], type=Layers) if LAYERS_KEY in metadata else None


def fastest(graph: OnnxRunner) -> Runner:
    """The graph defines an engine. The layers are a copy, which goes stale if a tool edits the graph."""
    try:
        if (layers := layers_in(graph.metadata)) is None or graph.past.size:
            return graph
        own = ConvNetRunner(layers, graph.record)
    except (msgspec.DecodeError, TypeError, ValueError):
        return graph
    for runner in (graph, own):
        runner.inputs[:] = np.sin(np.arange(runner.inputs.size) ** 1.5).reshape(runner.inputs.shape)
        runner.run(1)
    agree = (np.allclose(own.outputs[name], row, TOLERANCE, TOLERANCE) for name, row in graph.outputs.items())
    return own if all(agree) else graph
