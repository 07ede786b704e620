"""Turns the tracker's results into alerts: each result becomes evidence, and the rules judge that."""

import math
import os
from collections.abc import Iterable, Sequence
from typing import Any

from gazesdk import checks
from gazesdk.driver.attention import Attention
from gazesdk.driver.clock import Clock
from gazesdk.driver.degraded import Degraded
from gazesdk.driver.drowsiness import Drowsiness
from gazesdk.driver.evidence import Evidence, Why
from gazesdk.driver.learned import Learned
from gazesdk.driver.observer import REASONS, Observer
from gazesdk.driver.phone import NOTHING, Phone
from gazesdk.driver.settings import Settings, load_settings, with_cabin
from gazesdk.driver.sleep import Sleep
from gazesdk.driver.state import Alert, AlertKind, Cause, DriverState
from gazesdk.driver.yawning import Yawn
from gazesdk.errors import InputError
from gazesdk.labelled import Labelled
from gazesdk.result import Result

CAMERA_CAUSES = (Cause.NO_CAMERA.value, Cause.CAMERA_BLOCKED.value, Cause.CAMERA_FROZEN.value)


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
        self._clock = Clock(settings)
        self._observer, self._drowsiness = Observer(settings, self._clock), Drowsiness(settings)
        # Where two raise the same kind, the later one gives the cause.
        self._rules = Yawn(settings), self._drowsiness, Attention(settings), Phone(settings), Sleep(settings)
        self._degraded = Degraded(settings, self._rules)
        self._raised: dict[AlertKind, Why] = {}
        self._alerts: tuple[Alert, ...] = ()
        self._stopped_since = math.inf

    def learned(self) -> dict[str, Any]:
        """The road and the open-eye level, in plain JSON types, for `restore` after a restart."""
        road, eyelids = self._observer.road, self._observer.eyelids
        return Learned.of(road.learned(), eyelids.level, eyelids.seconds).to_dict()

    def restore(self, learned: dict[str, Any]) -> None:
        """Carry on from what `learned` gave. A `forward` that was given outranks its road."""
        checked = Learned.from_dict(learned)
        self._observer.eyelids.restart(checked.eye_level, checked.eye_seconds)
        if checked.road:
            self._observer.road.restore(checked.road)

    def update(
        self,
        result: Result | None,
        speed_kmh: float | None = None,
        objects: Iterable[Labelled] = NOTHING,
        *,
        timestamp: float | None = None,
        ignition: bool | None = None,
        problem: str = REASONS[Cause.NO_CAMERA],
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
        clock, has_frame = self._clock, result is not None
        outage = None if has_frame else (Cause(checks.choice(cause, "cause", CAMERA_CAUSES)), problem)
        is_known = speed_kmh is not None and speed_kmh == speed_kmh
        speed = abs(checks.number(speed_kmh, "speed_kmh")) if is_known else None
        clock.advance(_timestamp_of(result, timestamp), has_frame)
        stopped = self._is_stopped(clock.now, speed, ignition)
        seen = Evidence(clock.now, clock.step, has_frame, speed, stopped, objects)
        self._observer.observe(seen, result, outage)
        if seen.replaced:
            self._drowsiness.forget()
        for rule in self._rules:
            rule.update(seen)
            if seen.lapsed:
                rule.silence()
        self._degraded.update(seen)
        self._rank(seen.now)
        why, in_words = seen.problem or (None, None)
        return DriverState(
            seen.now,
            self._alerts,
            self._alerts[0].level if self._alerts and not stopped else None,
            seen.driver,
            in_words,
            seen.zone,
            seen.gaze,
            seen.openness,
            self._drowsiness.perclos,
            self._drowsiness.blinks_per_minute,
            self._drowsiness.blink_seconds,
            self._observer.road.calibrated and self._observer.eyelids.calibrated,
            speed,
            seen.status,
            why,
        )

    def _is_stopped(self, now: float, speed: float | None, ignition: bool | None) -> bool:
        view = self.settings.view
        slow = speed is not None and speed < view.standstill_kmh
        switched_off = ignition is not None and not ignition and (slow or speed is None)
        if not (slow or switched_off):
            if now - self._stopped_since >= self.settings.timing.stop:
                self._observer.expect_another_driver()
            self._stopped_since = math.inf
            return False
        self._stopped_since = min(self._stopped_since, now)
        return switched_off or now - self._stopped_since >= view.standstill

    def _rank(self, now: float) -> None:
        raised = self._degraded.raised
        for rule in self._rules:
            if rule.raised:
                raised = raised | rule.raised
        if raised == self._raised:
            return
        since = {alert.kind: alert.since for alert in self._alerts}
        self._raised = raised.copy()
        self._alerts = tuple(
            Alert(kind, since.get(kind, now), kind.level, raised[kind][1], raised[kind][0])
            for kind in AlertKind
            if kind in raised
        )


def _timestamp_of(result: Result | None, timestamp: float | None) -> float:
    if result is not None and not hasattr(result, "faces"):
        raise InputError(f"result must come from Tracker.infer, not be a {type(result).__name__}")
    if timestamp is None and result is not None:
        timestamp = result.timestamp
    if timestamp is None:
        call = "update(None, timestamp=seconds)" if result is None else "infer(frame, timestamp=seconds)"
        raise InputError(f"the driver monitor needs a timestamp with every frame: call {call}")
    return timestamp
