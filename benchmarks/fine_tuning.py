"""Fine-tunes on 50 of the tablet's frames, and scores the rest: `python benchmarks/fine_tuning.py DATA`."""

import tempfile
import time
from functools import partial
from pathlib import Path

import accuracy
import numpy as np
import typer

from gazesdk import Tracker
from gazesdk.cli import main as gazesdk
from gazesdk.evaluation import run_trial, score
from gazesdk.io.labels import read_labels
from gazesdk.io.stills import read_image

TIMED_ROUNDS, TIMED_FRAMES = 10, 100


def frame_times(trackers: list[Tracker], picture: Path) -> list[float]:
    """Milliseconds of CPU time for a followed face. They take turns, so that other load slows all alike."""
    frame, times = read_image(picture), np.zeros((TIMED_ROUNDS, len(trackers)))
    for row in times:
        for index, tracker in enumerate(trackers):
            start = time.process_time()
            for _ in range(TIMED_FRAMES):
                tracker.infer(frame)
            row[index] = time.process_time() - start
    return [1000 * float(seconds) / TIMED_FRAMES for seconds in np.median(times, axis=0)]


def main(data: Path) -> None:
    labels = read_labels(data.resolve() / "tablet")
    learnt, held_out = (
        [one for one in labels if one.image.parent.name == part] for part in ("test", "calibration")
    )
    with tempfile.TemporaryDirectory() as folder:
        rows = [f'"{image}",{yaw},{pitch}' for image, (yaw, pitch), _ in learnt]
        Path(folder, "labels.csv").write_text("\n".join(["file,gaze_yaw,gaze_pitch", *rows]))
        tuned = Path(folder, "tuned.onnx")
        if status := gazesdk(["train", "eyes", folder, "-o", str(tuned)]):
            raise typer.Exit(status)
        times = frame_times([Tracker(), Tracker(tuned)], learnt[0].image)
        for engine, milliseconds in zip((None, tuned), times, strict=True):
            tracker, new_tracker = Tracker(engine), partial(Tracker, engine)
            tablet = score([run_trial(tracker, label) for label in held_out])
            print(f"{'tuned' if engine else 'bundled'}: {milliseconds:.3f} ms a frame")
            print(f"  tablet: {tablet.mean:.2f}° with {tablet.answered:.0%} of {tablet.images} answered")
            for measure in (accuracy.columbia, accuracy.eye_state):
                print(f"  {measure.__name__}: {next(measure(data, new_tracker))}", flush=True)


if __name__ == "__main__":
    typer.run(main)
