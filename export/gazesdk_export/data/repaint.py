"""Shuts the eyes of real faces and puts dark lenses on them.

Photos of either are rare. Taught by renders alone, the network learns that only rendered eyes ever shut.
"""

import cv2
import numpy as np

from gazesdk.arrays import Pixels, Tensor


def with_lids_lowered(band: Pixels, outlines: Tensor, closure: float, rng: np.random.Generator) -> Pixels:
    """Stretches the skin above each eye down over it, so that the lashes go with the lid's edge.

    `outlines` holds each eye's six keypoints: a corner, two on the upper lid, a corner, two on the lower.
    """
    height, width = band.shape
    columns, rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    source, shade = rows.copy(), np.ones(band.shape, np.float32)
    skin, lashes, margin = rng.uniform(2.5, 7), rng.uniform(0.8, 2), rng.uniform(0.6, 1.6)
    rise, shadow, thickness = rng.uniform(0, 0.4), rng.uniform(0, 0.6), rng.uniform(0.7, 1.6)
    sheen = rng.uniform(0, 0.25)
    # Lashes fan down over the cheek, where they are easily taken for an iris.
    fan, mascara = rng.uniform(1, 6), rng.uniform(0.2, 0.85) * (rng.random() < 0.45)
    strands = fan * np.interp(
        columns[0], np.linspace(0, width, width // 2), rng.uniform(0.5, 1.3, width // 2)
    )
    for outline in outlines - 0.5:
        x, y = outline.T
        across = np.clip((columns[0] - x[0]) / max(x[3] - x[0], 1), -0.08, 1.08)
        inside = np.sqrt(np.clip((across + 0.08) * (1.08 - across) * 4, 0, 1))
        upper, lower = (
            np.polyval(np.polyfit(x[points], y[points], 2), np.clip(columns[0], x[0], x[3]))
            for points in ([0, 1, 2, 3], [0, 5, 4, 3])
        )
        upper, lower = upper - margin * inside, np.maximum(lower + margin * inside, upper)
        opening = lower - upper
        edge, bottom = upper + closure * (1 - rise) * opening, lower - closure * rise * opening
        # Above the lid's new edge the picture comes from higher up, and below the lower lid from lower down.
        top = upper - lashes - skin
        drop = (edge - upper) * np.clip((rows - top) / (edge - lashes - top), 0, 1) * (rows <= edge)
        lift = (lower - bottom) * np.clip(1 - (rows - bottom) / 8, 0, 1) * (rows > bottom)
        source += lift - drop
        lid = np.exp(-(((rows - (top + edge) / 2 - 1) / (skin / 2 + 1.5)) ** 2))
        line = np.exp(-(((rows - edge) / thickness) ** 2))
        fringe = np.clip(rows - edge + 1, 0, 1) * np.clip(
            1.5 - (rows - edge) / (strands * inside + 0.1), 0, 1
        )
        shade *= (1 + closure * inside * (sheen * lid - shadow * line)) * (
            1 - closure**4 * inside * mascara * fringe
        )
    return _levels(
        cv2.remap(band, columns, source, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE) * shade
    )


def with_dark_lenses(band: Pixels, outlines: Tensor, reflection: Pixels, rng: np.random.Generator) -> Pixels:
    """`reflection` is any picture of the band's size, to show in the lenses."""
    rows, columns = np.indices(band.shape, np.float32)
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


def _levels(picture: "np.typing.ArrayLike") -> Pixels:
    return np.clip(np.round(np.asarray(picture)), 0, 255).astype(np.uint8)
