"""Shuts the eyes of real faces.

Photos of shut eyes are rare. Taught by renders alone, the network learns that only rendered eyes ever shut.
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
    stretched = cv2.remap(band, columns, source, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return _levels(stretched * style.softened(shade))


def with_lids_painted(band: Pixels, outlines: Tensor, rng: np.random.Generator) -> Pixels:
    """Fills each eye with skin and keeps its outline as the crease: shut eyes can be shaped like open."""
    rows, columns = _coordinates(band)
    picture, style = band.astype(np.float32), _LidStyle.drawn(band.shape[1], 1, rng)
    style = style._replace(shadow=rng.uniform(0.45, 0.9))
    margin, brightness, crease = rng.uniform(1, 3), rng.uniform(0.7, 1.15), rng.uniform(0, 0.45)
    for outline in outlines:
        upper, lower, inside = _margins(outline, columns[0], margin)
        cover = np.clip(np.minimum(rows - upper, lower - rows) + 1, 0, 1) * (inside > 0)
        around = ((cover == 0) & (inside > 0) & (rows > upper - 4) & (rows < lower + 8)).astype(np.float32)
        skin = cv2.GaussianBlur(picture * around, (0, 0), 5) / (cv2.GaussianBlur(around, (0, 0), 5) + 1e-6)
        picture += style.softened(cover) * (brightness * skin - picture)
        edge = lower - margin * inside - style.rise * (lower - upper - 2 * margin * inside)
        fold = 1 - crease * inside * np.exp(-((rows - upper) ** 2))
        picture *= style.softened(style.shading(rows, upper, edge, inside) * fold)
    return _levels(picture)


class _LidStyle(NamedTuple):
    rise: float  # the lower lid's share of the closing; in a smile it does most
    shadow: float
    thickness: float
    sheen: float
    mascara: float
    strands: Vector  # the lashes' length in each column
    blur: float  # paint that is sharper than its photo would give itself away

    @classmethod
    def drawn(cls, width: int, closure: float, rng: np.random.Generator) -> "_LidStyle":
        strands = np.interp(
            np.arange(width), np.linspace(0, width, width // 2), rng.uniform(0.4, 1.4, width // 2)
        )
        return cls(
            rise=rng.uniform(0, 0.9 if closure == 1 and rng.random() < 0.35 else 0.35),
            shadow=rng.uniform(0, 0.6),
            thickness=rng.uniform(0.6, 2.2),
            sheen=rng.uniform(0, 0.7) ** 2,
            # Lashes fan down over the cheek, where they are easily taken for an iris.
            mascara=closure**3 * rng.uniform(0.2, 0.95) * (rng.random() < 0.45),
            strands=rng.uniform(1, 7.5) * strands,
            blur=rng.uniform(0.5, 1.5),
        )

    def softened(self, paint: Tensor | Vector) -> Tensor:
        return np.asarray(cv2.GaussianBlur(paint.astype(np.float32), (0, 0), self.blur), np.float32)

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


def _coordinates(band: Pixels) -> tuple[Tensor, Tensor]:
    """Each pixel's row and column."""
    rows_and_columns = np.indices(band.shape, np.float32)
    return rows_and_columns[0], rows_and_columns[1]


def _levels(picture: ArrayLike) -> Pixels:
    return np.asarray(np.clip(np.round(np.asarray(picture)), 0, 255), np.uint8)
