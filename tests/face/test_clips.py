"""Clip engines and head engines in the Tracker, on a graph whose answer shows which frames it was given."""

import json
import math

import numpy as np
import pytest
import torch
from msgspec.structs import replace
from torch import nn

import gazesdk
from engines.gpu_double import VERSIONS, Machine
from gazesdk import _core
from gazesdk.engines.record import (
    Direction,
    HeadBox,
    Input,
    Record,
    Sigmas,
    Weights,
    decode_record,
    encode_record,
)
from gazesdk.errors import EngineError
from gazesdk.face.regions import gaze_crop
from gazesdk.tracking.stills import FaceFinder
from gazesdk_export import Settings, export
from pictures import portrait, scene

FRAMES = 4
WEIGHTS = Weights("a test", "none")
CLIPS = Input(HeadBox(1.0), 8, 8, "gray", (0, 0, 0), (1, 1, 1), None, FRAMES, 2)
RECORD = Record(1, "gaze", CLIPS, Direction((1, 1, 1)), WEIGHTS, sigmas=Sigmas(face=7.0))


class Telltale(nn.Module):
    """Pitch is 10 degrees for each earlier frame. Yaw is twice the level of the clip's oldest frame."""

    def forward(self, image, past):
        level = image.mean((1, 2, 3))
        features = torch.stack([level, torch.ones_like(level)], dim=1)
        for row in reversed(range(FRAMES - 1)):
            level = level + past[:, row, 1] * (past[:, row, 0] - level)
        yaw, pitch = level * (math.pi / 90), past[:, :, 1].sum(dim=1) * (math.pi / 18)
        return torch.stack([pitch.cos() * yaw.sin(), pitch.sin(), pitch.cos() * yaw.cos()], dim=1), features


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    path = tmp_path_factory.mktemp("clips") / "telltale.onnx"
    return export(Telltale(), path, RECORD, Settings(target="tensorrt")).path


def flat(*levels):
    """A patch of each level, side by side, and their boxes."""
    boxes = [(200 * index + 40, 40, 200 * index + 160, 160) for index in range(len(levels))]
    return np.uint8(levels).repeat(200)[None].repeat(200, axis=0), boxes


def answers(tracker, *levels, timestamp=None):
    frame, boxes = flat(*levels)
    return [(face.gaze.yaw, face.gaze.pitch) for face in tracker.infer(frame, timestamp, boxes).faces]


def earlier_frames(tracker, frame, timestamp=None):
    return [round(face.gaze.pitch / 10) for face in tracker.infer(frame, timestamp).faces]


@pytest.mark.parametrize("version", [None, *VERSIONS])
def test_each_person_has_a_sliding_clip_of_their_own(engine, version, monkeypatch, tmp_path):
    if version:
        monkeypatch.setenv("GAZESDK_CACHE", str(tmp_path))
        gpu = Machine(monkeypatch, version)
    tracker = gazesdk.Tracker(engine, device="cuda" if version else "cpu", max_faces=5)
    starts = np.array([10, 25, 40, 55, 70])  # one more than a plan's batch
    for number in range(7):
        oldest = max(number - FRAMES + 1, 0)
        expected = [(2 * level, 10 * (number - oldest)) for level in starts + oldest]
        np.testing.assert_allclose(answers(tracker, *starts + number), expected, atol=0.01)
    assert not version or gpu.faults == []


def test_a_clip_starts_again_after_an_absence_a_cut_a_pause_or_a_reset(engine):
    tracker, here = gazesdk.Tracker(engine), scene((200, 180, 256))
    assert [earlier_frames(tracker, here) for _ in range(5)] == [[0], [1], [2], [3], [3]]
    for other in (scene(), np.zeros_like(here)):
        assert earlier_frames(tracker, other) == []
        assert [earlier_frames(tracker, here) for _ in range(2)] == [[0], [1]]
    cut = np.full_like(here, 200)
    cut[50:306, 70:326] = portrait("b", "ahead")[:256, :256]
    assert [earlier_frames(tracker, cut) for _ in range(2)] == [[0], [1]]
    tracker.reset()
    assert earlier_frames(tracker, cut, 0.0) == [0]
    assert tracker.infer(cut, 0.4).primary.gaze.pitch > 5
    assert tracker.infer(cut, 60.0).primary.gaze.pitch < 1


def test_a_face_in_view_is_answered_from_its_eyes_with_the_engines_own_sigma(engine, face):
    found, bundled = (gazesdk.Tracker(path).infer(face).primary for path in (engine, None))
    assert (found.gaze.source, found.reliable, found.eyes) == ("eyes", True, bundled.eyes)
    assert found.gaze.sigma == max(7, bundled.gaze.sigma)


def test_a_face_in_view_can_be_cut_closer_than_its_head(tracker, face):
    [found] = FaceFinder().find(_core.Frame(face))
    whole, close = (
        gaze_crop(replace(CLIPS, region=HeadBox(1.2, span)), found).to_frame for span in (None, 0.6)
    )
    pupils = tracker.infer(face).primary.keypoints[68:]
    assert close[0, 0] == pytest.approx(whole[0, 0] / 2)
    np.testing.assert_allclose((close @ [4, 4, 1])[:2], pupils.mean(axis=0), atol=2)


def test_shut_eyes_give_the_heads_direction(engine):
    found = gazesdk.Tracker(engine).infer(portrait("a", "shut")).primary
    assert found.eyes.closed and (found.gaze.source, found.gaze.yaw) == ("head", found.head.yaw)


@pytest.mark.parametrize("yaw", [0, 60, 120, 178, -178, -120, -60])
def test_a_head_box_with_no_face_is_answered_all_round_and_says_so(engine, yaw):
    frame, boxes = flat(yaw % 360 // 2)
    [found] = gazesdk.Tracker(engine).infer(frame, boxes=boxes).faces
    assert (found.gaze.yaw, found.head.yaw, found.viewing.yaw) == pytest.approx([yaw] * 3, abs=0.01)
    assert found.gaze.vector[2] == pytest.approx(-math.cos(math.radians(yaw)), abs=0.03)  # off the axis
    assert (found.reliable, found.gaze.source, found.box) == (False, "head", boxes[0])
    assert (found.eyes.left, found.eyes.right, found.eyes.closed) == (None, None, False)
    # Nothing was measured without a face, so sigma is that of a guess.
    assert (1 - math.cos(math.radians(found.gaze.sigma))) / 2 == pytest.approx(0.68, abs=0.005)


def test_smoothing_from_behind_does_not_pass_through_zero(engine):
    tracker = gazesdk.Tracker(engine)
    yaws = [answers(tracker, 89 + 2 * (number % 2), timestamp=number / 30)[0][0] for number in range(12)]
    assert all(177.9 < abs(yaw) <= 180 for yaw in yaws)


def test_a_record_from_before_clips_loads_and_a_contradictory_one_does_not():
    stored = json.loads(encode_record(RECORD))
    del stored["sigmas"], stored["input"]["features"]
    with pytest.raises(EngineError, match="needs features"):
        decode_record(json.dumps(stored), "engine")
    stored["input"]["frames"] = 1
    assert decode_record(json.dumps(stored), "engine").output_shapes == {"vector": (3,)}
    stored["input"] |= {"frames": 64, "features": 2**30}
    with pytest.raises(EngineError, match="in all"):
        decode_record(json.dumps(stored), "engine")
