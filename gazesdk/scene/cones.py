"""The wedge of the picture that a person looks into."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from gazesdk.arrays import Box, Vector
from gazesdk.face.sectors import bearing_of
from gazesdk.result import Face

HALF_ANGLE = 15.0  # degrees, as in the paper
MAX_SIGMA = 60.0  # degrees; a direction that is less sure than this is as good as unknown


def has_direction(face: Face) -> bool:
    return face.viewing is not None and face.gaze.sigma <= MAX_SIGMA


class Cone(NamedTuple):
    """From (x, y) between the eyes, along `bearing`: degrees counter-clockwise from the image's right."""

    x: float
    y: float
    bearing: float
    half_angle: float = HALF_ANGLE

    @classmethod
    def of(cls, face: Face, half_angle: float = HALF_ANGLE) -> "Cone | None":
        """None for a person who faces the camera, or whose direction is unknown."""
        if face.sector is None or face.viewing is None or not has_direction(face):
            return None
        x, y = face.keypoints[68:].mean(axis=0).tolist()
        return cls(x, y, bearing_of(face.viewing.yaw, face.viewing.pitch), half_angle)

    def angle_to(self, box: Box) -> float | None:
        """Degrees from the axis to the box's middle, or None when no part of the box is in the cone."""
        [angle] = self.angles_to(np.array([box], np.float64)).tolist()
        return None if math.isnan(angle) else angle

    def angles_to(self, boxes: Vector) -> Vector:
        """The same for a row of each box, with NaN for None."""
        x, y = boxes[:, 0::2] - self.x, boxes[:, 1::2] - self.y
        # The picture's y points down, so the axis is at minus the bearing.
        corners = (x[:, :, None] + 1j * y[:, None]).reshape(-1, 4) * cmath.rect(1, math.radians(self.bearing))
        middles = corners.sum(axis=1)
        off_axis, from_middle = np.angle(middles, True), np.angle(corners * middles.conj()[:, None], True)
        # A box around the eyes, such as a sofa's, touches every cone: only its middle can tell.
        from_middle[(x[:, 0] * x[:, 1] <= 0) & (y[:, 0] * y[:, 1] <= 0)] = 0
        gaps = np.maximum(off_axis + from_middle.min(axis=1), -off_axis - from_middle.max(axis=1))
        return np.where((gaps <= self.half_angle) & (np.abs(middles) > 1e-6), np.abs(off_axis), np.nan)
