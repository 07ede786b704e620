"""The one step from a tracker's result to evidence, and from evidence to the driver's status."""

import math

from gazesdk.driver.clock import Clock
from gazesdk.driver.closure import Closure
from gazesdk.driver.evidence import Evidence, Why
from gazesdk.driver.eyelids import Eyelids
from gazesdk.driver.glance import Glance
from gazesdk.driver.road import Road
from gazesdk.driver.seat import Seat
from gazesdk.driver.settings import Settings
from gazesdk.driver.state import Cause, Status
from gazesdk.driver.timers import EPSILON
from gazesdk.driver.yawning import Mouth
from gazesdk.driver.zones import ROAD
from gazesdk.result import Result

REASONS = {
    Cause.NO_CAMERA: "no picture from the camera",
    Cause.BAD_CLOCK: "the timestamps stand still or are not in seconds",
    Cause.LOW_FRAME_RATE: "too few frames a second: short closures are missed",
    Cause.DRIVER_OUT_OF_VIEW: "the driver is not in view",
    Cause.AMBIGUOUS_DRIVER: "more than one face could be the driver: set driver_side",
    Cause.LIFELESS_FACE: "the face in view neither blinks nor moves",
    Cause.EYES_HIDDEN: "the driver's eyes cannot be seen",
    Cause.GAZE_UNKNOWN: "the road has not been found: check the camera's place, or set forward",
}
WHY: dict[Cause | None, Why] = {cause: (cause, reason) for cause, reason in REASONS.items()}


class Observer:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._settings, self._clock = settings, clock
        self._seat, self.road, self.eyelids = Seat(settings), Road(settings), Eyelids(settings)
        self._closure, self._glance = Closure(settings, clock), Glance(settings, clock)
        self._mouth = Mouth(settings)
        self._face_seen = -math.inf

    def expect_another_driver(self) -> None:
        self.road.restart()
        self._glance.forget_posture()
        self.eyelids.restart()

    def observe(self, seen: Evidence, result: Result | None, outage: Why | None) -> None:
        """Fills `seen` in. `outage` is why there is no result."""
        clock, timing = self._clock, self._settings.timing
        seen.fault = WHY.get(clock.fault)
        if result is None:
            seen.problem = outage
            seen.fault = outage if clock.wait >= timing.no_picture - EPSILON else seen.fault
            self._closure.update(seen, self._glance)
        else:
            self._find(seen, result)
            self._watch(seen)
        self._expire(seen)
        seen.status = self._status(seen)

    def _find(self, seen: Evidence, result: Result) -> None:
        seat = self._seat
        seen.driver = seat.find(result, seen.step)
        seen.problem = (
            seen.fault if seen.fault and seen.fault[0] is Cause.BAD_CLOCK else WHY.get(seat.problem)
        )
        if seat.replaced:
            seen.replaced, self.road = True, Road(self._settings)
            self.expect_another_driver()
            self._forget(seen)
        if seen.driver:
            if seen.now - self._settings.seat.settling >= self._face_seen > -math.inf:
                self.expect_another_driver()
            seen.face_step, self._face_seen = self._clock.since(self._face_seen), seen.now

    def _watch(self, seen: Evidence) -> None:
        settings, closure, glance, face = self._settings, self._closure, self._glance, seen.driver
        occupant, gaze, behind_lids = self._seat.driver, None, False
        # 1. The eyes, the head and the mouth, as this frame shows them.
        self.eyelids.read(seen, closure, glance.aside)
        if face and occupant:
            fast = not seen.stopped and (seen.speed is None or seen.speed >= settings.distraction.from_kmh)
            lids_low = seen.openness is not None and (seen.shut or seen.openness < settings.lids.low)
            may_learn = fast and not lids_low and not closure.carried
            gaze, head = self.road.look(occupant, seen.face_step, may_learn) or (None, None)
            glance.read_head(occupant, head)
            behind_lids = glance.lids_follow(seen, face, gaze, closure.spell.seconds)
        seen.yawning = self._mouth.read(seen, glance.aside or glance.ducked)
        # 2. What shut lids mean: a look down, or a closure.
        closure.update(seen, glance)
        if behind_lids:
            closure.reset()
            seen.shut, seen.closure, seen.eye_step = None, 0.0, 0.0
        elif seen.shut is False and not seen.stopped and not seen.yawning:
            self.eyelids.learn(seen.eye_step)
        # 3. Where the driver looks.
        seen.road_found = self.road.found
        glance.locate(seen, gaze, self.road.margin, behind_lids)
        if face and face.reliable and seen.zone is ROAD and not seen.shut and seen.yawn == 0:
            glance.learn_posture(seen.face_step)
        # 4. Whether that is enough to go on.
        if behind_lids or (glance.leaving and seen.zone not in (None, ROAD) and seen.shut is None):
            seen.problem = None if seen.problem is WHY[Cause.DRIVER_OUT_OF_VIEW] else seen.problem
        elif face and not seen.problem:
            if seen.shut is None or (seen.shut and not closure.trust.given):
                seen.problem = WHY[Cause.EYES_HIDDEN]
            elif gaze is None and not seen.shut and not self.road.is_plausible(face):
                seen.problem = WHY[Cause.GAZE_UNKNOWN]

    def _expire(self, seen: Evidence) -> None:
        """What was last seen carries on, but not for ever."""
        closure, settings = self._closure, self._settings
        if seen.stopped or seen.now - self._face_seen >= settings.view.empty_seat:
            self._forget(seen)
        elif closure.carried and seen.now - closure.vouched >= settings.lids.hold:
            sits_up = seen.driver is not None and not self._glance.leaving
            if sits_up:
                closure.reset()

    def _forget(self, seen: Evidence) -> None:
        seen.lapsed = True
        self._closure.reset()
        self._glance.reset()
        self._mouth.reset()

    def _status(self, seen: Evidence) -> Status:
        if seen.yawning:
            return Status.YAWNING
        if seen.closure or (seen.shut and not seen.problem):
            return Status.EYES_SHUT
        if seen.zone is not None and seen.zone is not ROAD:
            return Status.LOOKING_AWAY
        is_clear = seen.shut is False and not seen.problem and seen.driver and seen.driver.reliable
        return Status.ATTENTIVE if is_clear else Status.UNSEEN
