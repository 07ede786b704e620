"""Scores the monitor on labelled clips and spoilt copies: `python benchmarks/monitor_score.py EVENTS.CSV`."""

import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, NamedTuple

import cv2
import numpy as np
import typer

import gazesdk
from gazesdk.arrays import Pixels
from gazesdk.io import open_source
from gazesdk.io.logs import open_log

NOISE_LEVELS, DIM_GAIN = 4, 0.3
OTHER_SIDE = {"image_left": "image_right", "image_right": "image_left"}


class Copy(NamedTuple):
    spoil: Callable[[Pixels], cv2.typing.MatLike] = np.asarray
    mirrored: bool = False
    most_rate: float = np.inf  # frames a second


def grey_and_noisy(image: Pixels) -> cv2.typing.MatLike:
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    noise = cv2.randn(np.empty(grey.shape, np.int16), np.zeros(1), np.full(1, float(NOISE_LEVELS)))
    return cv2.add(grey, noise, dtype=cv2.CV_8U)


COPIES = {
    "plain": Copy(),
    "grey": Copy(grey_and_noisy),
    "dim": Copy(lambda image: cv2.convertScaleAbs(image, alpha=DIM_GAIN)),
    "mirrored": Copy(lambda image: image[:, ::-1], mirrored=True),
    "slow": Copy(most_rate=10),
}


def track(clip: Path, copy: Copy, log: Path) -> None:
    tracker, kept = gazesdk.Tracker(hands=True), 0
    with open_source(clip) as frames, open_log(log) as write:
        for frame in frames:
            assert frame.timestamp is not None
            if frame.timestamp >= kept / copy.most_rate - 1e-6:
                kept += 1
                write(frame, tracker.infer(np.asarray(copy.spoil(frame.image)), frame.timestamp))


def scored(events: Path, copy: Copy, folder: Path) -> str:
    rows = list(csv.DictReader(events.read_text().splitlines()))
    for name in dict.fromkeys(row["file"] for row in rows):
        track(events.parent / name, copy, folder / f"{name}.jsonl")
    with (folder / events.name).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        for row in rows:
            side = OTHER_SIDE.get(row["driver_side"]) if copy.mirrored else None
            writer.writerow(row | {"file": f"{row['file']}.jsonl", "driver_side": side or row["driver_side"]})
    command = sys.executable, "-m", "gazesdk", "score", str(folder / events.name), "--json", "--quiet"
    score = json.loads(subprocess.check_output(command))
    lines = [f"{score['caught']} of {score['due']} caught, at most {score['worst_delay']:.1f} s late"]
    return "\n  ".join(lines + [f"{kind}: {one}" for kind in ("misses", "false") for one in score[kind]])


def main(
    events: Path,
    names: Annotated[list[str] | None, typer.Argument(help=f"Of {', '.join(COPIES)}; else all.")] = None,
    keep: Annotated[Path | None, typer.Option(help="A folder to keep the track logs in.")] = None,
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or COPIES:
            cv2.setRNGSeed(0)
            folder = (keep or Path(scratch)) / name
            folder.mkdir(parents=True, exist_ok=True)
            print(f"{name}: {scored(events, COPIES[name], folder)}", flush=True)


if __name__ == "__main__":
    typer.run(main)
