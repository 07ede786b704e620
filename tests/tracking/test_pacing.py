"""How often the costly networks run. Counting their runs is exact, where a timed test would not be."""

from collections import Counter

import cv2
import numpy as np
import onnx
import pytest

import gazesdk
from gazesdk import _core
from gazesdk.angles import angle_between
from gazesdk.engines.loading import Loader, bundled_file
from gazesdk.engines.onnx import MAY_SATURATE_KEY
from gazesdk.face.detection import Detector, Window
from gazesdk_export.data.face_crops import in_crop, stored_face
from gazesdk_export.data.portraits import fitted_portraits
from gazesdk_export.data.yawns import yawning
from network_runs import watch
from pictures import PORTRAITS, portrait, scene, still, turned


@pytest.fixture
def runs(monkeypatch):
    """Counts the crops that go to the detectors, the mesh, the small keypoint network and the eye network."""
    counts = Counter()
    watch(monkeypatch, lambda record, _: counts.update([type(record.output).__name__]))
    return counts


def test_the_eyes_are_read_on_every_frame_and_the_rest_seldom(runs):
    tracker = gazesdk.Tracker(max_faces=1)
    tracker.infer(scene((200, 180, 260)), 0)
    runs.clear()
    for n in range(1, 91):
        assert tracker.infer(scene((200 + n, 180, 260)), n / 30).primary.id == 0
    assert runs["Bins"] == runs["Points"] == 90
    assert runs["Mesh"] == 1  # a face that only slides is steady
    assert runs["Anchors"] <= 3


@pytest.mark.parametrize("every_frame_a_cut", [False, True])
def test_an_empty_stream_takes_under_half_a_search_a_frame_and_still_finds_who_comes(
    tracker, runs, every_frame_a_cut
):
    rng = np.random.default_rng(0)
    for n in range(90):
        noise = rng.integers(256, size=(360, 640, 3), dtype=np.uint8)
        assert tracker.infer(noise if every_frame_a_cut else scene(), n / 30).faces == ()
    assert 20 < runs["Anchors"] < 55 if every_frame_a_cut else 5 < runs["Anchors"] < 15
    assert any(tracker.infer(scene((500, 100, 150)), 3 + n / 30).faces for n in range(30))


@pytest.mark.parametrize("size", [(640, 360), (640, 480)])
def test_a_small_newcomer_is_found_within_a_second(tracker, size):
    for n in range(40):
        tracker.infer(scene((150, 180, 260), size=size), n / 30)
    both = scene((150, 180, 260), (520, 100, 145), size=size)
    assert max(len(tracker.infer(both, n / 30).faces) for n in range(40, 72)) == 2


@pytest.mark.parametrize("arrival", [40, 70])
@pytest.mark.parametrize("y", [42, 438])
def test_a_small_newcomer_at_the_edge_is_a_change_that_is_searched(tracker, y, arrival):
    alone, both = (scene((150, 240, 260), *more, size=(640, 480)) for more in ([], [(520, y, 135)]))
    results = [tracker.infer(alone if n < arrival else both, n / 30) for n in range(arrival + 32)]
    assert len(results[-1].faces) == 2


def test_each_of_a_run_of_unrelated_faces_is_found_at_once(tracker):
    places = [(110, 110, 200), (500, 240, 230), (320, 120, 210), (120, 250, 190)] * 5
    for n, place in enumerate(places):
        frame = np.roll(scene(), 200 * n, axis=1)
        frame = np.where(scene(place) != scene(), scene(place), frame)
        [face] = tracker.infer(frame, n / 30).faces
        assert (face.box[0] + face.box[2]) / 2 == pytest.approx(place[0], abs=15)


def test_the_wide_detector_sees_what_the_square_one_does():
    frame, window = _core.Frame(scene((110, 90, 170), (500, 270, 150))), Window(320, 180, 640)
    square, wide = (
        sorted(face.box for face in Detector(Loader().bundled(name, "detector"), 0.5).detect(frame, window))
        for name in ("face_detector_far", "face_detector_wide")
    )
    assert len(square) == 2
    np.testing.assert_allclose(wide, square, atol=4)  # the anchors fall on other pixels


@pytest.mark.parametrize(("sizes", "spare"), [([360, 480], "far"), ([480, 360], "wide")])
def test_a_stream_waits_for_no_network_and_keeps_only_the_far_detector_that_it_needs(
    monkeypatch, sizes, spare
):
    tracker, loaded, bundled = gazesdk.Tracker(), [], Loader.bundled
    monkeypatch.setattr(
        Loader, "bundled", lambda self, name, role: loaded.append(name) or bundled(self, name, role)
    )
    assert still(tracker, scene((200, 180, 260), size=(640, sizes[0]))) and not loaded
    for height in sizes * 3:
        assert still(tracker, scene((200, 180, 260), size=(640, height)))
    assert loaded == [f"face_detector_{spare}"]


@pytest.mark.parametrize("shot", ["right", "down", "head_right"])
def test_the_int8_eye_network_agrees_with_the_float_one(tracker, shot):
    image = portrait("a", shot)
    exact, quick = still(tracker, image).gaze, still(gazesdk.Tracker(int8=True), image).gaze
    assert 0 < angle_between((exact.yaw, exact.pitch), (quick.yaw, quick.pitch)) < 1


def test_a_masked_face_is_followed_between_the_detectors_looks_and_dropped_when_it_goes(tracker, runs):
    masked = scene((320, 180, 300))
    masked[172:] = 110
    faces = [tracker.infer(np.roll(masked, n, axis=1), n / 30).primary for n in range(30)]
    assert {face.id for face in faces} == {0}
    travel = np.array([face.keypoints[68:, 0].mean() for face in faces]) - np.arange(30)
    assert np.ptp(travel) < 3
    assert runs["Anchors"] < 10
    masked[:, 240:460] = 110
    assert tracker.infer(np.roll(masked, 30, axis=1), 1).faces == ()


def test_a_yawn_is_followed_with_no_more_keyframes(tracker, runs):
    [(_, frame, fit)] = fitted_portraits([PORTRAITS / "a_ahead.jpg"])
    image, to_frame = stored_face(frame, fit.keypoints)
    keypoints = in_crop(fit.keypoints, to_frame)
    runs.clear()
    mouths = []
    for n, fall in enumerate([0] * 5 + [*np.linspace(0, 0.5, 20)] + [0.5] * 35):
        picture = yawning(image, keypoints, fall, np.random.default_rng(0))[0]
        mouths.append(tracker.infer(cv2.resize(picture, (360, 360)), n / 30).primary.mouth)
    assert max(mouths[:5]) < 0.2 < 0.55 < min(mouths[25:])
    assert runs["Mesh"] < 7


def test_no_frame_bears_both_a_routine_check_and_a_routine_search(runs):
    tracker, frame, busy = gazesdk.Tracker(max_faces=1), scene((200, 180, 260)), Counter()
    tracker.infer(frame, 0)
    for n in range(1, 160):
        runs.clear()
        tracker.infer(np.roll(frame, n, axis=1), n / 4)
        busy[runs["Mesh"] > 0, runs["Anchors"] > 0] += 1
    assert busy[True, False] > 10 and busy[False, True] > 10 and not busy[True, True]


def test_an_unchanged_picture_needs_no_keyframe(tracker, runs):
    frame = scene((200, 180, 260))
    tracker.infer(frame, 0)
    runs.clear()
    for n in range(1, 40):
        tracker.infer(frame, n / 10)
    assert (runs["Mesh"], runs["Bins"]) == (0, 39)


def test_a_head_that_is_turned_away_costs_only_the_head_network(runs):
    tracker = gazesdk.Tracker(max_faces=1)
    for n, yaw in enumerate(range(0, 181, 30)):
        tracker.infer(turned(f"yaw_{yaw}"), n / 10)
    runs.clear()
    for n in range(30):
        assert tracker.infer(np.roll(turned("yaw_180"), 2 * n + 2, axis=1), 0.7 + n / 30).primary.id == 0
    assert runs.pop("Anchors", 0) <= 2 and +runs == {"HeadPose": 60}


def test_hands_are_sought_only_when_the_heads_surroundings_change(runs):
    tracker = gazesdk.Tracker(max_faces=1, hands=True)
    tracker.infer(turned("yaw_0"), 0)
    runs.clear()
    for n in range(1, 90):
        assert tracker.infer(np.roll(turned("yaw_0"), n // 3, axis=1), n / 30).primary.hand is None
    assert runs["Anchors"] <= 3 and not runs["HandPoints"]  # the searches for newcomers alone


@pytest.mark.parametrize("timed", [False, True])
def test_an_open_mouth_is_the_small_networks_alone(tracker, runs, monkeypatch, timed):
    """Face Mesh reads yawns short, so it neither overrules one nor checks it."""

    def gape(record, outputs):
        if "mouth" in outputs:
            outputs["mouth"][:] = 0.9
            outputs["keypoints"][0, [*range(6, 11), *range(55, 60), 65, 66, 67], 1] += 8

    image = portrait("a", "ahead")
    shut = still(gazesdk.Tracker(), image).keypoints
    watch(monkeypatch, gape)
    runs.clear()
    for n in range(25):
        face = tracker.infer(np.roll(image, n % 2, axis=1), n / 30 if timed else None).primary
        assert face.mouth == pytest.approx(0.9)
        assert face.keypoints[66, 1] - shut[66, 1] > 0.1 * np.ptp(shut[:, 1])
    assert runs["Mesh"] <= 2


def test_a_yawn_that_the_small_network_is_unsure_of_needs_no_keyframe_on_each_frame(
    tracker, runs, monkeypatch
):
    def unsure(record, outputs):
        if "mouth" in outputs:
            outputs["mouth"][:], outputs["presence"][:] = 1, -1.6

    watch(monkeypatch, unsure)
    for n in range(30):
        assert tracker.infer(np.roll(portrait("a", "yawn"), n, axis=1), n / 30).primary.mouth == 1
    assert runs["Mesh"] < 12


def test_a_tile_is_searched_less_often_while_only_the_tracked_face_changes(tracker, runs):
    tracker.infer(scene((200, 180, 200)), 0)
    runs.clear()
    for n in range(1, 130):
        tracker.infer(scene((200 + n % 2, 180, 200)), n / 30)
    assert runs["Anchors"] == 2  # each detector once, after four seconds


def test_the_fast_int8_kernels_hardly_move_the_bundled_gaze(tmp_path):
    """They saturate only on x86 without VNNI. Elsewhere the two engines run alike."""
    model = onnx.load(bundled_file("eyes.int8.onnx"))
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    del metadata[MAY_SATURATE_KEY]
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, tmp_path / "exact.onnx")
    trackers = gazesdk.Tracker(int8=True), gazesdk.Tracker(tmp_path / "exact.onnx")
    pictures = [portrait(person, shot) for person in "abc" for shot in ("left", "down", "head_right", "up")]
    gazes = [
        [(g.yaw, g.pitch) for g in (still(tracker, one).gaze for one in pictures)] for tracker in trackers
    ]
    assert angle_between(*gazes).mean() < 0.1
