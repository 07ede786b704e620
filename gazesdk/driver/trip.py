"""One run of the monitor over a source, with its outputs. It needs OpenCV."""

import math
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gazesdk.arrays import Pixels
from gazesdk.driver.alarm import open_alarm
from gazesdk.driver.events import Event, Events, missing_ends, open_event_log
from gazesdk.driver.footage import EvidenceRecorder
from gazesdk.driver.history import History
from gazesdk.driver.monitor import DriverMonitor
from gazesdk.driver.output import Output
from gazesdk.driver.overlay import draw_state
from gazesdk.driver.restarts import SavedCalibration, state_folder
from gazesdk.driver.review.report import EvidencePlace, render_report
from gazesdk.driver.speed import RecordedSpeed
from gazesdk.driver.state import DriverState
from gazesdk.errors import GazeError, InputError, OutputError
from gazesdk.files import atomic_path
from gazesdk.io.feed import Feed, Sighting
from gazesdk.io.outputs import Independent
from gazesdk.io.pictures import open_video
from gazesdk.io.watchdog import Outage
from gazesdk.io.window import open_window
from gazesdk.labelled import Labelled

if TYPE_CHECKING:
    from gazesdk.driver.can_bus import CanListener
    from gazesdk.driver.mqtt import MqttPublisher

DETECT_SECONDS = 0.25  # an object detector costs many times what the tracker does, and a call lasts seconds
WAITING_EVENTS, WAITING_PICTURES = 10_000, 4
PRINT_PATIENCE, LOG_PATIENCE = 0.05, 2.0  # seconds for which each waits for the outbox to store an event


@dataclass(frozen=True)
class Outputs:
    events: Path | None = None
    report: Path | None = None
    video: Path | None = None
    show: bool = False
    alarm: bool = False
    evidence: Path | None = None
    state_dir: Path | None = None
    report_folder: Path | None = None  # where the report will be moved to, if anywhere

    def is_real_time(self, live: bool) -> bool:
        """Then no output may make the watch wait. A recording that is watched or heard plays in real time."""
        return live or self.show or self.alarm


class Trip:
    """Opens every output before the first frame. One that fails later costs no other, and stops no watch.

    `warn` and `announce` may be called from any thread.
    """

    def __init__(
        self,
        stack: ExitStack,
        feed: Feed,
        monitor: DriverMonitor,
        outputs: Outputs,
        stop: threading.Event,
        warn: Callable[[str], None],
        announce: Callable[[Event], None],
        detect: Callable[[Pixels], Sequence[Labelled]] | None = None,
        speed: RecordedSpeed | None = None,
    ) -> None:
        settings = monitor.settings
        if feed.is_replay and (outputs.video or outputs.show or outputs.evidence):
            raise InputError(
                f"{feed.name} holds no pictures, so --video, --show and --evidence cannot be used"
            )
        if outputs.report and outputs.report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"the report is a web page: end {outputs.report} in .html")
        if feed.live and speed and speed.speeds and (speed.file or settings.can):
            raise InputError("with a live source, --speed takes only a constant, and only without [can]")
        self._stack, self._feed, self._monitor, self._outputs = stack, feed, monitor, outputs
        self._real_time, self._warn_once = outputs.is_real_time(feed.live), cache(warn)
        vehicle = settings.fleet.vehicle or (None if feed.live else feed.files[0].resolve().parent.name)
        self.events = Events(feed.live, vehicle)
        self.history = History(settings.timing.gap, keep_events=outputs.report is not None)
        self._listeners: list[tuple[Output, Callable[[Event], None]]] = []
        self._failure: GazeError | None = None
        self._shown: Sighting | None = None
        self._clock_lead = -math.inf
        self._detect, self._detected_at = detect, -math.inf
        self._objects: Sequence[Labelled] = ()
        self._speed, self._ignition = speed or RecordedSpeed(), True

        enter = stack.enter_context
        # It is closed last, as a pipe that nobody reads can hang.
        self._listen("standard output", announce, PRINT_PATIENCE)
        self._report = enter(Independent(_open_page(outputs.report))) if outputs.report else None
        self._video = enter(Independent(open_video(outputs.video, feed.rate))) if outputs.video else None
        self._filming = self._output(str(outputs.video), WAITING_PICTURES) if outputs.video else None
        self._window = enter(open_window(feed.name, stop.set)) if outputs.show else None
        self._alarm = enter(open_alarm(settings.alarm, self._warn_once)) if outputs.alarm else None
        self._can: CanListener | None = None
        self.publisher: MqttPublisher | None = None
        self._sending = enter(ExitStack())
        # A recording has no business with the vehicle's speed now, or with the fleet's broker.
        if feed.live and settings.can:
            from gazesdk.driver import can_bus

            self._can = enter(can_bus.CanListener(settings.can))
        if feed.live and settings.mqtt:
            from gazesdk.driver import mqtt

            self.publisher = self._sending.enter_context(
                mqtt.MqttPublisher(settings.mqtt, vehicle, outputs.state_dir, warn)
            )
        if not feed.live and (settings.can or settings.mqtt):
            warn("CAN and MQTT are used only with a live source")
        if log := outputs.events:
            append = open_event_log(log, bounded=feed.live)
            logging = self._listen(str(log), append, LOG_PATIENCE)
            if feed.live:
                logging.submit(lambda: append(*missing_ends(log)))
            stack.callback(logging.submit, append)  # a last try, for a disk that was full
        self._saved = None
        if feed.live:
            folder = state_folder(outputs.state_dir)
            self._saved = enter(closing(SavedCalibration(folder, feed.name, monitor, self._warn_once)))
        self._recording = enter(ExitStack())  # `finish` closes it, since the report links the clips
        self._evidence = outputs.evidence and self._recording.enter_context(
            EvidenceRecorder(outputs.evidence, settings.evidence, self._real_time, self._fail)
        )

    @property
    def failure(self) -> GazeError | None:
        """That of an output. It is final once the stack is closed."""
        failures = [output.failure for output in (self._report, self._video) if output]
        return next(filter(None, [*failures, self._failure]), None)

    def take(self, seen: Sighting | Outage) -> DriverState:
        state = self._update(seen)
        self._keep_pace(state.timestamp)
        if self._alarm:
            self._alarm(state)
        self.history.add(state)
        events = self.events.update(state)
        if self._evidence:
            result, frame = seen if isinstance(seen, Sighting) else (None, None)
            events = self._evidence.update(frame.image if frame else None, result, state, events)
        if self.publisher:
            self.publisher.observe(state)
        self._tell(events)
        if self._saved:
            self._saved.update(state)
        if self._video or self._window:
            self._draw(seen, state)
        return state

    def finish(self) -> None:
        self._tell(self.events.finish())
        self._sending.close()  # first, or its heartbeat would call the wait for the clips a stall
        self._recording.close()
        outputs = self._outputs
        if self._report and outputs.report:
            title = self._feed.name if self._feed.live else Path(self._feed.name).name
            page_folder = outputs.report_folder or outputs.report.resolve().parent
            place = EvidencePlace(outputs.evidence, page_folder) if outputs.evidence else None
            self._report.write(
                render_report(self.history, title, self.events.vehicle, self._monitor.settings, place)
            )

    def _listen(self, name: str, listener: Callable[[Event], None], patience: float) -> Output:
        def pass_on(event: Event) -> None:
            if self.publisher:  # what is logged or printed must reach the broker, even after a crash
                self.publisher.outbox.flush(patience)
            listener(event)

        self._listeners.append((output := self._output(name, WAITING_EVENTS), pass_on))
        return output

    def _output(self, name: str, backlog: int) -> Output:
        return self._stack.enter_context(Output(name, self._fail, backlog if self._real_time else None))

    def _fail(self, error: GazeError) -> None:
        self._failure = error
        self._warn_once(str(error))

    def _update(self, seen: Sighting | Outage) -> DriverState:
        now = seen.timestamp if isinstance(seen, Outage) else seen.result.timestamp or 0.0
        speed, ignition = (
            (self._can.speed_kmh, self._can.ignition) if self._can else (self._speed.at(now), None)
        )
        if ignition is not None:
            if ignition and not self._ignition:
                self.events.new_trip()
            self._ignition = ignition
        if isinstance(seen, Outage):
            return self._monitor.update(
                None, speed, timestamp=now, ignition=ignition, problem=seen.problem, cause=seen.cause
            )
        if self._detect and seen.frame and seen.result.faces and now - self._detected_at >= DETECT_SECONDS:
            self._objects, self._detected_at = self._detect(seen.frame.image), now
        return self._monitor.update(seen.result, speed, self._objects, ignition=ignition)

    def _keep_pace(self, timestamp: float) -> None:
        if self._feed.live or not self._real_time:
            return
        wait = timestamp + self._clock_lead - time.monotonic()
        if 0 < wait <= self._monitor.settings.timing.gap:
            time.sleep(wait)
        else:
            self._clock_lead = time.monotonic() - timestamp

    def _tell(self, events: list[Event]) -> None:
        for event in events:
            self.history.note(event)
            if self.publisher:
                self.publisher.publish(event)
            for output, listener in self._listeners:
                output.submit(partial(listener, event))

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
        if self._video and self._filming:
            if self._video.failure:
                self._warn_once(str(self._video.failure))
            self._filming.submit(
                partial(self._video.write, frame._replace(timestamp=state.timestamp), picture)
            )
        if self._window:
            self._window(picture)


@contextmanager
def _open_page(path: Path) -> Iterator[Callable[[str], None]]:
    def write(page: str) -> None:
        try:
            partial_path.write_text(page, "utf-8")
        except OSError as error:
            raise OutputError(f"cannot write {path}: {error.strerror}") from error

    with atomic_path(path) as partial_path:
        yield write
