"""Yaw and pitch in degrees, and the directions that they stand for."""

import math

import numpy as np
from numpy.typing import ArrayLike

from gazesdk.arrays import Vector


def direction_of(yaw: ArrayLike, pitch: ArrayLike) -> Vector:
    """Unit vectors along the last axis, with x right, y up and z toward the camera."""
    across, up = np.radians(np.asarray(yaw, np.float64)), np.radians(np.asarray(pitch, np.float64))
    return np.stack([np.cos(up) * np.sin(across), np.sin(up), np.cos(up) * np.cos(across)], axis=-1)


def angles_of(right: float, up: float, toward: float) -> tuple[float, float]:
    """Yaw and pitch of one direction, of any length: the reverse of `direction_of`."""
    return math.degrees(math.atan2(right, toward)), math.degrees(math.atan2(up, math.hypot(right, toward)))


def angle_between(first: ArrayLike, second: ArrayLike) -> Vector:
    """Degrees between directions that are given as (yaw, pitch) along the last axis."""
    one, other = (direction_of(*np.moveaxis(np.asarray(angles), -1, 0)) for angles in (first, second))
    # Unlike the arccos of the product, this keeps its precision near zero.
    apart = np.arctan2(np.linalg.norm(np.cross(one, other), axis=-1), (one * other).sum(axis=-1))
    return np.asarray(np.degrees(apart))
