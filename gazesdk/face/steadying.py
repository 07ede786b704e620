"""Smooths one face's angles over time."""

from gazesdk import _core

# A 30 degree glance lifts the cut-off enough for four fifths of it to pass within a thirtieth of a second.
REST_HZ = 0.5
HZ_PER_DEGREE_PER_SECOND = 0.027
SPEED_HZ = 2.0


def _smoother() -> _core.Smoother:
    return _core.Smoother(REST_HZ, HZ_PER_DEGREE_PER_SECOND, SPEED_HZ)


class Steadier:
    """With no timestamp there is no time to smooth over, and values pass unchanged."""

    def __init__(self) -> None:
        self._smoothers = {part: _smoother() for part in ("head", "gaze", "viewing")}

    def steady(self, part: str, angles: list[float], timestamp: float | None) -> list[float]:
        return angles if timestamp is None else self._smoothers[part].update(angles, timestamp)
