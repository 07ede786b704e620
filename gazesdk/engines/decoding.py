"""Turns a gaze engine's tensors into degrees."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gazesdk import _core
from gazesdk.angles import angles_of
from gazesdk.arrays import Tensor, Vector
from gazesdk.engines.record import Angles, Bins, Direction, Output
from gazesdk.errors import EngineError


class GazeReading(NamedTuple):
    yaw: float
    pitch: float
    sigma: float


def decode_gaze(spec: Output, outputs: Mapping[str, Tensor]) -> GazeReading:
    """The angles as the crop shows them, with the spread of the bins as `sigma`, or 0 without bins."""
    if isinstance(spec, Bins):
        (yaw, yaw_spread), (pitch, pitch_spread) = (
            _core.decode_bins(outputs[axis.name], axis.sign * axis.width, axis.sign * axis.offset)
            for axis in (spec.yaw, spec.pitch)
        )
        return GazeReading(yaw, pitch, math.hypot(yaw_spread, pitch_spread))
    if isinstance(spec, Angles):
        pair = (np.degrees(outputs["angles"]) if spec.unit == "radians" else outputs["angles"]).tolist()
        return GazeReading(
            spec.yaw_sign * pair[spec.yaw_index], spec.pitch_sign * pair[1 - spec.yaw_index], 0
        )
    if isinstance(spec, Direction):
        x, y, z = (outputs["vector"] * spec.signs).tolist()
        if not 0 < math.hypot(x, y, z) < math.inf:
            return GazeReading(math.nan, math.nan, 0)  # no direction, which is not "straight ahead"
        return GazeReading(*angles_of(x, y, z), 0)
    raise EngineError(f"a gaze engine cannot give the output {spec}")


def axes_of(spec: Output) -> list[tuple[str, int, int, float, float]]:
    """Yaw and pitch as the core reads them: tensor, first index, count, width and offset."""
    if isinstance(spec, Bins):
        return [(a.name, 0, a.count, a.sign * a.width, a.sign * a.offset) for a in (spec.yaw, spec.pitch)]
    if isinstance(spec, Angles):
        unit = math.degrees(1) if spec.unit == "radians" else 1
        places = (spec.yaw_index, spec.yaw_sign), (1 - spec.yaw_index, spec.pitch_sign)
        return [("angles", index, 1, sign * unit, 0) for index, sign in places]
    raise EngineError(f"an engine that replaces the bundled one cannot give the output {spec}")


def decode_batch(spec: Output, outputs: Mapping[str, Tensor]) -> Vector:
    """Yaw and pitch, a row for each crop."""
    crops = zip(*outputs.values(), strict=True)
    return np.array([decode_gaze(spec, dict(zip(outputs, crop, strict=True)))[:2] for crop in crops])
