"""Keeps a live source alive: tells when it drops out, hangs, freezes or is covered, and reopens it."""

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
REOPEN_SECONDS = 3.0  # without a sign of life; a camera that has just started needs a moment
RETRY_SECONDS = 0.5  # between closing a camera and opening it
# Both waits double with each try that does not help. Restarting a Jetson's camera too often can wedge it.
MAX_WAIT_SECONDS = 20.0
RECOVERED_SECONDS = 30.0  # of life, after which the waits are short again
STALE_SECONDS = 1.0  # a camera that was dark or frozen, and then sends nothing for this long, is gone
CAPTION_SHARE = 0.2  # of the height, at the top and the bottom, where recorders draw a clock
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
    A dark or covered camera works, and stays open. Without a `source`, it starts by waiting for one.
    """

    def __init__(self, source: Source | None, reopen: Callable[[], Source]) -> None:
        self._reopen = reopen
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._last_picture: Pixels | None = None
        self._last_alive = self._last_frame = time.monotonic()
        self._problem = SILENT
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
                now = time.monotonic()
                problem = self._problem if now - self._last_frame < STALE_SECONDS else SILENT
            yield frame or Outage(now, problem)

    def _keep(self, source: Source | None) -> None:
        backoff = 1.0
        while source or not self._closed.is_set():
            started = time.monotonic()
            with suppress(SourceError), source or self._reopen() as opened:
                self._supervise(opened, backoff)
            source = None
            if self._last_alive - started > RECOVERED_SECONDS:
                backoff = 1.0
            self._closed.wait(RETRY_SECONDS * backoff)
            backoff = min(2 * backoff, MAX_WAIT_SECONDS / RETRY_SECONDS)

    def _supervise(self, source: Source, backoff: float) -> None:
        # A read can hang for ever, so it gets a thread that can be left behind.
        reader = threading.Thread(target=self._read, args=[source], name="gazesdk-frames", daemon=True)
        started = self._last_alive = time.monotonic()
        reader.start()
        while reader.is_alive() and not self._closed.wait(POLL_SECONDS / 2):
            has_recovered = self._last_alive - started > RECOVERED_SECONDS
            patience = min(REOPEN_SECONDS * (1 if has_recovered else backoff), MAX_WAIT_SECONDS)
            if time.monotonic() - self._last_alive > patience:
                return

    def _read(self, source: Source) -> None:
        with suppress(SourceError):
            for frame in source:
                fault = self._fault(frame.image)
                with self._changed:
                    self._problem, self._last_frame = fault or SILENT, time.monotonic()
                    if fault != FROZEN:
                        self._last_alive = self._last_frame
                    if not fault:
                        self._newest = frame
                        self._changed.notify()

    def _fault(self, image: Pixels) -> str | None:
        margin = int(len(image) * CAPTION_SHARE)
        last, self._last_picture = self._last_picture, image[margin : len(image) - margin]
        stride = max(len(image) // 120, 1)
        thumbnail = cv2.resize(
            self._last_picture[::stride, ::stride], THUMBNAIL, interpolation=cv2.INTER_AREA
        )
        if cv2.meanStdDev(thumbnail)[1].max() < MIN_CONTRAST:
            return BLOCKED
        # A sensor's noise never repeats.
        return FROZEN if last is not None and np.array_equal(self._last_picture, last) else None
