"""What a clip engine gains from earlier frames: `python benchmarks/clip_length.py ENGINE RENDERS`.

The last frame of each test clip goes through `Tracker` after the others, and again alone.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import typer

from gazesdk import Tracker
from gazesdk.angles import angle_between
from gazesdk.arrays import Pixels
from gazesdk.datasets import open_dataset
from gazesdk.evaluation import padded

MARGIN = 40  # pixels; the detector needs some room round a head
# The deviation of each camera's noise in levels, and the share of its frames that movement smears.
CAMERAS = {"clean": (0, 0), "noisy": (8, 0), "shaking": (0, 1 / 3)}
SMEAR = (13, 5)  # pixels


def last_gaze(tracker: Tracker, frames: Sequence[Pixels]) -> tuple[float, float]:
    tracker.reset()
    face = [tracker.infer(frame) for frame in frames][-1].primary
    return (face.gaze.yaw, face.gaze.pitch) if face else (np.nan, np.nan)


def main(engine: Path, renders: Path, people: bool = False) -> None:
    cv2.setNumThreads(1)
    tracker = Tracker(engine, people=people)
    data, rng = open_dataset(renders, split="test"), np.random.default_rng(0)
    for name, (noise, smeared) in CAMERAS.items():
        errors = []
        for clip in data.clips():
            clean = [padded(data[row].load(), (MARGIN,) * 4) for row in clip]
            clean = [np.asarray(cv2.blur(one, SMEAR)) if rng.random() < smeared else one for one in clean]
            frames = [rng.normal(frame, noise).clip(0, 255).astype(np.uint8) for frame in clean]
            gazes = [last_gaze(tracker, shown) for shown in (frames, frames[-1:])]
            errors.append(angle_between(gazes, data.angles[clip[-1]]))
        answered = np.array([pair for pair in errors if np.isfinite(pair).all()])
        (whole, single), gains = answered.mean(axis=0), np.diff(answered)
        print(
            f"{name}: {whole:.2f}° in a clip, {single:.2f}° alone, on {len(answered)} of "
            f"{len(errors)} clips; the gain is {gains.mean():.2f}° ± {gains.std() / len(gains) ** 0.5:.2f}"
        )


if __name__ == "__main__":
    typer.run(main)
