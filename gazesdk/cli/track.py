"""`gazesdk track`."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from gazesdk.cli import options
from gazesdk.cli.batches import PANEL, Batch
from gazesdk.cli.orientation import Orientation
from gazesdk.cli.reading import Reading
from gazesdk.cli.terminal import console, progress_bar, refuse_unfinished, stop_request
from gazesdk.errors import GazeError, InputError
from gazesdk.files import refuse_overwriting
from gazesdk.result import Face, Result
from gazesdk.scene import Observer


@options.with_groups
def command(
    sources: options.SourceNames,
    out: Annotated[
        Path | None, typer.Option("--out", "-o", help="A .jsonl or .csv file, or - for standard output.")
    ] = None,
    annotated: Annotated[
        Path | None,
        typer.Option(
            "--annotated", "--video", help="A video, image or folder to write, with the gaze drawn."
        ),
    ] = None,
    objects: options.ObjectsFile = None,
    *,
    tracking: options.Tracking,
    reading: Reading,
    batch: Batch,
    csv: Annotated[
        bool, typer.Option("--csv", help="Write CSV there, not JSON Lines.", rich_help_panel=PANEL)
    ] = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure each person's gaze, head pose and eye state in every frame."""
    if objects and (csv or (out and out.suffix.lower() == ".csv")):
        raise InputError("CSV has no place for targets: with --objects, write a .jsonl file")
    trips = reading.trips(sources)
    if batch.is_wanted(trips, out=out, annotated=annotated):
        objects = objects and objects.absolute()
        run = partial(_track, tracking.portable(), reading, objects=objects)
        suffixes = (".csv" if csv else ".jsonl",)
        batch.run(trips, run, suffixes, tracking, quiet, objects=objects, **reading.keywords)
    elif csv:
        raise InputError("--csv goes with --out-dir; for one source, end --out in .csv")
    else:
        _track(tracking, reading, trips[0], out, annotated, quiet, stoppable=True, objects=objects)


def _track(
    tracking: options.Tracking,
    reading: Reading,
    source: str | tuple[str, ...],
    out: Path | None,
    annotated: Path | None = None,
    quiet: bool = True,
    stoppable: bool = False,
    objects: Path | None = None,
) -> None:
    from gazesdk.io import draw, open_source
    from gazesdk.io.logs import open_log
    from gazesdk.io.outputs import Independent
    from gazesdk.io.pictures import open_pictures

    tracker, observer = tracking.open(), Observer()
    detector = tracking.detector(objects)
    with_cones = bool(objects or tracking.min_face or tracking.people)
    summary, failure = _Summary(Orientation(tracking)), None
    with ExitStack() as stack:
        frames = stack.enter_context(open_source(source, **reading.keywords))
        stop = stack.enter_context(stop_request(stoppable))  # outlasts the outputs, which close undisturbed
        refuse_overwriting([*frames.files, objects, *tracking.files.values()], [out, annotated])
        log = stack.enter_context(Independent(open_log(out))) if out else None
        pictures = stack.enter_context(Independent(open_pictures(annotated, frames))) if annotated else None
        outputs = [output for output in (log, pictures) if output]
        progress = stack.enter_context(progress_bar(quiet))
        try:
            for frame in progress.track(frames, frames.frame_count, description=frames.name):
                if frames.stills:
                    tracker.reset()
                    observer.reset()
                upright = tracker.frame_format.upright(frame.image)
                things = detector.detect(upright) if detector else []
                result = tracker.infer(frame.image, frame.timestamp, objects=things)
                if with_cones:
                    result = observer.update(result, things)
                if log:
                    log.write(frame, result)
                if pictures and not pictures.failure:
                    pictures.write(frame, draw(upright, result))
                summary.add(result)
                if stop.is_set() or (outputs and all(output.failure for output in outputs)):
                    break
        except GazeError as error:
            if not summary.frames:
                raise
            failure = error  # raised once the files are in place, so that they keep what was measured
        refuse_unfinished(stop.is_set() and not frames.live, failure)
    if failures := [error for error in (failure, *(output.failure for output in outputs)) if error]:
        raise failures[0] if len(failures) == 1 else GazeError("; ".join(map(str, failures)))
    written = [f"Wrote {path}." for path in (out, annotated) if path and str(path) != "-"]
    console(quiet).print(*summary.lines(), *written, sep="\n")


@dataclass
class _Summary:
    orientation: Orientation
    started: float = field(default_factory=time.perf_counter)
    frames: int = 0
    with_faces: int = 0
    with_skipped: int = 0
    newest_id: int = -1
    last_faces: tuple[Face, ...] = ()

    def add(self, result: Result) -> None:
        self.frames += 1
        self.orientation.add(result)
        self.with_faces += bool(result.faces)
        self.with_skipped += bool(result.skipped)
        self.newest_id = max([self.newest_id, *(face.id for face in result.faces)])
        self.last_faces = result.faces

    def lines(self) -> list[str]:
        if self.frames == 1:
            lines = [_in_words(face) for face in self.last_faces] or ["No face found."]
        else:
            seconds = time.perf_counter() - self.started
            lines = [
                f"{self.frames} frames in {seconds:.1f} s ({self.frames / seconds:.0f} a second). "
                f"Frames with a face: {self.with_faces}. Faces followed: {self.newest_id + 1}."
            ]
        if self.with_skipped:
            lines.append(f"Frames with more faces than --max-faces: {self.with_skipped}.")
        if advice := self.orientation.advice(least=1):
            lines.append(f"{advice[0].upper()}{advice[1:]}.")
        return lines


def _in_words(face: Face) -> str:
    gaze, head = face.gaze, face.head
    return (
        f"Face {face.id}: gaze yaw {gaze.yaw:+.1f}°, pitch {gaze.pitch:+.1f}° (from the {gaze.source}); "
        f"head yaw {head.yaw:+.1f}°, pitch {head.pitch:+.1f}°{'; eyes shut' if face.eyes.closed else ''}"
    )
