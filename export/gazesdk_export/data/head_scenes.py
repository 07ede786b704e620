"""Puts cut-out heads before backdrops and films them, for the head network and the head detector."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from gazesdk import _core
from gazesdk_export.data.head_sprites import Sprites
from gazesdk_export.networks.head_net import FILL, SIZE, SPAN
from gazesdk_export.render.arrays import Array, Rng, log_uniform, ramp
from gazesdk_export.render.avatar_sprites import HEAD_PIXELS, SIDE
from gazesdk_export.render.patterns import backdrop, seat
from gazesdk_export.render.pose import rotation

BACKDROPS, BACKDROP_SIDE, SEATS = 1500, 192, 600
EMPTY = 0.22  # the share of crops with no head in the middle
SMALLEST_HEAD, LARGEST_HEAD = 14, 130  # in the detector's window
# Where the knuckles are, in millimetres, when a hand is at the ear, the mouth and the eyes.
HAND_SPOTS = np.array([[100, -50, 15], [0, -75, 130], [20, 5, 115]])
AT_SPOT, CLEAR_OF_SPOT = 55, 85

_MIRROR = np.diag([-1.0, 1, 1])
_NOISE = np.random.default_rng(0).standard_normal((512, 512, 3), np.float32)
_LEVELS = np.linspace(0, 1, 256)
_EDGE = ramp(np.minimum(np.arange(SIDE), np.arange(SIDE)[::-1]), 0, 10)
_VIGNETTE = (255 * np.outer(_EDGE, _EDGE)).astype(np.uint8)[..., None].repeat(4, axis=2)


class Source(NamedTuple):
    sprites: Sprites
    share: float
    tolerance: float = 0.0  # degrees by which its labels may be off
    roll: float = 0.0  # degrees by which its crops are turned, beside the usual spread


class HeadCrops(NamedTuple):
    image: Array
    present: Array
    box: Array
    axes: Array
    tolerance: Array
    hand: Array  # 1 or 0 for each of HAND_SPOTS, and between them where it is not clear


class Stage:
    def __init__(
        self, sources: Sequence[Source], photos: list[Array], seed: int, backdrops: int = BACKDROPS
    ) -> None:
        rng = np.random.default_rng(seed)
        self._sources, self._shares = sources, np.cumsum([source.share for source in sources])
        self._backdrops = [
            cv2.convertScaleAbs(backdrop(rng, BACKDROP_SIDE, photos).clip(0, 1), alpha=255)
            for _ in range(backdrops)
        ]
        self._seats = [seat(rng, SIDE, HEAD_PIXELS) for _ in range(min(SEATS, backdrops))]

    def crops(self, count: int, rng: Rng) -> HeadCrops:
        return HeadCrops(
            *(
                np.array(column, np.float32)
                for column in zip(*(self._crop(rng) for _ in range(count)), strict=True)
            )
        )

    def scene(self, side: int, rng: Rng) -> tuple[Array, list[tuple[float, float, float]]]:
        """A picture, and the x, y and size of each head in it."""
        picture = self._backdrop(side, rng)
        heads: list[tuple[float, float, float]] = []
        usual = log_uniform(rng, SMALLEST_HEAD * 1.2, LARGEST_HEAD / 1.6)
        for _ in range(rng.integers(0, 2 + int(3 * side / usual) // 2)):
            head = rng.uniform(0, side), rng.uniform(0, side), usual * log_uniform(rng, 0.8, 1.6)
            if any(np.hypot(head[0] - x, head[1] - y) < 0.8 * head[2] + 0.5 * size for x, y, size in heads):
                continue
            if rng.random() < 0.2:
                picture = _over(
                    picture, self._seats[rng.integers(len(self._seats))], rng, *head, rng.normal(0, 10)
                )
                continue
            source, row = self._draw(rng)
            heads.append(head)
            picture = _over(
                picture, source.sprites.image[row], rng, *head, rng.normal(0, 12), rng.random() < 0.5
            )
        picture, (x0, y0, x1, y1) = _framed(_filmed(picture, rng), rng)
        return picture.transpose(2, 0, 1), [head for head in heads if x0 < head[0] < x1 and y0 < head[1] < y1]

    def _crop(self, rng: Rng) -> tuple[Array | float, ...]:
        picture, (source, row) = self._backdrop(SIZE, rng), self._draw(rng)
        slip = rng.uniform(-1, 1, 3) * [0.45, 0.45, 0.5] if rng.random() < 0.3 else rng.normal(0, 0.08, 3)
        size = SIZE / SPAN * np.exp(slip[2])
        x, y = SIZE / 2 + slip[:2] * min(size, SIZE / SPAN)
        degrees = source.roll + (rng.uniform(-180, 180) if rng.random() < 0.12 else rng.normal(0, 11))
        mirror, present = rng.random() < 0.5, rng.random() > EMPTY
        if rng.random() < (0.15 if present else 0.3):
            behind = rng.normal([x, y], 14 if present else 3)
            picture = _over(
                picture,
                self._seats[rng.integers(len(self._seats))],
                rng,
                behind[0],
                behind[1],
                size,
                rng.normal(0, 10),
            )
        for _ in range(rng.random() < (0.1 if present else 0.55)):  # a neighbour, or a part of a person
            (other, at), large = self._draw(rng), size * (1 if present else log_uniform(rng, 0.7, 2.5))
            bearing, apart = rng.normal(-np.pi / 2, 1.2), max(large, SIZE / SPAN) * rng.uniform(0.85, 1.4)
            place = SIZE / 2 + apart * np.array([np.cos(bearing), np.sin(bearing)])
            picture = _over(
                picture, other.sprites.image[at], rng, place[0], place[1], large, degrees, not mirror
            )
        if present:
            picture = _over(picture, source.sprites.image[row], rng, x, y, size, degrees, mirror)
        if rng.random() < 0.12:
            left, top, width, height = rng.integers([0, 0, 6, 6], [SIZE, SIZE, 28, 28])
            area = np.s_[top : top + height, left : left + width]
            picture[area] = self._backdrop(SIZE, rng)[area]
        head = source.sprites.head[row]
        head = rotation(0, 0, degrees) @ (_MIRROR @ head if mirror else head)
        hands = source.sprites.hands[row].copy()
        hands[:, 0] = abs(hands[:, 0])
        nearest = np.linalg.norm(hands[:, None] - HAND_SPOTS, axis=2).min(axis=0)
        picture = _framed(_filmed(picture, rng), rng)[0].transpose(2, 0, 1)
        return (
            picture,
            present,
            np.array([x, y, size]),
            head.T[[2, 1]],
            source.tolerance,
            ramp(nearest, CLEAR_OF_SPOT, AT_SPOT),
        )

    def _draw(self, rng: Rng) -> tuple[Source, int]:
        source = self._sources[int(np.searchsorted(self._shares, rng.random() * self._shares[-1]))]
        return source, int(rng.integers(len(source.sprites.image)))

    def _backdrop(self, side: int, rng: Rng) -> Array:
        x, y = rng.uniform(0.2, 0.8, 2) * BACKDROP_SIDE
        place = _core.turned_crop(
            x,
            y,
            log_uniform(rng, 0.4, 1.8),
            90 * int(rng.integers(4)),
            side,
            side,
        )
        picture = self._backdrops[rng.integers(len(self._backdrops))]
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        picture = cv2.warpAffine(picture, place[:2], (side, side), flags=flags, borderMode=cv2.BORDER_REFLECT)
        contrast = rng.uniform(0, 0.6) if rng.random() < 0.3 else rng.uniform(0.7, 1.6)
        return cv2.convertScaleAbs(picture, alpha=contrast, beta=max(1 - contrast, 0) * rng.uniform(0, 255))


def _over(
    picture: Array,
    sprite: Array,
    rng: Rng,
    x: float,
    y: float,
    size: float,
    degrees: float,
    mirror: bool = False,
) -> Array:
    """With the sprite's head at x and y, turned clockwise."""
    scale = HEAD_PIXELS / size
    if len(picture) > SIZE or scale > 1.3:  # its edges would show
        sprite = cv2.multiply(sprite, _VIGNETTE, scale=1 / 255)
    if scale > 1.4:
        sprite, scale = cv2.resize(sprite, (SIDE // 2, SIDE // 2), interpolation=cv2.INTER_AREA), scale / 2
    place = _core.turned_crop(0, 0, scale, -degrees, 0, 0)[:2] * [[-1 if mirror else 1], [1]]
    place[:, 2] = len(sprite) / 2 - 0.5 - place[:, :2] @ [x - 0.5, y - 0.5]
    layer = cv2.warpAffine(sprite, place, picture.shape[1::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    clear = cv2.cvtColor(255 - layer[..., 3], cv2.COLOR_GRAY2BGR)
    behind, gain = cv2.multiply(picture, clear, scale=1 / 255), np.exp(rng.normal(0.05, 0.25))
    return cv2.addWeighted(behind, 1, cv2.cvtColor(layer, cv2.COLOR_BGRA2BGR), gain, 0)


def _filmed(picture: Array, rng: Rng) -> Array:
    """Through patchy light, and a camera that may be harsh, soft, noisy or blind to colour."""
    side = len(picture)
    cells = int(rng.integers(2, 7))
    light = np.exp(rng.uniform(0, 0.45) * rng.standard_normal((cells, cells), np.float32))
    picture = cv2.multiply(
        picture, cv2.cvtColor(cv2.resize(light, (side, side)), cv2.COLOR_GRAY2BGR), dtype=cv2.CV_8U
    )
    grey = np.tile(rng.dirichlet([1, 3, 3]), (3, 1))
    if rng.random() < 0.33:
        colours = grey
    else:
        colours = (grey + log_uniform(rng, 0.5, 1.7) * (np.eye(3) - grey)) * np.exp(
            rng.normal(0, 0.08, (3, 1))
        )
    black, white = rng.uniform(0, 0.3) ** 2, rng.uniform(0.5, 1) if rng.random() < 0.35 else 1
    gain = log_uniform(rng, 0.15, 1) if rng.random() < 0.2 else 1
    tones = 255 * gain * np.clip((_LEVELS - black) / (white - black), 0, 1) ** np.exp(rng.normal(-0.1, 0.3))
    picture = cv2.LUT(cv2.transform(picture, colours), tones.astype(np.uint8))
    if (draw := rng.random()) < 0.2:
        small = round(side * rng.uniform(0.4, 0.9))
        picture = cv2.resize(cv2.resize(picture, (small, small), interpolation=cv2.INTER_AREA), (side, side))
    elif draw < 0.75:  # a large head, shrunk, is crisper than a sprite that was resampled
        amount = rng.uniform(0.3, 1.5)
        picture = cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (3, 3), 0), -amount, 0)
    top, left = rng.integers(len(_NOISE) - side, size=2)
    noise: Array = _NOISE[top : top + side, left : left + side]
    if colours is grey:
        noise = cv2.cvtColor(np.ascontiguousarray(noise[..., 0]), cv2.COLOR_GRAY2BGR)
    return cv2.addWeighted(picture, 1, noise, rng.uniform(0, 2.2) ** 2, 0, dtype=cv2.CV_8U)


def _framed(picture: Array, rng: Rng) -> tuple[Array, tuple[int, ...]]:
    """With some of it beyond the frame's edges. Gives the box that is left, too."""
    side = len(picture)
    left, top, right, bottom = (rng.uniform(0, 0.38 * side, 4) * (rng.random(4) < 0.09)).astype(int).tolist()
    inside = picture[top : side - bottom, left : side - right]
    framed = cv2.copyMakeBorder(inside, top, bottom, left, right, cv2.BORDER_CONSTANT, value=(FILL,) * 3)
    return framed, (left, top, side - right, side - bottom)
