"""Runs any gaze engine, going only by its record."""

from collections.abc import Iterator, Sequence

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Tensor
from gazesdk.engines.decoding import GazeReading, decode_gaze
from gazesdk.engines.network import Network
from gazesdk.engines.record import EyePatches
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.regions import GazeCrop, cut, gaze_crop


def read_gaze(
    network: Network, frame: _core.Frame, fits: Sequence[Landmarks]
) -> Iterator[tuple[GazeReading, GazeCrop, dict[str, Tensor]]]:
    """For each face, its gaze in the upright view, with the crop and the outputs that it came from."""
    return read_crops(network, frame, [gaze_crop(network.record.input, fit) for fit in fits])


def read_crops(
    network: Network, frame: _core.Frame, crops: Sequence[GazeCrop]
) -> Iterator[tuple[GazeReading, GazeCrop, dict[str, Tensor]]]:
    record = network.record
    if isinstance(record.input.region, EyePatches):
        results = network.run_filled(
            lambda crop, slot: np.copyto(slot, cut(record.input, frame, crop)), crops
        )
    else:
        results = network.run(frame, [crop.to_frame for crop in crops])
    for crop, outputs in zip(crops, results, strict=True):
        seen = upright_gaze(network, crop, outputs)
        sigma = outputs["sigma"].item() if record.eye_state else max(seen.sigma, record.sigmas.face or 0)
        yield GazeReading(seen.yaw, seen.pitch, sigma), crop, outputs


def upright_gaze(network: Network, crop: GazeCrop, outputs: dict[str, Tensor]) -> GazeReading:
    """The network's answer, with the turn of its crop taken out."""
    seen = decode_gaze(network.record.output, outputs)
    yaw, pitch = _core.upright_angles(seen.yaw, seen.pitch, crop.slope)
    return GazeReading(yaw, pitch, seen.sigma)
