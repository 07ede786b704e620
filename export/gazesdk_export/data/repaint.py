"""Shuts the eyes of real faces and puts dark lenses on them.

Photos of either are rare. Taught by renders alone, the network learns that only rendered eyes ever shut.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from gazesdk.arrays import Pixels, Tensor, Vector


def with_lids_lowered(band: Pixels, outlines: Tensor, closure: float, rng: np.random.Generator) -> Pixels:
    """Stretches the skin above and below each eye over it, so that the lashes go with the lid's edge.

    `outlines` holds each eye's six keypoints: a corner, two on the upper lid, a corner, two on the lower.
    """
    rows, columns = _coordinates(band)
    source, shade = rows.copy(), np.ones(band.shape, np.float32)
    skin, lashes, margin = rng.uniform(2.5, 7), rng.uniform(0.8, 2), rng.uniform(1, 2.2)
    style = _LidStyle.drawn(band.shape[1], closure, rng)
    for outline in outlines:
        upper, lower, inside = _margins(outline, columns[0], margin)
        opening = closure * (lower - upper)
        edge, bottom = upper + (1 - style.rise) * opening, lower - style.rise * opening
        # Above the lid's new edge the picture comes from higher up, and below the lower lid from lower down.
        top = upper - lashes - skin
        drop = (edge - upper) * np.clip((rows - top) / (edge - lashes - top), 0, 1) * (rows <= edge)
        lift = (lower - bottom) * np.clip(1 - (rows - bottom) / 10, 0, 1) * (rows > bottom)
        source += lift - drop
        shade *= style.shading(rows, top, edge, closure * inside)
    return _levels(
        cv2.remap(band, columns, source, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) * shade
    )


def with_lids_painted(band: Pixels, outlines: Tensor, rng: np.random.Generator) -> Pixels:
    """Fills each eye with skin and keeps its outline as the crease: shut eyes can be shaped like open."""
    rows, columns = _coordinates(band)
    picture, style = band.astype(np.float32), _LidStyle.drawn(band.shape[1], 1, rng)
    style = style._replace(shadow=rng.uniform(0.4, 0.85))
    margin, brightness, crease = rng.uniform(1, 3), rng.uniform(0.7, 1.15), rng.uniform(0, 0.45)
    for outline in outlines:
        upper, lower, inside = _margins(outline, columns[0], margin)
        cover = np.clip(np.minimum(rows - upper, lower - rows) + 1, 0, 1) * (inside > 0)
        around = ((cover == 0) & (inside > 0) & (rows > upper - 4) & (rows < lower + 8)).astype(np.float32)
        skin = cv2.GaussianBlur(picture * around, (0, 0), 5) / (cv2.GaussianBlur(around, (0, 0), 5) + 1e-6)
        picture += cv2.GaussianBlur(cover, (0, 0), 0.7) * (brightness * skin - picture)
        edge = lower - margin * inside - style.rise * (lower - upper - 2 * margin * inside)
        picture *= style.shading(rows, upper, edge, inside) * (
            1 - crease * inside * np.exp(-((rows - upper) ** 2))
        )
    return _levels(picture)


class _LidStyle(NamedTuple):
    rise: float  # the lower lid's share of the closing; in a smile it does most
    shadow: float
    thickness: float
    sheen: float
    mascara: float
    strands: Vector  # the lashes' length in each column

    @classmethod
    def drawn(cls, width: int, closure: float, rng: np.random.Generator) -> "_LidStyle":
        strands = np.interp(
            np.arange(width), np.linspace(0, width, width // 2), rng.uniform(0.4, 1.4, width // 2)
        )
        return cls(
            rise=rng.uniform(0, 0.9 if closure == 1 and rng.random() < 0.35 else 0.35),
            shadow=rng.uniform(0, 0.6),
            thickness=rng.uniform(0.6, 1.5),
            sheen=rng.uniform(0, 0.7) ** 2,
            # Lashes fan down over the cheek, where they are easily taken for an iris.
            mascara=closure**3 * rng.uniform(0.2, 0.85) * (rng.random() < 0.45),
            strands=rng.uniform(1, 6) * strands,
        )

    def shading(self, rows: Tensor, top: Vector, edge: Vector, strength: Vector) -> Vector:
        lid = np.exp(-(((rows - edge + 3) / (1 + (edge - top) / 6)) ** 2))
        line = np.exp(-(((rows - edge) / self.thickness) ** 2))
        fringe = np.clip(rows - edge + 1, 0, 1) * np.clip(
            1.5 - (rows - edge) / (self.strands * strength + 0.1), 0, 1
        )
        shading: Vector = (1 + strength * (self.sheen * lid - self.shadow * line)) * (
            1 - strength * self.mascara * fringe
        )
        return shading


def _margins(outline: Tensor, columns: Tensor, margin: float) -> tuple[Vector, Vector, Vector]:
    """For each column: each lid's edge, widened by `margin`, and how far inside the eye it is."""
    x, y = (outline - 0.5).T
    across = np.clip((columns - x[0]) / max(x[3] - x[0], 1), -0.08, 1.08)
    inside = np.sqrt(np.clip((across + 0.08) * (1.08 - across) * 4, 0, 1)).round(2)
    upper, lower = (
        np.polyval(np.polyfit(x[points], y[points], 2), np.clip(columns, x[0], x[3]))
        for points in ([0, 1, 2, 3], [0, 5, 4, 3])
    )
    return upper - margin * inside, np.maximum(lower, upper) + margin * inside, inside


def with_dark_lenses(band: Pixels, outlines: Tensor, reflection: Pixels, rng: np.random.Generator) -> Pixels:
    """`reflection` is any picture of the band's size, to show in the lenses."""
    rows, columns = _coordinates(band)
    centres = outlines.mean(axis=1) + rng.normal((0, 3), 3)
    half_width = (centres[1, 0] - centres[0, 0]) * rng.uniform(0.34, 0.48)
    half_height, squareness = rng.uniform(15, 32), rng.uniform(2, 4)
    reach = np.minimum.reduce(
        [
            abs((columns - x) / half_width) ** squareness + abs((rows - y) / half_height) ** squareness
            for x, y in centres
        ]
    ) ** (1 / squareness)
    level = np.percentile(band, 75)
    graded = 1 + rng.uniform(0, 0.8) * (rows - centres[0, 1]) / len(band)
    # Curved lenses show the same small, sharp scene twice, and the sky in it is brighter than any skin.
    scene = np.tile(
        cv2.resize(reflection, (round(centres[1, 0] - centres[0, 0]), int(rng.integers(30, 72)))), (3, 9)
    )
    scene = cv2.equalizeHist(scene[: len(band), : band.shape[1]]) / 255
    mirrored = 255 * rng.uniform(0, 1) ** 1.5 * scene ** rng.uniform(1.5, 8)
    lens = level * rng.uniform(0.03, 0.4) * graded + mirrored + rng.uniform(0, 0.04) * band
    rim = rng.uniform(0.03, 0.17)
    bridge = (abs(rows - centres[0, 1] + 0.4 * half_height) < 15 * rim) & (
        abs(columns - centres[:, 0].mean()) < 2.4 * half_width
    )
    framed = np.where((reach < 1 + rim) | bridge, level * rng.uniform(0.2, 1.4) ** 2, band)
    cover = np.clip((1 - reach) * half_height, 0, 1)
    return _levels(cv2.GaussianBlur(framed + cover * (lens - framed), (0, 0), 0.7))


def _coordinates(band: Pixels) -> tuple[Tensor, Tensor]:
    """Each pixel's row and column."""
    rows_and_columns = np.indices(band.shape, np.float32)
    return rows_and_columns[0], rows_and_columns[1]


def _levels(picture: ArrayLike) -> Pixels:
    return np.asarray(np.clip(np.round(np.asarray(picture)), 0, 255), np.uint8)
