"""Angles and the pinhole camera.

The head frame is in millimetres, with x to the image's right, y up and z out of the face.
"""

from dataclasses import dataclass
from math import asin, atan2, cos, degrees, radians, sin

import numpy as np

from .arrays import Array, unit

UPRIGHT_TO_OPENCV = np.diag([1.0, -1.0, -1.0])


def direction(yaw: float, pitch: float) -> Array:
    yaw, pitch = radians(yaw), radians(pitch)
    return np.array([cos(pitch) * sin(yaw), sin(pitch), cos(pitch) * cos(yaw)])


def angles(vector: Array) -> tuple[float, float]:
    """Yaw and pitch of a direction of any length."""
    x, y, z = unit(vector)
    return degrees(atan2(x, z)), degrees(asin(min(max(y, -1), 1)))


def rotation(yaw: float, pitch: float, roll: float = 0.0) -> Array:
    """Turns +z to `direction(yaw, pitch)`, after a clockwise roll about it."""
    forward = direction(yaw, pitch)
    right = direction(yaw + 90, 0)
    up = direction(yaw, pitch + 90)
    along, across = cos(radians(roll)), sin(radians(roll))
    return np.stack([along * right - across * up, across * right + along * up, forward], axis=1)


def rotation_angles(matrix: Array) -> tuple[float, float, float]:
    return *angles(matrix[:, 2]), degrees(atan2(-matrix[1, 0], matrix[1, 1]))


def levelled(head: Array, eye_line: Array) -> Array:
    """The head's rotation as a camera sees it that has rolled until `eye_line` is level."""
    x, y, _ = head @ eye_line
    return np.asarray(rotation(0, 0, degrees(atan2(y, x))) @ head)


@dataclass(frozen=True)
class Camera:
    """A pinhole camera placed in the head frame. Pixel (0, 0) spans 0 to 1 on both axes."""

    axes: Array  # rows: the image's right, the image's down and the optical axis
    origin: Array
    focal: float
    width: int
    height: int

    @classmethod
    def facing(
        cls, head: Array, anchor: Array, position: Array, focal: float, size: tuple[int, int]
    ) -> "Camera":
        """Sees `anchor` at `position` (OpenCV's frame), the head turned by `head` from the line of sight."""
        sight = rotation(*angles(-UPRIGHT_TO_OPENCV @ position))
        axes = UPRIGHT_TO_OPENCV @ sight @ head
        return cls(axes.astype(np.float32), (anchor - position @ axes).astype(np.float32), focal, *size)

    def project(self, points: Array) -> Array:
        """Pixel x, pixel y and depth."""
        seen = np.asarray(points, np.float32) @ self.axes.T
        seen -= self.axes @ self.origin
        scale = self.focal / np.maximum(seen[..., 2], 1)
        seen[..., 0] = seen[..., 0] * scale + self.width / 2
        seen[..., 1] = seen[..., 1] * scale + self.height / 2
        return np.asarray(seen)

    def rays(self, columns: Array, rows: Array) -> Array:
        """Unit directions through the centres of these pixels."""
        x, y = (columns + 0.5 - self.width / 2) / self.focal, (rows + 0.5 - self.height / 2) / self.focal
        return unit(np.stack([x, y, np.ones_like(x)], axis=-1) @ self.axes)

    def pixels_per_mm(self, point: Array) -> float:
        return float(self.focal / self.project(point)[2])
