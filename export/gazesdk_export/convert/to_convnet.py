"""Adds to an engine the copy of its layers that the core runs."""

import msgspec
import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray

from gazesdk.arrays import Tensor
from gazesdk.engines.convnet import LAYERS_KEY, Activation, Layer, Layers
from gazesdk_export.convert.graph import with_metadata


def widened(bfloat16: NDArray[np.uint16]) -> Tensor:
    return (bfloat16.astype(np.uint32) << 16).view(np.float32)


def _bfloat16(weights: ArrayLike) -> NDArray[np.uint16]:
    return ((np.asarray(weights, np.float32).view(np.uint32) + 0x8000) >> 16).astype(np.uint16)


def rounded(weights: ArrayLike) -> Tensor:
    """As the core keeps them. A graph's weights must be rounded alike, for the two to agree."""
    return widened(_bfloat16(weights))


def layer_of(
    weights: Tensor, bias: Tensor, activation: Activation = "none", stride: int = 1, padding: int = 0
) -> Layer:
    """`weights` are [outputs, inputs, rows, columns], or [outputs, inputs] for a dense layer."""
    kernels = weights.transpose(0, 2, 3, 1) if weights.ndim == 4 else weights[:, None, None]
    stored = _bfloat16(kernels).tobytes(), bias.astype(np.float32).tobytes()
    return Layer(kernels.shape, *stored, stride, padding, activation)


def with_layers(model: onnx.ModelProto, layers: Layers) -> onnx.ModelProto:
    return with_metadata(model, LAYERS_KEY, msgspec.json.encode(layers).decode())
