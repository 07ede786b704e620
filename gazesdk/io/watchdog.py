"""Keeps a live source alive: tells when it drops out, hangs, freezes or is covered, and opens it again."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from gazesdk.arrays import Pixels
from gazesdk.errors import SourceError
from gazesdk.io.source import Frame, Source

SILENT = "no picture from the camera"
FROZEN = "the camera is frozen on one picture"
BLOCKED = "the camera is covered or dark"

POLL_SECONDS = 0.2  # two frames' wait at the lowest rate that the monitor is made for
REOPEN_SECONDS = 3.0  # without a good frame; a camera that has just started needs a moment to expose
RETRY_SECONDS = 0.5
THUMBNAIL = (32, 24)  # averages the sensor's noise away
MIN_CONTRAST = 2.0  # the thumbnail's standard deviation, in grey levels


class Outage(NamedTuple):
    timestamp: float  # on the monotonic clock, like a live frame's
    problem: str  # for people

    @property
    def cause(self) -> str:
        """For programs: a value of `gazesdk.Cause`."""
        return {FROZEN: "camera_frozen", BLOCKED: "camera_blocked"}.get(self.problem, "no_camera")


class Watchdog:
    """Yields each good frame of a live source, and an `Outage` five times a second while there is none.

    `reopen` gives a new source, such as `lambda: open_source(0)`. Leaving the `with` block frees the camera.
    """

    def __init__(self, source: Source, reopen: Callable[[], Source]) -> None:
        self._reopen = reopen
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._last_image: Pixels | None = None
        self._last_good, self._problem = time.monotonic(), SILENT
        self._closed = threading.Event()
        self._keeper = threading.Thread(
            target=self._keep, args=[source], name="gazesdk-watchdog", daemon=True
        )
        self._keeper.start()

    def __enter__(self) -> "Watchdog":
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed.set()
        self._keeper.join(REOPEN_SECONDS)

    def __iter__(self) -> Iterator[Frame | Outage]:
        while not self._closed.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._newest, POLL_SECONDS)
                frame, self._newest = self._newest, None
            yield frame or Outage(time.monotonic(), self._problem)

    def _keep(self, source: Source | None) -> None:
        while source or not self._closed.is_set():
            with suppress(SourceError), source or self._reopen() as opened:
                self._supervise(opened)
            source = None
            self._closed.wait(RETRY_SECONDS)

    def _supervise(self, source: Source) -> None:
        # A read can hang for ever, so it gets a thread that can be left behind.
        reader = threading.Thread(target=self._read, args=[source], name="gazesdk-frames", daemon=True)
        self._last_good = time.monotonic()
        reader.start()
        while reader.is_alive() and time.monotonic() - self._last_good < REOPEN_SECONDS:
            if self._closed.wait(POLL_SECONDS / 2):
                return

    def _read(self, source: Source) -> None:
        with suppress(SourceError):
            for frame in source:
                fault = self._fault(frame.image)
                self._problem = fault or SILENT
                if not fault:
                    with self._changed:
                        self._newest, self._last_good = frame, time.monotonic()
                        self._changed.notify()

    def _fault(self, image: Pixels) -> str | None:
        last, self._last_image = self._last_image, image
        stride = max(len(image) // 120, 1)
        thumbnail = cv2.resize(image[::stride, ::stride], THUMBNAIL, interpolation=cv2.INTER_AREA)
        if cv2.meanStdDev(thumbnail)[1].max() < MIN_CONTRAST:
            return BLOCKED
        # A sensor's noise never repeats.
        return FROZEN if last is not None and np.array_equal(image, last) else None
