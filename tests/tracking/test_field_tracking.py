"""What users of other trackers report going wrong, each as what ours must do."""

import cv2
import numpy as np
import pytest

import gazesdk
from gazesdk.angles import angle_between
from pictures import noisy, portrait, scene, still

MIRROR_DEGREES = 4  # the eye network is exactly symmetric, but the mesh that places its crop is not
everyone = pytest.mark.parametrize("person", "abc")


def angles(part):
    return part.yaw, part.pitch


@everyone
@pytest.mark.parametrize("shot", ["left", "down", "head_right"])
def test_mirroring_negates_yaw_and_leaves_pitch(tracker, person, shot):
    image = portrait(person, shot)
    plain, mirrored = still(tracker, image), still(tracker, image[:, ::-1])
    for one, other in ((plain.gaze, mirrored.gaze), (plain.head, mirrored.head)):
        assert (-other.yaw, other.pitch) == pytest.approx(angles(one), abs=MIRROR_DEGREES)


@pytest.mark.parametrize(
    "frame", [scene(), np.zeros((480, 640), np.uint8), np.zeros((1, 1, 3), np.uint8), noisy(scene(), 80)]
)
def test_no_face_gives_an_empty_result(tracker, frame):
    result = tracker.infer(frame)
    assert (result.faces, result.primary, result.skipped) == ((), None, 0)


@pytest.mark.parametrize("max_faces", [1, 4])
def test_a_passing_face_does_not_displace_the_one_followed(max_faces):
    tracker = gazesdk.Tracker(max_faces=max_faces)
    first = tracker.infer(scene((120, 130, 200)), 0).primary
    results = [tracker.infer(scene((120, 130, 200), (800 - 8 * n, 230, 340)), n / 20) for n in range(1, 48)]
    assert {result.primary.id for result in results} == {first.id}
    assert all(result.primary.box == pytest.approx(first.box, abs=4) for result in results)
    assert (len(results[-1].faces), results[-1].skipped) == ((1, 1) if max_faces == 1 else (2, 0))


@pytest.mark.parametrize("rate", [15, 30, 60])
def test_a_still_face_is_steady_and_a_glance_is_not_delayed(tracker, rate):
    frames = [noisy(portrait("a", "ahead"), 8, seed) for seed in range(40)]
    raw = np.array([angles(tracker.infer(frame).primary.gaze) for frame in frames])
    steady = np.array([angles(tracker.infer(frame, n / rate).primary.gaze) for n, frame in enumerate(frames)])
    assert steady[10:].std(axis=0).max() < 0.6 * raw[10:].std(axis=0).max() < 1
    for n in range(max(rate // 30, 1)):  # one frame, or a thirtieth of a second
        glance = tracker.infer(portrait("a", "right"), (len(frames) + n) / rate).primary.gaze.yaw
    assert glance > 0.8 * still(tracker, portrait("a", "right")).gaze.yaw > 20


def test_a_face_in_the_corner_that_looks_into_the_lens_reads_zero(tracker):
    centred, cornered = (
        still(tracker, scene((x, y, 300), size=(1280, 720))) for x, y in [(640, 360), (1140, 600)]
    )
    assert angle_between(angles(cornered.gaze), angles(centred.gaze)) < 2
    assert angle_between(angles(cornered.gaze), (0, 0)) < 6
    gaze = cornered.gaze
    to_lens = -gaze.origin / np.linalg.norm(gaze.origin)
    assert to_lens[0] < -0.35
    assert np.degrees(np.arccos(gaze.vector @ to_lens)) == pytest.approx(angle_between(angles(gaze), (0, 0)))


@everyone
@pytest.mark.parametrize(("shot", "turn"), [("head_left", -25), ("head_right", 25)])
def test_turning_the_head_with_the_eyes_on_the_camera_leaves_gaze_near_zero(tracker, person, shot, turn):
    face = still(tracker, portrait(person, shot))
    assert face.head.yaw == pytest.approx(turn, abs=5)
    assert face.gaze.yaw == pytest.approx(0, abs=5)


@everyone
def test_a_thirty_degree_glance_reads_as_thirty(tracker, person):
    left, right = (still(tracker, portrait(person, shot)).gaze.yaw for shot in ("left", "right"))
    assert (right - left) / 2 == pytest.approx(30, rel=0.2)
    assert (right + left) / 2 == pytest.approx(0, abs=3)


def test_a_thirty_degree_glance_down_reads_as_thirty(tracker):
    drops = [
        still(tracker, portrait(person, "down")).gaze.pitch
        - still(tracker, portrait(person, "ahead")).gaze.pitch
        for person in "abc"
    ]
    assert np.mean(drops) == pytest.approx(-30, rel=0.15)


@pytest.mark.parametrize(
    ("convert", "color", "degrees"),
    [
        (lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), "bgr", 2),
        (lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None], "rgb", 2),
        (lambda image: cv2.cvtColor(image, cv2.COLOR_BGR2BGRA), "bgr", 0.01),
        (lambda image: image[..., ::-1], "rgb", 0.01),
        (lambda image: np.asfortranarray(image), "BGR", 0.01),
    ],
)
def test_other_channel_layouts_work(tracker, face, convert, color, degrees):
    other = gazesdk.Tracker(color=color).infer(convert(face)).primary
    assert angle_between(angles(other.gaze), angles(still(tracker, face).gaze)) < degrees


def test_the_caller_can_supply_a_box_when_detection_fails(tracker):
    frame = scene((2000, 1000, 200), size=(3840, 2160))
    assert tracker.infer(frame).faces == ()
    face = tracker.infer(frame, boxes=[(1960, 950, 2040, 1040)]).primary
    assert (face.box, face.reliable, face.gaze.source) == ((1960, 950, 2040, 1040), True, "eyes")
    assert angle_between(angles(face.gaze), (0, 0)) < 7


@pytest.mark.parametrize("colour", [(230, 200, 150), (255, 255, 255), (20, 20, 20)])
def test_the_eyes_are_tracked_above_a_mask(tracker, colour):
    image = portrait("a", "right")
    bare = still(tracker, image)
    cv2.fillConvexPoly(image, cv2.convexHull(np.int32(bare.keypoints[[*range(1, 16), 28]])), colour)
    tracker.reset()
    faces = [tracker.infer(image, n / 30).primary for n in range(10)]
    assert {(face.id, face.gaze.source) for face in faces} == {(faces[0].id, "eyes")}
    assert angle_between(angles(faces[-1].gaze), angles(bare.gaze)) < 6
