"""`gazesdk monitor`."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from gazesdk.cli import options
from gazesdk.cli.batches import Batch
from gazesdk.cli.terminal import console, progress_bar, refuse_unfinished, stop_request
from gazesdk.device.systemd import Heartbeat
from gazesdk.driver import DriverMonitor
from gazesdk.driver.events import Event
from gazesdk.driver.history import History
from gazesdk.driver.seat import AMBIGUOUS
from gazesdk.errors import GazeError, InputError, SourceError
from gazesdk.files import despite_full_disk, refuse_overwriting
from gazesdk.scene import ObjectDetector
from gazesdk.tracking.tracker import Tracker

if TYPE_CHECKING:
    from gazesdk.driver.trip import Outputs

SIDE_HELP = "image_left, image_right, centre, or a region X0,Y0,X1,Y1. Left-hand drive is image_right."


@options.with_groups
def command(
    sources: options.SourceNames,
    driver_side: Annotated[str | None, typer.Option(metavar="SIDE", help=SIDE_HELP)] = None,
    forward: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="YAW PITCH", help="The road ahead, in degrees. Without it, it is learned."),
    ] = None,
    settings: Annotated[
        Path | None, typer.Option(help="A TOML file: thresholds, zones, CAN and MQTT.")
    ] = None,
    events: Annotated[Path | None, typer.Option(help="A JSON Lines file to append each alert to.")] = None,
    report: Annotated[Path | None, typer.Option(help="An .html report to write at the end.")] = None,
    video: Annotated[Path | None, typer.Option(help="A video to write, with the alerts drawn.")] = None,
    show: Annotated[bool, typer.Option("--show", help="Show the picture in a window. Q stops.")] = False,
    alarm: Annotated[bool, typer.Option("--alarm", help="Sound an alarm.")] = False,
    objects: options.ObjectsFile = None,
    *,
    tracking: options.Tracking,
    batch: Batch,
    quiet: options.Quiet = False,
) -> None:
    """Watch a driver for sleep, drowsiness and distraction. A source may also be a .jsonl of `track`."""
    from gazesdk.driver.trip import Outputs

    side = _side_or_region(driver_side)
    monitor = DriverMonitor(side, forward, settings=settings)
    outputs = Outputs(events, report, video, show, alarm)
    if batch.is_wanted(sources, **vars(outputs)):
        chosen: dict[str, Any] = {
            "driver_side": side,
            "forward": forward,
            "settings": settings and settings.absolute(),
        }
        objects = objects and objects.absolute()
        task = partial(_watch_recording, partial(DriverMonitor, **chosen), tracking.portable(), objects)
        batch.run(sources, task, (".events.jsonl", ".html"), tracking, quiet, objects=objects, **chosen)
        return
    can, mqtt = monitor.settings.can, monitor.settings.mqtt
    named = filter(None, [can.dbc if can else None, mqtt.ca_file if mqtt else None])
    inputs = [settings, objects, *tracking.files.values(), *map(Path, named)]
    watch(
        sources[0],
        monitor,
        tracking.open,
        outputs,
        inputs,
        quiet,
        detector=tracking.detector(objects),
    )


def _watch_recording(
    make_monitor: Callable[[], DriverMonitor],
    tracking: options.Tracking,
    objects: Path | None,
    source: str,
    *written: Path,
) -> None:
    from gazesdk.driver.trip import Outputs

    events, report = written
    detector = tracking.detector(objects)
    watch(
        source,
        make_monitor(),
        tracking.open,
        Outputs(events, report),
        [],
        quiet=True,
        stoppable=False,
        detector=detector,
    )


def watch(
    source: str,
    monitor: DriverMonitor,
    make_tracker: Callable[[], Tracker],
    outputs: "Outputs",
    inputs: list[Path | None],
    quiet: bool,
    stoppable: bool = True,
    detector: ObjectDetector | None = None,
) -> None:
    """Prints each alert on standard output as it starts, and a summary on standard error."""
    from gazesdk.driver.report import clock
    from gazesdk.driver.trip import Trip
    from gazesdk.io.feed import Feed

    written = [outputs.events, outputs.report, outputs.video]
    warn_once, heartbeat, failure = cache(_warn), Heartbeat(), None
    with ExitStack() as stack:
        # Until the feed is open, a signal ends even a long build of plans at once.
        feed = Feed(stack, source, make_tracker)
        stop = stack.enter_context(stop_request(stoppable))
        refuse_overwriting([*feed.files, *inputs], written)
        if detector and feed.is_replay:
            raise InputError(f"{feed.name} holds no pictures, so --objects cannot be used")
        trip = Trip(stack, feed, monitor, outputs, stop, warn_once, detector.detect if detector else None)
        progress = stack.enter_context(progress_bar(quiet or feed.live))

        def announce(event: Event) -> None:
            if event.event == "start" and not quiet:
                when = f"{event.utc:%H:%M:%S} UTC" if event.utc else clock(event.timestamp, 1)
                progress.stop()  # or the line would land in the middle of the bar
                with despite_full_disk():
                    print(f"{when}  {event.kind:<17}  {event.reason}", flush=True)
                progress.start()

        trip.listeners.append(announce)
        try:
            for seen in progress.track(feed, feed.frame_count, description=feed.name):
                if trip.take(seen).problem is AMBIGUOUS:
                    warn_once("more than one face could be the driver: give --driver-side")
                heartbeat.beat()
                if stop.is_set():
                    break
        except GazeError as error:
            if trip.history.last is None:
                raise
            failure = error  # raised once the files are in place, so that they keep what was seen
        if trip.history.last is None:
            raise SourceError(f"{feed.name} holds no frames")
        trip.finish()
        refuse_unfinished(stop.is_set() and not feed.live, failure)
    if trip.publisher and trip.publisher.undelivered:
        warn_once(f"events that did not reach the MQTT broker: {trip.publisher.undelivered}")
    if failure := failure or trip.failure:
        raise failure
    summary = f"Watched {clock(trip.history.seconds)}. {_in_words(trip.history)}"
    console(quiet).print(summary, *(f"Wrote {path}." for path in written if path), sep="\n")


def _warn(message: str) -> None:
    with despite_full_disk():
        console().print(f"gazesdk: {message}")


def _in_words(history: History) -> str:
    counts = ", ".join(f"{count} {kind}" for kind, count in history.alert_counts.items())
    unseen = "" if history.series["openness"] else " The driver's eyes were never seen."
    return f"Alerts: {counts or 'none'}.{unseen}"


def _side_or_region(text: str | None) -> str | list[float] | None:
    if text is None or "," not in text:
        return text
    try:
        return [float(edge) for edge in text.split(",")]
    except ValueError as error:
        raise InputError(f"a region for --driver-side must be X0,Y0,X1,Y1, not {text}") from error
