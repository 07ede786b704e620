"""The 12 sectors of viewing direction in the image plane."""

import math

from numpy.typing import ArrayLike

from gazesdk import _core
from gazesdk.arrays import Tensor

KEYPOINTS, NOSE = 70, 30
SECTORS, SECTOR_DEGREES = 12, 30


def bearing_along(right: float, up: float) -> float:
    """Degrees counter-clockwise from the image's right, 0 to 360."""
    return math.degrees(math.atan2(up, right)) % 360


def bearing_of(yaw: float, pitch: float) -> float:
    up = math.radians(pitch)
    return bearing_along(math.cos(up) * math.sin(math.radians(yaw)), math.sin(up))


def sector_at(bearing: float) -> int:
    return round(bearing / SECTOR_DEGREES) % SECTORS


def sector_inputs(keypoints: ArrayLike, features: str) -> Tensor | None:
    """A classifier's input, or None when the nose is on the chin."""
    if (normalised := _core.normalise_keypoints(keypoints)) is None:
        return None
    return normalised.T[None, 2:] if features == "distances" else normalised.T[None, :2]
