"""What users of other trackers report of eye state, each as what ours must do."""

import cv2
import numpy as np
import pytest

from pictures import noisy, portrait, scene, still

everyone = pytest.mark.parametrize("person", "abc")


def with_lenses(image, keypoints, colour, thickness):
    for x, y in np.int32(keypoints[68:]):
        cv2.ellipse(image, (x, y), (20, 15), 0, 0, 360, colour, thickness, cv2.LINE_AA)
    return image


@everyone
def test_shut_eyes_read_as_shut_and_gaze_falls_back_to_the_head(tracker, person):
    face, awake = (still(tracker, portrait(person, shot)) for shot in ("shut", "ahead"))
    assert face.eyes.closed
    assert max(face.eyes.left, face.eyes.right) < 0.15
    assert (face.gaze.source, face.gaze.yaw, face.gaze.pitch) == ("head", face.head.yaw, face.head.pitch)
    assert face.gaze.sigma > 2 * awake.gaze.sigma


@everyone
def test_left_and_right_are_the_persons_own(tracker, person):
    face = still(tracker, portrait(person, "wink"))  # the eye on the image's left is shut
    assert face.eyes.right < 0.25 < 0.7 < face.eyes.left
    assert (face.eyes.closed, face.gaze.source) == (False, "eyes")


@everyone
def test_openness_holds_as_the_head_turns(tracker, person):
    eyes = [still(tracker, portrait(person, shot)).eyes for shot in ("head_left", "ahead", "head_right")]
    assert np.ptp([(each.left, each.right) for each in eyes]) < 0.15


@everyone
@pytest.mark.parametrize("shot", ["down", "head_down"])
def test_looking_down_is_neither_a_blink_nor_looking_up(tracker, person, shot):
    face = still(tracker, portrait(person, shot))
    assert (face.eyes.closed, face.gaze.source) == (False, "eyes")
    assert face.gaze.pitch < -18


@pytest.mark.parametrize("trouble", ["narrow", "glasses", "glare", "night", "overexposed"])
def test_hard_open_eyes_do_not_read_as_shut(tracker, face, trouble):
    keypoints = still(tracker, face).keypoints
    if trouble == "narrow":
        level = round(keypoints[68:, 1].mean())
        face = np.vstack(
            [face[: level - 7], cv2.resize(face[level - 7 : level + 7], (256, 9)), face[level + 7 :]]
        )
    elif trouble == "night":
        face = noisy(face * 0.15, 2)
    elif trouble == "overexposed":
        face = noisy(face * 1.5, 0)
    else:
        with_lenses(face, keypoints, (30, 30, 30), 2)
    if trouble == "glare":
        for x, y in np.int32(keypoints[68:]):
            cv2.circle(face, (x + 5, y - 3), 3, (255, 255, 255), -1, cv2.LINE_AA)
    seen = still(tracker, face)
    assert (seen.eyes.closed, seen.gaze.source) == (False, "eyes")


def test_eyes_behind_dark_lenses_are_not_visible(tracker, face):
    seen = still(tracker, with_lenses(face, still(tracker, face).keypoints, (25, 22, 20), -1))
    assert (seen.eyes.left, seen.eyes.right, seen.eyes.closed, seen.gaze.source) == (
        None,
        None,
        False,
        "head",
    )


def test_eyes_too_small_to_read_are_not_guessed(tracker):
    seen = still(tracker, scene((160, 90, 80), size=(320, 180)))
    assert (seen.eyes.left, seen.eyes.closed, seen.gaze.source) == (None, False, "head")


def test_a_box_with_no_face_in_it_is_not_trusted(tracker, face):
    seen = still(tracker, face, boxes=[(0, 170, 80, 250)])
    assert (seen.reliable, seen.gaze.source, seen.eyes.closed) == (False, "head", False)


@everyone
def test_pupils_move_with_the_gaze(tracker, person):
    left, right = (still(tracker, portrait(person, shot)).keypoints[68:, 0] for shot in ("left", "right"))
    # 10 mm from the eye's pivot, a 60 degree swing moves a pupil 10 mm, which is 11 pixels here.
    np.testing.assert_allclose(right - left, 11, atol=3)


@everyone
def test_a_yawn_opens_the_mouth(tracker, person):
    assert still(tracker, portrait(person, "ahead")).mouth < 0.15
    assert still(tracker, portrait(person, "yawn")).mouth > 0.8
