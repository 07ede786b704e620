"""Scripted cameras, with the watchdog's waits cut to a thirtieth."""

import itertools
import time

import cv2
import numpy as np
import pytest

from gazesdk import SourceError
from gazesdk.io import Frame, Source, watchdog
from gazesdk.io.watchdog import Outage, Watchdog
from pictures import noisy, scene

LIVE = [noisy(scene((80, 60, 100), size=(160, 120)), 2, seed) for seed in range(2)]


class Camera(Source):
    name, live = "camera 0", True

    def __init__(self, picture):
        self._picture, self._open = picture, True

    def __iter__(self):
        for number in itertools.count():
            time.sleep(0.005)
            if not self._open:
                return
            yield Frame(self._picture(number), time.monotonic(), number)

    def close(self):
        self._open = False


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    for name in ("POLL_SECONDS", "REOPEN_SECONDS", "RETRY_SECONDS", "MAX_WAIT_SECONDS"):
        monkeypatch.setattr(watchdog, name, getattr(watchdog, name) / 30)


def watch(picture, seconds=0.6):
    """What came, and when the camera was opened. Without a `picture`, it is not there."""
    opened = []

    def open_camera():
        opened.append(time.monotonic())
        if picture is None:
            raise SourceError("cannot open camera 0")
        return Camera(picture)

    with Watchdog(None, open_camera) as frames:
        end = time.monotonic() + seconds
        return list(itertools.takewhile(lambda _: time.monotonic() < end, frames)), opened


def with_clock(image, number, row):
    return cv2.putText(image.copy(), f"12:00:{number:03}", (4, row), 0, 0.5, (255, 255, 255))


@pytest.mark.parametrize(
    "picture",
    [lambda n: LIVE[n % 2] // 64, lambda n: with_clock(LIVE[0] * 0, n, 15)],
    ids=["dark", "covered under a clock"],
)
def test_a_camera_that_sees_nothing_stays_open(picture, monkeypatch):
    monkeypatch.setattr(watchdog, "REOPEN_SECONDS", 0.3)  # room for a busy machine
    seen, opened = watch(picture, 0.8)
    assert all(isinstance(each, Outage) for each in seen)
    assert (seen[-1].cause, len(opened)) == ("camera_blocked", 1)


@pytest.mark.parametrize("row", [15, 115])
def test_a_frozen_picture_under_a_ticking_clock_is_frozen_and_reopened(row):
    seen, opened = watch(lambda n: with_clock(LIVE[0], n, row))
    assert sum(isinstance(each, Frame) for each in seen) == 1
    assert (seen[-1].cause, len(opened) > 1) == ("camera_frozen", True)


def test_a_still_driver_under_a_clock_is_watched():
    seen, _ = watch(lambda n: with_clock(LIVE[n % 2], n, 15), 0.3)
    assert {each.cause for each in seen if isinstance(each, Outage)} <= {"no_camera"}
    assert sum(isinstance(each, Frame) for each in seen) > 5


def test_the_wait_for_a_missing_camera_grows():
    seen, opened = watch(None, 0.8)
    assert {each.cause for each in seen} == {"no_camera"}
    assert len(opened) > 3
    assert all(np.diff(opened) >= watchdog.RETRY_SECONDS * 2.0 ** np.arange(len(opened) - 1))
