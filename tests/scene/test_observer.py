import json

import numpy as np
import pytest
from msgspec.structs import replace

import gazesdk
from gazesdk.angles import angles_of
from gazesdk.io import draw
from gazesdk.scene import Cone, Observer, SceneObject


def at(label, x, y, side=20):
    return label, (x - side / 2, y - side / 2, x + side / 2, y + side / 2)


def labels(attention):
    return [target.object.label for target in attention.targets]


def test_a_box_is_in_the_cone_when_any_of_its_points_is():
    rng, inside = np.random.default_rng(0), []
    for bearing, x, y, width, height in rng.uniform(
        [0, -200, -200, 5, 5], [360, 200, 200, 150, 150], (400, 5)
    ):
        if not (x <= 0 <= x + width and y <= 0 <= y + height):
            across, down = np.meshgrid(np.linspace(x, x + width, 60), np.linspace(y, y + height, 60))
            off_axis = np.abs((np.degrees(np.arctan2(-down, across)) - bearing + 180) % 360 - 180)
            inside.append(off_axis.min() <= 15)
            assert (Cone(0, 0, bearing).angle_to((x, y, x + width, y + height)) is not None) == inside[-1]
    assert 30 < sum(inside) < 200


def test_targets_are_ranked_for_each_person(person, result_of):
    faces = [person(100, 300, 40), person(700, 100, 0, -40, id=1), person(1000, 300, 2, id=2)]
    things = [
        at("edge", 400, 230),
        at("far", 900, 300),
        at("near", 300, 300),
        at("behind", 20, 300),
        at("low", 700, 600),
    ]
    people = Observer().update(result_of(faces), things).people
    assert list(map(labels, people)) == [["near", "far", "edge"], ["low"], []]
    assert people[0].targets[2].angle == pytest.approx(np.degrees(np.arctan2(70, 300)))
    assert (people[0].targets[0].dwell, people[2].cone) == (None, None)


def test_a_person_is_never_their_own_target(person, result_of):
    own, other = (60, 80, 140, 500), (70, 520, 130, 700)
    things = [("person", own), own, ("Person", other), ("sofa", (0, 0, 900, 200))]
    [seen] = Observer().update(result_of([person(100, 100, 0, -40)]), things).people
    assert [target.object.box for target in seen.targets] == [other]


def sure(face, sigma=5):
    return replace(face, gaze=replace(face.gaze, sigma=sigma))


def test_a_face_stands_for_its_person(person, result_of):
    """The body's middle is far below the line of sight, and a vase behind is nearly on it."""
    faces = [sure(person(200, 200, 85)), sure(person(700, 200, -85, id=1))]
    bodies = [
        ("person", (120, 160, 720, 700)),
        ("person", (640, 160, 780, 700)),
    ]  # the first holds both faces
    first, second = Observer().update(result_of(faces), [*bodies, at("vase", 900, 260, 60)]).people
    assert [one.targets[0].object.box for one in (first, second)] == [bodies[1][1], bodies[0][1]]
    assert first.targets[0].angle < 2 and first.targets[0].chance > 0.7
    assert labels(Observer().update(result_of(faces), [at("vase", 900, 290, 60)]).people[0]) == []


def test_a_large_box_that_only_touches_the_cone_is_no_target(person, result_of):
    table = ("table", (0, 320, 400, 720))  # its middle is 66 degrees off
    assert Cone(100, 300, 0).angle_to(table[1]) > 60
    [seen] = Observer().update(result_of([sure(person(100, 300, 50))]), [table, at("cup", 300, 290)]).people
    assert labels(seen) == ["cup"]


def test_chances_are_as_often_right_as_they_say(person, result_of):
    """One of four things is looked at, and the direction is measured with the error that sigma states."""
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(300):
        places = rng.uniform([300, -400, -300], [1200, 400, 1300], (4, 3))  # right, up and nearer, in mm
        pixels = places[:, :2] * 1108 / (3741 - places[:, 2:])  # a face of 40 pixels is 3,741 mm away
        things = [at(str(number), 640 + x, 360 - y) for number, (x, y) in enumerate(pixels)]
        yaw, pitch = angles_of(*(places[0] / np.linalg.norm(places[0]) + rng.normal(0, np.radians(5.3), 3)))
        [seen] = Observer().update(result_of([sure(person(640, 360, yaw, pitch), 8)]), things).people
        chances = [target.chance for target in seen.targets]
        assert chances == sorted(chances, reverse=True) and sum(chances) <= 1
        outcomes += [(target.chance, target.object.label == "0") for target in seen.targets]
    said, right = np.array(outcomes).T
    for chosen in (said < 0.4, said > 0.7):
        assert right[chosen].mean() == pytest.approx(said[chosen].mean(), abs=0.1)


def test_no_target_is_named_when_the_direction_is_unknown(person, result_of):
    face = person(100, 300, 40)
    for unknown in (replace(face, viewing=None, sector=None), sure(face, 111)):
        seen = Observer().update(result_of([unknown]), [at("cup", 400, 300)])
        assert (seen.people[0].cone, seen.people[0].targets) == (None, ())
        assert not draw(np.zeros((720, 1280), np.uint8), seen)[:, 130:380].any()


@pytest.mark.parametrize("yaw", [40, 140])
def test_draw_shows_cones_and_objects(person, result_of, yaw):
    result = result_of([person(100, 300, yaw)])
    seen = Observer().update(result, [at("cup", 400, 300), at("lamp", 100, 600)])
    assert labels(seen.people[0]) == ["cup"]
    plain, drawn = (draw(np.zeros((720, 1280), np.uint8), each) for each in (result, seen))
    for x, y in [(300, 330), (410, 300), (90, 600)]:  # in the cone, and on each box
        assert drawn[y, x].any() and not plain[y, x].any()


def test_dwell_outlasts_a_missed_frame_and_starts_again_after_a_look_away(person, result_of):
    observer, dwell, ids = Observer(), {}, set()
    for tenth in range(30):
        things = (
            []
            if tenth in (4, 5)
            else [at("cup", 400 + 3 * tenth, 300), at("cup", 100, 600)][:: (-1) ** tenth]
        )
        face = person(100, 300, -40 if 11 <= tenth < 20 else 40)
        for target in observer.update(result_of([face], tenth / 10), things).people[0].targets:
            dwell[tenth] = target.dwell
            ids.add(target.object.id)
    assert (dwell[10], dwell[20], dwell[29], ids) == (1.0, 0.0, pytest.approx(0.9), {0})


def test_the_callers_ids_are_kept_and_all_is_written_out(person, result_of):
    things = [SceneObject(*at("cup", 400, 300), 0.9, id=0), at("cup", 100, 600)]
    line = json.loads(json.dumps(Observer().update(result_of([person(100, 300, 40)], 2.0), things).to_dict()))
    assert [thing["id"] for thing in line["objects"]] == [0, 1]
    assert line["faces"][0]["cone"] == {"x": 100, "y": 300, "bearing": 0, "half_angle": 15}
    [target] = line["faces"][0]["targets"]
    assert 0.5 < target.pop("chance") < 1 and target == {"id": 0, "label": "cup", "angle": 0, "dwell": 0}
    assert gazesdk.Result.from_dict(line).faces[0].sector == 0


@pytest.mark.parametrize(
    ("things", "message"),
    [
        ([("cup", (0, 0, float("nan"), 5))], "finite"),
        ([("cup", (9, 0, 1, 5))], "must be x0, y0, x1, y1"),
        ([(1, 2, 3)], "4 numbers"),
        ([(7, (0, 0, 1, 1))], "label must be text"),
        ([5], "objects must be a list"),
        (None, "objects must be a list"),
    ],
)
def test_bad_objects(result_of, things, message):
    with pytest.raises(gazesdk.InputError, match=message):
        Observer().update(result_of([]), things)


def test_time_may_not_go_back(result_of):
    observer = Observer()
    observer.update(result_of([], 5))
    with pytest.raises(gazesdk.InputError, match="before the last"):
        observer.update(result_of([], 4))
