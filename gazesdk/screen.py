"""A screen, or any flat rectangle, and where on it a person looks."""

import numpy as np
from numpy.typing import ArrayLike

from gazesdk import checks
from gazesdk.arrays import Vector
from gazesdk.errors import InputError
from gazesdk.result import Gaze

MAX_MILLIMETRES = 1e7


class Screen:
    """Three corners, as the viewer names them, in millimetres in the camera's frame.

    A place on it is (x, y): shares of its width and height, from the viewer's top left.
    """

    def __init__(self, top_left: ArrayLike, top_right: ArrayLike, bottom_left: ArrayLike) -> None:
        self._corner = checks.vector(top_left, "top_left", 3)
        self._sides = (
            np.array([checks.vector(top_right, "top_right", 3), checks.vector(bottom_left, "bottom_left", 3)])
            - self._corner
        )
        self._normal = np.cross(*self._sides)
        if np.linalg.norm(self._normal) < 1:
            raise InputError("the corners of a screen must not lie on one line")
        self._to_place = np.linalg.pinv(self._sides)

    @classmethod
    def below_camera(cls, width: float, height: float, gap: float = 0.0) -> "Screen":
        """A laptop's or tablet's: in the camera's plane, centred, its top `gap` mm below the lens."""
        half = checks.number(width, "the screen's width", 1, MAX_MILLIMETRES) / 2
        height = checks.number(height, "the screen's height", 1, MAX_MILLIMETRES)
        gap = checks.number(gap, "the gap above the screen")
        # The viewer faces the camera, so their left is its right.
        return cls((half, gap, 0), (-half, gap, 0), (half, gap + height, 0))

    def point(self, x: float, y: float) -> Vector:
        """A place on the screen as a point in the camera's frame, such as `calibrate` takes."""
        return self._corner + checks.vector((x, y), "a place on the screen", 2) @ self._sides

    def looked_at(self, gaze: Gaze) -> tuple[float, float] | None:
        """Where the gaze meets the screen's plane: outside 0 to 1 past its edges, None if it never does."""
        approach = gaze.vector @ self._normal
        clearance = (self._corner - gaze.origin) @ self._normal
        if approach * clearance <= 0:
            return None
        x, y = (gaze.origin + clearance / approach * gaze.vector - self._corner) @ self._to_place
        return float(x), float(y)
