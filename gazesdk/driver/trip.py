"""One run of the monitor over a source, with its outputs. It needs OpenCV."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazesdk.arrays import Pixels
from gazesdk.driver.alarm import open_alarm
from gazesdk.driver.events import Event, Events, open_event_log
from gazesdk.driver.history import History
from gazesdk.driver.monitor import DriverMonitor
from gazesdk.driver.overlay import draw_state
from gazesdk.driver.phone import Labelled
from gazesdk.driver.report import render_report
from gazesdk.driver.state import DriverState
from gazesdk.errors import GazeError, InputError
from gazesdk.files import atomic_path
from gazesdk.io.feed import Feed, Sighting
from gazesdk.io.pictures import open_video
from gazesdk.io.watchdog import Outage
from gazesdk.io.window import open_window

DETECT_SECONDS = 0.25  # an object detector costs many times what the tracker does, and a call lasts seconds


@dataclass(frozen=True)
class Outputs:
    events: Path | None = None
    report: Path | None = None
    video: Path | None = None
    show: bool = False
    alarm: bool = False


class Trip:
    """Opens every output before the first frame. One that fails later does not stop the watch."""

    def __init__(
        self,
        stack: ExitStack,
        feed: Feed,
        monitor: DriverMonitor,
        outputs: Outputs,
        stop: threading.Event,
        warn: Callable[[str], None],
        detect: Callable[[Pixels], Sequence[Labelled]] | None = None,
    ) -> None:
        settings = monitor.settings
        if feed.is_replay and (outputs.video or outputs.show):
            raise InputError(f"{feed.name} holds no pictures, so --video and --show cannot be used")
        if outputs.report and outputs.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"the report is a web page: end {outputs.report} in .html")
        self._feed, self._monitor, self._warn = feed, monitor, warn
        self._events, self.history = Events(feed.live), History(settings.timing.gap)
        self.listeners: list[Callable[[Event], None]] = [self.history.note]
        self.failure: GazeError | None = None
        self._shown: Sighting | None = None
        self._clock_lead = -math.inf
        self._detect, self._detected_at = detect, -math.inf
        self._objects: Sequence[Labelled] = ()
        self._report = stack.enter_context(atomic_path(outputs.report)) if outputs.report else None
        self._video = stack.enter_context(open_video(outputs.video, feed.rate)) if outputs.video else None
        self._window = stack.enter_context(open_window(feed.name, stop.set)) if outputs.show else None
        self._alarm = stack.enter_context(open_alarm(settings.alarm, warn)) if outputs.alarm else None
        self._can = self.publisher = None
        # A recording has no business with the vehicle's speed now, or with the fleet's broker.
        if feed.live and settings.can:
            from gazesdk.driver.can_bus import CanListener

            self._can = stack.enter_context(CanListener(settings.can))
        if feed.live and settings.mqtt:
            from gazesdk.driver.mqtt import MqttPublisher

            self.publisher = stack.enter_context(MqttPublisher(settings.mqtt))
            self.listeners.append(self.publisher.publish)
        if not feed.live and (settings.can or settings.mqtt):
            warn("CAN and MQTT are used only with a live source")
        if outputs.events:
            self.listeners.append(open_event_log(outputs.events, bounded=feed.live))

    def take(self, seen: Sighting | Outage) -> DriverState:
        speed, ignition = (self._can.speed_kmh, self._can.ignition) if self._can else (None, None)
        if isinstance(seen, Outage):
            state = self._monitor.update(
                None, speed, timestamp=seen.timestamp, ignition=ignition, problem=seen.problem
            )
        else:
            state = self._monitor.update(seen.result, speed, self._objects_in(seen), ignition=ignition)
        self._keep_pace(state.timestamp)
        if self._alarm:
            self._alarm(state)
        self.history.add(state)
        self._tell(self._events.update(state))
        if self.publisher and self.publisher.refusal:
            self._warn(f"the MQTT broker refuses the connection: {self.publisher.refusal}")
        if self._video or self._window:
            self._draw(seen, state)
        return state

    def finish(self) -> None:
        self._tell(self._events.finish())
        if self._report:
            title = self._feed.name if self._feed.live else Path(self._feed.name).name
            self._report.write_text(render_report(self.history, title, self._monitor.settings), "utf-8")

    def _objects_in(self, seen: Sighting) -> Sequence[Labelled]:
        now = seen.result.timestamp or 0.0
        if self._detect and seen.frame and seen.result.faces and now - self._detected_at >= DETECT_SECONDS:
            self._objects, self._detected_at = self._detect(seen.frame.image), now
        return self._objects

    def _keep_pace(self, timestamp: float) -> None:
        """A recording that is watched or heard plays in real time."""
        if self._feed.live or not (self._window or self._alarm):
            return
        wait = timestamp + self._clock_lead - time.monotonic()
        if 0 < wait <= self._monitor.settings.timing.gap:
            time.sleep(wait)
        else:
            self._clock_lead = time.monotonic() - timestamp

    def _tell(self, events: list[Event]) -> None:
        for event in events:
            for listener in self.listeners:
                try:
                    listener(event)
                except GazeError as error:
                    self.failure = error
                    self._warn(str(error))

    def _draw(self, seen: Sighting | Outage, state: DriverState) -> None:
        if isinstance(seen, Sighting):
            self._shown = seen
        result, frame = self._shown or (None, None)
        if result is None or frame is None:
            return
        # The last picture must not pass for a live one.
        picture = draw_state(
            np.zeros_like(frame.image) if isinstance(seen, Outage) else frame.image, result, state
        )
        if self._video:
            self._video(frame._replace(timestamp=state.timestamp), picture)
        if self._window:
            self._window(picture)
