"""`gazesdk monitor`."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer

from gazesdk.cli import options
from gazesdk.cli.batches import Batch
from gazesdk.cli.orientation import Orientation
from gazesdk.cli.reading import Reading
from gazesdk.cli.terminal import console, progress_bar, refuse_unfinished, stop_request
from gazesdk.device.systemd import Heartbeat
from gazesdk.driver import Cause, DriverMonitor, Settings
from gazesdk.driver.events import Event
from gazesdk.driver.history import History
from gazesdk.driver.output import Output
from gazesdk.driver.settings import with_values
from gazesdk.driver.speed import RecordedSpeed, read_speed
from gazesdk.errors import GazeError, InputError, SourceError
from gazesdk.files import despite_full_disk, refuse_overwriting
from gazesdk.scene import ObjectDetector
from gazesdk.tracking.tracker import Tracker

if TYPE_CHECKING:
    from gazesdk.driver.trip import Outputs, Trip

SIDE_HELP = "image_left, image_right, centre, or a region X0,Y0,X1,Y1. Left-hand drive is image_right."
WAITING_MESSAGES = 1000

DriverSide = Annotated[str | None, typer.Option(metavar="SIDE", help=SIDE_HELP)]
fleet_option = partial(typer.Option, rich_help_panel="Fleet")


@options.with_groups
def command(
    sources: options.SourceNames,
    driver_side: DriverSide = None,
    forward: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="YAW PITCH", help="The road ahead, in degrees. Without it, it is learned."),
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(help="A TOML file: thresholds, zones, CAN and MQTT.")
    ] = None,
    speed: Annotated[
        str | None,
        typer.Option(metavar="KMH|FILE", help="A constant, or a recording's CSV of time and speed."),
    ] = None,
    events: Annotated[Path | None, typer.Option(help="A JSON Lines file to append each alert to.")] = None,
    report: Annotated[Path | None, typer.Option(help="An .html report to write at the end.")] = None,
    video: Annotated[Path | None, typer.Option(help="A video to write, with the alerts drawn.")] = None,
    show: Annotated[bool, typer.Option("--show", help="Show the picture in a window. Q stops.")] = False,
    alarm: Annotated[bool, typer.Option("--alarm", help="Sound an alarm.")] = False,
    objects: options.ObjectsFile = None,
    vehicle: Annotated[
        str | None,
        fleet_option(help="The vehicle's name. Without it: the computer's, or that of a recording's folder."),
    ] = None,
    evidence: Annotated[
        Path | None, fleet_option(help="A folder for a still and a clip of each warning or critical alert.")
    ] = None,
    quota_mb: Annotated[
        float | None, fleet_option(help="The most evidence to keep; the oldest goes. Without it, 1024.")
    ] = None,
    blur_passengers: Annotated[
        bool, fleet_option("--blur-passengers", help="In the evidence, blur all but the driver.")
    ] = False,
    state_dir: Annotated[
        Path | None,
        fleet_option(
            help="For what outlasts a restart. Without it: $STATE_DIRECTORY, or ~/.local/state/gazesdk."
        ),
    ] = None,
    *,
    tracking: options.Tracking,
    reading: Reading,
    batch: Batch,
    quiet: options.Quiet = False,
) -> None:
    """Watch a driver for sleep, drowsiness and distraction. A source may also be a .jsonl of `track`."""
    from gazesdk.driver.trip import Outputs

    if not evidence and (blur_passengers or quota_mb is not None):
        raise InputError("--blur-passengers and --quota-mb are for the evidence: give --evidence FOLDER")
    tracking = tracking.for_driver()
    chosen = DriverMonitor(side_or_region(driver_side), forward, settings=settings).settings
    chosen = with_values(chosen, "fleet", vehicle=vehicle)
    chosen = with_values(chosen, "evidence", quota_mb=quota_mb, blur_passengers=blur_passengers or None)
    recorded = read_speed(speed)
    inputs = [settings, objects, recorded.file, *tracking.files.values(), *chosen.files]
    trips = reading.trips(sources)
    if batch.is_wanted(trips, events=events, report=report, video=video, show=show, alarm=alarm):
        assert batch.out_dir
        if recorded.file and len(trips) > 1:
            raise InputError("a CSV file for --speed belongs to one recording: for several, give a constant")
        task = _Recordings(
            # The broker's password has no business on a cluster's workers.
            msgspec.structs.replace(chosen, can=None, mqtt=None),
            tracking.portable(),
            reading,
            batch.out_dir.absolute(),
            objects and objects.absolute(),
            recorded,
            evidence and evidence.absolute(),
        )
        task.run(sources, batch, inputs, quiet)
        return
    watch(
        trips[0],
        DriverMonitor(settings=chosen),
        tracking.open,
        Outputs(events, report, video, show, alarm, evidence, state_dir),
        inputs,
        quiet,
        detector=tracking.detector(objects),
        speed=recorded,
        orientation=Orientation(tracking),
        **reading.keywords,
    )


@dataclass(frozen=True)
class _Recordings:
    """A batch's task. It is pickled, so its paths are absolute."""

    settings: Settings
    tracking: options.Tracking
    reading: Reading
    folder: Path
    objects: Path | None
    speed: RecordedSpeed
    evidence: Path | None

    def run(self, sources: list[str], batch: Batch, inputs: list[Path | None], quiet: bool) -> None:
        from gazesdk.driver.review.index import INDEX_NAME, REPORT_SUFFIX, SUMMARY_SUFFIX, write_index

        paths = [Path(source).resolve() for source in sources]
        refuse_overwriting([*paths, *inputs], [self.folder / INDEX_NAME])
        recipe: dict[str, Any] = {
            "settings": self.settings,
            "objects": self.objects,
            "speed": self.speed.file.absolute() if self.speed.file else self.speed.speeds,
            "evidence": self.evidence and str(self.evidence),
            **self.reading.keywords,
        }
        try:
            batch.run(
                sources,
                self,
                (".events.jsonl", REPORT_SUFFIX, SUMMARY_SUFFIX),
                self.tracking,
                quiet,
                **recipe,
            )
        except typer.Exit:  # some failed or are left, and the index names them
            write_index(self.folder, paths, _warn)
            raise
        write_index(self.folder, paths, _warn)

    def __call__(self, source: str, events: Path, report: Path, summary: Path) -> None:
        from gazesdk.driver.review.index import Summary
        from gazesdk.driver.trip import Outputs

        trip = watch(
            source,
            DriverMonitor(settings=self.settings),
            self.tracking.open,
            Outputs(events, report, evidence=self.evidence, report_folder=self.folder),
            [],
            quiet=True,
            stoppable=False,
            detector=self.tracking.detector(self.objects),
            speed=self.speed,
            orientation=Orientation(self.tracking),
            **self.reading.keywords,
        )
        summary.write_bytes(
            msgspec.json.encode(Summary.of(trip.history, source, trip.events.vehicle, trip.events.trip))
            + b"\n"
        )


def watch(
    source: str | tuple[str, ...],
    monitor: DriverMonitor,
    make_tracker: Callable[[], Tracker],
    outputs: "Outputs",
    inputs: list[Path | None],
    quiet: bool,
    stoppable: bool = True,
    detector: ObjectDetector | None = None,
    speed: RecordedSpeed | None = None,
    orientation: Orientation | None = None,
    **reading: Any,
) -> "Trip":
    """Prints each alert on standard output as it starts, and a summary on standard error."""
    from gazesdk.driver.review.pages import clock
    from gazesdk.driver.trip import Trip
    from gazesdk.io.feed import Feed, Sighting

    written = [outputs.events, outputs.report, outputs.video, outputs.evidence]
    heartbeat, failure = Heartbeat(), None
    with ExitStack() as stack:
        # Until the feed is open, a signal ends even a long build of plans at once.
        feed = Feed(stack, source, make_tracker, **reading)
        stop = stack.enter_context(stop_request(stoppable))
        refuse_overwriting([*feed.files, *inputs], written)
        if detector and feed.is_replay:
            raise InputError(f"{feed.name} holds no pictures, so --objects cannot be used")
        progress = stack.enter_context(progress_bar(quiet or feed.live))
        backlog = WAITING_MESSAGES if outputs.is_real_time(feed.live) else None
        messages = stack.enter_context(Output("standard error", lambda _: None, backlog))

        def warn(message: str) -> None:
            messages.submit(partial(_warn, message))

        advise = cache(warn)

        def announce(event: Event) -> None:
            if event.event == "start" and not quiet:
                when = f"{event.utc:%H:%M:%S} UTC" if event.utc else clock(event.timestamp, 1)
                progress.stop()  # or the line would land in the middle of the bar
                with despite_full_disk():
                    print(f"{when}  {event.kind:<17}  {event.reason}", flush=True)
                progress.start()

        trip = Trip(
            stack, feed, monitor, outputs, stop, warn, announce, detector.detect if detector else None, speed
        )
        try:
            for seen in progress.track(feed, feed.frame_count, description=feed.name):
                if trip.take(seen).problem_cause is Cause.AMBIGUOUS_DRIVER:
                    advise("more than one face could be the driver: give --driver-side")
                if orientation and isinstance(seen, Sighting):
                    orientation.add(seen.result)
                    if advice := orientation.advice():
                        advise(advice)
                heartbeat.beat()
                if stop.is_set():
                    break
        except GazeError as error:
            if trip.history.last is None:
                raise
            failure = error  # raised once the files are in place, so that they keep what was seen
        if trip.history.last is None:
            raise SourceError(f"{feed.name} holds no frames")
        if orientation and (advice := orientation.advice(least=3)):
            advise(advice)
        trip.finish()
        refuse_unfinished(stop.is_set() and not feed.live, failure)
    if trip.publisher and (waiting := trip.publisher.undelivered):
        outbox = trip.publisher.outbox
        fate = f"They are lost: {outbox.problem}" if outbox.problem else f"They wait in {outbox.folder}"
        _warn(f"events that did not reach the MQTT broker: {waiting}. {fate}")
    if failure := failure or trip.failure:
        raise failure
    summary = f"Watched {clock(trip.history.seconds)}. {_in_words(trip.history)}"
    console(quiet).print(summary, *(f"Wrote {path}." for path in written if path), sep="\n")
    return trip


def _warn(message: str) -> None:
    console().print(f"gazesdk: {message}")


def _in_words(history: History) -> str:
    counts = ", ".join(f"{count} {kind}" for kind, count in history.alert_counts.items())
    unseen = "" if history.series["openness"] else " The driver's eyes were never seen."
    return f"Alerts: {counts or 'none'}.{unseen}"


def side_or_region(text: str | None) -> str | list[float] | None:
    if text is None or "," not in text:
        return text
    try:
        return [float(edge) for edge in text.split(",")]
    except ValueError as error:
        raise InputError(f"a region for --driver-side must be X0,Y0,X1,Y1, not {text}") from error
