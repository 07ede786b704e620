"""The clips and boxes that RSP-MCGaze learns from."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from gazesdk import _core
from gazesdk.angles import direction_of
from gazesdk.datasets import Dataset, Sample
from gazesdk.datasets.framing import Shown
from gazesdk.tracking.stills import FaceFinder
from gazesdk_export.data.clue_boxes import clue_boxes
from gazesdk_export.data.head_clips import HeadClips
from gazesdk_export.training.mcgaze_presets import PRESETS
from pictures import portrait

SPEC = PRESETS["small"].design.input
BARE = Sample("a test", "none.jpg", 0, 0)


def holds(box, points):
    return ((points >= box[:2]) & (points <= box[2:])).all()


def test_boxes_come_from_keypoints_unless_the_set_has_its_own(tmp_path):
    found = FaceFinder().find(_core.Frame(portrait("a", "ahead")))[0].keypoints
    keypoints, (head, face, eyes) = found[:, :2], clue_boxes(BARE, found)
    assert holds(head, keypoints) and holds(face, keypoints) and holds(eyes, keypoints[36:48])
    assert head[1] < face[1] - 20 and not holds(eyes, keypoints[30])

    own = {"head_box": (0, 0, 9, 9), "face_box": (2, 2, 8, 8), "eye_boxes": ((3, 3, 4, 4), (6, 4, 7, 5))}
    assert clue_boxes(Sample("", "", 0, 0, **own), None) == ((0, 0, 9, 9), (2, 2, 8, 8), (3, 3, 7, 5))
    assert clue_boxes(BARE, None) == (None, None, None)

    np.save(tmp_path / "keypoints.npy", [keypoints * np.float32([-1, 1])])  # as seen from behind
    behind = Sample("", "", 180, 0, head_box=head, keypoints_at=(str(tmp_path / "keypoints.npy"), 0))
    assert clue_boxes(behind, None) == (head, None, None)


@pytest.fixture
def clips(tmp_path):
    """Nine frames of a clip, then a still. Each has a white face box to the right, where it also looks."""
    picture = np.zeros((100, 100, 3), np.uint8)
    picture[30:60, 55:80] = 255
    cv2.imwrite(file := str(tmp_path / "head.png"), picture)
    labels = {"kind": "head", "face_box": (55, 30, 80, 60)}
    samples = [Sample("", file, 100 + 5 * n, 0, clip="a" * (n < 9), frame=n, **labels) for n in range(10)]
    none_found = SimpleNamespace(
        found=np.zeros(10, bool),
        keypoints=lambda row: None,
        shown=lambda row: Shown(picture, [(0, 0, 100, 100)], (0, 0)),
    )
    return HeadClips(Dataset(samples), none_found, SPEC)


def test_boxes_and_gaze_follow_the_picture_through_any_jolt(clips):
    batch = clips.to_learn(clips.usable, [7]).load(range(10), np.random.default_rng(0))
    assert batch["image"].shape == (10, 7, *SPEC.shape) and (batch["present"] == [1, 1, 0]).all()
    sides = set()
    for image, boxes, gaze in zip(*(batch[name][:, 0] for name in ("image", "boxes", "gaze")), strict=True):
        rows, columns = np.nonzero(image[0] > (image[0].min() + image[0].max()) / 2)
        white = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        np.testing.assert_allclose(boxes[1] * SPEC.width, white, atol=3)
        sides.add((columns.mean() > SPEC.width / 2, gaze[0] > 0))
    assert sides == {(True, True), (False, False)}


def test_a_clips_frames_have_noise_of_their_own(clips):
    batch = clips.to_learn(clips.usable, [7]).load(range(10), np.random.default_rng(0))
    patches = batch["image"][:, :2, 0, 36:50, 62:70].reshape(10, 2, -1)  # flat, in the picture
    alike = [np.corrcoef(pair)[0, 1] for pair in patches if 0.5 < pair.std(axis=1).min() < 9]
    assert alike and np.median(alike) < 0.5


def test_held_out_clips_cover_the_frames_in_order_and_a_still_fills_a_clip(clips):
    held_out = clips.to_measure(clips.usable)
    yaws = np.array([[145] * 7, range(100, 135, 5), [135] + [140] * 6])
    found = held_out.load(range(held_out.count), None)["gaze"]
    np.testing.assert_allclose(found, direction_of(yaws, 0 * yaws), atol=1e-6)
    assert held_out.load([0], None)["gaze"].shape == (1, 1, 3)
