import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gazesdk
from gazesdk.engines.loading import bundled_file
from gazesdk.face.detection import Detector
from pictures import FACE_SIDE, FACE_WIDTH, portrait, scene, still

CROWD = (110, 100, 170), (320, 120, 230), (530, 100, 200), (200, 280, 150)


def middle(face):
    return (face.box[0] + face.box[2]) / 2


def test_a_result_has_the_promised_parts(tracker, face):
    result = tracker.infer(face, timestamp=2.5)
    [seen] = result.faces
    assert (result.primary, result.timestamp, result.skipped) == (seen, 2.5, 0)
    assert (seen.keypoints.shape, seen.keypoints.dtype) == ((70, 2), np.float32)
    np.testing.assert_allclose(seen.keypoints[68:], [(107.5, 101.5), (151, 104)], atol=2)
    assert np.linalg.norm(seen.gaze.vector) == pytest.approx(1)
    assert seen.gaze.vector[2] < -0.95 < 0 < seen.gaze.origin[2]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()


def test_results_are_not_overwritten_by_later_frames(tracker, face):
    first = tracker.infer(face)
    before = first.to_dict()
    tracker.infer(face[:, ::-1])
    assert first.to_dict() == before


@pytest.mark.parametrize("person", "abc")
def test_roll_is_clockwise_and_turns_the_gaze_with_it(tracker, person):
    image = portrait(person, "right")
    first, second = (  # both are resampled, since that blur alone moves the gaze
        still(tracker, cv2.warpAffine(image, cv2.getRotationMatrix2D((144, 160), -degrees, 1), (288, 320)))
        for degrees in (-35, 20)
    )
    assert second.head.roll - first.head.roll == pytest.approx(55, abs=2)
    before, after = (np.angle(complex(*face.gaze.vector[:2]), deg=True) for face in (first, second))
    assert after - before == pytest.approx(55, abs=3)


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080), (720, 1280)])
@pytest.mark.parametrize("place", [0.12, 0.5, 0.85])
def test_finds_a_face_of_eight_percent_of_the_width(tracker, size, place):
    side = round(0.08 * size[0] * FACE_SIDE / FACE_WIDTH)
    found = tracker.infer(scene((place * size[0], place * size[1], side), size=size)).faces
    assert [middle(face) for face in found] == pytest.approx([place * size[0]], abs=side / 10)


def test_max_faces_keeps_the_largest_and_counts_the_rest():
    result = gazesdk.Tracker(max_faces=2).infer(scene(*CROWD))
    assert [middle(face) for face in result.faces] == pytest.approx([320, 530], abs=10)
    assert (result.primary, result.skipped) == (result.faces[0], 2)


@pytest.mark.parametrize("timed", [True, False])
def test_ids_stay_with_moving_faces_and_the_detector_rests(tracker, monkeypatch, timed):
    calls, detect = [], Detector.detect
    monkeypatch.setattr(Detector, "detect", lambda *arguments: calls.append(1) or detect(*arguments))
    ids = set()
    for n in range(30):
        result = tracker.infer(
            scene((110 + 2 * n, 130, 200), (500, 120 + 3 * n, 230)), n / 30 if timed else None
        )
        ids.add(tuple(face.id for face in sorted(result.faces, key=middle)))
    assert ids in ({(0, 1)}, {(1, 0)})
    assert len(calls) < 8


@pytest.mark.parametrize(("seconds", "same"), [(0.5, True), (2.0, False)])
def test_a_face_that_comes_back_soon_keeps_its_id(tracker, seconds, same):
    before = tracker.infer(scene((320, 180, 220)), 0).primary
    for n in range(1, round(seconds * 10)):
        assert tracker.infer(scene(), n / 10).faces == ()
    assert (tracker.infer(scene((330, 185, 220)), seconds).primary.id == before.id) == same


def test_a_face_that_comes_back_takes_its_place_again():
    tracker, driver, passenger = gazesdk.Tracker(max_faces=1), (150, 180, 220), (480, 180, 260)
    frames = [driver], [driver, passenger], [passenger], [driver, passenger]
    results = [tracker.infer(scene(*faces), n / 10) for n, faces in enumerate(frames)]
    assert [result.primary.id for result in results] == [0, 0, 1, 0]


def test_a_cut_drops_the_old_tracks_but_a_tunnel_does_not(tracker):
    other = cv2.resize(portrait("b", "left")[32:288], (256, 256))
    first = tracker.infer(other, 0).primary
    assert tracker.infer(other // 4, 0.03).primary.id == first.id
    assert tracker.infer(scene((128, 150, 300), size=(256, 256)), 0.06).primary.id != first.id


def test_reset_forgets_tracks_and_time(tracker, face):
    first = tracker.infer(face, 10).primary
    tracker.reset()
    again = tracker.infer(face, 0).primary
    assert again.id != first.id
    assert again.gaze.yaw == first.gaze.yaw


def test_the_callers_boxes_keep_their_order_and_ids():
    tracker, frame = gazesdk.Tracker(max_faces=2), scene(*CROWD)
    boxes = [(x - side / 5, y - side / 5, x + side / 5, y + side / 5) for x, y, side in CROWD]
    first = tracker.infer(frame, boxes=boxes)
    assert ([middle(face) for face in first.faces], first.skipped) == ([320, 530], 2)
    second = tracker.infer(frame, boxes=np.array(boxes[::-1]))
    assert [face.id for face in second.faces] == [face.id for face in first.faces][::-1]
    assert tracker.infer(frame, boxes=[]).faces == ()


def test_a_camera_places_the_face_in_millimetres():
    camera = gazesdk.Camera(288, 320, 640, 640, 143.5, 159.5)
    origins = [
        gazesdk.Tracker(camera=camera).infer(portrait(person, "ahead")).primary.gaze.origin
        for person in "abc"
    ]
    np.testing.assert_allclose(np.mean(origins, axis=0), (0, -10, 600), rtol=0.1, atol=2)
    with pytest.raises(gazesdk.GazeError, match="320x288, but the Camera is for 288x320"):
        gazesdk.Tracker(camera=camera).infer(np.zeros((288, 320), np.uint8))


def test_threads_may_share_a_tracker(tracker, face):
    frames = [face, scene((200, 180, 260)), portrait("a", "left")]  # of three sizes, so none follows another
    expected = [still(tracker, frame).gaze.yaw for frame in frames]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(tracker.infer, frames * 20))
    assert [result.primary.gaze.yaw for result in results] == pytest.approx(expected * 20, abs=2)


def test_the_bundled_engine_can_be_named(face):
    named = gazesdk.Tracker(bundled_file("eyes.int8.onnx"), int8=True).infer(face)
    assert named.to_dict() == gazesdk.Tracker(int8=True).infer(face).to_dict()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"frame": None}, "not NoneType"),
        ({"frame": [[0]]}, "not list"),
        ({"frame": np.zeros((9, 9), np.float32)}, "not float32"),
        ({"frame": np.zeros((9, 9), np.uint16)}, "not uint16"),
        ({"frame": np.zeros(9, np.uint8)}, r"not \(9,\)"),
        ({"frame": np.zeros((3, 90, 90), np.uint8)}, r"not \(3, 90, 90\)"),
        ({"frame": np.zeros((1, 9, 9, 3), np.uint8)}, "HxWx3"),
        ({"frame": np.zeros((0, 9, 3), np.uint8)}, "empty"),
        ({"frame": np.broadcast_to(np.uint8(0), (20000, 20000))}, "16384"),
        ({"timestamp": 0.5}, "before the last"),
        ({"timestamp": float("nan")}, "finite"),
        ({"timestamp": "2"}, "finite"),
        ({"boxes": [(0, 0, np.nan, 9)]}, "not finite"),
        ({"boxes": (0, 0, 9, 9)}, "list of"),
        ({"boxes": [(0, 0, 9, 9), (1, 2)]}, "list of"),
        ({"boxes": [(90, 90, 50, 50)]}, "x0, y0, x1, y1"),
        ({"boxes": [(300, 0, 400, 90)]}, "outside"),
    ],
)
def test_bad_input_names_its_cause_and_costs_nothing(tracker, face, arguments, cause):
    before = tracker.infer(face, 1).primary
    with pytest.raises(gazesdk.GazeError, match=cause):
        tracker.infer(**{"frame": face, "timestamp": 5} | arguments)
    assert tracker.infer(face, 1.1).primary.id == before.id


@pytest.mark.parametrize(
    "option",
    [
        {"max_faces": 0},
        {"max_faces": 1.5},
        {"min_confidence": 50},
        {"threads": -1},
        {"color": "hsv"},
        {"device": "tpu"},
        {"camera": np.eye(3)},
        {"calibration": 3},
        {"engine": 3},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(gazesdk.GazeError, match=next(iter(option))):
        gazesdk.Tracker(**option)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "does not exist"),
        (b"", "not an ONNX"),
        (b"<html>404</html>", "not an ONNX"),
        (bundled_file("eyes.onnx").read_bytes()[:50_000], "truncated"),
        (bundled_file("face_mesh.onnx").read_bytes(), "keypoints engine"),
    ],
    ids=["missing", "empty", "foreign", "truncated", "another role"],
)
def test_a_bad_engine_names_its_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(gazesdk.GazeError, match=cause):
        gazesdk.Tracker(tmp_path / "model.onnx")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 256), st.integers(1, 256), st.floats(-300, 0), st.floats(1, 3000), st.booleans())
def test_any_frame_and_box_gives_finite_numbers(tracker, face, width, height, start, end, boxed):
    result = tracker.infer(face[:height, :width], boxes=[(start, start, end, end)] if boxed else None)
    assert json.dumps(result.to_dict(), allow_nan=False)
    assert all(0 <= seen.box[0] <= seen.box[2] <= width for seen in result.faces)


def test_inference_needs_neither_opencv_nor_torch_nor_a_network():
    program = """
import sys
sys.addaudithook(lambda event, _: event.startswith("socket.") and sys.exit(event))
import numpy, gazesdk
gazesdk.Tracker().infer(numpy.zeros((9, 9), "uint8"))
print(sorted({"cv2", "torch", "onnx", "typer"} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
