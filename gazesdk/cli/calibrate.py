"""`gazesdk calibrate`."""

from pathlib import Path
from typing import Annotated

import typer

from gazesdk.calibration import calibrate
from gazesdk.cli import options
from gazesdk.cli.terminal import console, progress_bar, tidy_termination
from gazesdk.errors import InputError
from gazesdk.files import refuse_overwriting
from gazesdk.screen import Screen
from gazesdk.tracking.tracker import Tracker


def command(
    folder: options.Labelled,
    out: Annotated[Path, typer.Option("--out", "-o", help="The calibration file to write.")],
    screen: Annotated[
        tuple[float, float, float] | None,
        typer.Option(
            metavar="WIDTH HEIGHT GAP",
            help="Millimetres of a screen centred below the camera; targets are then screen_x and screen_y.",
        ),
    ] = None,
    pad: options.Pad = (0, 0, 0, 0),
    engine: options.Engine = None,
    device: options.Device = None,
    camera: options.CameraFile = None,
    min_confidence: options.MinConfidence = 0.5,
) -> None:
    """Fit one person's correction from images labelled with file, gaze_yaw and gaze_pitch."""
    from gazesdk.evaluation import run_trial
    from gazesdk.io.labels import ANGLE_COLUMNS, SCREEN_COLUMNS, labels_file, read_labels

    plane = Screen.below_camera(*screen) if screen else None
    labels = read_labels(folder, SCREEN_COLUMNS if plane else ANGLE_COLUMNS)
    if len(people := {label.person for label in labels}) > 1:
        raise InputError(f"{labels_file(folder)} names {len(people)} people, but a calibration is for one")
    refuse_overwriting([labels_file(folder), engine, camera, *(label.image for label in labels)], [out])
    tracker = Tracker(engine, device=device, camera=camera, min_confidence=min_confidence)
    with progress_bar() as progress:
        trials = [run_trial(tracker, label, pad) for label in progress.track(labels, description=str(folder))]
    fitted = calibrate(
        (face, plane.point(*label.target) if plane else label.target) for label, face in trials
    )
    with tidy_termination():
        fitted.save(out)
    used = [trial.label.target for trial in trials if trial.answer]
    console().print(f"Wrote {out}. Images used: {len(used)} of {len(trials)}. Targets: {len(set(used))}.")
