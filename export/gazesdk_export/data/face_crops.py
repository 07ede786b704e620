"""Whole faces with their teachers' keypoints, and the crops that the keypoint network learns from."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesdk import _core
from gazesdk.arrays import Pixels, Tensor, Transform
from gazesdk.engines.network import cropper_for
from gazesdk_export.data.augment import filmed
from gazesdk_export.data.yawns import FALL, INNER_LIPS, MOUTH, REAL_GAPE, jaw_drop, yawning
from gazesdk_export.networks.keypoint_net import RECORD, SIZE, SPAN

STORED_SIZE, STORED_SPAN = 144, 1.5 * SPAN  # finer than the network's crop, with room to shift
# Deviations of a face's movement since the frame that placed the crop: pixels, log of scale, and degrees.
# A network that had seen little change of scale would follow its crop's, and the two would swell together.
SHIFT, ZOOM, TURN = 1.5, 0.06, 3.0
JOLT_SHARE, JOLT = 0.15, 2.5
COVERED_SHARE, MASKED_SHARE, GONE_SHARE = 0.22, 0.06, 0.06
YAWNING_SHARE, YAWN_FALLS = 0.35, (0.1, 0.95)  # copies with the jaw dropped, and how far in eye distances
GAPE_REPEATS, GAPE_FALLS = 4, (-0.03, 0.45)  # the same, of the few whose mouths are really open
LIPS_IN_VIEW = 0.4
TURNED_REPEATS = 3
MASK_OUTLINE = [29, *range(2, 15)]
HARSHNESS, SUNLIT_SHARE = 0.6, 0.25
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


class FaceBatch(NamedTuple):
    crops: Tensor  # the network's inputs
    keypoints: Tensor  # in each crop
    mouths: Tensor
    present: NDArray[np.bool_]  # whether its face is still there


class FaceCrops(NamedTuple):
    image: Pixels  # [N, STORED_SIZE, STORED_SIZE]
    keypoints: Tensor  # [N, 70, 3]
    clutter: Pixels  # pictures with no face

    @classmethod
    def read(cls, portraits: Path, turned: Path) -> "FaceCrops":
        """From two files of labels, with yawning copies. `turned` has few people, with heads turned far."""
        faces = _labelled(portraits) + _labelled(turned) * TURNED_REPEATS
        gaping = [face for face in faces if jaw_drop(face[1]) >= REAL_GAPE]
        rng = np.random.default_rng(0)
        for index in rng.permutation(len(faces))[: round(YAWNING_SHARE * len(faces))]:
            image, points = faces[index]
            faces.append(yawning(image, points, rng.uniform(*YAWN_FALLS), rng))
        faces += [yawning(*face, rng.uniform(*GAPE_FALLS), rng) for face in gaping * GAPE_REPEATS]
        images, keypoints = zip(*faces, strict=True)
        with np.load(portraits) as stored:
            return cls(np.array(images), np.array(keypoints), stored["clutter"])

    def batch(self, count: int, rng: np.random.Generator) -> FaceBatch:
        crops = np.empty((count, 1, SIZE, SIZE), np.float32)
        targets = np.empty((count, 70, 3), np.float32)
        mouths = np.empty(count, np.float32)
        present = rng.random(count) > GONE_SHARE
        for row, index in enumerate(rng.integers(len(self.image), size=count)):
            image, keypoints = self.image[index], self.keypoints[index]
            if rng.random() < 0.5:
                image, keypoints = image[:, ::-1], keypoints[TWINS] * (-1, 1, 1) + (STORED_SIZE, 0, 0)
            covered = self._covered(image, keypoints, present[row], rng)
            lips = tuple(np.clip(keypoints[INNER_LIPS, 1::-1], 0, STORED_SIZE - 1).astype(int).T)
            # A mask or a hand is no yawn, whatever is behind it.
            mouths[row] = jaw_drop(keypoints) * ((covered[lips] == image[lips]).mean() > LIPS_IN_VIEW)
            image = filmed(_sunlit(covered, rng) if rng.random() < SUNLIT_SHARE else covered, HARSHNESS, rng)
            # Face Mesh, which may have placed the crop, mostly reads a dropped jaw short.
            short = np.float32(rng.uniform(-0.5, 1)) * np.outer(FALL, keypoints[66] - keypoints[62])
            slip = rng.standard_normal(4) * (JOLT if rng.random() < JOLT_SHARE else 1)
            x, y = SIZE / 2 + SHIFT * slip[:2]
            slipped = _core.turned_crop(x, y, np.exp(ZOOM * slip[2]), TURN * slip[3], SIZE, SIZE)
            to_stored = _core.face_crop(keypoints - short, SIZE, SPAN, 0) @ slipped
            shrunk = len(image) / STORED_SIZE
            _CROPPER.crop(_core.Frame(image), np.diag([shrunk, shrunk, 1]) @ to_stored, crops[row])
            targets[row] = in_crop(keypoints, to_stored)
        return FaceBatch(crops, targets, mouths, present)

    def _covered(self, image: Pixels, keypoints: Tensor, present: bool, rng: np.random.Generator) -> Pixels:
        """With a mask, or a thing such as a hand, over part of the face; or over one that is gone."""
        draw = rng.random()
        if present and draw > COVERED_SHARE + MASKED_SHARE:
            return np.ascontiguousarray(image)
        cover = cv2.resize(self.clutter[rng.integers(len(self.clutter))], image.shape)
        where = np.zeros(image.shape, np.uint8)
        if present and draw < MASKED_SHARE:
            outline = keypoints[MASK_OUTLINE, :2] + rng.normal(0, 2, (len(MASK_OUTLINE), 2))
            cv2.fillConvexPoly(where, cv2.convexHull(outline.astype(np.int32)), (1,))
            cover = cv2.convertScaleAbs(cover, alpha=rng.uniform(0, 0.4), beta=rng.uniform(0, 200))
        else:
            middle = rng.uniform(20, STORED_SIZE - 20, 2) if present else rng.normal(STORED_SIZE / 2, 6, 2)
            sides = rng.uniform(15, 70, 2) if present else rng.uniform(75, 200, 2)
            cv2.ellipse(where, (middle.tolist(), sides.tolist(), rng.uniform(0, 180)), (1,), -1)
        return np.where(where, cover, image)


def _sunlit(image: Pixels, rng: np.random.Generator) -> Pixels:
    """Sun through a window falls on part of a face, and leaves the rest in shade."""
    patches = cv2.resize(rng.standard_normal((3, 3), np.float32), image.shape, interpolation=cv2.INTER_CUBIC)
    light = np.clip(patches * np.float32(rng.uniform(1, 10)), 0, 1)
    shade, sun = np.float32(rng.uniform(0.4, 1)), np.float32(rng.uniform(1.3, 2.8))
    return np.asarray(cv2.multiply(image, shade + (sun - shade) * light, dtype=cv2.CV_8U), np.uint8)


def _labelled(path: Path) -> list[tuple[Pixels, Tensor]]:
    """Face Mesh's keypoints, with Face Landmarker's lips and chin."""
    with np.load(path) as stored:
        mesh, finer = stored["face_keypoints"], stored["landmarker_keypoints"]
        share = FALL.copy()
        share[MOUTH] = 1
        return list(zip(stored["face_image"], mesh + share[:, None] * (finer - mesh), strict=True))


def stored_face(frame: _core.Frame, keypoints: Tensor) -> tuple[Pixels, Transform]:
    to_frame = _core.face_crop(keypoints, STORED_SIZE, STORED_SPAN, 0)
    [image] = _core.Cropper(STORED_SIZE, STORED_SIZE, "gray", precise=True).cut(frame, to_frame)
    return image.round().astype(np.uint8), to_frame


def in_crop(keypoints: Tensor, to_frame: Transform) -> Tensor:
    """Keypoints in a crop's pixels, with depth measured from their mean."""
    to_crop = np.linalg.inv(to_frame)
    depth = (keypoints[:, 2] - keypoints[:, 2].mean()) * np.hypot(*to_crop[0, :2])
    return np.column_stack([keypoints[:, :2] @ to_crop[:2, :2].T + to_crop[:2, 2], depth]).astype(np.float32)
