"""Yaw and pitch in degrees as directions, for whole arrays at once."""

import numpy as np
from numpy.typing import ArrayLike

from gazesdk.arrays import Vector


def direction_of(yaw: ArrayLike, pitch: ArrayLike) -> Vector:
    """Unit vectors along the last axis, with x right, y up and z toward the camera."""
    across, up = np.radians(np.asarray(yaw, np.float64)), np.radians(np.asarray(pitch, np.float64))
    return np.stack([np.cos(up) * np.sin(across), np.sin(up), np.cos(up) * np.cos(across)], axis=-1)


def angle_between(first: ArrayLike, second: ArrayLike) -> Vector:
    """Degrees between directions that are given as (yaw, pitch) along the last axis."""
    one, other = (direction_of(*np.moveaxis(np.asarray(angles), -1, 0)) for angles in (first, second))
    # Unlike the arccos of the product, this keeps its precision near zero.
    apart = np.arctan2(np.linalg.norm(np.cross(one, other), axis=-1), (one * other).sum(axis=-1))
    return np.asarray(np.degrees(apart))
