"""The camera's lens: measured by the user, or assumed."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from gazesdk import _core, checks
from gazesdk.arrays import Vector
from gazesdk.errors import InputError

ASSUMED_FIELD_OF_VIEW = 60.0  # degrees across the frame's longer side
DISTORTION_TERMS = 8
SIZE_SLACK = 0.15  # lets a lens sit 7% of the frame off its middle, and still tells 640 from 800

# Where only a ray matters, a lens with a focal length of one pixel serves for any.
_UNIT_LENS = _core.Lens(1, 1, -0.5, -0.5, [0] * DISTORTION_TERMS, False)


@dataclass(frozen=True)
class Camera:
    """OpenCV's camera model for frames of `width` by `height`.

    `distortion` is k1, k2, p1, p2[, k3[, k4, k5, k6]], or for a `fisheye` k1, k2, k3, k4.
    With `size_is_assumed`, it fits any frame whose middle is near `cx` and `cy`.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Sequence[float] = ()
    fisheye: bool = False
    size_is_assumed: bool = False

    def __post_init__(self) -> None:
        for name in ("width", "height"):
            object.__setattr__(self, name, checks.count(getattr(self, name), name, checks.MAX_FRAME_SIDE))
        for name, low in (("fx", 1), ("fy", 1), ("cx", -1e6), ("cy", -1e6)):
            object.__setattr__(self, name, checks.number(getattr(self, name), name, low, 1e6))
        terms = tuple(checks.number(term, "distortion") for term in np.ravel(self.distortion))
        if len(terms) not in (0, 4, 5, DISTORTION_TERMS):
            raise InputError(f"distortion must have 4, 5 or 8 terms, not {len(terms)}")
        if self.fisheye and any(terms[4:]):
            raise InputError(f"a fisheye's distortion must have 4 terms, not {len(terms)}")
        object.__setattr__(self, "distortion", terms)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Camera":
        """Read OpenCV's calibration file (YAML, XML or JSON) or ROS's (YAML)."""
        from gazesdk.camera_files import read_camera_file  # PyYAML is slow to import

        return cls(**read_camera_file(Path(path)))

    @classmethod
    def from_field_of_view(cls, width: int, height: int, degrees: float) -> "Camera":
        """A lens with no distortion that sees `degrees` across the frame's width."""
        for name, side in (("width", width), ("height", height)):
            checks.count(side, name, checks.MAX_FRAME_SIDE)
        focal = _focal_length(width, checks.number(degrees, "the field of view", 1, 170))
        return cls(width, height, focal, focal, (width - 1) / 2, (height - 1) / 2)


@lru_cache(maxsize=16)
def lens_for(camera: Camera | None, width: int, height: int) -> _core.Lens:
    """The lens for frames of this size."""
    if camera is None:
        focal = _focal_length(max(width, height), ASSUMED_FIELD_OF_VIEW)
        return _core.Lens(focal, focal, (width - 1) / 2, (height - 1) / 2, [0] * DISTORTION_TERMS, False)
    # Another size may be scaled, cropped or binned, and each would need different figures.
    if camera.size_is_assumed:
        if max(abs(camera.width / width - 1), abs(camera.height / height - 1)) > SIZE_SLACK:
            raise InputError(
                f"the frame is {width}x{height}, but the camera file seems to be for about "
                f"{camera.width}x{camera.height}: add its image_width and image_height"
            )
    elif (width, height) != (camera.width, camera.height):
        raise InputError(
            f"the frame is {width}x{height}, but the Camera is for {camera.width}x{camera.height}"
        )
    distortion = [*camera.distortion, *[0] * (DISTORTION_TERMS - len(camera.distortion))]
    return _core.Lens(camera.fx, camera.fy, camera.cx, camera.cy, distortion, True, camera.fisheye)


def view_toward(origin: Vector) -> _core.View:
    """The view of a point in the camera's frame, such as `gaze.origin`; straight ahead if it is behind."""
    x, y, z = origin.tolist()
    return _UNIT_LENS.view_at(x / z, y / z) if z > 0 else _UNIT_LENS.view_at(0, 0)


def _focal_length(pixels: int, degrees: float) -> float:
    return pixels / 2 / math.tan(math.radians(degrees / 2))
