import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import gazesdk
from gazesdk.camera import lens_for
from pictures import scene, still

NINE = list(itertools.product((-15, 0, 15), (-20, -10, 0)))
VIEW = lens_for(None, 640, 480).view_at(420, 300)
ORIGIN = -500 * VIEW.vector_of(0, 0)
SCREEN = gazesdk.Screen.below_camera(300, 200, gap=10)
VERSION_1 = '{"version": 1, "yaw": [2, 0.1, 0, 0, 0], "pitch": [-3, 0, 0, 0, 0.5]}'


@pytest.fixture
def looking(tracker, face):
    """Makes the face that a person with an offset and a low gain would give."""
    seen = tracker.infer(face).primary

    def look(yaw, pitch):
        return replace(
            seen, gaze=replace(seen.gaze, yaw=0.9 * yaw + 4, pitch=0.75 * pitch - 3, origin=ORIGIN)
        )

    return look


def corrected(calibration, face):
    return calibration.corrected(face.gaze.yaw, face.gaze.pitch, face.head.yaw, face.head.pitch)


def test_one_target_gives_an_offset(looking):
    calibration = gazesdk.calibrate([(looking(0, 0), (0, 0))] * 5)
    assert corrected(calibration, looking(0, 0)) == pytest.approx((0, 0), abs=0.6)
    assert corrected(calibration, looking(20, 0))[0] == pytest.approx(18, abs=0.6)


def test_nine_targets_give_the_gains_despite_a_glance_away_and_a_blink(looking):
    samples = [(looking(*target), target) for target in NINE * 5]
    blink = looking(0, 0)
    samples += [
        (looking(40, 30), NINE[0]),
        (None, NINE[1]),
        (replace(blink, gaze=replace(blink.gaze, source="head")), (9, 9)),
    ]
    assert corrected(gazesdk.calibrate(samples), looking(10, -25)) == pytest.approx((10, -25), abs=0.8)


def test_targets_may_be_points_on_a_screen(looking):
    points = [SCREEN.point(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1)]
    angles = [VIEW.angles_along(point - ORIGIN) for point in points]
    faces = [looking(*each) for each in angles]
    by_point, by_angle = (gazesdk.calibrate(zip(faces, targets, strict=True)) for targets in (points, angles))
    assert by_point.yaw + by_point.pitch == pytest.approx(by_angle.yaw + by_angle.pitch)


def test_useless_samples_are_refused(looking):
    with pytest.raises(gazesdk.GazeError, match="no calibration sample"):
        gazesdk.calibrate([(None, (0, 0))])
    with pytest.raises(gazesdk.GazeError, match="does not follow the targets"):
        gazesdk.calibrate([(looking(yaw, pitch), (-yaw, -pitch)) for yaw, pitch in NINE])
    with pytest.raises(gazesdk.GazeError, match="a target must be"):
        gazesdk.calibrate([(looking(0, 0), (0, np.nan))])


def test_the_tracker_corrects_the_primary_face_alone(tracker, tmp_path):
    (tmp_path / "ann.json").write_text(VERSION_1, encoding="utf-8-sig")
    frame = scene((160, 180, 300), (480, 180, 240))
    plain, fitted = tracker.infer(frame), gazesdk.Tracker(calibration=tmp_path / "ann.json").infer(frame)
    gaze, head = plain.primary.gaze, plain.primary.head
    assert fitted.primary.gaze.yaw == pytest.approx(1.1 * gaze.yaw + 2)
    assert fitted.primary.gaze.pitch == pytest.approx(gaze.pitch - 3 + 0.5 * head.pitch)
    assert fitted.faces[1].gaze.yaw == plain.faces[1].gaze.yaw


def test_a_saved_calibration_loads_unchanged(looking, tmp_path):
    calibration = gazesdk.calibrate([(looking(*target), target) for target in NINE])
    calibration.save(tmp_path / "ann.json")
    assert gazesdk.Calibration.load(tmp_path / "ann.json") == calibration


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no valid calibration"),
        (json.dumps({"version": 2}), "upgrade"),
        (VERSION_1.replace("2, ", ""), "length"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, text, cause):
    (tmp_path / "ann.json").write_text(text)
    with pytest.raises(gazesdk.GazeError, match=cause):
        gazesdk.Tracker(calibration=tmp_path / "ann.json")


def test_gaze_gives_the_place_looked_at(tracker, face):
    gaze = replace(still(tracker, face).gaze, origin=np.array([0.0, 110, 400]))
    # Toward the image's right is the viewer's left.
    assert SCREEN.looked_at(replace(gaze, vector=np.array([0.6, 0, -0.8]))) == pytest.approx((-0.5, 0.5))
    assert SCREEN.looked_at(replace(gaze, vector=np.array([0, 0.28, -0.96])))[1] == pytest.approx(
        0.5 + 400 * 0.28 / 0.96 / 200
    )
    assert SCREEN.looked_at(replace(gaze, vector=np.array([0, 0, 1.0]))) is None
    assert SCREEN.looked_at(replace(gaze, vector=np.array([1.0, 0, 0]))) is None
    with pytest.raises(gazesdk.GazeError, match="one line"):
        gazesdk.Screen((0, 0, 0), (1, 1, 1), (2, 2, 2))


def test_a_calibration_of_the_first_release_opens():
    calibration = gazesdk.Calibration.load(Path(__file__).with_name("data") / "released" / "calibration.json")
    assert calibration.corrected(10, 20, 0, 0) == pytest.approx((12.5, 19))
