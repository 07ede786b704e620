"""Writes the bundled networks: in float, and the eye network in INT8 too."""

import copy
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import nn

from gazesdk.arrays import Tensor
from gazesdk.engines.loading import INT8_SUFFIX
from gazesdk.engines.network import cropper_for
from gazesdk.engines.onnx import MAY_SATURATE_KEY
from gazesdk.engines.record import Record
from gazesdk.files import atomic_path
from gazesdk_export.convert.graph import with_metadata
from gazesdk_export.convert.int8 import Int8
from gazesdk_export.convert.to_convnet import rounded, with_layers
from gazesdk_export.convert.to_onnx import to_onnx
from gazesdk_export.networks.bundled_engines import (
    EYE_RECORD,
    KEYPOINT_RECORD,
    EyeEngine,
    KeypointEngine,
    with_norms_folded,
)
from gazesdk_export.networks.eye_net import EyeNet
from gazesdk_export.networks.keypoint_net import KeypointNet

CALIBRATION_CROPS = 400
HEADROOM = 1.25  # a face unlike any in the calibration loses far more by clipping than by coarser steps


def write_eyes(model: EyeNet, crops: Tensor, out: Path) -> None:
    """`crops` are for calibration, as the module takes them."""
    inputs = HEADROOM * np.stack([cropper_for(EYE_RECORD.input).prepare(crop) for crop in crops])
    quantiser = Int8(_write_for_core(EyeEngine(model), EYE_RECORD, out), inputs, "cpu", may_saturate=True)
    twin = with_metadata(quantiser.convert(quantiser.layers), MAY_SATURATE_KEY, "1")
    _saved(twin, out.with_suffix(INT8_SUFFIX))


def write_keypoints(model: KeypointNet, out: Path) -> None:
    _write_for_core(KeypointEngine(model), KEYPOINT_RECORD, out)


def _write_for_core(engine: EyeEngine | KeypointEngine, record: Record, out: Path) -> onnx.ModelProto:
    """Returns the graph alone."""
    for weight in engine.parameters():
        if weight.ndim > 1:
            weight.data = torch.from_numpy(rounded(weight.detach().numpy()))
    graph = to_onnx(with_norms_folded(engine), record)
    _saved(with_layers(copy.deepcopy(graph), engine.layers()), out)
    return graph


def write_float(module: nn.Module, record: Record, out: Path) -> onnx.ModelProto:
    return _saved(to_onnx(with_norms_folded(module), record), out)


def _saved(model: onnx.ModelProto, path: Path) -> onnx.ModelProto:
    with atomic_path(path) as partial:
        onnx.save(model, partial)
    return model
