"""Writes a bundled network in float, which a GPU builds from, and if asked in INT8 for the CPU too."""

import copy
import itertools
from pathlib import Path

import onnx
from torch import nn

from gazesdk.arrays import Tensor
from gazesdk.engines.loading import INT8_SUFFIX
from gazesdk.engines.record import Record
from gazesdk.files import atomic_path
from gazesdk_export.convert.int8 import Int8
from gazesdk_export.convert.to_onnx import to_onnx

CALIBRATION_CROPS = 400


def write_float(module: nn.Module, record: Record, out: Path) -> onnx.ModelProto:
    return _saved(to_onnx(_folded(module), record), out)


def write_bundled(module: nn.Module, record: Record, crops: Tensor, out: Path) -> None:
    quantiser = Int8(write_float(module, record, out), crops, "cpu")
    # With one channel to read, the first layer is slower in INT8.
    _saved(quantiser.convert(quantiser.layers[1:]), out.with_suffix(INT8_SUFFIX))


def _saved(model: onnx.ModelProto, path: Path) -> onnx.ModelProto:
    with atomic_path(path) as partial:
        onnx.save(model, partial)
    return model


def _folded(module: nn.Module) -> nn.Module:
    """A copy with the dense layers' batch normalisation in their weights: the exporter leaves it apart."""
    module = copy.deepcopy(module).eval()
    for layers in module.modules():
        if isinstance(layers, nn.Sequential):
            for index, (layer, norm) in enumerate(itertools.pairwise(list(layers))):
                if isinstance(layer, nn.Linear) and isinstance(norm, nn.BatchNorm1d):
                    layers[index], layers[index + 1] = (
                        nn.utils.fuse_linear_bn_eval(layer, norm),
                        nn.Identity(),
                    )
    return module
