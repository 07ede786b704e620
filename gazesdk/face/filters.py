"""Smooths angles over time."""

from gazesdk import _core

# A 30 degree glance lifts the cut-off enough for four fifths of it to pass within a thirtieth of a second.
REST_HZ = 0.5
HZ_PER_DEGREE_PER_SECOND = 0.027
SPEED_HZ = 2.0


class AngleFilter:
    """A One Euro filter. With no timestamp there is no time to smooth over, and angles pass unchanged."""

    def __init__(self) -> None:
        self._filter = _core.OneEuroFilter(REST_HZ, HZ_PER_DEGREE_PER_SECOND, SPEED_HZ)

    def update(self, angles: list[float], timestamp: float | None) -> list[float]:
        return angles if timestamp is None else self._filter.update(angles, timestamp)
