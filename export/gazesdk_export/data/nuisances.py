"""What comes between a cabin's camera and the eyes: lit pupils, reflections, rims, brims and dark lenses.

Each is painted on a band, and one rule then says whether the eye behind it can still be read. So a covered
eye is taught as not visible, and never as shut.
"""

from collections.abc import Callable

import cv2
import numpy as np

from gazesdk.arrays import Pixels, Tensor
from gazesdk_export.data.bands import Bands
from gazesdk_export.data.dark_lenses import paint_dark_lenses
from gazesdk_export.render.arrays import disc_points

LIT_PUPIL_SHARE, OPEN_ENOUGH, DARK_LENS_SHARE = 0.16, 0.5, 0.045
PUPIL_RADII = (1.5, 4.8)  # pixels: 1.3 to 4.2 mm
OPAQUE = 0.75  # what lets less through than this hides what is behind it
COVERED = (0.55, 0.85)  # shares of the eye's middle over which it goes from visible to hidden
_SUBPIXELS = 4  # bits
_EYE_MIDDLE = disc_points(24) * (9, 5)

# Draws where it lies on a blank mask. Returns its level, as a share of white, and its opacity.
Painter = Callable[[Pixels, Tensor, np.random.Generator], tuple[float, float]]


def add_nuisances(bands: Bands, scenes: Pixels, lens_weight: float, rng: np.random.Generator) -> None:
    """In place, to some of the bands and their targets. `scenes` are pictures for dark lenses to mirror."""
    readable = (bands.least_openness > OPEN_ENOUGH) & (bands.visible > 0.5)
    for row in np.flatnonzero(rng.random(len(readable)) < LIT_PUPIL_SHARE):
        _light_pupils(bands.image[row], bands.pupils[row][readable[row]], rng)
    for row in np.flatnonzero(rng.random(len(readable)) < DARK_LENS_SHARE):
        paint_dark_lenses(bands.image[row], bands.pupils[row], scenes[rng.integers(len(scenes))], rng)
        _hide(bands, row, np.ones(2, np.float32))
        bands.visible_weight[row] = lens_weight
    for paint, share in _PAINTERS:
        for row in np.flatnonzero(rng.random(len(readable)) < share):
            _hide(bands, row, covered(bands.image[row], bands.pupils[row], paint, rng))


def covered(band: Pixels, pupils: Tensor, paint: Painter, rng: np.random.Generator) -> Tensor:
    """Paints on the band. Returns how far each eye is then hidden, 0 to 1."""
    mask = np.zeros_like(band)
    level, opacity = paint(mask, pupils, rng)
    if rng.random() < 0.5:
        cv2.GaussianBlur(mask, (0, 0), rng.uniform(0.5, 2), dst=mask)
    cover = mask * np.float32(opacity / 255)
    band[:] = band + cover * (np.float32(255 * level) - band)
    columns, rows = np.clip(pupils[:, None] + _EYE_MIDDLE, 0, np.subtract(band.shape[::-1], 1)).astype(int).T
    return np.asarray(np.interp((cover[rows, columns] > OPAQUE).mean(axis=0), COVERED, (0, 1)), np.float32)


def _hide(bands: Bands, row: np.intp, hidden: Tensor) -> None:
    gone = hidden > 0.5
    bands.visible[row] *= 1 - hidden
    bands.visible_weight[row, gone] = bands.most_openness[row, gone] = 1
    bands.least_openness[row, gone] = 0
    bands.gaze_weight[row] *= ((bands.visible[row] > 0.5) & (bands.most_openness[row] > 0)).any()


def _light_pupils(band: Pixels, pupils: Tensor, rng: np.random.Generator) -> None:
    """An infrared lamp beside the lens comes back from the retina."""
    radius, level = rng.uniform(*PUPIL_RADII), rng.uniform(min(band.mean(), 200), 320)
    for x, y in pupils + rng.normal(0, 0.4, pupils.shape):
        _ellipse(band, x, y, radius, radius, 0, min(level, 255), -1)


def reflections(mask: Pixels, pupils: Tensor, rng: np.random.Generator) -> tuple[float, float]:
    """From a glint on the cornea to a window in a coated lens. Both eyes mirror the same things."""
    for _ in range(rng.choice((1, 1, 1, 2, 3))):
        size, offset = 1.2 * 12 ** rng.random(), rng.normal(0, (8, 6)) * rng.random()
        across, turn, is_round = size * np.exp(rng.normal(0, 0.25)), rng.normal(0, 20), rng.random() < 0.75
        for x, y in (pupils + offset + rng.normal(0, 1, (2, 2)))[rng.random(2) < 0.85].tolist():
            if is_round:
                _ellipse(mask, x, y, across, size, turn, 255, -1)
            else:
                corners = cv2.boxPoints(((x, y), (2 * across, 2 * size), turn))
                cv2.fillConvexPoly(mask, corners.astype(np.int32), (255,))
    return min(rng.uniform(0.7, 1.3), 1), min(rng.uniform(0.15, 2), 1)


def rims(mask: Pixels, pupils: Tensor, rng: np.random.Generator) -> tuple[float, float]:
    """Glasses that have slipped, or are seen from above or below."""
    (left, right), height = pupils[:, 0], rng.uniform(13, 22)
    drop = (height + rng.normal(0, 6)) * rng.choice((1, 1, -1))
    width, thickness, aside = rng.uniform(0.36, 0.46) * (right - left), rng.integers(1, 7), rng.normal(0, 4)
    for x in (left, right):
        _ellipse(mask, x + aside, pupils[:, 1].mean() + drop, abs(width), height, 0, 255, int(thickness))
    return rng.random() ** 4, 1


def brim(mask: Pixels, pupils: Tensor, rng: np.random.Generator) -> tuple[float, float]:
    """A cap's peak or a visor, or only its shadow."""
    (x, y), depth = pupils.mean(axis=0), rng.uniform(40, 200)
    _ellipse(mask, x + rng.normal(0, 20), y + rng.uniform(-25, 14) - depth, 200, depth, 0, 255, -1)
    return (rng.random() ** 3, 1) if rng.random() < 0.4 else (0, rng.uniform(0.3, OPAQUE))


def _ellipse(
    image: Pixels, x: float, y: float, across: float, down: float, turn: float, level: float, thickness: int
) -> None:
    column, row, width, height = (round(value * 2**_SUBPIXELS) for value in (x - 0.5, y - 0.5, across, down))
    cv2.ellipse(
        image, (column, row), (width, height), turn, 0, 360, (level,), thickness, cv2.LINE_AA, _SUBPIXELS
    )


_PAINTERS: tuple[tuple[Painter, float], ...] = ((rims, 0.04), (reflections, 0.15), (brim, 0.03))
