"""Writes a network as the core's own back end reads it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor

from gazesdk.engines.convnet import VERSION, Activation, Contents, Layer
from gazesdk.engines.record import Record
from gazesdk.files import atomic_path


class Convolution(NamedTuple):
    weight: Tensor  # [outputs, inputs, rows, columns], or [outputs, inputs] for a dense layer
    bias: Tensor
    activation: Activation = "none"
    stride: int = 1
    padding: int = 0


def write_convnet(
    trunk: Sequence[Convolution], heads: Sequence[Convolution], record: Record, out: Path
) -> None:
    arrays: dict[str, Any] = {}
    layers = []
    for number, (weight, bias, activation, stride, padding) in enumerate([*trunk, *heads]):
        kernels = weight.permute(0, 2, 3, 1) if weight.ndim == 4 else weight[:, None, None]
        arrays[f"{number}.weight"] = kernels.detach().bfloat16().contiguous().view(torch.uint16).numpy()
        arrays[f"{number}.bias"] = bias.detach().numpy()
        layers.append(Layer(str(number), stride, padding, activation))
    contents = Contents(VERSION, record, layers[: len(trunk)], layers[len(trunk) :])
    with atomic_path(out) as partial, partial.open("wb") as file:
        np.savez(file, contents=np.array(msgspec.json.encode(contents)), **arrays)
