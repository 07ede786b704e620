"""`gazesdk eval`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import rich
import typer
from rich.table import Table
from rich.text import Text

from gazesdk.cli import options
from gazesdk.cli.terminal import progress_bar
from gazesdk.errors import InputError
from gazesdk.face.tracker import Tracker
from gazesdk.files import refuse_overwriting

if TYPE_CHECKING:
    from gazesdk.evaluation import Score


def command(
    folder: options.Labelled,
    heat_map: Annotated[Path | None, typer.Option(help="A picture to write, of error by direction.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    pad: options.Pad = (0, 0, 0, 0),
    engine: options.Engine = None,
    device: options.Device = None,
    camera: options.CameraFile = None,
    calibration: options.CalibrationFile = None,
    min_confidence: options.MinConfidence = 0.5,
) -> None:
    """Score an engine on images labelled with file, gaze_yaw, gaze_pitch and, if you like, subject."""
    from gazesdk.evaluation import by_person, errors_of, run_trial, score
    from gazesdk.io.heat_map import heat_map as draw_heat_map
    from gazesdk.io.labels import read_labels
    from gazesdk.io.pictures import check_image_name, write_image

    labels = read_labels(folder)
    if heat_map:
        check_image_name(heat_map)
        refuse_overwriting([label.image for label in labels], [heat_map])
    tracker = Tracker(
        engine, device=device, camera=camera, calibration=calibration, min_confidence=min_confidence
    )
    with progress_bar() as progress:
        trials = [run_trial(tracker, label, pad) for label in progress.track(labels, description=str(folder))]
    answered, errors = errors_of(trials)
    if not answered:
        raise InputError(
            f"no image in {folder} shows a face with readable eyes; if they are cut tight, use --pad"
        )

    overall, people = score(trials), {name: score(own) for name, own in by_person(trials).items()}
    if as_json:
        print(
            json.dumps(overall._asdict() | {"people": {name: own._asdict() for name, own in people.items()}})
        )
    else:
        rich.print(_table([*people.items(), ("All", overall)]))
    if heat_map:
        write_image(heat_map, draw_heat_map(np.array([trial.label.target for trial in answered]), errors))


def _table(rows: "list[tuple[str, Score]]") -> Table:
    table = Table("Person", box=None)
    for heading in ("Images", "Answered", "Mean", "Median", "90%", "95%", "Within sigma"):
        table.add_column(heading, justify="right")
    for name, (images, answered, *errors, within_sigma) in rows:
        degrees = ("-" if error is None else f"{error:.2f}°" for error in errors)
        share = "-" if within_sigma is None else f"{within_sigma:.0%}"
        table.add_row(Text(name), str(images), f"{answered:.1%}", *degrees, share)
    return table
