"""Runs any gaze engine, going only by its record."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gazesdk import _core
from gazesdk.arrays import Tensor, Transform
from gazesdk.engines.network import Network
from gazesdk.engines.record import Bins, EyeBand, Input, Output
from gazesdk.errors import EngineError
from gazesdk.face.keypoints import Fit


class GazeCrop(NamedTuple):
    to_frame: Transform
    slope: float  # degrees clockwise by which the crop is turned from the upright view


class GazeReading(NamedTuple):
    yaw: float
    pitch: float
    sigma: float


def gaze_crop(spec: Input, fit: Fit) -> GazeCrop:
    """Where an engine with this input looks."""
    if isinstance(spec.region, EyeBand):
        return GazeCrop(
            _core.eye_crop(fit.pose, spec.width, spec.height, spec.region.span), fit.pose.eye_slope
        )
    raise EngineError(f"a gaze engine cannot take the region {spec.region}")


def decode_gaze(spec: Output, outputs: dict[str, Tensor]) -> GazeReading:
    """The angles as the crop shows them, with the spread of the bins as `sigma`."""
    if isinstance(spec, Bins):
        (yaw, yaw_spread), (pitch, pitch_spread) = (
            _core.decode_bins(outputs[axis.name], axis.sign * axis.width, axis.sign * axis.offset)
            for axis in (spec.yaw, spec.pitch)
        )
        return GazeReading(yaw, pitch, math.hypot(yaw_spread, pitch_spread))
    raise EngineError(f"a gaze engine cannot give the output {spec}")


def read_gaze(
    network: Network, frame: _core.Frame, fits: Sequence[Fit]
) -> Iterator[tuple[GazeReading, GazeCrop, dict[str, Tensor]]]:
    """For each face, its gaze in the upright view, with the crop and the outputs that it came from."""
    record = network.record
    crops = [gaze_crop(record.input, fit) for fit in fits]
    for crop, outputs in zip(crops, network.run(frame, [crop.to_frame for crop in crops]), strict=True):
        seen = decode_gaze(record.output, outputs)
        yaw, pitch = _core.upright_angles(seen.yaw, seen.pitch, crop.slope)
        yield (
            GazeReading(yaw, pitch, outputs["sigma"].item() if record.eye_state else seen.sigma),
            crop,
            outputs,
        )
