"""Paints sunglasses on an eye band, with a cabin mirrored in them."""

import cv2
import numpy as np

from gazesdk.arrays import Pixels, Tensor

SCENE_WIDTH, SCENE_HEIGHT = 128, 96  # pixels of the band
PLAIN_SHARE = 0.25  # lenses that mirror next to nothing
PHOTO_SHARE = 0.25
_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])


def paint_dark_lenses(band: Pixels, eyes: Tensor, photo: Pixels, rng: np.random.Generator) -> None:
    """`eyes` holds two points, the image's left first. The `photo` may show in the cabin's windows."""
    rows, columns = (np.arange(length, dtype=np.float32) for length in band.shape)
    rows, level = rows[:, None], min(1.2 * cv2.mean(band)[0] + 5, 255)
    centres = eyes + rng.normal((0, 3), (6, 4))  # the keypoints are unsure of eyes that they cannot see
    # Seen from one side, the near lens is the wider.
    widths = (
        max(eyes[1, 0] - eyes[0, 0], 20) * rng.uniform(0.35, 0.48) * (1 + rng.normal(0, 0.17) * np.r_[1, -1])
    )
    height, power = rng.uniform(12, 30), np.float32(rng.uniform(2, 4))
    reach = np.minimum.reduce(
        [
            abs((columns - x) / abs(width)) ** power + abs((rows - y) / height) ** power
            for (x, y), width in zip(centres.tolist(), widths.tolist(), strict=True)
        ]
    ) ** (1 / power)

    # Curved lenses show nearly the same small, sharp scene twice, and its sky is brighter than any skin.
    scene, middle = _windows(photo, rng), round(float(centres[:, 0].mean()))
    left, right = (
        cv2.getRectSubPix(scene, band.shape[::-1], (SCENE_WIDTH / 2 + len(columns) / 2 - x, SCENE_HEIGHT / 2))
        for x in (centres[:, 0] + rng.normal(0, 7, 2)).tolist()
    )
    gleam = rng.uniform(0, 0.08) if rng.random() < PLAIN_SHARE else rng.uniform(0.25, 1.3)
    graded = 1 + rng.uniform(0, 0.8) * (rows - centres[0, 1]) / len(band)
    lens = level * rng.uniform(0.03, 0.6) * graded + gleam * np.where(columns < middle, left, right)

    rim = rng.uniform(0.03, 0.2)
    bridge = (abs(rows - centres[0, 1] + 0.4 * height) < 15 * rim) & (
        abs(columns - middle) < 2.4 * widths.mean()
    )
    framed = np.where((reach < 1 + rim) | bridge, level * rng.uniform(0.2, 1.4) ** 2, band)
    painted = framed + np.clip((1 - reach) * height, 0, 1) * (lens + rng.uniform(0, 0.04) * band - framed)
    band[:] = np.clip(cv2.GaussianBlur(painted, (0, 0), rng.uniform(0.3, 0.8)), 0, 255)


def _windows(photo: Pixels, rng: np.random.Generator) -> Pixels:
    """Bright panes between dark pillars, with trees and buildings in them."""
    size = SCENE_WIDTH, SCENE_HEIGHT
    panes = np.full(size[::-1], rng.uniform(0, 40), np.uint8)
    for _ in range(rng.integers(2, 8)):
        reach = rng.uniform((4, 2), (30, 12))
        corners = rng.normal(np.divide(size, 2), (22, 10)) + rng.normal(1, 0.3, (4, 2)) * reach * _SQUARE
        cv2.fillPoly(panes, [corners.astype(np.int32)], (rng.uniform(60, 255),), cv2.LINE_AA)
    grain = rng.standard_normal(rng.integers(8, 50, 2), np.float32)
    outside = np.clip(
        cv2.resize(grain, size) * rng.uniform(0, 2) + rng.uniform(0.7, 2), rng.uniform(0.1, 0.6), 1
    )
    if rng.random() < PHOTO_SHARE:  # a mirror coating shows all around it, in fine detail
        tile = cv2.equalizeHist(
            cv2.resize(photo, rng.integers(20, 70, 2).tolist(), interpolation=cv2.INTER_AREA)
        )
        outside = cv2.warpAffine(tile, np.eye(2, 3), size, borderMode=cv2.BORDER_REFLECT) / 255
        panes = np.maximum(panes, np.uint8(rng.uniform(0, 200)))
    scene = np.asarray(panes * outside, np.uint8)
    for _ in range(rng.integers(4)):
        start, end = rng.integers((0, -20), np.add(size, (0, 20)), (2, 2)).tolist()
        cv2.line(scene, start, end, (rng.uniform(0, 60),), int(rng.integers(1, 7)), cv2.LINE_AA)
    return scene
