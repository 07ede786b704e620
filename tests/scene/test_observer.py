import json

import numpy as np
import pytest

import gazesdk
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
    assert line["faces"][0]["targets"] == [{"id": 0, "label": "cup", "angle": 0, "dwell": 0}]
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
