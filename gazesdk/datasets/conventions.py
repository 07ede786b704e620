"""The ways in which the sets give a gaze, turned into ours. Each raises ValueError at a bad label."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from gazesdk.angles import angles_of
from gazesdk.camera import view_toward
from gazesdk.engines.record import EyePatches, NormalisedFace

# Both span what 224 pixels do at a focal length of 960.
MPII_FACE = NormalisedFace("eyes_and_mouth", distance=600, field=140)
XGAZE_FACE = NormalisedFace("eyes_and_nose", distance=600, field=140)
MPII_EYES = EyePatches(37.5, "millimetres", equalise=True)  # 60 pixels, with that lens and distance

Angles = tuple[float, float]


def from_camera_vector(vector: Sequence[float]) -> Angles:
    """A direction in the frame of a camera aimed at the face: x right, y down, z away from the camera."""
    x, y, z = _direction(vector)
    return angles_of(x, -y, -z)


def from_gaze360_vector(vector: Sequence[float]) -> Angles:
    """Gaze360's eye coordinates: x left, y up, z away from the camera."""
    x, y, z = _direction(vector)
    return from_camera_vector((-x, -y, z))


def from_pitch_and_yaw(radians: Sequence[float]) -> Angles:
    """The pair that MPIIGaze defines, asin(-y) and atan2(-x, -z): its yaw is positive to the image's left."""
    pitch, yaw = map(math.degrees, radians)
    if not (abs(pitch) <= 90.001 and abs(yaw) <= 180.001):  # single precision rounds pi up
        raise ValueError(f"the gaze must be a pitch and a yaw in radians, not {list(radians)}")
    return -yaw, pitch


def from_points(eyes: ArrayLike, target: ArrayLike) -> Angles:
    """Both are in the frame of a camera that need not be aimed at the face."""
    origin = np.asarray(eyes, np.float64)
    if not 0 < origin[2] < math.inf:
        raise ValueError(f"the face must be in front of the camera, not at {origin.tolist()}")
    yaw, pitch = view_toward(origin).angles_along(_direction(np.subtract(target, origin).tolist()))
    return yaw, pitch


def _direction(vector: Sequence[float]) -> Sequence[float]:
    if len(vector) != 3 or not 0 < math.hypot(*vector) < math.inf:
        raise ValueError(f"the gaze must be a direction of three finite numbers, not {list(vector)}")
    return vector
