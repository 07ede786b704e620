"""What a unit says of itself in its heartbeat."""

import threading
from collections import defaultdict
from typing import Any

from gazesdk.driver.monitor import CAMERA_CAUSES
from gazesdk.driver.state import DriverState

STALLED = "stalled"  # in place of a cause: the loop gave no state at all
LONGEST_STEP = 2.0  # seconds; in a longer wait between states, nobody was watched


class Health:
    """One thread adds states, and another takes the measures of those since it last did."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: DriverState | None = None
        self._frames = 0
        self._seconds: dict[str | None, float] = defaultdict(float)  # by cause; None is watched

    def add(self, state: DriverState) -> None:
        with self._lock:
            if self._last:
                step = max(state.timestamp - self._last.timestamp, 0.0)
                self._seconds[state.problem_cause if step <= LONGEST_STEP else STALLED] += step
                self._frames += state.problem_cause not in CAMERA_CAUSES
            self._last = state

    def take(self) -> dict[str, Any]:
        with self._lock:
            last, frames, seconds = self._last, self._frames, self._seconds
            self._frames, self._seconds = 0, defaultdict(float)
        total = sum(seconds.values())
        return {
            "seconds": round(total, 1),
            "frames_per_second": last and round(frames / (total or 1), 1),
            "watched": last and round(seconds[None] / (total or 1), 3),
            "unwatched": {cause: round(time / total, 3) for cause, time in seconds.items() if cause and time},
            "cause": last and (last.problem_cause if total else STALLED),
            "calibrated": last and last.calibrated,
        }
