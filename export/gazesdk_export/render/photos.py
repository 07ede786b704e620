"""Lays the skin and brows of a photographed face on the head's texture, leaving its eyes out."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.interpolate import RBFInterpolator

from .arrays import DISPLAY_GAMMA, Array, RenderError, Rng, blur, mix

MAX_HEAD_ANGLES = (13, 15, 20)
MIN_OPENNESS = 0.55
MIN_SHARPNESS = 0.02
ATTEMPTS = 12
EYES = (slice(36, 42), slice(42, 48))
CORNERS = [36, 39, 42, 45]
PINNED = [8, 30, 31, 33, 35, *range(36, 48), 48, 51, 54, 57, 62]
# These keep the place they have in the photo, so that brow height and face width vary as they really do.
FREE = [1, 4, 12, 15, 17, 19, 21, 22, 24, 26]
WARP_STEP = 5


@dataclass(frozen=True)
class Photos:
    paths: list[Path]
    keypoints: Array


def load_photos(index: Path, folder: Path) -> Photos:
    """The near-frontal, open-eyed faces of an index holding `files`, `keypoints`, `head` and `openness`."""
    try:
        with np.load(index) as stored:
            files, keypoints, head, openness = (stored[k] for k in ("files", "keypoints", "head", "openness"))
    except (OSError, KeyError, ValueError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise RenderError(f"cannot read the photo index {index}: {error}") from error
    usable = (np.abs(head) < MAX_HEAD_ANGLES).all(axis=1) & (openness > MIN_OPENNESS).all(axis=1)
    paths = [folder / str(name) for name in files[usable]]
    if not paths:
        raise RenderError(f"{index} lists no near-frontal face with open eyes")
    if not paths[0].is_file():
        raise RenderError(f"{paths[0]} is missing: name the folder that the index's paths start from")
    return Photos(paths, keypoints[usable].astype(np.float32))


def _eye_mask(shape: tuple[int, ...], keypoints: Array, grow: float) -> Array:
    mask = np.zeros(shape[:2], np.uint8)
    for eye in EYES:
        outline = np.round(keypoints[eye] - 0.5).astype(np.int32)
        cv2.fillPoly(mask, [outline], 1)
        cv2.polylines(mask, [outline], True, 1, max(round(2 * grow), 1))
    return mask.astype(np.float32)


def without_eyes(image: Array, keypoints: Array) -> Array:
    """Fills the eyes and their lashes from the skin round them, so no second iris shows on a lid."""
    span = float(np.linalg.norm(keypoints[45] - keypoints[36]))
    hole = _eye_mask(image.shape, keypoints, 0.028 * span)
    known = 1 - hole
    filled = blur(image * known[..., None], 0.04 * span) / (blur(known, 0.04 * span)[..., None] + 1e-6)
    return mix(image, filled, np.maximum(np.minimum(2 * blur(hole, 0.012 * span), 1), hole))


def _is_clear(image: Array, keypoints: Array) -> bool:
    """Sharp, neither dark nor bleached, and without dark lenses."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    span = float(np.linalg.norm(keypoints[45] - keypoints[36]))
    around = _eye_mask(image.shape, keypoints, 0.12 * span) > 0
    if not around.any():
        return False
    level = float(np.median(grey[around]))
    detail = float(np.abs(grey - blur(grey, 1.5))[around].mean())
    return 0.2 < level < 0.85 and level > 0.7 * np.median(grey) and detail > MIN_SHARPNESS * level


def _as_complex(points: Array) -> Array:
    return np.asarray(points[:, 0] + 1j * points[:, 1])


def _warp(image: Array, keypoints: Array, landmarks: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    similarity = np.polyfit(_as_complex(keypoints[CORNERS]), _as_complex(landmarks[CORNERS]), 1)
    free = np.polyval(similarity, _as_complex(keypoints[FREE]))
    anchors = np.concatenate([landmarks[PINNED], np.stack([free.real, free.imag], axis=1)])
    spline = RBFInterpolator(anchors, keypoints[PINNED + FREE] - 0.5, smoothing=20)
    rows, columns = (np.mgrid[: shape[0] // WARP_STEP, : shape[1] // WARP_STEP] + 0.5) * WARP_STEP
    coarse = spline(np.stack([columns.ravel(), rows.ravel()], axis=1)).reshape(*rows.shape, 2)
    source = cv2.resize(coarse.astype(np.float32), (shape[1], shape[0]))
    x, y = source[..., 0].copy(), source[..., 1].copy()
    inside = cv2.remap(np.ones(image.shape[:2], np.float32), x, y, cv2.INTER_NEAREST)
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE), inside


def sample_photo(
    rng: Rng, photos: Photos, landmarks: Array, shape: tuple[int, ...]
) -> tuple[Array, Array] | None:
    """A face in linear BGR, warped to `landmarks` (texture pixels), and where the photo reaches."""
    for index in rng.integers(len(photos.paths), size=ATTEMPTS):
        stored = cv2.imread(str(photos.paths[index]))
        if stored is None:
            raise RenderError(f"cannot read the image {photos.paths[index]}")
        image, keypoints = stored.astype(np.float32) / 255, photos.keypoints[index]
        if _is_clear(image, keypoints):
            return _warp(
                without_eyes((image + 0.01) ** DISPLAY_GAMMA, keypoints), keypoints, landmarks, shape
            )
    return None
