"""The rules on glances away from the road."""

import math

from gazesdk.driver.road import Angles
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Raised, Zone
from gazesdk.driver.timers import EPSILON, Spell, Window
from gazesdk.driver.zones import DRIVING_ZONES, PHONE_ZONES

GRACE_EARNED_SECONDS = 0.75  # on the road; a flick back does not make the next stare a mirror check
# Far to the side the tilted plane nears the horizon, where an error in pitch alone would cross it.
MIN_DOWN_DEGREES = 15.0
GLANCE_KINDS = (AlertKind.LONG_DISTRACTION, AlertKind.LOOKING_DOWN, AlertKind.UNRESPONSIVE)


class Attention:
    def __init__(self, settings: Settings) -> None:
        self._rules, self._release = settings.distraction, settings.timing.release - EPSILON
        self._slope = math.tan(math.radians(self._rules.down_tilt))
        self._away, self._down = Spell(settings.timing.dip), Spell(settings.timing.dip)
        self._total, self._at_phone = Window(self._rules.short_window), Window(self._rules.short_window)
        self.raised: Raised = {}
        self.silence()

    def silence(self) -> None:
        self._away.reset()
        self._down.reset()
        self._forgive()

    def _forgive(self) -> None:
        self._total.clear()
        self._at_phone.clear()
        self.raised.clear()
        self._grace = self._rules.grace
        self._warned_at = math.inf  # how far into this glance the first warning came

    def update(self, zone: Zone, gaze: Angles | None, now: float, step: float, speed: float | None) -> None:
        """Called only while it is known where the driver looks. Slowing down does not end a warning."""
        rules, away = self._rules, self._away
        if speed is not None and speed < rules.from_kmh and not self.raised:
            self.silence()
            return
        is_away = zone is not Zone.ROAD
        away.update(is_away, step)
        self._down.update(is_away and gaze is not None and self._is_down(*gaze), step)
        if is_away:
            self._count(zone, now, step)
            self._warn(now, speed)
            return
        if not away.seconds:
            self._warned_at = math.inf
        if away.rest >= rules.short_reset - EPSILON:
            self._forgive()
        elif away.rest >= GRACE_EARNED_SECONDS:
            self._grace = rules.grace
        if self.raised and away.rest >= self._release:
            for kind in GLANCE_KINDS:
                self.raised.pop(kind, None)

    def _is_down(self, yaw: float, pitch: float) -> bool:
        down, forward = math.tan(math.radians(-pitch)), math.cos(math.radians(yaw))
        return pitch < -min(MIN_DOWN_DEGREES, self._rules.down_tilt) and down > forward * self._slope

    def _count(self, zone: Zone, now: float, step: float) -> None:
        excused = min(self._grace, step) if zone in DRIVING_ZONES else 0.0
        self._grace -= excused
        self._total.add(now, step - excused)
        if zone in PHONE_ZONES:
            self._at_phone.add(now, step)

    def _warn(self, now: float, speed: float | None) -> None:
        rules, away, raised = self._rules, self._away, self.raised
        if away.reached(rules.long):
            raised[AlertKind.LONG_DISTRACTION] = f"one glance away from the road of {rules.long:g} s"
        down_limit = rules.down_fast if speed is None or speed >= rules.fast_kmh else rules.down_slow
        if self._down.reached(down_limit):
            raised.setdefault(AlertKind.LOOKING_DOWN, f"looking down for {down_limit:g} s")
        elif self._down.rest >= self._release:
            raised.pop(AlertKind.LOOKING_DOWN, None)
        total = self._total.total(now)
        if total >= rules.short - EPSILON:
            raised[AlertKind.SHORT_DISTRACTION] = f"{rules.short:g} s away within {rules.short_window:g} s"
            if self._at_phone.total(now) > total / 2:
                raised[AlertKind.PHONE] = "repeated glances to where a phone is kept"
        if raised:
            self._warned_at = min(self._warned_at, away.seconds)
            if away.reached(self._warned_at + rules.unresponsive):
                raised[AlertKind.UNRESPONSIVE] = (
                    f"not back on the road {rules.unresponsive:g} s after a warning"
                )
