"""The core's own back end, for the two bundled networks that run on every frame."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from gazesdk import _core
from gazesdk.arrays import Tensor
from gazesdk.engines.record import Record
from gazesdk.versioned import decode_versioned

SUFFIX, VERSION = ".npz", 1

# "gated" halves the outputs: the first half, times the sigmoid of the second.
Activation = Literal["none", "relu", "exp", "gated"]


class Layer(Struct, frozen=True):
    """Its arrays are `NAME.weight`, in bfloat16 as [outputs, rows, columns, inputs], and `NAME.bias`."""

    name: str
    stride: int
    padding: int
    activation: Activation


class Contents(Struct, frozen=True):
    """JSON, in the file's array `contents`. There is a head for each of the record's outputs, in order."""

    version: int
    record: Record
    trunk: list[Layer]
    heads: list[Layer]


class ConvNetRunner:
    def __init__(self, path: Path) -> None:
        with np.load(path) as stored:
            contents = decode_versioned(stored["contents"].item(), Contents, VERSION, str(path), "network")
            trunk, heads = (
                [
                    (
                        stored[f"{one.name}.weight"],
                        stored[f"{one.name}.bias"],
                        one.stride,
                        one.padding,
                        one.activation,
                    )
                    for one in layers
                ]
                for layers in (contents.trunk, contents.heads)
            )
        self.record, shapes = contents.record, contents.record.output_shapes
        self.run = network = _core.ConvNet(self.record.input.shape, trunk, heads)
        self.inputs, self.past = network.inputs, np.zeros((1, 0, 0), np.float32)
        parts = np.split(network.answers, np.cumsum([math.prod(shape) for shape in shapes.values()])[:-1])
        self.outputs: Mapping[str, Tensor] = {
            name: part.reshape(1, *shapes[name]) for name, part in zip(shapes, parts, strict=True)
        }
