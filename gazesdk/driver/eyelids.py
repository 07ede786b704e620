"""Closures, blinks and PERCLOS, measured against the driver's own open-eye level."""

import math

from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Raised
from gazesdk.driver.timers import EPSILON, Spell, Window
from gazesdk.result import Face

FIRST_LEVEL, FIRST_LEVEL_SECONDS = 0.8, 0.5  # the guess before anything is seen, and its weight
LOWEST_LEVEL = 0.5  # lower than this is a droop, not a person
LEVEL_MEMORY_SECONDS = 60.0
MIN_COVERAGE = 0.5  # of the window with the eyes in view, for PERCLOS to mean anything
MIN_BLINK_WATCH_SECONDS = 10.0
HIDDEN_HOLD_SECONDS = 30.0  # or dark glasses put on after an alert would sound it for the rest of the trip


class Eyelids:
    def __init__(self, settings: Settings) -> None:
        self._rules, self._timing = settings.eyes, settings.timing
        rules = self._rules
        self._stages = [
            (seconds, kind, f"eyes shut for {seconds:g} s")
            for seconds, kind in (
                (rules.microsleep, AlertKind.MICROSLEEP),
                (rules.sleep, AlertKind.SLEEP),
                (rules.unresponsive, AlertKind.UNRESPONSIVE),
            )
        ]
        self.closure = Spell(self._timing.dip)
        self.raised: Raised = {}
        self._seen, self._shut, self._blinks, self._blinking = (
            Window(rules.perclos_window) for _ in range(4)
        )
        self._watched_since = math.inf
        self._hidden = self._blink = 0.0
        self.openness: float | None = None
        self.perclos: float | None = None
        self.blinks_per_minute: float | None = None
        self.blink_seconds: float | None = None
        self.restart()

    def restart(self) -> None:
        """For another driver."""
        self._level = self._mean = FIRST_LEVEL
        self._learned = FIRST_LEVEL_SECONDS

    @property
    def calibrated(self) -> bool:
        return self._learned >= self._timing.calibration

    def silence(self) -> None:
        self.closure.reset()
        self.raised.clear()

    def update(self, face: Face | None, now: float, step: float, excused: bool, moving: bool) -> bool | None:
        """Whether the eyes are shut, or None when that is not known. An excused closure is not timed."""
        reading = self._read(face)
        self.openness = None if reading is None else min(reading / self._level, 1.0)
        shut = None
        if face and reading is not None:
            self._hidden, share = 0.0, reading / self._level
            shut = face.eyes.closed or (
                share < self._rules.reopened if self.closure.seconds else share <= self._rules.shut
            )
            if not (excused and shut):
                self._time_closure(shut, now, step)
            if moving and not excused:
                self._watched_since = min(self._watched_since, now)
                self._seen.add(now, step)
                if share <= self._rules.shut:
                    self._shut.add(now, step)
                if not shut:
                    self._learn(reading, step)
        elif face:
            self._hidden += step
            if self._hidden >= HIDDEN_HOLD_SECONDS:
                self.silence()
        self._sum_up(now, shut is not None)
        return shut

    def _read(self, face: Face | None) -> float | None:
        # Lids seen from far aside or above look shut, so such a view can only carry a closure on.
        if face is None or not (face.reliable or self.closure.active):
            return None
        left, right = face.eyes.left, face.eyes.right
        return right if left is None else left if right is None else max(left, right)

    def _time_closure(self, shut: bool, now: float, step: float) -> None:
        closure, was_shut = self.closure, self.closure.active
        closure.update(shut, step)
        if shut:
            if not was_shut and closure.seconds <= step:
                self._blink = 0.0
            for seconds, kind, reason in self._stages:
                if closure.reached(seconds):
                    self.raised[kind] = reason
            return
        if was_shut and closure.seconds < self._rules.microsleep:
            self._blinks.add(now, 0 if self._blink else 1)  # a flutter within one closure is one blink
            self._blinking.add(now, closure.seconds - self._blink)
            self._blink = closure.seconds
        if self.raised and closure.rest >= self._timing.release - EPSILON:
            for _, kind, _ in self._stages:
                self.raised.pop(kind, None)

    def _learn(self, reading: float, step: float) -> None:
        """Once calibrated, the level can only rise."""
        floor = self._level if self.calibrated else LOWEST_LEVEL
        self._learned += step
        self._mean += (reading - self._mean) * step / min(self._learned, LEVEL_MEMORY_SECONDS)
        self._level = max(self._mean, floor)

    def _sum_up(self, now: float, in_view: bool) -> None:
        rules, seen, blinks = self._rules, self._seen.total(now), self._blinks.total(now)
        if not seen:
            self._watched_since = math.inf
        self.blinks_per_minute = 60 * blinks / seen if seen >= MIN_BLINK_WATCH_SECONDS else None
        self.blink_seconds = self._blinking.total(now) / blinks if blinks else None
        full = now - self._watched_since >= rules.perclos_window - EPSILON
        self.perclos = (
            self._shut.total(now) / seen if full and seen >= MIN_COVERAGE * rules.perclos_window else None
        )
        if self.perclos is None or not in_view:
            return
        if self.perclos >= rules.drowsy_perclos:
            self.raised[AlertKind.DROWSY] = "eyes shut for too much of the time (PERCLOS)"
        elif self.raised and self.perclos < rules.rested_perclos:
            self.raised.pop(AlertKind.DROWSY, None)
