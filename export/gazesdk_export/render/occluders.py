"""Things in front of the face: a fringe, a lock of hair, a hand, a mask."""

import cv2
import numpy as np

from .arrays import Array, Rng, blur, floats, log_uniform, noise, ramp
from .canvas import Canvas
from .head import Head
from .raster import FAR

HAIR_POINTS = 8
FINGER_MM = 17.0


def paint_hair(rng: Rng, canvas: Canvas, head: Head, over_eye: int | None) -> None:
    """A fringe down to about the brows or, for `over_eye` 0 or 1, a lock across that eye."""
    middle = head.person.eye_centres.mean(axis=0)
    if over_eye is None:
        centre, spread, end, count = rng.normal(0, 20), rng.uniform(20, 45), rng.uniform(5, 26), 60
    else:
        centre = head.person.eye_centres[over_eye, 0] - middle[0] + rng.normal(0, 5)
        spread, end, count = rng.uniform(8, 16), rng.uniform(-60, -15), int(rng.integers(25, 90))
    hairs_per_tuft = 7
    tufts = np.repeat(rng.normal(size=(3, count, 1)), hairs_per_tuft, axis=1)
    tufts += rng.normal(size=tufts.shape) * np.array([1.5 / spread, 0.15, 0.5])[:, None, None]
    along = np.linspace(0, 1, HAIR_POINTS)
    y = 65 + (end + 4 * tufts[2] - 65) * along
    x = np.clip(centre + spread * tufts[0], -68, 68) + (rng.normal(0, 12) + 5 * tufts[1]) * (along**2 - 0.4)
    z = 33 - 0.0065 * x * x - 0.004 * np.maximum(y - 20, 0) ** 2
    cover = canvas.strands(np.stack([x, y, z], axis=2) + middle, np.linspace(0.55, 0.2, HAIR_POINTS - 1))
    canvas.radiance = canvas.radiance * (1 - 0.4 * blur(cover, 3 * canvas.pixels_per_mm))[..., None]
    streaks = np.exp(0.4 * noise(rng, cover.shape, 2, 40))
    canvas.occlude(canvas.lit(head.person.skin.hair) * streaks[..., None], cover)


def paint_hand(rng: Rng, canvas: Canvas, head: Head, side: int) -> None:
    """Fingers that reach over one eye from below or from its own side."""
    turn = rng.uniform(-0.4, 1.7) * (2 * side - 1)
    along, across = np.array([np.sin(turn), -np.cos(turn), 0]), np.array([np.cos(turn), np.sin(turn), 0])
    tips = head.person.eye_centres[side] + (*rng.normal(0, 5, 2), 36) - along * rng.uniform(5, 30)
    count, scale = int(rng.integers(2, 5)), canvas.pixels_per_mm
    skin = canvas.lit(head.person.skin.tone) * rng.uniform(0.7, 1.4)
    grain = 1 + 0.08 * noise(rng, canvas.depth.shape, 3 * scale)
    for offset in (np.arange(count) - (count - 1) / 2) * FINGER_MM * rng.uniform(0.9, 1.1):
        tip = tips + across * offset + along * (abs(offset) * 0.4 + rng.normal(0, 3))
        joints = np.stack([tip, tip + along * 35 + (0, 0, 6), tip + along * 100 - across * offset * 0.15])
        cover = canvas.strands(joints[None], FINGER_MM)
        soft = blur(cover, 3.5 * scale)
        canvas.radiance = canvas.radiance * (1 - 0.6 * soft)[..., None]
        canvas.occlude(skin * (grain * (0.1 + soft**2))[..., None], cover)


def paint_mask(rng: Rng, canvas: Canvas, head: Head) -> None:
    """A cloth mask whose top edge runs over the nose and under the eyes."""
    x = np.linspace(-75, 75, 15)
    edge = np.stack(
        [x, -rng.uniform(9, 20) - rng.uniform(4, 10) * ramp(np.abs(x), 0, 40), 31 - 0.008 * x * x], 1
    )
    top = canvas.camera.project(edge + head.person.eye_centres.mean(axis=0))[:, :2]
    height, width = canvas.depth.shape
    outline = np.concatenate(
        [[(0, top[0, 1])], top, [(width, top[-1, 1]), (width, 9 * height), (0, 9 * height)]]
    )
    cover = np.zeros((height, width), np.float32)
    cv2.fillPoly(cover, [outline.astype(np.int32)], 1.0)
    folds = 1 + 0.12 * noise(rng, cover.shape, 40 * canvas.pixels_per_mm, 5 * canvas.pixels_per_mm)
    cloth = canvas.lit(floats(1, 1, 1) * (rng.uniform(0.4, 0.85) if rng.random() < 0.7 else 0.03))
    canvas.occlude(cloth * folds[..., None], blur(cover, 0.8) * (canvas.depth < FAR))


def sample_backdrop(rng: Rng, shape: tuple[int, int]) -> Array:
    """Blurred clutter, relative to the skin's radiance."""
    clutter = noise(rng, shape, log_uniform(rng, 15, 150), log_uniform(rng, 30, 200))
    return np.asarray(np.exp(rng.uniform(0.1, 1) * clutter) * log_uniform(rng, 0.04, 3))[..., None]
