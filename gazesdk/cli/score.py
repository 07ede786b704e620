"""`gazesdk score`."""

import json
import tempfile
import threading
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
import typer
from rich.console import Console
from rich.table import Column, Table

from gazesdk.cli import options
from gazesdk.cli.monitor import DriverSide, side_or_region, watch
from gazesdk.cli.reading import Reading
from gazesdk.cli.terminal import progress_bar, tidy_termination
from gazesdk.driver import DriverMonitor, Settings
from gazesdk.driver.events import Event
from gazesdk.driver.scoring.due import TOLERANCE, expected_of
from gazesdk.driver.scoring.labels import Recording, read_recordings
from gazesdk.driver.scoring.score import Raised, Score
from gazesdk.driver.speed import RecordedSpeed, read_speed
from gazesdk.errors import InputError, SourceError

if TYPE_CHECKING:
    from gazesdk.batch.jobs import Job


@options.with_groups
def command(
    labels: Annotated[
        Path, typer.Argument(metavar="EVENTS.CSV", help="Columns: file, event, start, end, and driver_side.")
    ],
    driver_side: DriverSide = None,
    forward: Annotated[
        tuple[float, float] | None, typer.Option(metavar="YAW PITCH", help="The road ahead, in degrees.")
    ] = None,
    settings: Annotated[Path | None, typer.Option(help="The monitor's TOML file.")] = None,
    speed: Annotated[
        str | None, typer.Option(metavar="KMH|FILE", help="For recordings with nothing in a speed column.")
    ] = None,
    objects: options.ObjectsFile = None,
    jobs: Annotated[int, typer.Option("--jobs", "-j", min=1, help="How many recordings to run at once.")] = 1,
    as_json: options.AsJson = False,
    *,
    tracking: options.Tracking,
    reading: Reading,
    quiet: options.Quiet = False,
) -> None:
    """Measure the driver monitor on your own labelled videos, or on .jsonl logs of `track`."""
    from gazesdk.batch.jobs import Job, Work

    if reading.join:
        raise InputError("--join cannot be used here: each file has labels of its own")
    given = DriverMonitor(side_or_region(driver_side), forward, settings=settings).settings
    given, usual_speed = msgspec.structs.replace(given, can=None, mqtt=None), read_speed(speed)
    recordings = read_recordings(labels)
    if usual_speed.file and len(recordings) > 1:
        raise InputError("a CSV file for --speed belongs to one recording: for several, use a speed column")
    tasks = [
        _Task(
            *_options_of(recording, labels.parent, given, usual_speed),
            tracking.for_driver().portable(),
            reading,
            objects and objects.absolute(),
        )
        for recording in recordings
    ]
    score = Score()
    with tidy_termination(), tempfile.TemporaryDirectory(prefix="gazesdk-") as folder:
        works = [Work(task, (".jsonl", ".json"), {}) for task in tasks]
        planned = [
            Job(recording.path, Path(folder), work, work.recipe())
            for recording, work in zip(recordings, works, strict=True)
        ]
        _run(planned, jobs, quiet)
        for recording, task, job in zip(recordings, tasks, planned, strict=True):
            _add(score, recording, task, *job.outputs)
    if as_json:
        print(json.dumps(score.to_dict(), indent=2))
    else:
        _show(score.to_dict())


@dataclass(frozen=True)
class _Task:
    """Runs one recording as `gazesdk monitor` would. It is pickled, so its paths are absolute."""

    settings: Settings
    speed: RecordedSpeed
    tracking: options.Tracking
    reading: Reading
    objects: Path | None

    def __call__(self, source: str, events: Path, times: Path) -> None:
        from gazesdk.driver.trip import Outputs

        history = watch(
            source,
            DriverMonitor(settings=self.settings),
            self.tracking.open,
            Outputs(events),
            [],
            quiet=True,
            stoppable=False,
            detector=self.tracking.detector(self.objects),
            speed=self.speed,
            **self.reading.keywords,
        ).history
        assert history.last
        times.write_text(json.dumps([history.last.timestamp, history.seconds, history.watched_seconds]))


def _options_of(
    recording: Recording, folder: Path, settings: Settings, speed: RecordedSpeed
) -> tuple[Settings, RecordedSpeed]:
    """A recording's own cells outrank the command's options."""
    for column, (cell, line) in recording.options.items():
        try:
            if column == "speed":
                speed = read_speed(cell, folder)
            else:
                settings = DriverMonitor(side_or_region(cell), settings=settings).settings
        except InputError as error:
            raise InputError(f"{line}: {error}") from error
    return settings, speed


def _run(jobs: "list[Job]", at_once: int, quiet: bool) -> None:
    """The first failure ends it: a score with a recording left out would mislead."""
    from gazesdk.batch.local import run_here

    with ExitStack() as stack:
        outcomes: Any = ((job, job.run()) for job in jobs)
        if at_once > 1:
            outcomes = stack.enter_context(closing(run_here(jobs, at_once, threading.Event())))
        progress = stack.enter_context(progress_bar(quiet))
        for job, failure in progress.track(outcomes, len(jobs), description="Recordings"):
            if failure:
                raise SourceError(failure if str(job.source) in failure else f"{job.source}: {failure}")


def _add(score: Score, recording: Recording, task: _Task, events: Path, times: Path) -> None:
    last, seconds, watched = json.loads(times.read_text())
    first = last - seconds
    for label in recording.labels:
        if label.start > last + TOLERANCE or label.end < first - TOLERANCE:
            raise InputError(
                f"{label.line}: it is outside {recording.name}, which runs from {first:g} to {last:g} s"
            )
    labels = [
        label._replace(start=max(label.start, first), end=min(label.end, last)) for label in recording.labels
    ]
    raised = [
        Raised(event.timestamp - event.duration, event.timestamp, event.kind, event.cause)
        for event in msgspec.json.Decoder(Event).decode_lines(events.read_bytes())
        if event.duration is not None
    ]
    score.add(recording.name, expected_of(labels, task.settings, task.speed), raised, seconds, watched)


def _show(score: dict[str, Any]) -> None:
    headings = "Due", "Caught", "Recall", "Mean delay", "Worst", "False", "An hour"
    table = Table("Alert", *(Column(heading, justify="right") for heading in headings), box=None)
    forms = {
        "due": "{}",
        "caught": "{}",
        "recall": "{:.0%}",
        "mean_delay": "{:.1f} s",
        "worst_delay": "{:.1f} s",
    }
    forms |= {"false_alerts": "{}", "false_alerts_per_hour": "{:.1f}"}
    for name, row in (*score["kinds"].items(), ("All", score)):
        table.add_row(
            name, *("-" if row[key] is None else form.format(row[key]) for key, form in forms.items())
        )
    Console(markup=False, highlight=False, emoji=False).print(table)
    print(
        f"\nRecordings: {score['recordings']}, {score['hours']:.3g} h. Watched: {score['watched'] or 0:.0%}."
    )
    for miss in score["misses"]:
        print(f"Missed: {miss['file']} at {miss['time']:.1f} s: {miss['kind']}")
    for alert in score["false"]:
        print(f"False: {alert['file']} at {alert['time']:.1f} s: {alert['kind']} ({alert['cause']})")
