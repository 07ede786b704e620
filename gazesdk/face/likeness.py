"""Tiny pictures that tell whether two frames, or two faces, show the same thing."""

import math

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Tensor, Transform

SIDE = 12
FLAT = 0.5  # a picture whose levels deviate less than this has no pattern

_CROPPER = _core.Cropper(SIDE, SIDE, "gray")


def thumbnail(frame: _core.Frame, crop: Transform, width: int, height: int) -> Tensor:
    """What `crop` shows in its `width` by `height` pixels."""
    picture = np.empty((1, SIDE, SIDE), np.float32)
    _CROPPER.crop(frame, crop * (width / SIDE, height / SIDE, 1), picture)
    return picture.ravel()


def likeness(first: Tensor, second: Tensor) -> float:
    """Their correlation, which a change of brightness or contrast leaves alone. Two flat ones are alike."""
    first, second = first - first.sum() / first.size, second - second.sum() / second.size
    floor = FLAT * FLAT * SIDE * SIDE
    shared = float(first @ second) + floor
    return shared / math.sqrt((float(first @ first) + floor) * (float(second @ second) + floor))
