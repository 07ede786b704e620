"""The chance that a person looks at each thing, given the direction that was measured and its `sigma`.

Each guess (a thing, the camera, or something unlisted) is weighed by how probable it makes that direction.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazesdk.arrays import Box, Vector
from gazesdk.camera import view_toward
from gazesdk.face.boxes import side
from gazesdk.result import Face
from gazesdk.scene.cones import Cone

FACE_MM = 135.0  # an adult's, from brows to chin
SIGMAS_PER_DEVIATION = 1.51  # 68% of a round normal error lie within so many of one axis's deviations
# Beside an object's weight of 1. People look at people, and much of what they look at no detector names.
FACE_WEIGHT, CAMERA_WEIGHT, ELSEWHERE_WEIGHT = 1.5, 2.0, 1.0
MIN_CHANCE = 0.05
# How far a thing is taken to lie in front of the person, and the deviation of that, in millimetres.
OBJECT_LEAD, OBJECT_SPREAD = 500.0, 1000.0
FACE_SPREAD = 0.1  # of the logarithm of a face's range, which its size gives
TURN_DOUBT = 0.15  # the turn from the camera is measured worse than the bearing, by this share of itself
# A box stands for the middles of a grid of cells, as shares of its width and height.
_GRID = 5
_CELLS = (np.mgrid[:_GRID, :_GRID].reshape(2, -1) + 0.5) / _GRID
_LOGISTIC_SCALE = math.sqrt(3) / math.pi  # for a deviation of 1


class Region(NamedTuple):
    """Where a look at something lands."""

    box: Box
    is_head: bool = False
    face: Face | None = None  # the one that it shows, if that is followed


def deviation_of(sigma: float) -> float:
    """Radians along one axis."""
    return math.radians(max(sigma, 1.0)) / SIGMAS_PER_DEVIATION


def chances_in_picture(face: Face, cone: Cone, regions: Sequence[Region], assumed_focal: float) -> Vector:
    """One camera gives each region's bearing from the person exactly, and its range only roughly."""
    assert face.viewing is not None
    yaw, pitch = math.radians(face.viewing.yaw), math.radians(face.viewing.pitch)
    turn, deviation = math.acos(math.cos(yaw) * math.cos(pitch)), deviation_of(face.gaze.sigma)
    distance = _range_of(face, assumed_focal)
    eyes = face.gaze.origin if face.gaze.origin[2] > 0 else np.array([0, 0, distance])

    # The ray to each cell, as a camera that is aimed at the person would see it.
    x0, y0, x1, y1 = np.array([region.box for region in regions]).T[..., None]
    x, y = x0 + (x1 - x0) * _CELLS[0] - cone.x, y0 + (y1 - y0) * _CELLS[1] - cone.y
    millimetres = FACE_MM / side(face.box)  # of a pixel, at the person
    rays = eyes + millimetres * np.stack([x, y, np.zeros_like(x)], axis=-1)
    right, down, away = np.moveaxis(rays @ view_toward(eyes).to_camera, -1, 0)
    apart = np.arctan2(np.hypot(right, down), away)
    off_axis = np.angle((right - 1j * down) * np.exp(-1j * math.radians(cone.bearing)))
    cell = np.hypot(x1 - x0, y1 - y0) / _GRID / 4 / (np.hypot(x, y) + 1e-9)  # its deviation in bearing
    sine = max(math.sin(turn), deviation)
    by_bearing = _density(off_axis, np.hypot(deviation / sine, cell))

    # The logarithm of each region's range over the person's, and its deviation.
    expected, spread = np.array(
        [
            (math.log(_range_of(region.face, assumed_focal) / distance), FACE_SPREAD)
            if region.face
            else (-math.log1p(OBJECT_LEAD / distance), math.log1p(OBJECT_SPREAD / distance))
            for region in regions
        ]
    ).T[..., None]

    def share_within(limit: float) -> Vector:
        """The chance that the look at each cell is turned from the camera by less than `limit`."""
        limit = min(max(limit, 1e-6), math.pi - 1e-6)
        inverse_range = np.maximum(np.sin(limit + apart) / math.sin(limit), 1e-9)  # by the law of sines
        return _cumulative(-np.log(inverse_range) - expected, spread)

    doubt = math.hypot(deviation, TURN_DOUBT * turn)
    widths = doubt, 2.5 * doubt  # two windows, which together are about a bell
    by_turn = sum((share_within(turn + w) - share_within(turn - w)) / (2 * w) for w in widths) / len(widths)
    densities = (by_bearing * by_turn).mean(axis=1) / sine
    at_camera = CAMERA_WEIGHT * float(density_around(turn, deviation))
    return posterior(densities, [region.is_head for region in regions], at_camera)


def density_around(radians: ArrayLike, deviation: ArrayLike) -> Vector:
    """Of measuring a direction so far from the true one, for each steradian. Its tails are Student's."""
    variance = np.square(deviation)
    return np.asarray((1 + np.square(radians) / variance / 6) ** -4 / (2 * math.pi * variance))


def posterior(densities: Vector, are_heads: Sequence[bool], at_camera: float = 0.0) -> Vector:
    weights = densities * np.where(are_heads, FACE_WEIGHT, 1.0)
    return np.asarray(weights / (weights.sum() + at_camera + ELSEWHERE_WEIGHT / (4 * math.pi)))


def likeliest(chances: Sequence[float]) -> list[int]:
    """The indices of those worth naming, likeliest first; none if the look more likely misses them all."""
    order = sorted(range(len(chances)), key=lambda index: -chances[index])
    return [index for index in order if chances[index] >= MIN_CHANCE] if sum(chances) >= 0.5 else []


def _range_of(face: Face, assumed_focal: float) -> float:
    return float(np.linalg.norm(face.gaze.origin)) or assumed_focal * FACE_MM / side(face.box)


def _cumulative(values: Vector, deviation: Vector) -> Vector:
    """The logistic distribution's: gaze errors have longer tails than a normal one."""
    return np.asarray(0.5 + 0.5 * np.tanh(values / (2 * _LOGISTIC_SCALE * deviation)))


def _density(values: Vector, deviation: Vector) -> Vector:
    below = _cumulative(values, deviation)
    return below * (1 - below) / (_LOGISTIC_SCALE * deviation)
