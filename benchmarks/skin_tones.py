"""Eye state and gaze by skin tone, by day and in the dark: `python benchmarks/skin_tones.py DATA`.

docs/model-card.md gives the method.
"""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import typer

import gazesdk
from gazesdk.angles import angle_between
from gazesdk.arrays import Pixels
from gazesdk.evaluation import padded
from gazesdk.io.stills import read_image

PADDING = (50, 50, 50, 50)
NIGHT_GAIN, NIGHT_NOISE = 0.15, 2.0
TONES = {"Dark": (0, 35), "Medium": (35, 55), "Light": (55, 101)}  # the cheeks' CIE lightness in the photo
CHEEKS = ((2, 31), (14, 35))  # each lies halfway between these keypoints


class Reading(NamedTuple):
    group: str
    lightness: float
    day: gazesdk.Face
    night: gazesdk.Face | None


def readings(photos: Sequence[tuple[Path, str]]) -> Iterator[Reading]:
    """Of those in which a face is found by day."""
    tracker, rng = gazesdk.Tracker(), np.random.default_rng(0)

    def face_in(image: Pixels) -> gazesdk.Face | None:
        tracker.reset()
        return tracker.infer(image).primary

    for path, group in photos:
        image = padded(read_image(path), PADDING)
        if day := face_in(image):
            dark = NIGHT_GAIN * image + rng.normal(0, NIGHT_NOISE, (*image.shape[:2], 1))
            yield Reading(group, _lightness(image, day), day, face_in(dark.clip(0, 255).astype(np.uint8)))


def _lightness(image: Pixels, face: gazesdk.Face) -> float:
    side = max(round((face.box[2] - face.box[0]) / 10), 1)
    middles = (face.keypoints[list(pair)].mean(axis=0).tolist() for pair in CHEEKS)
    cheeks = np.hstack([cv2.getRectSubPix(image, (side, side), middle) for middle in middles])
    return float(np.median(cv2.cvtColor(cheeks / np.float32(255), cv2.COLOR_BGR2LAB)[..., 0]))


def _shut(own: list[Reading]) -> str:
    day, night = np.mean([(one.day.eyes.closed, bool(one.night and one.night.eyes.closed)) for one in own], 0)
    return f"{len(own)} faces; shut {day:.1%} by day, {night:.1%} in the dark"


def _gaze(own: list[Reading]) -> str:
    by_day = [one for one in own if one.day.gaze.source == "eyes"]
    both = [(one.day.gaze, one.night.gaze) for one in by_day if one.night and one.night.gaze.source == "eyes"]
    moved = np.mean([angle_between((a.yaw, a.pitch), (b.yaw, b.pitch)) for a, b in both])
    return (
        f"gaze for {len(by_day) / len(own):.0%} by day, {len(both) / len(by_day):.0%} of those in the dark, "
        f"where it moves by {moved:.1f}°"
    )


def _by_tone(everyone: list[Reading]) -> dict[str, list[Reading]]:
    return {name: [r for r in everyone if low <= r.lightness < high] for name, (low, high) in TONES.items()}


def main(data: Path) -> None:
    rows = csv.DictReader((data / "fairface" / "labels.csv").read_text().splitlines())
    fairface = list(readings([(data / "fairface" / row["file"], row["race"]) for row in rows]))
    groups = {name: [r for r in fairface if r.group == name] for name in sorted({r.group for r in fairface})}
    for name, own in (_by_tone(fairface) | groups).items():
        print(f"FairFace, {name}: {_shut(own)}; {_gaze(own)}")
    shut = list(readings([(path, "") for path in sorted((data / "eye_state" / "closed").iterdir())]))
    for name, own in _by_tone(shut).items():
        print(f"Eyes that are shut, {name}: {_shut(own)}")


if __name__ == "__main__":
    typer.run(main)
