"""How long the eyes have been shut, and whether that can be believed."""

import math

from gazesdk.driver.clock import Clock
from gazesdk.driver.evidence import Evidence
from gazesdk.driver.glance import Glance
from gazesdk.driver.settings import Settings
from gazesdk.driver.timers import EPSILON, Spell

CADENCE_GAIN, CADENCE_SLACK = 0.1, 1.5  # of the running mean of the wait between two sightings of open eyes


class Trust:
    """Whether the eyes are seen often enough for "shut" to be believed. Dark lenses give stray frames of it.

    Frames that go missing at a steady pace while the eyes are open, as under a strobed lamp, raise no doubt.
    """

    def __init__(self, settings: Settings) -> None:
        self._rules, self._glimpse = settings.lids, settings.view.glimpse
        self._doubt = self._rules.most_doubt / 2
        self._unseen = self._usual_unseen = self._open_seconds = 0.0
        self.given = False

    @property
    def spent(self) -> bool:
        return self._doubt >= self._rules.most_doubt

    def update(self, seen: Evidence, bridge: float) -> None:
        rules, face, allowed = self._rules, seen.driver, CADENCE_SLACK * self._usual_unseen
        if face is None or seen.shut is None:
            self._unseen += seen.step
            rate = rules.doubt_hidden if face else rules.doubt_absent
            beyond = min(seen.step, max(self._unseen - allowed, 0.0))
            self._doubt = min(self._doubt + rate * beyond, rules.most_doubt)
            return
        seen.eye_step = seen.step + (self._unseen and min(self._unseen, allowed))
        if self._doubt:
            in_view = (face.eyes.left is not None) + (face.eyes.right is not None)
            # At a low frame rate, one frame must not settle it.
            cleared = min(in_view * seen.eye_step, rules.most_doubt / rules.sightings)
            self._doubt = max(self._doubt - cleared, 0.0)
        self.given = self._doubt <= EPSILON
        if seen.shut or self._unseen > bridge:
            self._open_seconds = 0.0
        else:
            self._open_seconds += seen.step + self._unseen
            if self._open_seconds >= self._glimpse:
                self._usual_unseen += CADENCE_GAIN * (self._unseen - self._usual_unseen)
        self._unseen = 0.0


class Closure:
    """Times shut eyes by the clock. Once they have been seen shut beyond doubt, only open eyes end it."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._eyes, self._rules, self._clock = settings.eyes, settings.lids, clock
        self.trust, self.spell = Trust(settings), Spell(settings.timing.dip)
        self._counted = self._sighted = self.vouched = -math.inf  # when it was last timed, seen and believed
        self._timing, self._was_slumped = settings.timing, False
        self.reset()

    def reset(self) -> None:
        self.spell.reset()
        self._shut_since = math.inf  # since when every sighting has been of shut eyes
        self._begin()

    def _begin(self) -> None:
        self._sightings = 0
        self._upright = 0.0  # how far into the closure the head was last seen up
        self._proven = self._excused = 0.0  # how far into the closure it was last believed, and last excused
        self.carried = False  # it goes on while the eyes are out of sight
        self._alarming = self._slumped = False

    def update(self, seen: Evidence, head: Glance) -> None:
        spell, now, aside, slumped = self.spell, seen.now, head.aside, head.slumped
        self.trust.update(seen, self._clock.bridge)
        if seen.shut is False and not spell.ongoing:  # as in most frames
            self._counted, self._shut_since, self._was_slumped = now, math.inf, slumped
            return
        # A yawner peeks at the road. Two frames of it are no stray reading, however brief.
        peeks = seen.yawning and seen.shut is False and not (spell.active or self._alarming)
        if spell.ongoing and (peeks or self._is_lost(now)):
            spell.reset()
            self._begin()
        if seen.shut is not None:
            self._see(seen, seen.shut)
            if seen.shut and head.upright and self._sightings > 1:
                self._upright = spell.seconds
        elif spell.ongoing and (seen.has_frame or self._alarming):
            self._miss(now, slumped and not aside and not self._was_slumped)
        if spell.active:
            self._judge(seen, aside)
        elif spell.ongoing:
            seen.closure = None
        else:
            self._was_slumped = slumped
        # These hide the eyes for a reason that is known.
        if aside or slumped or seen.yawning or (seen.driver and seen.driver.hand == "eyes"):
            self._shut_since = math.inf
        elif not self.carried and now > self._shut_since:
            seen.shut_unproven = now - self._shut_since

    def _is_lost(self, now: float) -> bool:
        if not self.carried:
            return self.trust.spent or now - self._sighted > self._clock.bridge
        # It is the camera that has gone, and not the eyes: `degraded` tells of that.
        return not self._alarming and self._clock.wait > max(self._timing.no_picture, self._clock.bridge)

    def _see(self, seen: Evidence, shut: bool) -> None:
        spell, now = self.spell, seen.now
        step = now - self._counted if shut and self.carried else self._clock.since(self._counted)
        # However long the wait for its first frame, a closure is not dated back by more than half a gap.
        spell.update(shut, step if spell.ongoing else min(step, self._timing.gap))
        if spell.ended:
            if not self._excused and self.trust.given:
                seen.blink, seen.blink_believed = spell.ended, self._sightings >= self._rules.sightings
            self._begin()
        self._sightings += shut and seen.step > 0
        self._counted = self._sighted = now
        self._shut_since = min(self._shut_since, now) if shut else math.inf

    def _miss(self, now: float, fell: bool) -> None:
        # Lids that shut, and then a head that falls out of sight, need no more witnesses. But people blink as
        # they move their heads, so the lids must have come clearly first.
        lids_first = self._upright >= self._rules.before_a_fall - EPSILON
        if fell and lids_first and self.trust.given and not self._excused and not self._slumped:
            self.carried, self._slumped, self.vouched = True, True, now
        if self.carried:
            self.spell.update(True, now - self._counted)
            self._counted = now

    def _judge(self, seen: Evidence, aside: bool) -> None:
        rules, seconds = self._rules, self.spell.seconds
        believed = bool(seen.shut) and self.trust.given and self._sightings >= rules.sightings
        if believed:
            self.vouched = seen.now
            # Lids look shut on a head that turns away, so that view must wait for the alarm.
            self._proven = self._proven if aside else seconds
        # Order decides here too: a hand that comes to lids that are long shut is a sleeper's.
        rubbing = seen.driver and seen.driver.hand == "eyes" and (self._excused or not self.carried)
        excused = bool(seen.yawning or rubbing) and not self._alarming
        self._excused = seconds if excused else self._excused
        proven = self._proven if excused else self._proven - self._excused
        self.carried = self._alarming or self._slumped or proven >= rules.carry_after - EPSILON
        if excused or not self.trust.given:
            seen.eye_step = 0.0
        if not (believed or self.carried):
            seen.closure = None
            return
        # No excuse outlasts the time after which a driver is unresponsive.
        seen.closure = seconds if self.spell.reached(self._eyes.unresponsive) else seconds - self._excused
        seen.closure_seen = believed or self._slumped
        if seen.closure >= self._eyes.microsleep - EPSILON:
            self._alarming = self.carried = True
            seen.yawn, seen.yawning = 0.0, False  # a jaw that drops in sleep is no yawn
