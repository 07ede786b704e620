"""Drops the jaw of a real face. Photos of yawns are rare, and a driver monitor must follow one."""

import cv2
import numpy as np

from gazesdk.arrays import Pixels, Tensor

JAW, INNER_LIPS, MOUTH = slice(0, 17), slice(60, 68), slice(48, 68)
# How far each keypoint goes down, as a share of the lower lip's fall.
FALL = np.zeros(70, np.float32)
FALL[JAW] = np.interp(abs(np.arange(17) - 8), [0, 2, 5, 8], [1, 0.9, 0.35, 0])
FALL[48:60] = 0.4, 0.05, -0.08, -0.08, -0.08, 0.05, 0.4, 0.82, 1, 1, 1, 0.82
FALL[INNER_LIPS] = 0.4, -0.06, -0.1, -0.06, 0.4, 0.97, 1, 0.97
RECESSION = 0.5  # the jaw swings back by this share of its fall
GRID = 36  # points a side at which the warp is worked out
WIDE_GAP = 0.6  # between the lips in a full yawn, in eye distances: about 38 mm
# A smile bares the teeth with the jaw still shut. It is told by the mouth's width.
SMILE_WIDTHS, SMILE_GAP = (0.82, 1.02), 0.2
EYES_TO_LIP, MOST_OPEN = 1.25, 1.2
REAL_GAPE = 0.45  # a mouth that is this open is stretched as it is, and not painted in


def jaw_drop(keypoints: Tensor) -> float:
    """`face.mouth` for 70x3 keypoints. It may pass 1, so that a network is not taught to stop short of it."""
    eyes, gap, width = np.linalg.norm(keypoints[[68, 62, 60]] - keypoints[[69, 66, 64]], axis=1)
    # In a profile the teachers put the eyes too close, and the face's height is the better measure.
    size = max(eyes, np.linalg.norm(keypoints[68:].mean(axis=0) - keypoints[62]) / EYES_TO_LIP)
    drop = gap / size - np.interp(width / size, SMILE_WIDTHS, (0, SMILE_GAP))
    return float(np.clip(drop / WIDE_GAP, 0, MOST_OPEN))


def yawning(image: Pixels, keypoints: Tensor, fall: float, rng: np.random.Generator) -> tuple[Pixels, Tensor]:
    """A square picture and its 70x3 keypoints, with the lower lip `fall` eye distances further down."""
    across, down = keypoints[69] - keypoints[68], keypoints[8] - keypoints[27]
    eye_distance = np.linalg.norm(across)
    across, down = across / eye_distance, down / np.linalg.norm(down)
    swing = down + rng.uniform(0, RECESSION) * np.cross(across, down)
    moved = keypoints + (fall * eye_distance * np.outer(FALL, swing)).astype(np.float32)
    aside = (keypoints[MOUTH] - keypoints[MOUTH].mean(axis=0)) @ across
    moved[MOUTH] -= rng.uniform(0, 0.6) * fall * np.outer(aside, across)  # a yawn draws the corners in
    warped = _warped(image, keypoints[:, :2], moved[:, :2])
    is_real = jaw_drop(keypoints) >= REAL_GAPE
    return warped if is_real else _with_open_mouth(warped, moved[INNER_LIPS, :2], rng), moved


def _warped(image: Pixels, before: Tensor, after: Tensor) -> Pixels:
    side = len(image)
    places = (np.indices((GRID, GRID), np.float32)[::-1].reshape(2, -1).T + 0.5) * (side / GRID)
    weights = (((places[:, None] - after) ** 2).sum(axis=2) + 2) ** -2
    # The constant holds still whatever is far from the face.
    shifts = weights @ (before - after) / (weights.sum(axis=1, keepdims=True) + (side / 4) ** -4)
    field = cv2.resize(shifts.reshape(GRID, GRID, 2).astype(np.float32), (side, side))
    rows, columns = np.indices(image.shape, np.float32)
    source = columns + field[..., 0], rows + field[..., 1]
    return np.asarray(cv2.remap(image, *source, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), np.uint8)


def _with_open_mouth(image: Pixels, lips: Tensor, rng: np.random.Generator) -> Pixels:
    """Paints a throat, a tongue and teeth between the lips."""
    # Eight points hold eight frequencies, and padding those with zeros rounds the outline.
    spectrum = np.fft.fft((lips - 0.5) @ [1, 1j]) * 4
    outline = np.fft.ifft(np.insert(spectrum, 4, np.zeros(24)))
    mask = np.zeros_like(image)
    cv2.fillPoly(
        mask, [np.rint(8 * np.c_[outline.real, outline.imag]).astype(np.int32)], (255,), cv2.LINE_AA, 3
    )
    rows, columns = np.indices(image.shape, np.float32)
    (x, top), bottom = lips[2], lips[6, 1]
    bend = (columns - x) ** 2 / 90
    depth = (rows - top - bend) / max(bottom - top, 1)
    tongue = rng.uniform(0, 1.25) * np.clip((depth - rng.uniform(0, 0.8)) * rng.uniform(1.5, 6), 0, 1)
    tongue *= 1 - rng.random() * np.clip(((columns - x) / (abs(lips[4, 0] - lips[0, 0]) / 2 + 1)) ** 2, 0, 1)
    teeth = (rows - top - bend < rng.uniform(-1, 5)) | (bottom - rows - bend < rng.uniform(-4, 6))
    shade = np.where(teeth, rng.uniform(0.5, 1.3), np.maximum(rng.uniform(0.02, 0.55), tongue))
    skin = np.median(image[len(image) // 3 : len(image) // 2, len(image) // 3 : -len(image) // 3])
    inside, cover = (
        cv2.GaussianBlur(np.asarray(layer, np.float32), (0, 0), 0.7) for layer in (skin * shade, mask / 255)
    )
    return np.asarray(np.clip(image + cover * (inside - image), 0, 255), np.uint8)
