"""Heads that turn away, on renders of a person whom no weight has seen."""

import json
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

import gazesdk
from gazesdk.angles import angle_between, direction_of
from gazesdk.camera import lens_for
from gazesdk.engines.loading import Loader
from gazesdk.face.heads import head_box
from gazesdk.face.keypoints import MeshFitter
from gazesdk.face.whole_head import HeadReader, rotation_of
from pictures import noisy, portrait, scene, still, turned

WITHIN = 30  # degrees
YAWS = range(0, 181, 30)


def error(part, yaw, pitch=0):
    return angle_between((part.yaw, part.pitch), (yaw, pitch))


def play(tracker, frames, rate=10):
    return [tracker.infer(frame, n / rate).primary for n, frame in enumerate(frames)]


@pytest.mark.parametrize("min_face", [None, 48])
@pytest.mark.parametrize("color", ["bgr", "gray"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_head_keeps_its_id_and_its_direction_all_the_way_round(min_face, color, sign):
    yaws = [yaw for yaw in [*YAWS, *YAWS[::-1]] for _ in range(3)]
    frames = [turned(f"yaw_{yaw}")[:, ::sign] for yaw in yaws]
    frames = [cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) for frame in frames] if color == "gray" else frames
    faces = play(gazesdk.Tracker(min_face=min_face, color=color), frames)
    assert {face.id for face in faces} == {0}
    for yaw, face in list(zip(yaws, faces, strict=True))[2::3]:
        for part in (face.head, face.viewing) if yaw >= 90 else (face.head,):
            if yaw >= 120:  # long hair hides how far round the head is, and sigma says so
                assert abs(part.yaw) > 100 and error(part, sign * yaw) < 2 * face.gaze.sigma
            else:
                assert error(part, sign * yaw) < WITHIN
        if yaw >= 90:
            assert (face.reliable, face.head.source, face.eyes.closed) == (False, "body", False)
        elif yaw <= 30:
            assert (face.reliable, face.head.source, face.gaze.source) == (True, "face", "eyes")


def test_a_head_that_bows_until_its_face_is_hidden(tracker):
    face = play(tracker, [turned(shot) for shot in ("yaw_0", "down_35", *["down_70"] * 4)])[-1]
    assert (face.id, face.reliable, face.sector) == (0, False, 9)
    assert error(face.head, 0, -70) < WITHIN


def test_the_monitor_takes_a_head_turned_away_for_a_look_away(tracker):
    monitor, shots = gazesdk.DriverMonitor(forward=(0, 0)), [0] * 20 + [30, 60, 90, 120] + [150] * 40
    for n, yaw in enumerate(shots):
        state = monitor.update(tracker.infer(turned(f"yaw_{yaw}"), n / 10), 80)
    assert [alert.kind for alert in state.alerts] == ["long_distraction"]


def test_a_turned_head_that_leaves_is_dropped_and_one_that_flickers_is_not(tracker):
    wall, away = np.full_like(turned("yaw_0"), (150, 140, 130)), turned("yaw_150")
    faces = play(tracker, [*(turned(f"yaw_{yaw}") for yaw in YAWS[:-1]), wall // 20, away, away, wall, wall])
    assert [face and face.id for face in faces[-5:]] == [None, 0, 0, None, None]


@pytest.mark.parametrize("yaw", [120, 150, 180])
def test_a_face_that_was_never_seen_needs_people(tracker, yaw):
    assert still(tracker, turned(f"yaw_{yaw}")) is None
    face = still(gazesdk.Tracker(people=True), turned(f"yaw_{yaw}"))
    assert (face.reliable, face.eyes.left, face.eyes.right, face.mouth) == (False, None, None, 0)
    assert error(face.head, yaw) < WITHIN
    np.testing.assert_allclose(face.keypoints[[0, 16]].mean(axis=0), (176, 176), atol=20)
    assert (
        gazesdk.Result.from_dict(gazesdk.Result((face,), face, 0, 0, (9, 9)).to_dict()).primary.head.source
        == "body"
    )


def test_people_finds_nobody_in_an_empty_scene_and_each_face_once():
    tracker = gazesdk.Tracker(people=True)
    assert still(tracker, scene()) is None
    faces = tracker.infer(scene((150, 180, 260), (480, 180, 220))).faces
    assert [(face.reliable, face.head.source) for face in faces] == [(True, "face")] * 2


def test_a_persons_box_leads_to_a_head_too_small_for_the_search():
    frame, tracker = np.full((1080, 1920, 3), (150, 140, 130), np.uint8), gazesdk.Tracker(people=True)
    frame[500:612, 1200:1312] = cv2.resize(turned("yaw_150"), (112, 112), interpolation=cv2.INTER_AREA)
    person, cup = (SimpleNamespace(label=label, box=(1220, 530, 1292, 700)) for label in ("Person", "cup"))
    assert still(tracker, frame, objects=[cup]) is None
    assert error(still(tracker, frame, objects=[person]).head, 150) < WITHIN
    with pytest.raises(gazesdk.InputError, match="label and a box"):
        tracker.infer(frame, objects=[3])


@pytest.mark.parametrize("person", "abc")
def test_a_face_upside_down_is_read_so_or_not_vouched_for(tracker, person):
    face = still(tracker, portrait(person, "ahead")[::-1, ::-1], boxes=[(70, 60, 220, 230)])
    assert not face.reliable or abs(face.head.roll) > 150


@pytest.mark.parametrize(("yaw", "source"), [(42, "face"), (100, "body")])
def test_the_head_network_overrules_a_clear_face_only_with_a_head_that_is_turned_far(
    monkeypatch, tracker, yaw, source
):
    rotation, read = rotation_of(np.float32(direction_of(yaw, 0)), np.float32([0, 1, 0])), HeadReader._run
    monkeypatch.setattr(
        HeadReader, "_run", lambda *a, **k: read(*a, **k)._replace(rotation=rotation, sigma=8)
    )
    assert still(tracker, portrait("a", "ahead")).head.source == source


def test_a_box_with_nobody_in_it_has_no_direction(tracker):
    face = still(tracker, scene(), boxes=[(100, 100, 220, 220)])
    assert (face.reliable, face.viewing, face.sector) == (False, None, None)
    assert (
        gazesdk.Result.from_dict(gazesdk.Result((face,), face, 0, 0, (9, 9)).to_dict()).primary.viewing
        is None
    )


@pytest.mark.parametrize("shot", ["yaw_0", "yaw_30", "yaw_90", "down_35"])
def test_a_repeated_frame_gives_the_same_answer(shot):
    faces = play(gazesdk.Tracker(people=True), [noisy(turned(shot), 6)] * 40)[1:]
    assert np.ptp([(f.gaze.yaw, f.gaze.pitch, f.head.yaw, f.head.pitch) for f in faces], axis=0).max() < 0.1


def test_a_look_along_the_edge_of_two_sectors_holds_one(tracker):
    tilted = cv2.warpAffine(portrait("a", "right"), cv2.getRotationMatrix2D((144, 160), 15, 1), (288, 320))
    for lean in np.arange(-8, 9, 2):  # one of them is on the edge, whatever the error
        leant = cv2.warpAffine(tilted, cv2.getRotationMatrix2D((144, 160), float(lean), 1), (288, 320))
        tracker.reset()
        sectors = [face.sector for face in play(tracker, [noisy(leant, 8, seed) for seed in range(15)], 30)]
        assert np.count_nonzero(np.diff(sectors)) <= 1


def test_the_mean_face_fills_its_head_box():
    fitter, rightward = (
        MeshFitter(Loader().bundled("face_mesh", "keypoints"), 0.5),
        [[0, 0, 1], [0, 1, 0], [-1, 0, 0]],
    )
    face = fitter.mean_face((10, 20, 110, 120), np.float32(rightward), lens_for(None, 640, 480))
    assert head_box(face.keypoints) == pytest.approx((10, 20, 110, 120), abs=0.01)
    assert (face.pose.yaw, face.pose.pitch) == pytest.approx((90, 0), abs=0.1)


def test_a_released_log_reads_whole():
    line = json.loads((Path(__file__).parents[1] / "data/released/track-1.jsonl").read_text())
    again = gazesdk.Result.from_dict(line).to_dict()
    [face] = again["faces"]
    assert (face.pop("hand"), face["head"].pop("source")) == (None, "face")
    assert again.items() <= line.items()
