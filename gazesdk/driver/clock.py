"""The monitor's time: what the timestamps say, and whether they can be believed."""

import math
from collections import deque

from gazesdk import checks
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import Cause
from gazesdk.driver.timers import EPSILON
from gazesdk.errors import InputError

# The usual wait for a frame is the third longest of the last eight, so that one or two holes do not set it.
WAITS, RANK = 8, 3
BRIDGED_WAITS = 2.5  # a slow camera may drop a frame too
BURST_FRAMES = 12  # more than a camera's buffer holds


class Clock:
    def __init__(self, settings: Settings) -> None:
        self._gap, self._view = settings.timing.gap, settings.view
        self._unseen = settings.timing.unseen
        self._waits: deque[float] = deque(maxlen=WAITS)
        self._stamps: deque[float] = deque(maxlen=BURST_FRAMES)
        self.now = self.last_frame = -math.inf
        self.wait = 0.0  # since the frame before
        self.step = 0.0  # the time that this frame stands for: `wait`, or 0 after a hole or with no frame
        self._usual, self._quick = 0.0, self._gap / BRIDGED_WAITS
        self.bridge = self._gap + EPSILON  # two sightings this close vouch for the time between them
        self.fault: Cause | None = None  # as of the last frame

    def advance(self, timestamp: float, has_frame: bool) -> None:
        stamp = checks.number(timestamp, "timestamp")
        if stamp < self.now - self._gap:
            raise InputError(
                f"timestamp {stamp} is before the last, {self.now}: call reset() for a new stream"
            )
        # A frame may have been stamped just before the app gave up waiting for it.
        self.now = stamp if stamp > self.now else self.now
        if self.last_frame == -math.inf:
            self.last_frame = self.now
        self.wait = self.now - self.last_frame
        if has_frame:
            self.last_frame = self.now
            self._judge(stamp)
        self.step = self.wait if has_frame and self.wait <= self.bridge else 0.0

    def since(self, sighting: float) -> float:
        """The time that a sighting in this frame stands for, given when the last one was."""
        elapsed = self.now - sighting
        return elapsed if elapsed <= self.bridge else self.step

    def _judge(self, stamp: float) -> None:
        view, waits, stamps = self._view, self._waits, self._stamps
        stamps.append(stamp)
        if self.wait:
            waits.append(self.wait)
        if self.wait > self._quick or self._usual > self._quick:  # else the usual wait stays a quick one
            self._usual = sorted(waits)[-RANK if len(waits) >= RANK else 0] if len(waits) > 1 else 0.0
            self.bridge = max(self._gap, min(BRIDGED_WAITS * self._usual, view.slowest_frame)) + EPSILON
        usual = self._usual
        if len(stamps) == BURST_FRAMES and stamp - stamps[0] < (BURST_FRAMES - 1) * view.fastest_frame:
            self.fault = Cause.BAD_CLOCK
        elif usual > self._gap + EPSILON and len(waits) >= RANK:
            self.fault = Cause.BAD_CLOCK if usual > view.slowest_frame else Cause.LOW_FRAME_RATE
        else:  # an app that says nothing for this long has had no picture
            self.fault = Cause.NO_CAMERA if self.wait >= self._unseen and len(waits) > RANK else None
