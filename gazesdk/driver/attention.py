"""The rule on glances away from the road."""

import math

from gazesdk.driver.evidence import Evidence, Rule
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import AlertKind, Cause, Zone
from gazesdk.driver.timers import EPSILON, Spell, Window
from gazesdk.driver.zones import DRIVING_ZONES, PHONE_ZONES, ROAD


class Attention(Rule):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._rules, self._glance = settings.distraction, settings.glance
        self._release = settings.timing.release
        self._slope = math.tan(math.radians(self._rules.down_tilt))
        self._away, self._down = Spell(settings.timing.dip), Spell(settings.timing.dip)
        self._total, self._at_phone = Window(self._rules.short_window), Window(self._rules.short_window)
        self._left: dict[AlertKind, float] = {}  # how much longer each alert lasts
        self.silence()

    def silence(self) -> None:
        super().silence()
        self._left.clear()
        self._away.reset()
        self._down.reset()
        self._forgive()

    def _forgive(self) -> None:
        self._total.clear()
        self._at_phone.clear()
        self._grace = self._rules.grace
        self._warned_at = math.inf  # how far into this glance the first warning came

    def update(self, seen: Evidence) -> None:
        """Neither hiding nor slowing down ends a warning."""
        rules, away, zone, step = self._rules, self._away, seen.zone, seen.look_step
        if zone is None:
            return
        if seen.speed is not None and seen.speed < rules.from_kmh and not self.raised:
            self.silence()
            return
        is_away = zone is not ROAD
        if not (is_away or self._left) and away.rest >= rules.short_reset:
            return  # all was forgiven
        away.update(is_away, step)
        self._down.update(is_away and seen.gaze is not None and self._is_down(*seen.gaze), step)
        if away.ended:
            self._warned_at = math.inf
        for kind in self._left:
            self._left[kind] -= step
        if is_away:
            self._count(zone, seen.now, step)
            self._warn(seen.now, seen.speed, seen.road_found)
        elif away.rest >= rules.short_reset - EPSILON:
            self._forgive()
        elif away.rest >= self._glance.grace_earned:
            self._grace = rules.grace
        if self._left:
            for kind in [kind for kind, left in self._left.items() if left <= EPSILON]:
                del self._left[kind], self.raised[kind]

    def _is_down(self, yaw: float, pitch: float) -> bool:
        down, forward = math.tan(math.radians(-pitch)), math.cos(math.radians(yaw))
        return pitch < -min(self._glance.least_down, self._rules.down_tilt) and down > forward * self._slope

    def _count(self, zone: Zone, now: float, step: float) -> None:
        excused = min(self._grace, step) if zone in DRIVING_ZONES else 0.0
        self._grace -= excused
        self._total.add(now, step - excused)
        if zone in PHONE_ZONES:
            self._at_phone.add(now, step)

    def _warn(self, now: float, speed: float | None, road_found: bool) -> None:
        rules, away = self._rules, self._away
        if away.reached(rules.long):
            reason = f"one glance away from the road of {rules.long:g} s"
            self._raise(AlertKind.LONG_DISTRACTION, Cause.LOOKING_AWAY, reason, rules.linger)
        down_limit = rules.down_fast if speed is None or speed >= rules.fast_kmh else rules.down_slow
        if self._down.reached(down_limit):
            reason = f"looking down for {down_limit:g} s"
            self._raise(AlertKind.LOOKING_DOWN, Cause.LOOKING_DOWN, reason, rules.linger)
        total, until_reset = self._total.total(now), max(rules.linger, rules.short_reset)
        if total >= rules.short - EPSILON or AlertKind.SHORT_DISTRACTION in self.raised:
            reason = f"{rules.short:g} s away within {rules.short_window:g} s"
            self._raise(AlertKind.SHORT_DISTRACTION, Cause.REPEATED_GLANCES, reason, until_reset)
            if self._at_phone.total(now) > total / 2:
                reason = "repeated glances to where a phone is kept"
                self._raise(AlertKind.PHONE, Cause.PHONE_GLANCES, reason, until_reset)
        if road_found and away.reached(self._warned_at + rules.unresponsive):
            reason = f"not back on the road {rules.unresponsive:g} s after a warning"
            self._raise(AlertKind.UNRESPONSIVE, Cause.LOOKING_AWAY, reason, self._release)

    def _raise(self, kind: AlertKind, cause: Cause, reason: str, lasts: float) -> None:
        self.raised.setdefault(kind, (cause, reason))
        self._left[kind] = lasts
        self._warned_at = min(self._warned_at, self._away.seconds)
