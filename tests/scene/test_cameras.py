"""Several cameras. The world's origin is between the rendered person's eyes, with y down."""

import json
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

import gazesdk
from detectors import colour_detector
from gazesdk.scene import ObjectDetector, Observer, PlacedCamera, Room, agreed_targets
from pictures import PORTRAITS, write_video

EXAMPLES = Path(__file__).parents[2] / "examples"
CAMERA = gazesdk.Camera(1280, 720, 1400, 1400, 639.5, 359.5)
MATRIX = np.array([[1400, 0, 640], [0, 1400, 360], [0, 0, 1.0]])  # to pixels whose corner is at zero
TURNS, TRANSLATION = {"left": 0, "right": 30}, np.array([0, 0, 3000.0])
LOOK = np.array([np.sin(np.pi / 4), 0, -np.cos(np.pi / 4)])
TARGET, DECOY = 900 * LOOK, np.array([700, 0, 700.0])  # the decoy is past the person's shoulder


def rotation(degrees):
    return cv2.Rodrigues(np.radians([0.0, degrees, 0]))[0]


def placed(degrees):
    return PlacedCamera(CAMERA, rotation(degrees), TRANSLATION)


def seen_from(degrees, point, millimetres):
    """A ball's middle and diameter in pixels, by OpenCV's projection."""
    middle = cv2.projectPoints(np.float64([point]), np.radians([0.0, degrees, 0]), TRANSLATION, MATRIX, None)[
        0
    ]
    return *middle.ravel(), 1400 * millimetres / (rotation(degrees) @ point + TRANSLATION)[2]


def box_from(degrees, point, millimetres=100):
    x, y, side = seen_from(degrees, point, millimetres)
    return x - side / 2, y - side / 2, x + side / 2, y + side / 2


def rendered(name):
    head = cv2.imread(str(PORTRAITS.with_name("viewers") / f"room_{name}.jpg"))
    frame = np.pad(head, [(280,), (560,), (0,)], "edge")
    for point, color in ((TARGET, (0, 0, 255)), (DECOY, (0, 255, 0))):
        x, y, side = seen_from(TURNS[name], point, 100)
        cv2.circle(frame, (round(x), round(y)), round(side / 2), color, -1)
    return frame


@pytest.fixture
def model(tmp_path):
    return colour_detector(tmp_path / "model.onnx", ["target", "decoy"])


def test_a_decoy_that_fools_each_camera_is_rejected_in_3d(model):
    detector, views = ObjectDetector(model), []
    for frame in map(rendered, TURNS):
        result = gazesdk.Tracker(camera=CAMERA, min_face=32).infer(frame)
        views.append(Observer().update(result, detector.detect(frame)))
        assert {target.object.label for target in views[-1].people[0].targets} == {"target", "decoy"}
    assert len(agreed_targets(views)) == 2
    [person] = Room([placed(turn) for turn in TURNS.values()]).observe(views)
    assert [target.object.label for target in person.targets] == ["target"]
    assert np.linalg.norm(person.position) < 30 and person.direction @ LOOK > np.cos(np.radians(10))
    assert np.linalg.norm(person.targets[0].object.position - TARGET) < 30


@pytest.fixture
def view_from(person, result_of):
    """An exact view of people, each a place and a direction, and of labelled places."""

    def make(degrees, people, things, timestamp=None):
        faces = []
        for id, (place, look) in enumerate(people):
            x, y, size = seen_from(degrees, place, 135)
            angles = placed(degrees).view_at(complex(x, y)).angles_along(rotation(degrees) @ look)
            faces.append(person(x, y, *angles, id=id, size=size))
        boxes = [(label, box_from(degrees, *thing)) for label, *thing in things]
        return Observer().update(result_of(faces, timestamp), boxes)

    return make


def test_people_at_one_height_are_matched_across_three_views(view_from):
    places = np.array([[-600, 0, 300], [100, 0, -500], [700, 0, 600.0]])
    cup = np.array([0, 400, -900.0])
    people = [(place, (cup - place) / np.linalg.norm(cup - place)) for place in places]
    things = [
        ("cup", cup),
        ("cup", cup * [1, -1, -1]),
        *[("person", at + np.array([0, 150, 0]), 500) for at in places],
    ]
    views = [view_from(turn, people[::order], things) for turn, order in ((0, 1), (35, -1), (-30, 1))]
    found = Room([placed(turn) for turn in (0, 35, -30)]).observe(views)
    np.testing.assert_allclose([one.position for one in found], places, atol=1)
    assert [[face.id for face in one.views.values()] for one in found] == [[0, 2, 0], [1, 1, 1], [2, 0, 2]]
    for one in found:
        np.testing.assert_allclose(one.targets[0].object.position, cup, atol=1)
        assert one.targets[0].angle < 0.1
        assert all(np.linalg.norm(target.object.position - one.position) > 300 for target in one.targets)


def test_what_one_ray_cannot_place_is_unknown(view_from):
    view = view_from(0, [(np.zeros(3), LOOK)], [("cup", TARGET)])
    for turn, other in ((30, view_from(30, [], [])), (0, view)):  # unseen, and seen along the same ray
        found = Room([placed(0), placed(turn)]).observe([view, other])
        assert {(one.position, one.targets) for one in found} == {(None, None)}
        np.testing.assert_allclose(found[0].direction, LOOK, atol=1e-6)


def test_a_view_with_no_direction_has_no_say(view_from):
    room, views = Room([placed(0), placed(30)]), []
    for turn in (0, 30):
        views.append(view_from(turn, [(np.zeros(3), LOOK)], [("cup", TARGET)]))
    blind = [replace(view, faces=(replace(view.faces[0], viewing=None),)) for view in views]
    [half], [none] = room.observe([views[0], blind[1]]), room.observe(blind)
    assert 0.5 < half.targets[0].chance < room.observe(views)[0].targets[0].chance
    assert (none.direction, none.targets) == (None, None) and np.linalg.norm(none.position) < 1


def test_uncalibrated_views_keep_what_they_agree_on(view_from):
    people, things = [(np.zeros(3), LOOK)], [("cup", TARGET), ("lamp", np.array([300, 0, 1500.0]))]
    views = [view_from(turn, people, things) for turn in (0, -25)]
    assert [len(view.people[0].targets) for view in views] == [2, 1]
    assert [target.object.label for target in agreed_targets(views)] == ["cup"]
    assert agreed_targets(views, [0, None]) is None
    with pytest.raises(gazesdk.InputError, match="give face_ids"):
        agreed_targets([views[0], view_from(30, people * 2, things)])


@pytest.mark.parametrize(("other", "message"), [(10.5, "0.500 s apart"), (None, "only some")])
def test_clocks_that_disagree(view_from, other, message):
    views = [view_from(0, [], [], 10.0), view_from(30, [], [], other)]
    for combine in (agreed_targets, Room([placed(0), placed(30)]).observe):
        with pytest.raises(gazesdk.InputError, match=f"clocks disagree.*{message}"):
            combine(views)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: PlacedCamera(CAMERA, 2 * np.eye(3), TRANSLATION), "rotation matrix"),
        (lambda: PlacedCamera(CAMERA, [0, 0, 1], TRANSLATION), "9 numbers"),
        (lambda: PlacedCamera(CAMERA, np.eye(3), [0, np.nan, 0]), "finite"),
        (lambda: Room([placed(0)]), "at least two"),
        (lambda: Room([placed(0), placed(9)]).observe([]), "the cameras are for"),
    ],
)
def test_bad_rigs(action, message):
    with pytest.raises(gazesdk.InputError, match=message):
        action()


def example(name, *arguments):
    return subprocess.check_output([sys.executable, EXAMPLES / name, *arguments], encoding="utf-8")


def test_the_two_camera_example(tmp_path, model):
    rig = [
        {"camera": asdict(CAMERA), "rotation": rotation(turn).tolist(), "translation": TRANSLATION.tolist()}
        for turn in TURNS.values()
    ]
    (tmp_path / "rig.json").write_text(json.dumps(rig))
    videos = [write_video(tmp_path / f"{name}.avi", [rendered(name)] * 2) for name in TURNS]
    lines = (
        example("two_cameras.py", tmp_path / "rig.json", *videos, model).replace("-0.0", "0.0").splitlines()
    )
    assert lines == [f"frame {number}: the person at (0.0, 0.0, 0.0) m looks at target" for number in (0, 1)]


def test_the_drone_example(tmp_path, model):
    frame = rendered("left")
    frame[:, 850:950] = frame[:, 849:850]  # no decoy
    video = write_video(tmp_path / "flight.avi", [frame] * 7, rate=5)
    (tmp_path / "gimbal.csv").write_text("yaw,pitch,roll,zoom\n" + "90,0,0,1.26\n" * 7)
    [line] = example("drone_observer.py", video, model, tmp_path / "gimbal.csv").splitlines()
    assert line.startswith("1.0 s: person 0 watches the target, heading ")
    assert int(line[-4:-1]) == pytest.approx(225, abs=12)
