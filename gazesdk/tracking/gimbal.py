"""A camera that turns and zooms, such as a drone's."""

from dataclasses import dataclass, replace

import numpy as np

from gazesdk import _core, checks
from gazesdk.angles import direction_of
from gazesdk.arrays import Transform, Vector
from gazesdk.camera import ASSUMED_FIELD_OF_VIEW, Camera


@dataclass(frozen=True)
class Gimbal:
    """Where the camera points in one frame, in degrees.

    `yaw` is clockwise from north, `pitch` up from level (-90 is straight down), and `roll` clockwise as seen
    from behind. `zoom` multiplies the focal length.
    """

    yaw: float = 0.0
    pitch: float = 0.0
    roll: float = 0.0
    zoom: float = 1.0

    def __post_init__(self) -> None:
        for name in ("yaw", "pitch", "roll"):
            object.__setattr__(self, name, checks.number(getattr(self, name), name, -720, 720))
        object.__setattr__(self, "zoom", checks.number(self.zoom, "zoom", 0.1, 200))

    @property
    def to_world(self) -> Transform:
        """Turns a vector in the camera's frame, such as `gaze.vector`, to east, north and up."""
        directions = direction_of([self.yaw + 90, self.yaw, self.yaw], [0, self.pitch - 90, self.pitch])
        right_down_ahead: Vector = directions[:, [0, 2, 1]].T
        return right_down_ahead @ _core.turned_crop(0, 0, 1, self.roll, 0, 0)

    def zoomed(self, camera: Camera | None, width: int, height: int) -> Camera:
        if camera is None:
            focal = Camera.from_field_of_view(max(width, height), 1, ASSUMED_FIELD_OF_VIEW).fx
            camera = Camera(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)
        return replace(camera, fx=camera.fx * self.zoom, fy=camera.fy * self.zoom)

    def to_pixels(self, zoomed: Camera) -> Transform:
        """The homography from directions in the world to this frame's pixels, less any distortion."""
        matrix = np.array([[zoomed.fx, 0, zoomed.cx + 0.5], [0, zoomed.fy, zoomed.cy + 0.5], [0, 0, 1]])
        return np.asarray(matrix @ self.to_world.T, np.float64)
