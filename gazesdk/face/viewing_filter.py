"""Chooses the best source for where a person looks, and holds the answer steady."""

import math

from gazesdk.engines.decoding import GazeReading
from gazesdk.face.filters import AngleFilter
from gazesdk.result import Viewing

# The keypoints show only the head. Their doubt about the gaze is this many degrees, and grows by this share
# of their distance from what the eyes say. So they move a measured gaze by less than that gaze's own sigma.
HEAD_DOUBT, DOUBT_PER_DEGREE = 6.0, 0.5
LOW_RESOLUTION_WEIGHT = 0.3  # of eyes too small to be reported
MAX_SIGMA = 50.0  # degrees; a head that is read no better than this has no known direction
BACKLASH = 2.5  # degrees by which the reading may stray before the answer follows, so that sectors hold


class ViewingFilter:
    def __init__(self) -> None:
        self._filter, self._last = AngleFilter(), Viewing(math.nan, math.nan)

    def update(
        self,
        head: GazeReading,
        gaze: GazeReading | None,
        from_eyes: bool,
        low_resolution: GazeReading | None,
        timestamp: float | None,
    ) -> Viewing | None:
        """`gaze` is an engine's, already smoothed. Unless it is `from_eyes`, it is from the whole head."""
        if gaze and from_eyes:
            doubt = HEAD_DOUBT**2 + (DOUBT_PER_DEGREE * math.dist(gaze[:2], head[:2])) ** 2
            yaw, pitch = _between(head, gaze, doubt / (doubt + gaze.sigma**2))
        elif gaze:
            yaw, pitch, _ = gaze
        elif head.sigma > MAX_SIGMA:
            return None
        else:
            angles = _between(head, low_resolution or head, LOW_RESOLUTION_WEIGHT)
            yaw, pitch = self._filter.update(angles, timestamp)
        across, up = math.remainder(yaw - self._last.yaw, 360), pitch - self._last.pitch
        if timestamp is not None and (strayed := math.hypot(across, up)) > 0:
            lag = min(BACKLASH / strayed, 1)
            yaw, pitch = math.remainder(yaw - lag * across, 360), pitch - lag * up
        self._last = Viewing(yaw, pitch)
        return self._last


def _between(start: GazeReading, end: GazeReading, share: float) -> list[float]:
    return [start.yaw + share * (end.yaw - start.yaw), start.pitch + share * (end.pitch - start.pitch)]
