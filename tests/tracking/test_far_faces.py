"""`Tracker(min_face=...)`: small faces, crowds, and a camera that moves."""

import cv2
import numpy as np
import pytest
from skimage import data

import gazesdk
from gazesdk import _core
from gazesdk.face.boxes import Nearby, centre
from gazesdk.tracking.camera_motion import CameraMotion, moved
from gazesdk.tracking.config import config_for
from gazesdk.tracking.detectors import tile_windows
from network_runs import watch
from pictures import FACE_SIDE, FACE_WIDTH, PORTRAITS, face_picture, scene

SIDE = round(FACE_SIDE * 32 / FACE_WIDTH)  # of the portrait, for a face of 32 pixels
HEAD = cv2.resize(face_picture(), (SIDE, SIDE), interpolation=cv2.INTER_AREA)[12:66, 22:68]
GROUND = cv2.resize(np.dstack([np.tile(data.gravel(), (2, 2))] * 3), (1600, 1200)) // 2 + 60
SIZE = 800, 450


def far_tracker(**options):
    return gazesdk.Tracker(**{"min_face": 32, "max_faces": 64} | options)


def with_heads(background, places):
    frame = background.copy()
    for x, y in places:
        place = np.float32([[1, 0, x - HEAD.shape[1] / 2], [0, 1, y - HEAD.shape[0] / 2]])
        cv2.warpAffine(HEAD, place, frame.shape[1::-1], frame, cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT)
    return frame


def ids_at(result, places):
    return [
        next((face.id for face in result.faces if abs(centre(face.box) - complex(*place)) < 14), None)
        for place in places
    ]


@pytest.fixture
def runs(monkeypatch):
    """Counts the crops that each network is run on, by its input's width."""
    counts = []
    watch(monkeypatch, lambda record, _: counts.append((record.role, record.input.width)))
    return counts


@pytest.mark.parametrize("size", [(1920, 1080), (3840, 2160)])
def test_a_still_is_searched_in_full(size):
    width, height = size
    places = [(30, 35), (width - 30, height - 35), (width // 2, height // 2), (233, 221), (width - 400, 90)]
    frame = with_heads(scene(size=size), places)
    result = far_tracker().infer(frame)
    assert None not in ids_at(result, places) and len(result.faces) == len(places)
    assert {(face.gaze.source, face.eyes.left, face.reliable) for face in result.faces} == {
        ("head", None, True)
    }
    assert not gazesdk.Tracker().infer(frame).faces


def test_near_and_far_faces_are_found_together():
    frame = scene((300, 250, 480), (800, 150, 200), (800, 400, SIDE), size=(960, 540))
    assert sorted(face.gaze.source for face in far_tracker().infer(frame).faces) == ["eyes", "eyes", "head"]


@pytest.mark.parametrize("size", [(1920, 1080), (250, 3000), (641, 241)])
def test_every_face_is_whole_in_some_tile(size):
    windows = np.array(tile_windows(*size, config_for(4, 0.5, 32)))
    windows = windows[windows[:, 2] == windows[0, 2]]
    for place in np.random.default_rng(0).uniform(24, np.subtract(size, 24), (300, 2)):
        assert (np.abs(windows[:, :2] - place).max(axis=1) + 24 <= windows[:, 2] / 2 + 1e-6).any()


def test_work_is_even_and_a_newcomer_is_found_within_a_sweep(runs):
    places = [(80 + 90 * (n % 6), 80 + 110 * (n // 6)) for n in range(12)]
    tracker, background, work = far_tracker(), GROUND[:450, :800], []
    tracker.infer(with_heads(background, places), 0)
    frame = with_heads(background, [*places, (740, 390)])
    for number in range(1, 31):
        runs.clear()
        result = tracker.infer(frame, number / 30)
        work.append([runs.count(("detector", 192)), runs.count(("keypoints", 192))])
    assert sorted(face.id for face in result.faces) == list(range(13))
    assert (np.max(work, axis=0) <= [1, 5]).all()


def test_mesh_checks_are_spread_without_min_face_too(runs):
    frame = scene(*[(110 + 210 * (n % 3), 110 + 210 * (n // 3), 200) for n in range(6)], size=(640, 430))
    tracker, checks = gazesdk.Tracker(max_faces=6), []
    for number in range(100):
        runs.clear()
        assert len(tracker.infer(np.roll(frame, number // 10, axis=1), number / 30).faces) == 6
        checks.append(runs.count(("keypoints", 192)))
    assert max(checks[3:]) == 1 and sum(checks[3:]) == 6


def test_ids_survive_a_camera_that_shakes_turns_and_zooms():
    places = np.array([(650, 500), (720, 520), (800, 600), (950, 640), (880, 480)])
    world, tracker, seen = with_heads(GROUND, places), far_tracker(), set()
    for number, jolt in enumerate(np.random.default_rng(0).uniform(-18, 18, (30, 2))):
        view = cv2.getRotationMatrix2D((800, 560), 0.4 * number, 1 + 0.012 * number)
        view[:, 2] += jolt + np.array([3 * number - 450, -335])
        result = tracker.infer(cv2.warpAffine(world, view, SIZE), number / 30)
        seen.add(tuple(ids_at(result, places @ view[:, :2].T + view[:, 2])))
    assert len(seen) == 1 and set(seen.pop()) == set(range(5))


@pytest.mark.parametrize("background", [GROUND[:450, :800], np.full((450, 800, 3), 110, np.uint8)])
@pytest.mark.parametrize("speed", [2, 5])
def test_twins_keep_their_ids_when_they_cross(background, speed):
    tracker, seen = far_tracker(), []
    for step in range(-90, 91, speed):
        places = [(400 + step, 220), (400 - step, 224)]
        seen.append(ids_at(tracker.infer(with_heads(background, places), (step + 90) / speed / 30), places))
    assert seen[0] == seen[-1] and set(seen[0]) == {0, 1}


def test_a_walker_keeps_their_id_through_half_a_second_behind_a_wall():
    tracker, seen = far_tracker(), []
    for number in range(60):
        places = [(200 + 5 * number, 200), (300, 330)]
        frame = with_heads(GROUND[:450, :800], places)
        frame[120:280, 300:410] = 40  # hides the whole face for 16 frames
        seen.append(ids_at(tracker.infer(frame, number / 30), places))
    assert seen[0] == seen[-1] and set(seen[0]) == {0, 1}
    assert [ids[0] for ids in seen[25:38]] == [None] * 13


def test_a_cut_gives_new_ids_and_a_new_still_is_searched_at_once():
    tracker = far_tracker()
    assert tracker.infer(with_heads(GROUND[:450, :800], [(100, 100)])).primary.id == 0
    assert ids_at(tracker.infer(with_heads(scene(size=SIZE), [(700, 400)])), [(700, 400)]) == [1]


def test_faces_past_max_faces_are_counted_once():
    frame = with_heads(GROUND[:450, :800], [(60 + 95 * n, 215) for n in range(8)])
    tracker = far_tracker(max_faces=3)
    results = [tracker.infer(frame, number / 30) for number in range(40)]
    assert {(len(result.faces), result.skipped) for result in results} == {(3, 5)}


def test_the_callers_boxes_may_come_between_searches():
    tracker, frame = far_tracker(), with_heads(GROUND[:450, :800], [(100, 100)])
    face = tracker.infer(frame, 0).primary
    assert tracker.infer(frame, 0.1, boxes=[face.box]).primary.id == tracker.infer(frame, 0.2).primary.id == 0


def small(name):
    picture = cv2.imread(str(PORTRAITS.with_name("viewers") / f"{name}.jpg"))
    return np.pad(cv2.resize(picture, (76, 76), interpolation=cv2.INTER_AREA), [(150,), (280,), (0,)], "edge")


@pytest.mark.parametrize("degrees", [30, 45, 55])
def test_a_view_from_above_is_followed(degrees):
    tracker, frame = far_tracker(), small(f"above_{degrees}")
    for number in range(8):
        [face] = tracker.infer(np.roll(frame, 3 * number, axis=1), number / 30).faces
        assert (face.id, face.sector) == (0, 9)
        assert face.reliable or degrees > 50


def test_past_sixty_degrees_a_face_is_not_reliable():
    [face] = far_tracker().infer(small("profile")).faces
    assert (face.reliable, face.sector) == (False, 0)


@pytest.mark.parametrize(("min_face", "side"), [(32, SIDE), (None, 220)])
def test_a_gimbal_carries_ids_through_a_jump_and_a_zoom(min_face, side):
    camera = gazesdk.Camera.from_field_of_view(*SIZE, 60)
    matrix = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]])
    first = scene((520, 200, side), size=SIZE)
    pan = cv2.Rodrigues(np.radians([0.0, -16, 0]))[0]  # the camera turns right, so the scene goes left
    second = cv2.warpPerspective(first, (matrix * [1.5, 1.5, 1]) @ pan @ np.linalg.inv(matrix), SIZE)
    gimbals = gazesdk.Gimbal(yaw=350), gazesdk.Gimbal(yaw=6, zoom=1.5)
    tracker = gazesdk.Tracker(min_face=min_face)
    before = tracker.infer(first, 0, gimbal=gimbals[0]).primary
    after = tracker.infer(second, 0.03, gimbal=gimbals[1]).primary
    assert after.id == before.id
    places = [
        gimbal.to_world @ face.gaze.origin for gimbal, face in zip(gimbals, (before, after), strict=True)
    ]
    assert np.linalg.norm(places[0] - places[1]) < 0.1 * np.linalg.norm(places[0])
    tracker.reset()
    before = tracker.infer(first, 0).primary
    assert before.id not in [face.id for face in tracker.infer(second, 0.03).faces]


def test_gimbal_axes():
    np.testing.assert_allclose(gazesdk.Gimbal().to_world, [[1, 0, 0], [0, 0, 1], [0, -1, 0]], atol=1e-12)
    np.testing.assert_allclose(gazesdk.Gimbal(90, -30).to_world[:, 2], [0.75**0.5, 0, -0.5], atol=1e-12)
    np.testing.assert_allclose(gazesdk.Gimbal(roll=90).to_world[:, 0], [0, 0, -1], atol=1e-12)


def test_camera_motion_is_measured_to_a_pixel():
    motion, view = CameraMotion(*SIZE), cv2.getRotationMatrix2D((400, 225), 1.5, 1.02)
    view[:, 2] += 21, -13
    assert motion.measure(_core.Frame(GROUND[:450, :800]), None) is None
    found = motion.measure(_core.Frame(cv2.warpAffine(GROUND, view, SIZE)), None)
    for x, y in [(100, 100), (700, 400)]:
        assert abs(moved(found, complex(x, y))[0] - complex(*view @ [x, y, 1])) < 1
    assert motion.measure(_core.Frame(GROUND[600:1050, 333:1133]), None) is None


def test_nearby_finds_what_a_full_comparison_does():
    rng = np.random.default_rng(0)
    boxes = [(x, y, x + w, y + w) for x, y, w in rng.uniform([0, 0, 5], [500, 500, 90], (100, 3))]
    nearby = Nearby((box, box) for box in boxes)
    for box in boxes:
        assert set(nearby.touching(box)) == {other for other in boxes if _core.iou(box, other) > 0}


def test_a_patch_is_found_where_opencv_finds_it():
    picture = np.float32(data.camera()[100:130, 200:230])
    patch = 0.5 * picture[3:15, 14:26] + np.random.default_rng(0).normal(0, 2, (12, 12)).astype(np.float32)
    _, best, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(picture, patch, cv2.TM_CCOEFF_NORMED))
    right, below, alike = _core.match_template(patch[None], picture[None], 0, 0)
    assert (round(right) + 9, round(below) + 9, alike) == (x, y, pytest.approx(best, abs=1e-4))
    with pytest.raises(ValueError, match="must fit"):
        _core.match_template(picture[None], patch[None], 0, 0)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: gazesdk.Tracker(min_face=3), "min_face must be from 16"),
        (lambda: gazesdk.Tracker(min_face=float("nan")), "min_face must be a finite"),
        (lambda: gazesdk.Gimbal(zoom=0), "zoom must be from"),
        (lambda: gazesdk.Gimbal(pitch=float("nan")), "pitch must be a finite"),
        (lambda: gazesdk.Tracker().infer(HEAD, gimbal=(0, 0, 0)), "must be a gazesdk.Gimbal"),
    ],
)
def test_bad_input_is_named(action, message):
    with pytest.raises(gazesdk.InputError, match=message):
        action()


def test_odd_frames_and_a_gimbal_that_turns_around_give_no_error():
    tracker = far_tracker()
    for shape in [(1, 1), (2, 700, 3), (300, 300, 4)]:
        assert not any(tracker.infer(np.zeros(shape, np.uint8)).faces for _ in range(2))
    frame = with_heads(GROUND[:450, :800], [(100, 100)])
    for yaw in (0, 90, 180, 0):
        assert all(
            np.isfinite(face.keypoints).all()
            for face in tracker.infer(frame, 1, gimbal=gazesdk.Gimbal(yaw)).faces
        )
