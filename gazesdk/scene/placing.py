"""Finds where things are from the rays of calibrated cameras."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazesdk import _core, checks
from gazesdk.arrays import Box, Vector
from gazesdk.camera import Camera, lens_for
from gazesdk.errors import InputError
from gazesdk.face.boxes import side

MIN_PARALLAX = 3.0  # degrees between two rays, under which their crossing says little of depth
MAX_GAP = 1.0  # between two rays, in sizes of the thing that both are to see
MAX_SIZE_RATIO = 2.0  # between the thing's size by one view and by another


class PlacedCamera:
    """A lens and its place, as OpenCV's `solvePnP` gives it: in_camera = rotation @ in_world + translation.

    `rotation` is 3x3, and `translation` is in millimetres.
    """

    def __init__(self, camera: Camera, rotation: ArrayLike, translation: ArrayLike) -> None:
        if not isinstance(camera, Camera):
            raise InputError(f"camera must be a gazesdk.Camera, not {type(camera).__name__}")
        matrix = checks.vector(np.asarray(rotation, object).ravel(), "rotation", 9).reshape(3, 3)
        if not np.allclose(matrix @ matrix.T, np.eye(3), atol=1e-2) or np.linalg.det(matrix) < 0:
            raise InputError("rotation must be a 3x3 rotation matrix, as cv2.Rodrigues gives")
        self.camera, self.to_world = camera, matrix.T
        self.position = -matrix.T @ checks.vector(np.asarray(translation, object).ravel(), "translation", 3)
        self._lens = lens_for(camera, camera.width, camera.height)

    def view_at(self, point: complex) -> _core.View:
        return self._lens.view_at(point.real, point.imag)

    def sight(self, view: int, index: int, point: complex, box: Box) -> "Sighting":
        seen = self.view_at(point)
        ray = self.to_world @ seen.to_camera[:, 2]
        return Sighting(view, index, self.position, ray, side(box) / seen.pixels_per_radian)


class Sighting(NamedTuple):
    view: int
    number: int  # among that view's faces or objects
    origin: Vector
    ray: Vector
    radians: float  # the thing's apparent size


def crossing(sightings: Sequence[Sighting]) -> Vector:
    """The point nearest to all the rays, by least squares."""
    across = [np.eye(3) - np.outer(sighting.ray, sighting.ray) for sighting in sightings]
    pulls = [matrix @ sighting.origin for matrix, sighting in zip(across, sightings, strict=True)]
    return np.asarray(np.linalg.solve(np.sum(across, axis=0), np.sum(pulls, axis=0)), np.float64)


def size_at(sighting: Sighting, point: Vector) -> float:
    """Millimetres; negative behind the camera."""
    return sighting.radians * float((point - sighting.origin) @ sighting.ray)


def matched(sightings: Sequence[Sighting], usual_size: float | None = None) -> list[list[Sighting]]:
    """Groups the sightings that are of one thing, best pairs first. One that fits no other stays alone."""
    costs = {
        (first, second): _mismatch(sightings[first], sightings[second], usual_size)
        for first, second in itertools.combinations(range(len(sightings)), 2)
    }
    groups = {index: [index] for index in range(len(sightings))}
    for first, second in sorted((pair for pair in costs if costs[pair] < math.inf), key=costs.__getitem__):
        merged = sorted(groups[first] + groups[second])
        if all(costs.get(pair, math.inf) < math.inf for pair in itertools.combinations(merged, 2)):
            groups.update(dict.fromkeys(merged, merged))
    return [[sightings[member] for member in group] for index, group in groups.items() if group[0] == index]


def _mismatch(first: Sighting, second: Sighting, usual_size: float | None) -> float:
    """Cameras and heads are often at one height, where all rays cross. Sizes then tell the pairs apart."""
    if first.view == second.view:
        return math.inf
    if abs(first.ray @ second.ray) > math.cos(math.radians(MIN_PARALLAX)):
        return math.inf
    point = crossing([first, second])
    sizes = [size_at(first, point), size_at(second, point)]
    if min(sizes) <= 0:
        return math.inf
    gap = 2 * float(np.linalg.norm(np.cross(point - first.origin, first.ray))) / min(sizes)
    sizes += [usual_size] if usual_size else []
    ratio = max(sizes) / min(sizes)
    return math.inf if gap > MAX_GAP or ratio > MAX_SIZE_RATIO else gap + 2 * math.log(ratio)
