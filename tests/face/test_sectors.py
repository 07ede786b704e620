"""`face.sector`, and sectors from keypoints alone."""

import json

import cv2
import numpy as np
import pytest

import gazesdk
from gazesdk import _core
from gazesdk.angles import angle_between
from gazesdk.face.sector_classifier import turned_to
from gazesdk.face.sectors import bearing_of
from gazesdk.scene import SectorClassifier, read_openpose
from pictures import PORTRAITS, portrait, still


def viewer(sector, scale=1):
    picture = cv2.imread(str(PORTRAITS.with_name("viewers") / f"sector_{sector}.jpg"))
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


@pytest.mark.parametrize(("scale", "source"), [(1, "eyes"), (0.33, "head")])
def test_each_sector_near_and_far(tracker, scale, source):
    faces = [still(tracker, viewer(sector, scale)) for sector in range(12)]
    assert [face.sector for face in faces] == list(range(12))
    assert {face.gaze.source for face in faces} == {source}
    assert [SectorClassifier().classify(face.keypoints) for face in faces] == list(range(12))


def as_openpose_has_them(keypoints, rng):
    """Its jaw line starts higher and ends lower, the nose's bridge is lower, and each point is noisy."""
    points, size = keypoints.copy(), np.linalg.norm(keypoints[8] - keypoints[27])
    points[:17, 1] += size * 0.08 * np.cos(np.linspace(-np.pi, np.pi, 17))
    points[27:30, 1] += size * 0.04
    return points + rng.normal(0, 0.007 * size, points.shape)


def test_another_detectors_keypoints_give_the_same_sectors(tracker):
    classify, rng = SectorClassifier().classify, np.random.default_rng(0)
    faces = {sector: still(tracker, viewer(sector)) for sector in range(12)}
    faces[None] = still(tracker, portrait("a", "ahead"))
    right = [classify(as_openpose_has_them(faces[k].keypoints, rng)) == k for k in faces for _ in range(10)]
    assert np.mean(right) > 0.85 and all(right[-10:])


@pytest.mark.parametrize("person", "abc")
def test_the_eyes_decide_for_a_near_face(tracker, person):
    shots = {
        "ahead": None,
        "head_left": None,
        "head_right": None,
        "left": 6,
        "right": 0,
        "down": 9,
        "shut": None,
    }
    faces = {shot: still(tracker, portrait(person, shot)) for shot in shots}
    assert {shot: face.sector for shot, face in faces.items()} == shots
    for face in faces.values():
        apart = angle_between((face.viewing.yaw, face.viewing.pitch), (face.gaze.yaw, face.gaze.pitch))
        assert apart < face.gaze.sigma


def test_the_sector_is_logged(tracker):
    result = tracker.infer(viewer(4))
    face = gazesdk.Result.from_dict(json.loads(json.dumps(result.to_dict()))).primary
    assert (face.sector, face.viewing.yaw) == (4, pytest.approx(result.primary.viewing.yaw, abs=1e-3))


def test_a_users_sector_turns_the_viewing_direction():
    turned = turned_to(gazesdk.Viewing(30, 10), 8)
    assert bearing_of(turned.yaw, turned.pitch) == pytest.approx(240)
    assert angle_between((turned.yaw, turned.pitch), (0, 0)) == pytest.approx(angle_between((30, 10), (0, 0)))


@pytest.mark.parametrize("key", ["face_keypoints_2d", "face_keypoints"])
def test_openpose_json(tracker, tmp_path, key):
    seen = np.column_stack([still(tracker, viewer(2)).keypoints * 3 + 500, np.full(70, 0.8)])
    people = [{key: values} for values in (seen.ravel().tolist(), [0] * 210, [])]
    (path := tmp_path / "frame_keypoints.json").write_text(json.dumps({"version": 1.3, "people": people}))
    assert [SectorClassifier().classify(face) for face in read_openpose(path)] == [2, None, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps({"people": [{"face_keypoints_2d": [1] * 204}]}), "68 face keypoints, not 70"),
        ('{"people": [{"face_keypoints_2d": [NaN]}]}', "not OpenPose's JSON"),
        ("{}", "not OpenPose's JSON"),
    ],
)
def test_bad_openpose_json(tmp_path, text, message):
    (path := tmp_path / "bad.json").write_text(text)
    with pytest.raises(gazesdk.InputError, match=message):
        read_openpose(path)


def test_bad_keypoints(tracker):
    classify, keypoints = SectorClassifier().classify, still(tracker, viewer(0)).keypoints
    for bad, message in [
        (keypoints[:68], r"not \(68, 2\)"),
        (keypoints * np.nan, "finite"),
        ("face", "numbers"),
    ]:
        with pytest.raises(gazesdk.InputError, match=message):
            classify(bad)
    keypoints[8] = keypoints[30]
    assert classify(keypoints) is None


def test_the_perceptron_matches_numpy():
    rng = np.random.default_rng(0)
    first, second, inputs = rng.normal(size=(6, 9)), rng.normal(size=(10, 3)), rng.normal(size=5)
    expected = np.maximum(inputs @ first[:-1] + first[-1], 0) @ second[:-1] + second[-1]
    np.testing.assert_allclose(_core.Perceptron([first, second]).run(inputs), expected, atol=1e-5)
    for action in (lambda: _core.Perceptron([second, first]), lambda: _core.Perceptron([first]).run([1])):
        with pytest.raises(ValueError, match="layer"):
            action()
