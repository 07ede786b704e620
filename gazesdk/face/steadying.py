"""Smooths one face's angles over time."""

from gazesdk import _core

# At rest the cut-off is 1 Hz. A 15 degree glance within a frame lifts it enough to pass almost whole.
REST_HZ = 1.0
HZ_PER_DEGREE_PER_SECOND = 0.06
SPEED_HZ = 2.0


def _smoother() -> _core.Smoother:
    return _core.Smoother(REST_HZ, HZ_PER_DEGREE_PER_SECOND, SPEED_HZ)


class Steadier:
    """With no timestamp there is no time to smooth over, and values pass unchanged."""

    def __init__(self) -> None:
        self._smoothers = {part: _smoother() for part in ("head", "gaze", "viewing")}

    def steady(self, part: str, angles: list[float], timestamp: float | None) -> list[float]:
        return angles if timestamp is None else self._smoothers[part].update(angles, timestamp)
