"""Smooths angles over time."""

import math

from gazesdk import _core

# A 30 degree glance lifts the cut-off enough for four fifths of it to pass within a thirtieth of a second.
REST_HZ = 0.5
HZ_PER_DEGREE_PER_SECOND = 0.027
SPEED_HZ = 2.0


class AngleFilter:
    """A One Euro filter. With no timestamp there is no time to smooth over, and angles pass unchanged."""

    def __init__(self) -> None:
        self._filter = _core.OneEuroFilter(REST_HZ, HZ_PER_DEGREE_PER_SECOND, SPEED_HZ)
        self._last: list[float] = []

    def update(self, angles: list[float], timestamp: float | None) -> list[float]:
        if timestamp is None:
            return angles
        # From behind, yaw jumps between 180 and -180, and smoothing must not take it through zero.
        pairs = zip(angles, self._last or angles, strict=True)
        self._last = [last + math.remainder(angle - last, 360) for angle, last in pairs]
        return [math.remainder(angle, 360) for angle in self._filter.update(self._last, timestamp)]
