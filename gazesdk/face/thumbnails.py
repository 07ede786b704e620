"""Tiny grey pictures, to tell whether a part of the frame has changed."""

from gazesdk import _core
from gazesdk.arrays import Tensor, Transform

SIDE = 12
FLAT = 0.5  # levels; a thumbnail that deviates less than this has no pattern

_CROPPER = _core.Cropper(SIDE, SIDE, "gray")


def thumbnail(frame: _core.Frame, to_frame: Transform) -> Tensor:
    return _CROPPER.cut(frame, to_frame)


def correlation(first: Tensor, second: Tensor) -> float:
    """Their normalised cross-correlation, -1 to 1, which a change of brightness or contrast leaves alone."""
    return _core.match_template(first, second, FLAT, 0)[2]
