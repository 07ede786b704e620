"""Imports MobileGaze in float and INT8, and measures speed and the error on the tablet set.

Usage: python benchmarks/export_mobilegaze.py MODEL.onnx TABLET_FOLDER CALIBRATION_IMAGES
"""

import csv
import tempfile
from pathlib import Path

import numpy as np
import typer

import gazesdk
import gazesdk_export
from gazesdk.angles import angle_between
from gazesdk.cli.terminal import console
from gazesdk.io.stills import read_image

TABLET_LENS = (597.8, 597.8, 240.9, 319.0)  # fx, fy, cx, cy


def tablet_angles(engine: Path, files: list[Path]) -> list[tuple[float, float]]:
    """NaN where the eyes gave no answer."""
    height, width = read_image(files[0]).shape[:2]
    tracker = gazesdk.Tracker(engine, camera=gazesdk.Camera(width, height, *TABLET_LENS))
    angles = []
    for path in files:
        tracker.reset()
        face = tracker.infer(read_image(path)).primary
        angles.append(
            (face.gaze.yaw, face.gaze.pitch) if face and face.gaze.source == "eyes" else (np.nan, np.nan)
        )
    return angles


def main(model: Path, tablet: Path, images: Path) -> None:
    labels = list(csv.DictReader((tablet / "labels.csv").read_text().splitlines()))
    files = [tablet / row["file"] for row in labels]
    truth = [(float(row["gaze_yaw"]), float(row["gaze_pitch"])) for row in labels]
    description = gazesdk_export.Description("mobilegaze")
    with tempfile.TemporaryDirectory() as folder:
        fp32, int8 = Path(folder, "fp32.onnx"), Path(folder, "int8.onnx")
        gazesdk_export.import_onnx(model, fp32, description)
        settings = gazesdk_export.Settings("int8", images=images, console=console())
        report = gazesdk_export.import_onnx(model, int8, description, settings)
        print(f"INT8 is {report.rows[1].milliseconds / report.rows[2].milliseconds:.2f}x as fast as fp32")
        angles = {engine.stem: tablet_angles(engine, files) for engine in (fp32, int8)}
    for name, found in angles.items():
        errors = angle_between(found, truth)
        print(f"{name}: {np.nanmean(errors):.2f}° on {np.isfinite(errors).sum()} of {len(errors)} frames")
    unseen = [path.parent != images for path in files]
    apart = angle_between(*angles.values())[unseen]
    print(
        f"Outside the calibration folder, the two are {np.nanmean(apart):.2f}° apart on {len(apart)} frames"
    )


if __name__ == "__main__":
    typer.run(main)
