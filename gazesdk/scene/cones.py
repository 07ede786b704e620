"""The wedge of the picture that a person looks into."""

import cmath
import math
from typing import NamedTuple

from gazesdk.arrays import Box
from gazesdk.face.boxes import centre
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
        x0, y0, x1, y1 = box
        apex = complex(self.x, self.y)
        middle = centre(box) - apex
        if not middle:
            return None
        # The picture's y points down, so the axis is at minus the bearing.
        off_axis = math.degrees(cmath.phase(middle * cmath.rect(1, math.radians(self.bearing))))
        # A box around the eyes, such as a sofa's, touches every cone: only its middle can tell.
        around = x0 <= self.x <= x1 and y0 <= self.y <= y1
        corners = [middle] if around else [complex(x, y) - apex for x in (x0, x1) for y in (y0, y1)]
        edges = [off_axis + math.degrees(cmath.phase(corner / middle)) for corner in corners]
        return abs(off_axis) if min(edges) <= self.half_angle and max(edges) >= -self.half_angle else None
