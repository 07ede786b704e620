"""Checks on what callers pass in. Each returns the value in the form that the SDK works with."""

import math
from numbers import Integral, Real
from typing import cast

import numpy as np

from gazesdk.arrays import Box, Vector
from gazesdk.errors import InputError

MAX_FRAME_SIDE = 16384
MAX_BOXES = 4096


def number(value: object, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    if type(value) is float and low <= value <= high and -1e300 < value < 1e300:
        return value  # as on every frame
    if (
        isinstance(value, bool)
        or not isinstance(value, float | Real)
        or not -1e300 < cast(float, value) < 1e300
    ):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        raise InputError(f"{name} must be from {low:g} to {high:g}, not {value}")
    return float(value)


def count(value: object, name: str, high: int, low: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be True or False, not {value!r}")
    return value


def choice(value: object, name: str, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value.lower() not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return value.lower()


def vector(value: object, name: str, *lengths: int) -> Vector:
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(items, list | tuple) or len(items) not in lengths:
        raise InputError(f"{name} must be {' or '.join(map(str, lengths))} numbers, not {value!r}")
    return np.array([number(item, name) for item in items])


def boxes(given: object, width: int, height: int) -> list[Box]:
    expected = "boxes must be a list of (x0, y0, x1, y1)"
    try:
        table = np.asarray(given, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{expected}: {error}") from error
    if table.shape == (0,):
        return []
    if table.ndim != 2 or table.shape[1] != 4:
        raise InputError(f"{expected}, but their shape is {table.shape}")
    if len(table) > MAX_BOXES:
        raise InputError(f"there are {len(table)} boxes; the most is {MAX_BOXES}")
    checked = [(x0, y0, x1, y1) for x0, y0, x1, y1 in table.tolist()]
    for box in checked:
        x0, y0, x1, y1 = box
        if not all(map(math.isfinite, box)):
            raise InputError(f"box {box} is not finite")
        if min(x1 - x0, y1 - y0) < 1 or max(x1 - x0, y1 - y0) > MAX_FRAME_SIDE:
            raise InputError(f"box {box} must be x0, y0, x1, y1, with sides of 1 to {MAX_FRAME_SIDE} pixels")
        if x1 <= 0 or y1 <= 0 or x0 >= width or y0 >= height:
            raise InputError(f"box {box} lies outside the {width}x{height} frame")
    return checked
