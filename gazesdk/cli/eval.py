"""`gazesdk eval`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import rich
import typer
from rich.table import Table
from rich.text import Text

from gazesdk.camera import Camera
from gazesdk.cli import options
from gazesdk.cli.terminal import progress_bar
from gazesdk.cli.train.shared import Direct
from gazesdk.errors import InputError
from gazesdk.files import refuse_overwriting
from gazesdk.tracking.tracker import Tracker

if TYPE_CHECKING:
    from gazesdk.evaluation import Score

MAX_PEOPLE = 60  # rows in the table; the JSON has everyone
RANGE_TITLES = {"front_180": "Front 180°", "front_facing": "Front facing"}


def command(
    folder: Annotated[Path, typer.Argument(help="A data set's folder, or one of its label files.")],
    split: Annotated[
        str | None, typer.Option(help="One of the set's own splits, or all. By default test, if it has one.")
    ] = None,
    layout: Annotated[str | None, typer.Option(help="By default it is recognised from the files.")] = None,
    heat_map: Annotated[Path | None, typer.Option(help="A picture to write, of error by direction.")] = None,
    low_error: Annotated[
        float, typer.Option(min=0, max=180, help="Degrees under which a cell of the heat map counts as low.")
    ] = 5.0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    direct: Direct = None,
    pad: options.Pad = (0, 0, 0, 0),
    engine: options.Engine = None,
    device: options.Device = None,
    camera: options.CameraFile = None,
    calibration: options.CalibrationFile = None,
    min_confidence: options.MinConfidence = 0.5,
) -> None:
    """Score an engine on a gaze data set, or on images listed in a labels.csv."""
    from gazesdk.angles import angle_between
    from gazesdk.datasets import open_dataset
    from gazesdk.datasets.feeding import Feeder
    from gazesdk.datasets.framing import Framing
    from gazesdk.evaluation import YAW_RANGES, score_errors
    from gazesdk.io.heat_map import heat_map as draw_heat_map
    from gazesdk.io.heat_map import low_error_share
    from gazesdk.io.pictures import check_image_name, write_image

    if direct and calibration:
        raise InputError("--direct uses no tracker, so it takes no --calibration")
    lens = Camera.load(camera) if camera else None
    framing = Framing(pad, min_confidence, lens, False if calibration else direct)
    if heat_map:
        check_image_name(heat_map)
    tracker = Tracker(
        engine, device=device, camera=lens, calibration=calibration, min_confidence=min_confidence
    )
    feeder, data = Feeder(tracker, engine, device, framing), open_dataset(folder, layout)
    if heat_map and heat_map.exists():
        refuse_overwriting((Path(sample.file) for sample in data), [heat_map])
    split = split or ("test" if "test" in data.splits.names else "all")
    data = data if split == "all" else data.split(split)

    answers, fed_whole = np.empty((len(data), 3)), 0
    with progress_bar() as progress:
        for reply in progress.track(feeder.replies(data), len(data), description=str(folder)):
            answers[reply.row] = reply.gaze
            fed_whole += reply.direct
    errors, sigmas = angle_between(answers[:, :2], data.angles), answers[:, 2]
    if np.isnan(errors).all():
        raise InputError(
            f"no image in {folder} shows a face with readable eyes; if they are cut tight, use --pad"
        )

    overall, share = score_errors(errors, sigmas), low_error_share(data.angles, errors, low_error)
    by_range = {name: np.abs(data.angles[:, 0]) <= yaw for name, yaw in YAW_RANGES.items()}
    ranges = {name: score_errors(errors[own], sigmas[own]) for name, own in by_range.items()}
    people = {
        name: score_errors(errors[own], sigmas[own]) for name, own in data.people.groups().items() if name
    }
    if as_json:
        report = {"layout": data.layout, "split": split, "direct": fed_whole, "low_error_share": share}
        parts = {name: own._asdict() for name, own in ranges.items()}
        parts["people"] = {name: own._asdict() for name, own in people.items()}
        print(json.dumps(overall._asdict() | report | parts))
    else:
        rows = [*(people.items() if len(people) <= MAX_PEOPLE else ()), ("All (360°)", overall)]
        print(
            f"Layout: {data.layout}. Split: {split}. Fed whole, with no tracker: {fed_whole} of {len(data)}."
        )
        rich.print(_table([*rows, *((RANGE_TITLES[name], own) for name, own in ranges.items())]))
        print(f"Cells of the heat map under {low_error:g}°: {share:.1%}")
    if heat_map:
        write_image(heat_map, draw_heat_map(data.angles, errors))


def _table(rows: "list[tuple[str, Score]]") -> Table:
    table = Table("", box=None)
    for heading in ("Images", "Answered", "Mean", "Median", "90%", "95%", "In sigma"):
        table.add_column(heading, justify="right")
    for name, (images, answered, *errors, within_sigma) in rows:
        degrees = ("-" if error is None else f"{error:.2f}°" for error in errors)
        share = "-" if within_sigma is None else f"{within_sigma:.0%}"
        table.add_row(Text(name), str(images), f"{answered:.1%}", *degrees, share)
    return table
