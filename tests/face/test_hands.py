"""`Tracker(hands=True)`, on renders."""

import cv2
import numpy as np
import pytest

import gazesdk
from gazesdk import _core
from gazesdk.engines.loading import Loader
from gazesdk.face.detection import Detection, Detector
from gazesdk.face.hands import HandReader, Hands
from gazesdk.tracking.stills import FaceFinder
from network_runs import watch
from pictures import still, turned


@pytest.fixture(scope="module")
def watchful():
    return gazesdk.Tracker(hands=True, people=True)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("shot", "place"), [("ear", "ear"), ("mouth", "mouth"), ("eyes", "eyes"), ("low", None)]
)
def test_where_a_hand_is(watchful, shot, place, sign):
    assert still(watchful, turned(f"hand_{shot}")[:, ::sign]).hand == place


def test_in_grey(watchful):
    assert still(watchful, cv2.cvtColor(turned("hand_ear"), cv2.COLOR_BGR2GRAY)).hand == "ear"


def test_hands_are_not_watched_unless_asked_for(tracker):
    assert still(tracker, turned("hand_ear")).hand is None


@pytest.mark.parametrize(("seconds", "alerts"), [(0.8, set()), (5, {"phone"})])
def test_a_call_raises_phone_and_a_scratch_does_not(seconds, alerts):
    tracker, monitor = gazesdk.Tracker(hands=True), gazesdk.DriverMonitor(forward=(0, 0))
    frames = [turned("yaw_0")] * 10 + [turned("hand_ear")] * round(10 * seconds) + [turned("yaw_0")] * 20
    results = [tracker.infer(frame, n / 10) for n, frame in enumerate(frames)]
    assert {alert.kind for result in results for alert in monitor.update(result, 80).alerts} == alerts
    assert results[-1].primary.hand is None


@pytest.mark.parametrize(("score", "checks"), [(0.4, [1, 0, 0, 1]), (0.9, [1, 1, 1, 1])])
def test_a_weak_palm_that_proved_false_is_not_checked_again_at_once(monkeypatch, score, checks):
    image = turned("yaw_0")
    [face] = FaceFinder().find(_core.Frame(image))
    monkeypatch.setattr(Detector, "detect", lambda *_: [Detection(score, face.box, -90)])
    runs, reader, last = [], HandReader(Loader()), Hands()
    watch(monkeypatch, lambda *_: runs.append(1))
    for seconds, expected in zip((0, 2, 4, 7), checks, strict=True):
        runs.clear()
        last = reader.read(_core.Frame(image), face, last, seconds)
        assert (len(runs), last.place) == (expected, None)


def test_a_hand_that_the_networks_lose_is_sought_again_at_once(monkeypatch):
    tracker, call, read = gazesdk.Tracker(hands=True), turned("hand_ear"), HandReader._fitted
    places = []
    for n in range(4):
        monkeypatch.setattr(HandReader, "_fitted", (lambda *_: ()) if n == 1 else read)
        noisy = cv2.add(
            call,
            cv2.resize(
                np.random.default_rng(n).integers(50, size=(8, 8, 3), dtype=np.uint8), call.shape[1::-1]
            ),
        )
        places.append(tracker.infer(noisy, n / 4).primary.hand)
    assert places == ["ear", None, "ear", "ear"]
