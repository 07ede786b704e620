"""Whether the eyes are open, shut or unknown in one frame."""

from gazesdk.driver.closure import Closure
from gazesdk.driver.evidence import Evidence
from gazesdk.driver.settings import Settings

FIRST_LEVEL_SECONDS = 0.5  # the weight of the first guess


class Eyelids:
    """Reads the eyes against the driver's own open-eye level."""

    def __init__(self, settings: Settings) -> None:
        self._eyes, self._rules, self._needed = settings.eyes, settings.lids, settings.timing.calibration
        self._reading = 0.0
        self.restart()

    def restart(self, level: float | None = None, seconds: float = FIRST_LEVEL_SECONDS) -> None:
        """For another driver, or one whose level is known."""
        self.level = self._mean = max(level or self._rules.first_level, self._rules.lowest_level)
        self.seconds = max(seconds, FIRST_LEVEL_SECONDS)

    @property
    def calibrated(self) -> bool:
        return self.seconds >= self._needed

    def read(self, seen: Evidence, closure: Closure, aside: bool) -> None:
        if (face := seen.driver) is None:
            return
        left, right = face.eyes.left, face.eyes.right
        reading = right if left is None else left if right is None else max(left, right)
        if reading is None:
            return
        share, closing = min(reading / self.level, 1.0), closure.spell.ongoing
        shut = face.eyes.closed or (share < self._eyes.reopened if closing else share <= self._eyes.shut)
        # Lids seen from far aside or above look shut, so such a view can only carry a closure on, or end it.
        if face.reliable or (closing and (closure.carried or not (shut and aside))):
            seen.shut, seen.openness, self._reading = shut, share, reading

    def learn(self, step: float) -> None:
        """From the last reading. Once calibrated, the level can only rise."""
        floor = self.level if self.calibrated else self._rules.lowest_level
        self.seconds += step
        self._mean += (self._reading - self._mean) * step / min(self.seconds, self._rules.level_memory)
        self.level = max(self._mean, floor)
