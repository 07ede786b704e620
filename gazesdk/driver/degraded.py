"""The rule that silence needs evidence: it says so when the monitor cannot vouch for the driver."""

import math
from collections.abc import Sequence

from gazesdk.driver.evidence import Evidence, Rule, Why
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Cause, Status
from gazesdk.driver.timers import EPSILON, Spell, Window

AT_ONCE = frozenset({Cause.AMBIGUOUS_DRIVER, Cause.LIFELESS_FACE})  # these have taken their time already
NOT_ON_THE_ROAD = Cause.LOOKING_AWAY, "the driver has not been seen watching the road"


class Degraded(Rule):
    """It comes after the `others`, and speaks when they have nothing to say."""

    def __init__(self, settings: Settings, others: Sequence[Rule]) -> None:
        super().__init__()
        self._timing, self._view, self._others = settings.timing, settings.view, others
        self._unseen, self._hidden = Spell(self._view.glimpse), Window(self._timing.unseen)
        self._attentive, self._last = math.inf, -math.inf

    def update(self, seen: Evidence) -> None:
        now = seen.now
        if seen.stopped or seen.status is Status.ATTENTIVE or now < self._attentive:
            self._attentive = now
            if not (seen.problem or seen.fault or self.raised or self._unseen.ongoing):
                return
        if seen.stopped:
            self._unseen.reset()
            self._hidden.clear()
            why = seen.fault
        else:
            why = self._out_of_sight(seen) or seen.fault or self._inattentive(seen)
        if why:
            self.raised[AlertKind.DEGRADED], self._last = why, now
        elif self.raised and (seen.stopped or now - self._last >= self._timing.release - EPSILON):
            self.raised.clear()

    def _out_of_sight(self, seen: Evidence) -> Why | None:
        unseen, hidden, view, problem = self._unseen, self._hidden, self._view, seen.problem
        if not seen.has_frame or not (problem or unseen.ongoing):
            return None
        unseen.update(problem is not None, seen.step)
        if unseen.ended:
            hidden.clear()
        if not unseen.ongoing:
            return None
        if problem:
            hidden.add(seen.now, seen.step)
        mostly = hidden.total(seen.now) >= view.mostly * min(unseen.seconds, self._timing.unseen)
        if self.raised and mostly:
            return problem or self.raised[AlertKind.DEGRADED]
        if problem and (
            (mostly and unseen.reached(view.glimpse if problem[0] in AT_ONCE else self._timing.unseen))
            or seen.shut_unproven >= view.unseen_after_shut - EPSILON
        ):
            return problem
        return None

    def _inattentive(self, seen: Evidence) -> Why | None:
        if seen.now - self._attentive < self._timing.unseen or any(rule.raised for rule in self._others):
            return None
        return seen.problem or NOT_ON_THE_ROAD
