"""Turns the tracker's results into alerts."""

import math
import os
from collections.abc import Iterable, Sequence

from gazesdk import checks
from gazesdk.driver.attention import Attention
from gazesdk.driver.eyelids import Eyelids
from gazesdk.driver.phone import Labelled, PhoneAtFace
from gazesdk.driver.road import Angles, Road
from gazesdk.driver.seat import AMBIGUOUS, SETTLING_SECONDS, Seat
from gazesdk.driver.settings import Settings, load_settings, with_cabin
from gazesdk.driver.state import Alert, AlertKind, Cause, DriverState, Raised, Status, Zone
from gazesdk.driver.timers import EPSILON, Spell
from gazesdk.driver.yawning import Yawning
from gazesdk.driver.zones import Zones
from gazesdk.errors import InputError
from gazesdk.result import Face, Result

NO_PICTURE = "no picture from the camera"
EYES_HIDDEN = "the driver's eyes cannot be seen"

STANDSTILL_KMH, STANDSTILL_SECONDS = 1.0, 0.5  # one stray zero on the bus is no standstill
BLINK_SECONDS = 0.5  # through a closure this short, the glance goes on where it was
GLIMPSE_SECONDS = 1.0  # a driver seen for less than this has not been watched
MOSTLY = 0.75  # glare that comes and goes hides the eyes often, but for less of the time than this
# A face that is lost this far from its usual pose or place has turned or ducked.
TURNED_YAW, DUCKED_PITCH, DUCKED_SLUMP = 30.0, -20.0, 0.5
OPEN_ENOUGH = 0.6  # of the open-eye level; sinking lids drag the measured gaze down with them
CAUSES = {
    AlertKind.UNRESPONSIVE: Cause.EYES_SHUT,
    AlertKind.SLEEP: Cause.EYES_SHUT,
    AlertKind.MICROSLEEP: Cause.EYES_SHUT,
    AlertKind.PHONE: Cause.PHONE_GLANCES,
    AlertKind.LOOKING_DOWN: Cause.LOOKING_DOWN,
    AlertKind.LONG_DISTRACTION: Cause.LOOKING_AWAY,
    AlertKind.SHORT_DISTRACTION: Cause.REPEATED_GLANCES,
    AlertKind.DROWSY: Cause.PERCLOS,
    AlertKind.YAWN: Cause.YAWNING,
}


class DriverMonitor:
    """Watches one driver. Call `update` for every frame, from one thread.

    Args:
        driver_side: "image_left", "image_right", "centre", or a region (x0, y0, x1, y1) in pixels or in
            shares of the frame. A left-hand-drive driver is on the image's right.
        forward: (yaw, pitch) of the road ahead, as `face.gaze` reads when the driver looks at it.
            None learns it.
        settings: `Settings`, or the path of a TOML file. The two arguments above override it.
    """

    def __init__(
        self,
        driver_side: str | Sequence[float] | None = None,
        forward: Sequence[float] | None = None,
        *,
        settings: Settings | str | os.PathLike[str] | None = None,
    ) -> None:
        if isinstance(settings, str | os.PathLike):
            settings = load_settings(settings)
        if not isinstance(settings, Settings | None):
            raise InputError(f"settings must be Settings or a path, not {type(settings).__name__}")
        self.settings = with_cabin(settings or Settings(), driver_side=driver_side, forward=forward)
        self.reset()

    def reset(self) -> None:
        """Forget the seat, the calibration, all alerts and the last timestamp."""
        settings = self.settings
        self._seat, self._road, self._zones = (
            Seat(settings.cabin.driver_side),
            Road(settings),
            Zones(settings),
        )
        self._eyelids, self._attention = Eyelids(settings), Attention(settings)
        self._yawning, self._phone = Yawning(settings), PhoneAtFace(settings)
        self._rules = self._yawning, self._attention, self._phone, self._eyelids
        self._unseen, self._unseen_seconds = Spell(GLIMPSE_SECONDS), 0.0
        self._degraded: Raised = {}
        self._raised: Raised = {}
        self._alerts: tuple[Alert, ...] = ()
        self._now = self._last_frame = self._picture_lost = -math.inf
        self._stopped_since = self._vacant_since = math.inf
        self._zone: Zone | None = None
        self._gaze: Angles | None = None
        self._leaving = False
        self._lids_low_seconds = 0.0
        self._why = Cause.NO_CAMERA

    def update(
        self,
        result: Result | None,
        speed_kmh: float | None = None,
        objects: Iterable[Labelled] = (),
        *,
        timestamp: float | None = None,
        ignition: bool | None = None,
        problem: str = NO_PICTURE,
        cause: Cause | str = Cause.NO_CAMERA,
    ) -> DriverState:
        """Take one frame into account.

        Args:
            result: the tracker's, or None when the app got no frame.
            speed_kmh: None or NaN is unknown, which counts as driving.
            objects: things found in the frame, each with a `label` and a `box`.
            timestamp: seconds, when there is no result to take them from.
            ignition: False silences the monitor; None is unknown.
            problem: why there is no result, for the `degraded` alert.
            cause: the same for programs: "no_camera", "camera_blocked" or "camera_frozen".
        """
        now = self._advance(result, timestamp)
        speed = (
            None
            if speed_kmh is None or speed_kmh != speed_kmh
            else abs(checks.number(speed_kmh, "speed_kmh"))
        )
        stopped = self._is_stopped(now, speed, ignition)
        driver: Face | None = None
        trouble: str | None = problem
        if result is None:
            self._miss_frame(now, problem)
        else:
            step = now - self._last_frame
            step = step if step <= self.settings.timing.gap + EPSILON else 0.0
            self._last_frame = now
            driver = self._seat.find(result, step)
            trouble = self._watch(driver, now, step, speed, stopped)
            if driver:
                self._phone.update(driver, objects, step)
            self._judge_view(None if stopped else trouble, now, step)
        if stopped:
            for rule in self._rules:
                rule.silence()
        why = None
        if result is None:
            why = Cause(cause)
        elif trouble:
            why = Cause.EYES_HIDDEN if driver else Cause.DRIVER_OUT_OF_VIEW
            why = Cause.AMBIGUOUS_DRIVER if trouble is AMBIGUOUS else why
        self._why = why or self._why
        status = Status.ATTENTIVE if self._zone is Zone.ROAD else Status.LOOKING_AWAY
        status = Status.UNSEEN if why else Status.EYES_SHUT if self._eyelids.closure.active else status
        alerts, eyelids, has_frame = self._rank(now), self._eyelids, result is not None
        return DriverState(
            now,
            alerts,
            alerts[0].level if alerts and not stopped else None,
            driver,
            trouble,
            self._zone if has_frame else None,
            self._gaze if has_frame else None,
            eyelids.openness if has_frame else None,
            eyelids.perclos,
            eyelids.blinks_per_minute,
            eyelids.blink_seconds,
            self._road.calibrated and eyelids.calibrated,
            speed,
            status,
            why,
        )

    def _advance(self, result: Result | None, timestamp: float | None) -> float:
        if timestamp is None and result is not None:
            if not hasattr(result, "faces"):
                raise InputError(f"result must come from Tracker.infer, not be a {type(result).__name__}")
            timestamp = result.timestamp
        if timestamp is None:
            call = "update(None, timestamp=seconds)" if result is None else "infer(frame, timestamp=seconds)"
            raise InputError(f"the driver monitor needs a timestamp with every frame: call {call}")
        now = checks.number(timestamp, "timestamp")
        if now < self._now - self.settings.timing.gap:
            raise InputError(
                f"timestamp {now} is before the last, {self._now}: call reset() for a new stream"
            )
        # A frame may have been stamped just before the app gave up waiting for it.
        self._now = max(now, self._now)
        return self._now

    def _is_stopped(self, now: float, speed: float | None, ignition: bool | None) -> bool:
        switched_off = ignition is not None and not ignition and (speed is None or speed < STANDSTILL_KMH)
        if not switched_off and (speed is None or speed >= STANDSTILL_KMH):
            if now - self._stopped_since >= self.settings.timing.stop:
                self._expect_another_driver()
            self._stopped_since = math.inf
            return False
        self._stopped_since = min(self._stopped_since, now)
        return switched_off or now - self._stopped_since >= STANDSTILL_SECONDS

    def _expect_another_driver(self) -> None:
        self._road.restart()
        self._eyelids.restart()

    def _miss_frame(self, now: float, problem: str) -> None:
        if self._last_frame == -math.inf:
            self._last_frame = now
        if now - self._last_frame >= self.settings.timing.no_picture - EPSILON:
            self._degraded[AlertKind.DEGRADED], self._picture_lost = problem, now

    def _watch(
        self, driver: Face | None, now: float, step: float, speed: float | None, stopped: bool
    ) -> str | None:
        """Runs the rules. Returns why the driver cannot be watched, if so."""
        if driver and now - self._vacant_since >= SETTLING_SECONDS:
            self._expect_another_driver()
        self._vacant_since = math.inf if driver else min(self._vacant_since, now)
        eyelids = self._eyelids
        # A jaw that drops in sleep excuses nothing.
        yawning = self._yawning.update(driver, step) and AlertKind.MICROSLEEP not in eyelids.raised
        shut = eyelids.update(driver, now, step, yawning, not stopped)
        lids_low = bool(shut) or (eyelids.openness is not None and eyelids.openness < OPEN_ENOUGH)
        self._lids_low_seconds = self._lids_low_seconds + step if lids_low else 0.0
        blinking = lids_low and self._lids_low_seconds <= BLINK_SECONDS

        trouble = None
        if driver is None:
            trouble = None if self._leaving else self._seat.problem
            if not self._leaving or yawning:
                self._zone = self._gaze = None
            elif self._zone is None or self._zone is Zone.ROAD:
                self._zone, self._gaze = Zone.ELSEWHERE, None
        elif yawning or (shut and not blinking):
            self._zone, self._gaze, self._leaving = None, None, False
        elif not blinking:
            fast = speed is None or speed >= self.settings.distraction.from_kmh
            self._look(driver, step, fast and not stopped and not lids_low)
        if driver and eyelids.openness is None and not self._leaving:
            trouble = EYES_HIDDEN
        if stopped:
            self._leaving = False  # or whoever got out would be looking away once the speed is unknown
        if self._zone is not None:
            self._attention.update(self._zone, self._gaze, now, step, speed)
        return trouble

    def _look(self, driver: Face, step: float, may_learn: bool) -> None:
        self._zone, self._gaze, self._leaving = None, None, False
        if seen := self._road.look(driver, step, may_learn):
            gaze, (head_yaw, head_pitch) = seen
            turned = abs(head_yaw) >= TURNED_YAW or head_pitch <= DUCKED_PITCH
            self._leaving = turned or self._seat.slump >= DUCKED_SLUMP
            if driver.reliable or turned:
                self._gaze, self._zone = gaze, self._zones.at(*gaze, self._road.margin)

    def _judge_view(self, trouble: str | None, now: float, step: float) -> None:
        timing, unseen = self.settings.timing, self._unseen
        unseen.update(trouble is not None, step)
        if not unseen.seconds:
            self._unseen_seconds = 0.0
        if trouble:
            self._unseen_seconds += step
            limit = GLIMPSE_SECONDS if trouble is AMBIGUOUS else timing.unseen
            if self._degraded or (unseen.reached(limit) and self._unseen_seconds >= MOSTLY * limit):
                self._degraded[AlertKind.DEGRADED] = trouble
        elif self._degraded and not unseen.seconds and now - self._picture_lost >= timing.release:
            self._degraded.clear()

    def _rank(self, now: float) -> tuple[Alert, ...]:
        raised = self._degraded.copy()
        for rule in self._rules:
            raised.update(rule.raised)
        if raised != self._raised:
            since = {alert.kind: alert.since for alert in self._alerts}
            self._raised = raised
            self._alerts = tuple(
                Alert(kind, since.get(kind, now), kind.level, raised[kind], CAUSES.get(kind, self._why))
                for kind in AlertKind
                if kind in raised
            )
        return self._alerts
