"""Procedural cloth, hair and backdrops. Colours are BGR from 0 to 1."""

import cv2
import numpy as np

from .arrays import Array, Rng, blur, floats, log_uniform, mix, noise, ramp

HAIR_COLOURS = (
    *[floats(0.06, 0.055, 0.055)] * 4,
    *[floats(0.1, 0.14, 0.2)] * 3,
    floats(0.2, 0.3, 0.43),
    floats(0.4, 0.58, 0.72),
    floats(0.15, 0.26, 0.52),
    floats(0.62, 0.63, 0.65),
)


def hair_colour(rng: Rng) -> Array:
    return np.asarray(HAIR_COLOURS[rng.integers(len(HAIR_COLOURS))] * np.float32(rng.uniform(0.6, 1.35)))


def any_colour(rng: Rng) -> Array:
    """Mostly dull, and often dark, as clothes and cabins are."""
    tint = rng.normal(0, rng.choice([0.04, 0.15, 0.5]), 3)
    return np.asarray(np.clip((0.03 + 0.9 * rng.random() ** 1.7) * np.exp(tint), 0, 1), np.float32)


def cloth(rng: Rng, shape: tuple[int, ...]) -> Array:
    """Plain, or with stripes or blotches."""
    cell = log_uniform(rng, 2, 40)
    across, down = [(cell, cell), (cell, 999), (999, cell)][rng.integers(3)]
    pattern = ramp(noise(rng, shape, across, down), 0, 0.3) * (rng.random() < 0.35)
    folds = 1 + rng.uniform(0, 0.25) * noise(rng, shape, log_uniform(rng, 3, 30), log_uniform(rng, 3, 30))
    return mix(any_colour(rng), any_colour(rng), pattern) * folds[..., None]


def strands(rng: Rng, shape: tuple[int, ...], colour: Array) -> Array:
    """Straight hair runs down the rows; curls have no direction."""
    length = log_uniform(rng, 2, 60)
    locks = sum(noise(rng, shape, width, width * length / 2) for width in (1.5, 4, 12))
    return np.asarray(colour * np.exp(rng.uniform(0.05, 0.3) * locks)[..., None], np.float32)


def backdrop(rng: Rng, side: int, photos: list[Array]) -> Array:
    """A dead-leaves picture, whose shapes hold flat colours, cloth or scraps of `photos`."""
    picture = cloth(rng, (side, side))
    slant = rng.uniform(0, 180)
    for size in sorted(log_uniform(rng, side / 25, side) for _ in range(int(log_uniform(rng, 3, 70))))[::-1]:
        mask = np.zeros((side, side), np.uint8)
        lean = rng.choice([0, slant, rng.uniform(0, 180)])
        outline = (
            tuple(rng.uniform(0, side, 2)),
            (size * log_uniform(rng, 0.5, 3), size * log_uniform(rng, 0.05, 1)),
            lean,
        )
        if rng.random() < 0.35:
            cv2.ellipse(mask, outline, 255, -1, cv2.LINE_AA)
        else:
            cv2.fillPoly(mask, [cv2.boxPoints(outline).astype(np.int32)], 255, cv2.LINE_AA)
        x, y, width, height = cv2.boundingRect(mask)
        if width:
            area = np.s_[y : y + height, x : x + width]
            picture[area] = mix(
                picture[area], _filling(rng, width, height, photos), mask[area] / np.float32(255)
            )
    return np.asarray(picture * np.exp(0.25 * noise(rng, picture.shape, side / 4))[..., None])


def _filling(rng: Rng, width: int, height: int, photos: list[Array]) -> Array:
    if (draw := rng.random()) < 0.3 and photos:
        photo = photos[rng.integers(len(photos))]
        reach = len(photo) // 4  # along the edge, where a portrait shows no whole face
        scrap = np.rot90(photo, int(rng.integers(4)))[:reach]
        return np.asarray(cv2.resize(scrap, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255))
    return cloth(rng, (height, width)) if draw < 0.7 else any_colour(rng)


def seat(rng: Rng, side: int, head: int) -> Array:
    """An empty seat, cut out as a sprite is. Its headrest stands where a head of this size would."""
    middle, mask = side // 2, np.zeros((side, side), np.float32)
    across, down = (round(head * rng.uniform(*limits)) for limits in ((0.25, 0.7), (0.3, 0.55)))
    back, shoulders = middle + down + round(head * rng.uniform(0, 0.25)), round(head * rng.uniform(0.6, 1.3))
    lean = round(head * rng.normal(0, 0.3))
    mask[middle - down : middle + down, middle - across : middle + across] = 1
    mask[back:, max(middle + lean - shoulders, 0) : middle + lean + shoulders] = 1
    mask = ramp(blur(mask, head * rng.uniform(0.04, 0.16)), 0.45, 0.55)
    for post in (middle - across // 2, middle + across // 2):
        mask[middle:back, post : post + 2] = 1
    bulge = blur(mask, head * 0.15)
    light = 0.5 + 0.5 * bulge + head * 0.15 * sum(rng.normal(0, 1.2) * slope for slope in np.gradient(bulge))
    colours = cloth(rng, mask.shape) * (np.maximum(light, 0) * mask)[..., None]
    return cv2.convertScaleAbs(np.dstack([colours, mask]), alpha=255)
