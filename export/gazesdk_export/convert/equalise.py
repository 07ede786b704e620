"""Evens out the channels between two convolutions, which must share one INT8 scale.

Relu(x / s) = Relu(x) / s, so a factor moves from one layer's outputs to the next one's inputs and the float
result stays the same (Nagel et al. 2019, "Data-free quantization").
"""

import numpy as np
from onnx import NodeProto

from gazesdk.arrays import Tensor
from gazesdk_export.convert.graph import Graph
from gazesdk_export.convert.statistics import Levels

# A channel that is this much quieter than the loudest is raised no further: other faces may wake it.
MAX_GAIN = 128.0
# Where a filter reads several channels, its weights share a scale too. They take this much of the unevenness.
TO_WEIGHTS = 0.9


def equalise(graph: Graph, levels: dict[str, Levels]) -> None:
    for first in graph.nodes:
        if first.op_type != "Conv" or not graph.is_layer(first):
            continue
        between = first.output[0]
        second = graph.sole_consumer(between)
        if second and second.op_type == "Relu":
            between = second.output[0]
            second = graph.sole_consumer(between)
        if second and second.op_type == "Conv" and graph.is_layer(second) and between in levels:
            _move_factors(graph, first, second, levels[between].reach)


def _move_factors(graph: Graph, first: NodeProto, second: NodeProto, reach: Tensor) -> None:
    weights = graph.constants[second.input[1]]
    groups = len(reach) // weights.shape[1]
    grouped = weights.reshape(groups, len(weights) // groups, weights.shape[1], -1)
    factors = _share_of_largest(reach)
    if weights.shape[1] > 1:
        relative = np.abs(grouped) / np.maximum(np.abs(grouped).max(axis=(2, 3), keepdims=True), 1e-30)
        use = _share_of_largest(np.sqrt((relative**2).mean(axis=(1, 3))).ravel())
        factors = factors**TO_WEIGHTS / use ** (1 - TO_WEIGHTS)
    scaled = (grouped * factors.reshape(groups, 1, -1, 1)).reshape(weights.shape)
    second.input[1] = graph.constant(second.input[1], scaled)
    first.input[1:] = [
        graph.constant(first.input[1], graph.constants[first.input[1]] / factors[:, None, None, None]),
        graph.constant(f"{first.name}/bias", graph.bias(first) / factors),
    ]


def _share_of_largest(values: Tensor) -> Tensor:
    return np.asarray(np.maximum(values / max(float(values.max()), 1e-30), 1 / MAX_GAIN), np.float32)
