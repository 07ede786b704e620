"""Whole faces with Face Mesh's keypoints, and the crops that the keypoint network learns from."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesdk import _core
from gazesdk.arrays import Pixels, Tensor, Transform
from gazesdk.engines.network import cropper_for
from gazesdk_export.data.augment import filmed
from gazesdk_export.networks.keypoint_net import RECORD, SIZE, SPAN

STORED_SIZE = 144  # holds the network's crop at 1.2 times its resolution, with room to shift
STORED_SPAN = SPAN * STORED_SIZE / SIZE / 1.2
# Deviations of a face's movement since the frame that placed the crop: pixels, log of scale, and degrees.
SHIFT, ZOOM, TURN = 2.0, 0.04, 3.0
JOLT_SHARE, JOLT = 0.15, 2.5
COVERED_SHARE, GONE_SHARE = 0.25, 0.06
HARSHNESS = 0.6
_TWIN_RUNS = (16, 0), (26, 17), (27, 30), (35, 31), (45, 42), (47, 46), (39, 36), (41, 40)
_TWIN_RUNS_OF_MOUTH = (54, 48), (59, 55), (64, 60), (67, 65), (69, 68)
# For each keypoint, the one that a mirror turns it into.
TWINS = np.concatenate(
    [
        np.linspace(first, last, abs(last - first) + 1, dtype=int)
        for first, last in _TWIN_RUNS + _TWIN_RUNS_OF_MOUTH
    ]
)
_CROPPER = cropper_for(RECORD.input)


class FaceCrops(NamedTuple):
    image: Pixels  # [N, STORED_SIZE, STORED_SIZE]
    keypoints: Tensor  # [N, 70, 3]
    clutter: Pixels  # pictures with no face

    @classmethod
    def read(cls, path: Path) -> "FaceCrops":
        with np.load(path) as faces:
            return cls(faces["face_image"], faces["face_keypoints"], faces["clutter"])

    def batch(self, count: int, rng: np.random.Generator) -> tuple[Tensor, Tensor, NDArray[np.bool_]]:
        """The network's inputs, the keypoints in each, and whether its face is still there."""
        crops = np.empty((count, 1, SIZE, SIZE), np.float32)
        targets = np.empty((count, 70, 3), np.float32)
        present = rng.random(count) > GONE_SHARE
        for row, index in enumerate(rng.integers(len(self.image), size=count)):
            image, keypoints = self.image[index], self.keypoints[index]
            if rng.random() < 0.5:
                image, keypoints = image[:, ::-1], keypoints[TWINS] * (-1, 1, 1) + (STORED_SIZE, 0, 0)
            image = filmed(self._covered(image, present[row], rng), HARSHNESS, rng)
            slip = rng.standard_normal(4) * (JOLT if rng.random() < JOLT_SHARE else 1)
            x, y = STORED_SIZE / 2 + 1.2 * SHIFT * slip[:2]
            to_stored = _core.turned_crop(x, y, 1.2 * np.exp(ZOOM * slip[2]), TURN * slip[3], SIZE, SIZE)
            shrunk = len(image) / STORED_SIZE
            _CROPPER.crop(_core.Frame(image), np.diag([shrunk, shrunk, 1]) @ to_stored, crops[row])
            targets[row] = in_crop(keypoints, to_stored)
        return crops, targets, present

    def _covered(self, image: Pixels, present: bool, rng: np.random.Generator) -> Pixels:
        """With something, such as a hand, over part of the face; or over nearly all of one that is gone."""
        if present and rng.random() > COVERED_SHARE:
            return np.ascontiguousarray(image)
        middle = rng.uniform(20, STORED_SIZE - 20, 2) if present else rng.normal(STORED_SIZE / 2, 6, 2)
        sides = rng.uniform(15, 70, 2) if present else rng.uniform(75, 200, 2)
        mask = np.zeros(image.shape, np.uint8)
        cv2.ellipse(mask, (middle.tolist(), sides.tolist(), rng.uniform(0, 180)), (1,), -1)
        return np.where(mask, cv2.resize(self.clutter[rng.integers(len(self.clutter))], image.shape), image)


def stored_face(frame: _core.Frame, keypoints: Tensor) -> tuple[Pixels, Tensor]:
    to_frame = _core.face_crop(keypoints, STORED_SIZE, STORED_SPAN, 0)
    image = np.empty((1, STORED_SIZE, STORED_SIZE), np.float32)
    _core.Cropper(STORED_SIZE, STORED_SIZE, "gray", precise=True).crop(frame, to_frame, image)
    return image.reshape(STORED_SIZE, STORED_SIZE).round().astype(np.uint8), in_crop(keypoints, to_frame)


def in_crop(keypoints: Tensor, to_frame: Transform) -> Tensor:
    """Keypoints in a crop's pixels, with depth measured from their mean."""
    to_crop = np.linalg.inv(to_frame)
    depth = (keypoints[:, 2] - keypoints[:, 2].mean()) * np.hypot(*to_crop[0, :2])
    return np.column_stack([keypoints[:, :2] @ to_crop[:2, :2].T + to_crop[:2, 2], depth]).astype(np.float32)
