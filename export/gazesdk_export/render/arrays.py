"""Array types and the small numeric helpers that the whole renderer shares."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesdk.errors import InputError

Array = NDArray[Any]
Rng = np.random.Generator

DISPLAY_GAMMA = 2.2


class RenderError(InputError):
    """The renderer's input is missing or malformed."""


def floats(*values: float) -> Array:
    return np.array(values, np.float32)


def unit(vectors: Array) -> Array:
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return np.asarray(vectors / np.maximum(length, 1e-9)[..., None])


def ramp(values: Array, start: float | Array, end: float | Array) -> Array:
    """A smooth step from 0 at `start` to 1 at `end`; `end` may be the smaller."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return np.asarray(share * share * (3 - 2 * share))


def bell(values: Array, width: float) -> Array:
    # The cap keeps the tails clear of denormal numbers, which are very slow.
    return np.asarray(np.exp(-np.minimum(np.square(values / width), 30)))


def mix(under: Array, over: Array | float, share: Array) -> Array:
    """Blends colours, whose last axis is the channel, by a share that has no such axis."""
    return np.asarray(under + (over - under) * share[..., None])


def blur(image: Array, sigma: float) -> Array:
    """A Gaussian blur whose cost does not grow with `sigma`."""
    height, width = image.shape[:2]
    step = int(sigma / 1.5)
    if step < 2:
        return cv2.GaussianBlur(image, (0, 0), sigma).reshape(image.shape)
    small = cv2.resize(image, (max(width // step, 1), max(height // step, 1)), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma / step), (width, height)).reshape(image.shape)


def noise(rng: Rng, shape: tuple[int, ...], cell_width: float, cell_height: float | None = None) -> Array:
    """Smooth noise of about unit variance, with features of the given size in pixels."""
    height, width = shape[:2]
    cells = (int(height / (cell_height or cell_width)) + 2, int(width / cell_width) + 2)
    return cv2.resize(rng.standard_normal(cells, np.float32), (width, height), interpolation=cv2.INTER_CUBIC)


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def clipped_normal(rng: Rng, mean: float, deviation: float, low: float, high: float) -> float:
    """Redraws rather than clamps, so that no value piles up at the limits."""
    while not low <= (value := rng.normal(mean, deviation)) <= high:
        pass
    return float(value)


def disc_points(count: int) -> Array:
    """Points spread evenly over the unit disc, along a sunflower's spiral."""
    steps = np.arange(count)
    return np.asarray(
        np.sqrt((steps + 0.5) / count)[:, None] * np.c_[np.cos(2.4 * steps), np.sin(2.4 * steps)]
    )
