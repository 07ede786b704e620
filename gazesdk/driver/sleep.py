"""The rule on shut eyes."""

import math

from gazesdk.driver.evidence import Evidence, Rule
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Cause, Status
from gazesdk.driver.timers import EPSILON, Spell


class Sleep(Rule):
    """It holds at any speed but a standstill."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._eyes, self._release = settings.eyes, settings.timing.release - EPSILON
        self._bowed = Spell(settings.timing.dip)
        self._last = -math.inf

    def silence(self) -> None:
        super().silence()
        self._bowed.reset()

    def update(self, seen: Evidence) -> None:
        eyes, closure = self._eyes, seen.closure
        if closure == 0 and not (seen.bowed or self._bowed.ongoing or self.raised):
            return
        if seen.zone is not None or closure:
            self._bowed.update(seen.bowed, seen.look_step or seen.step)
        # A sleeper whose head sank before his lids must not pass for a glance that is allowed at low speed.
        if self._bowed.reached(eyes.unresponsive):
            self._last = seen.now
            why = (
                Cause.LOOKING_DOWN,
                f"looking down, with the eyes not seen open, for {eyes.unresponsive:g} s",
            )
            self.raised.setdefault(AlertKind.UNRESPONSIVE, why)
        if closure or (closure is None and seen.status is Status.EYES_SHUT):
            self._last = seen.now
        elif self.raised and seen.now - self._last >= self._release:
            self.raised.clear()
        if closure and closure >= eyes.microsleep - EPSILON:
            self._raise(AlertKind.MICROSLEEP, eyes.microsleep, closure, seen)
            self._raise(AlertKind.SLEEP, eyes.sleep, closure, seen)
            if seen.closure_seen:  # what was last seen is enough for a critical alarm, but not for this claim
                self._raise(AlertKind.UNRESPONSIVE, eyes.unresponsive, closure, seen)

    def _raise(self, kind: AlertKind, limit: float, closure: float, seen: Evidence) -> None:
        if kind not in self.raised and closure >= limit - EPSILON:
            self.raised[kind] = (
                (Cause.EYES_SHUT, f"eyes shut for {limit:g} s")
                if seen.shut
                else (Cause.EYES_SHUT_THEN_UNSEEN, f"eyes shut, and not seen open for {limit:g} s")
            )
