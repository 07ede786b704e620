"""How a caller's frames are laid out, and which way up the camera is."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gazesdk import _core, checks
from gazesdk.camera import Camera
from gazesdk.errors import InputError

BIT_DEPTHS = {"gray10": 10, "gray12": 12, "gray14": 14, "gray16": 16}
PLAIN, GRAY = "HxW, HxWx1, HxWx3 or HxWx4", "HxW or HxWx1"
# For each layout, the shapes that it takes in words, and what may follow H and W in them.
SHAPES: dict[str, tuple[str, tuple[tuple[int, ...], ...]]] = {
    **dict.fromkeys(("bgr", "rgb"), (PLAIN, ((), (1,), (3,), (4,)))),
    **dict.fromkeys(("gray", *BIT_DEPTHS), (GRAY, ((), (1,)))),
    "nv12": ("(3H/2)xW", ((), (1,))),
    **dict.fromkeys(("yuyv", "uyvy"), ("HxWx2", ((2,),))),
}

_Array = TypeVar("_Array", bound=NDArray[Any])


class FrameFormat:
    """`rotate` is the clockwise turn that sets a frame upright; `mirror` then swaps its left and right."""

    def __init__(self, color: str = "bgr", rotate: int = 0, mirror: bool = False) -> None:
        self._color = checks.choice(color, "color", tuple(SHAPES))
        if checks.number(rotate, "rotate") not in (0, 90, 180, 270):
            raise InputError(f"rotate must be 0, 90, 180 or 270, not {rotate!r}")
        self._quarter_turns, self._mirror = int(rotate) // 90, checks.flag(mirror, "mirror")
        self._is_plain = self._color in ("bgr", "rgb", "gray") and not (rotate or mirror)
        self._layout: object = None  # the last that passed the checks

    def view(self, pixels: object) -> _core.Frame:
        """The upright frame, with no pixel copied or converted."""
        # A stream's frames are all alike, and the checks cost more than the view.
        if not (isinstance(pixels, np.ndarray) and (pixels.shape, pixels.dtype) == self._layout):
            pixels = self._checked(pixels)
            self._layout = pixels.shape, pixels.dtype
        array, color = pixels, self._color
        if self._is_plain:
            return _core.Frame(array, color)
        if color in BIT_DEPTHS:
            return _core.Frame.deep(self.upright(np.atleast_3d(array)[..., 0]), BIT_DEPTHS[color])
        if color == "nv12":
            luma, chroma = np.split(np.atleast_3d(array)[..., 0], [len(array) // 3 * 2])
        elif color in ("yuyv", "uyvy"):
            luma, chroma = array[..., color.index("y")], array[..., color.index("u")]
        else:
            return _core.Frame(self.upright(array), color)
        return _core.Frame.yuv(*map(self.upright, (luma, chroma[:, 0::2], chroma[:, 1::2])))

    def upright(self, image: _Array) -> _Array:
        """A view of a picture, turned as the results are."""
        turned: Any = np.rot90(image, -self._quarter_turns) if self._quarter_turns else image
        upright: _Array = turned[:, ::-1] if self._mirror else turned
        return upright

    def upright_camera(self, camera: Camera) -> Camera:
        """The lens of the upright frames, from that of the frames as they come."""
        if camera.size_is_assumed and (self._quarter_turns or self._mirror):
            raise InputError(
                "to turn or mirror frames, the camera file needs its image_width and image_height"
            )
        for _ in range(self._quarter_turns):
            camera = _mirrored(_transposed(camera))
        return _mirrored(camera) if self._mirror else camera

    def _checked(self, pixels: object) -> NDArray[Any]:
        if not isinstance(pixels, np.ndarray):
            hint = " (cv2.imread and VideoCapture.read give None when they fail)" if pixels is None else ""
            raise InputError(f"frame must be a NumPy array, not {type(pixels).__name__}{hint}")
        color, shape = self._color, pixels.shape
        dtype = np.uint16 if color in BIT_DEPTHS else np.uint8
        if pixels.dtype != dtype:
            hint = f": name its depth with color={'|'.join(BIT_DEPTHS)}" if pixels.dtype == np.uint16 else ""
            raise InputError(f"a {color} frame must have dtype {dtype.__name__}, not {pixels.dtype}{hint}")
        expected, channels = SHAPES[color]
        if len(shape) < 2 or shape[2:] not in channels:
            raise InputError(f"a {color} frame must have shape {expected}, not {shape}")
        if not pixels.size:
            raise InputError(f"frame is empty: its shape is {shape}")
        if max(shape) > checks.MAX_FRAME_SIDE:
            raise InputError(
                f"frame is {shape[1]}x{shape[0]}; no side may be over {checks.MAX_FRAME_SIDE} pixels"
            )
        if (color in ("nv12", "yuyv", "uyvy") and shape[1] % 2) or (color == "nv12" and shape[0] % 3):
            raise InputError(f"a {color} frame must have shape {expected} with even sides, not {shape}")
        return pixels


def _transposed(camera: Camera) -> Camera:
    distortion = list(camera.distortion)
    if not camera.fisheye:
        distortion[2:4] = distortion[2:4][::-1]
    return Camera(
        camera.height, camera.width, camera.fy, camera.fx, camera.cy, camera.cx, distortion, camera.fisheye
    )


def _mirrored(camera: Camera) -> Camera:
    distortion = [
        -term if index == 3 and not camera.fisheye else term for index, term in enumerate(camera.distortion)
    ]
    return replace(camera, cx=camera.width - 1 - camera.cx, distortion=distortion)
