"""Where the driver looks: from the eyes, from the head, or from what was last seen."""

import math

from gazesdk.driver.clock import Clock
from gazesdk.driver.evidence import Angles, Evidence
from gazesdk.driver.seat import Occupant
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import Zone
from gazesdk.driver.timers import EPSILON
from gazesdk.driver.zones import ROAD, Zones
from gazesdk.result import Face


class Glance:
    """Angles are from the road."""

    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._rules, self._lids = settings.glance, settings.lids
        self._clock, self._zones = clock, Zones(settings)
        self._counted = -math.inf
        self.reset()
        self.forget_posture()

    def reset(self) -> None:
        self._zone: Zone | None = None
        self._gaze: Angles | None = None
        self.head_rise = self._pitch = 0.0  # the head's pitch from its usual one, and from the camera
        self._last_rise = 0.0
        self._low_seconds = self._deep_seconds = 0.0  # of low lids, and of an open-eyed gaze far down
        self._sank = False  # the head or the gaze, before the lids
        self._on_its_way = 0.0  # seconds of that sinking which still read as the road
        self._measured = False  # this frame's angles can be believed
        self.upright = self.aside = self.ducked = self.slumped = False  # the head, as it was last made out

    @property
    def leaving(self) -> bool:
        """A face that is lost from here has turned or ducked out of sight."""
        return self.aside or self.slumped

    def forget_posture(self) -> None:
        self._upright = self._posture_seconds = 0.0

    def learn_posture(self, step: float) -> None:
        """How the head is held while the eyes are on the road, from the last `read_head`."""
        rules, rise = self._rules, self._pitch - self._upright
        self._posture_seconds = min(self._posture_seconds + step, rules.posture_memory)
        weight = step / self._posture_seconds if self._posture_seconds else 1.0
        self._upright += rise * min(weight * rules.upright_bias if rise > 0 else weight, 1.0)

    def read_head(self, driver: Occupant, head: Angles | None) -> None:
        rules, (yaw, pitch), self._pitch = self._rules, head or (0.0, 0.0), driver.face.head.pitch
        # What hides the eyes behind the lids is the pitch from the line to the camera, not from the road.
        self._last_rise = self.head_rise
        self.head_rise = self._pitch - self._upright if self._posture_seconds else 0.0
        down, reliable = -min(pitch, self.head_rise), driver.face.reliable
        # A head that hangs far down has hardly any yaw to measure.
        aside, bent = abs(yaw) >= rules.turned and down < 2 * rules.ducked, down >= rules.ducked
        dropped = driver.drop >= rules.slumped
        self._measured = aside or bent or reliable
        # A fit that is not vouched for can show which way the head left, but not that it is back.
        if reliable or ((self._measured or dropped) and not (self.aside or self.ducked)):
            self.aside, self.ducked = aside, bent or dropped
            self.slumped = self.ducked or driver.lean >= rules.slumped
        self.upright = not self.aside and down < rules.head_sinking

    def lids_follow(self, seen: Evidence, face: Face, gaze: Angles | None, closure: float) -> bool:
        """Whether lids that read as shut have only followed a look down. Order tells: which sank first?"""
        rules, blink, openness = self._rules, self._lids.blink, seen.openness
        was_low, shut = self._low_seconds, seen.shut or face.eyes.closed
        if shut or openness is not None:
            self._low_seconds = was_low + seen.face_step if shut or (openness or 0) < self._lids.low else 0.0
        if gaze is None:
            return False
        # The head's angles are smoothed and the lids are not, which would put the lids first in a close race.
        lag = (self.head_rise - self._last_rise) * rules.head_lag / max(seen.face_step, rules.head_lag)
        sinking = self.head_rise + min(lag, 0.0) <= -rules.head_sinking
        if not shut and openness is not None and openness >= rules.wide_open:
            self._sank = sinking or gaze[1] <= -rules.gaze_sinking
            self._deep_seconds = self._deep_seconds + seen.face_step if gaze[1] <= -rules.gaze_down else 0.0
        elif not (shut or was_low or closure):  # only the head can be believed
            self._sank = sinking or (self._sank and openness is not None)
            self._deep_seconds *= self._sank
        down = self._deep_seconds >= rules.gaze_down_seconds or self.head_rise <= -rules.head_down
        if not down and self._low_seconds > blink:
            self._sank = False
        return self._sank and down and closure <= blink and (shut or not face.reliable)

    def locate(self, seen: Evidence, gaze: Angles | None, margin: float, behind_lids: bool) -> None:
        """Gives `seen` its zone, unless there is no telling."""
        clock = self._clock
        on_its_way = min(self._on_its_way, self._lids.blink) if self._sank and self._zone is ROAD else 0.0
        self._on_its_way = on_its_way + seen.face_step
        hangs = self.ducked and not self.aside and seen.shut is None
        out_of_sight = hangs and seen.driver is not None and not seen.driver.reliable and not seen.closure
        if (behind_lids or out_of_sight) and gaze:
            seen.look_step = on_its_way  # the look began when the head did
            self._gaze = (self._gaze or gaze)[0], min(gaze[1], -self._rules.behind_lids)
            self._zone = self._zones.at(*self._gaze)
        elif seen.yawning and not self.aside:
            return
        elif seen.shut is not None and 0 < self._low_seconds <= self._lids.blink + EPSILON:
            if seen.now - self._counted > clock.bridge:  # else the glance goes on through a blink
                return
        elif seen.shut or seen.closure:
            return
        elif gaze and self._measured:
            self._gaze, self._zone = gaze, self._zones.at(*gaze, margin)
            if self._zone is ROAD and seen.driver and not seen.driver.reliable:
                self._zone = Zone.ELSEWHERE  # it was measured only because it is turned
        elif not self.leaving:
            return
        elif self._zone is None or self._zone is ROAD:  # any other zone carries on as it is
            self._zone, self._gaze = Zone.ELSEWHERE, None
        seen.zone, seen.gaze = self._zone, self._gaze
        seen.look_step += clock.since(self._counted)
        seen.bowed = self._zone is not ROAD and (behind_lids or hangs)
        self._counted = seen.now
