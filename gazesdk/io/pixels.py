"""What a recorder's pixels need before the tracker sees them: a square shape, and 8 bits."""

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesdk.arrays import Pixels
from gazesdk.checks import MAX_FRAME_SIDE
from gazesdk.errors import SourceError

SQUARE_ENOUGH = 0.02  # editors round a size to even, and state the remainder as the pixel's shape
MAX_ASPECT = 4.0
SENSOR_BITS = 12  # a 16-bit picture that stays within these is most likely a sensor's raw output


def square_size(width: int, height: int, aspect: float, name: str) -> tuple[int, int]:
    """The size at which the pixels are square. One side is stretched, so that no detail is lost."""
    if not 1 / MAX_ASPECT <= aspect <= MAX_ASPECT:
        raise SourceError(f"{name} says its pixels are {aspect:g} times as wide as high: give --pixel-aspect")
    if abs(aspect - 1) > SQUARE_ENOUGH:
        width, height = round(width * max(aspect, 1)), round(height / min(aspect, 1))
    if max(width, height) > MAX_FRAME_SIDE:
        raise SourceError(f"{name} is {width}x{height}; no side may be over {MAX_FRAME_SIDE} pixels")
    return width, height


def squared(image: Pixels, aspect: float, name: str) -> Pixels:
    height, width = image.shape[:2]
    size = square_size(width, height, aspect, name)
    return image if size == (width, height) else np.asarray(cv2.resize(image, size), np.uint8)


def bit_depth(image: NDArray[np.uint16], bits: int | None, name: str) -> int:
    """The depth that the user gave, or 16 for a picture that shows it."""
    if bits is None and 0 < (brightest := int(image.max())) < 2**SENSOR_BITS:
        raise SourceError(
            f"{name} has 16 bits, but its brightest value is {brightest}: say how many bits the camera "
            "uses, with --bits 10, 12 or 16"
        )
    return bits or 16


def eight_bits(image: NDArray[np.uint16], bits: int, name: str) -> Pixels:
    if (brightest := int(image.max())) >= 2**bits:
        raise SourceError(f"{name} holds the value {brightest}, which takes more than {bits} bits")
    return (image >> (bits - 8)).astype(np.uint8)
