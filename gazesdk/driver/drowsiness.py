"""The rule on drowsiness: long blinks, microsleeps, yawns and PERCLOS together, over minutes."""

import math
from collections import deque

from gazesdk.driver.evidence import Evidence, Rule
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Cause
from gazesdk.driver.timers import EPSILON, Window

LATEST_SIGNS = 4
MEASURE_SECONDS = 0.24  # sums over minutes need no renewing on every frame
REASONS = {
    Cause.PERCLOS: "eyes shut for too much of the time (PERCLOS)",
    Cause.LONG_BLINKS: "long blinks",
    Cause.MICROSLEEPS: "repeated microsleeps",
    Cause.YAWNING: "repeated yawns",
}


def signs_of(
    settings: Settings, perclos: float, long_blink_seconds: float, microsleeps: float, yawns: float
) -> tuple[float, Cause]:
    """Their sum, in which 1 is drowsy, and the strongest."""
    rules = settings.drowsiness
    # Alert drivers blink too, so PERCLOS counts from half its limit. It holds the same time as the closures.
    by_share = max(2 * perclos / settings.eyes.drowsy_perclos - 1, 0.0)
    blinks, sleeps = long_blink_seconds / rules.long_blink_seconds, microsleeps / rules.microsleeps
    yawning = yawns / rules.yawns
    total = max(by_share, blinks + sleeps) + yawning
    if yawning > total / 2:
        return total, Cause.YAWNING
    if by_share >= blinks + sleeps:
        return total, Cause.PERCLOS
    return total, Cause.LONG_BLINKS if blinks > sleeps else Cause.MICROSLEEPS


class Drowsiness(Rule):
    """A stop silences it, but the signs are kept: a red light is no rest."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self.forget()

    def forget(self) -> None:
        settings = self._settings
        self._seen, self._shut, self._blinks, self._blinking = (
            Window(settings.eyes.perclos_window) for _ in range(4)
        )
        self._long_blinks, self._microsleeps, self._yawns = (
            Window(settings.drowsiness.window) for _ in range(3)
        )
        self._watched_since, self._yawned, self._next = math.inf, -math.inf, -math.inf
        self._latest: deque[float] = deque(maxlen=LATEST_SIGNS)
        self.perclos: float | None = None
        self.blinks_per_minute: float | None = None
        self.blink_seconds: float | None = None

    def update(self, seen: Evidence) -> None:
        settings, now = self._settings, seen.now
        if not seen.stopped:
            self._count(seen)
        if now < self._next and not seen.blink:
            return
        self._next = now + MEASURE_SECONDS
        self._measure(now)
        if seen.shut is None or seen.stopped:
            return
        perclos, latest, counts = self.perclos or 0.0, self._latest, (0.0, 0.0, 0.0)
        # The signs count until they have stayed away for as long as the latest few took to come.
        if latest and now - latest[-1] <= max(latest[-1] - latest[0], settings.yawn.longest):
            counts = self._long_blinks.total(now), self._microsleeps.total(now), self._yawns.total(now)
        total, cause = signs_of(settings, perclos, *counts)
        if total >= 1 - EPSILON:
            self.raised.setdefault(AlertKind.DROWSY, (cause, REASONS[cause]))
        elif self.raised and total < settings.drowsiness.rested and perclos < settings.eyes.rested_perclos:
            self.raised.clear()

    def _count(self, seen: Evidence) -> None:
        settings, now = self._settings, seen.now
        if seen.eye_step and seen.openness is not None:
            self._watched_since = min(self._watched_since, now)
            self._seen.add(now, seen.eye_step)
            if seen.openness <= settings.eyes.shut:
                self._shut.add(now, seen.eye_step)
        if seen.blink:
            is_blink = seen.blink < settings.eyes.microsleep - EPSILON
            if is_blink:
                self._blinks.add(now, 1)
                self._blinking.add(now, seen.blink)
            if seen.blink_believed and not is_blink:
                self._note(self._microsleeps, now, 1)
            elif seen.blink_believed and seen.blink > settings.drowsiness.long_blink + EPSILON:
                self._note(self._long_blinks, now, seen.blink)
        if seen.yawn:
            if now - self._yawned > max(settings.yawn.longest, seen.yawn):
                self._note(self._yawns, now, 1)
            self._yawned = now

    def _note(self, signs: Window, now: float, amount: float) -> None:
        signs.add(now, amount)
        self._latest.append(now)

    def _measure(self, now: float) -> None:
        window, rules = self._settings.eyes.perclos_window, self._settings.lids
        seen, blinks = self._seen.total(now), self._blinks.total(now)
        if not seen:
            self._watched_since = math.inf
        self.blinks_per_minute = 60 * blinks / seen if seen >= rules.blink_rate_after else None
        self.blink_seconds = self._blinking.total(now) / blinks if blinks else None
        full = now - self._watched_since >= window - EPSILON and seen >= rules.perclos_coverage * window
        self.perclos = self._shut.total(now) / seen if full else None
