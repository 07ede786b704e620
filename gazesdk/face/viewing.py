"""Where a person looks, at any distance: a small network on the keypoints, weighed against the eyes."""

import math
from functools import cache

import numpy as np

from gazesdk import _core
from gazesdk.angles import angles_of
from gazesdk.arrays import Tensor
from gazesdk.engines.decoding import GazeReading
from gazesdk.engines.loading import bundled_file
from gazesdk.errors import EngineError
from gazesdk.face.sectors import bearing_of, sector_at
from gazesdk.result import Gaze, Viewing

WEIGHTS_FILE, WEIGHTS_VERSION = "viewing.npz", 1
OUTLINE = 68  # keypoints; the pupils after them mean different things in OpenPose and in an unread face
FACING = 10.0  # degrees from the camera, within which a direction across the picture means nothing
# The network sees only the head. Its doubt about the gaze is this many degrees, and grows by this share of
# its distance from what the eyes say. So it moves a measured gaze by less than that gaze's own sigma.
HEAD_DOUBT, DOUBT_PER_DEGREE = 6.0, 0.5
GLIMPSE_WEIGHT = 0.3  # of eyes too small to be reported

_MAX_FACING = math.cos(math.radians(FACING))


class ViewingNet:
    """Each layer has a row for each input, then one of biases."""

    def __init__(self, layers: list[Tensor]) -> None:
        self._network = _core.Perceptron(layers)

    def angles(self, keypoints: Tensor) -> list[float]:
        """Yaw and pitch from 70x2 keypoints."""
        return list(angles_of(*self._network.run(_core.head_shape(keypoints))))


@cache
def bundled_net(name: str = WEIGHTS_FILE) -> ViewingNet:
    with np.load(bundled_file(name)) as stored:
        if stored["version"] != WEIGHTS_VERSION:
            raise EngineError(f"the bundled model {name} is of another release: reinstall gazesdk")
        return ViewingNet([stored[f"arr_{index}"] for index in range(len(stored) - 1)])


def weighed(by_head: list[float], gaze: Gaze, glimpse: GazeReading | None) -> Viewing:
    yaw, pitch = by_head
    if gaze.source == "eyes":
        seen_yaw, seen_pitch = gaze.yaw, gaze.pitch
        doubt = HEAD_DOUBT**2 + (DOUBT_PER_DEGREE * math.hypot(seen_yaw - yaw, seen_pitch - pitch)) ** 2
        weight = doubt / (doubt + gaze.sigma**2)
    elif glimpse:
        (seen_yaw, seen_pitch, _), weight = glimpse, GLIMPSE_WEIGHT
    else:
        return Viewing(yaw, pitch)
    return Viewing(yaw + weight * (seen_yaw - yaw), pitch + weight * (seen_pitch - pitch))


def facing(yaw: float, pitch: float) -> float:
    """The cosine of the turn from the camera."""
    return math.cos(math.radians(yaw)) * math.cos(math.radians(pitch))


def sector_of(yaw: float, pitch: float) -> int | None:
    return None if facing(yaw, pitch) > _MAX_FACING else sector_at(bearing_of(yaw, pitch))
