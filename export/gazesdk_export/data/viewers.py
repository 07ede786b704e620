"""Renders people who look at a target, for the sector networks to learn from and to be measured on."""

import csv
import math
from pathlib import Path

import cv2
import numpy as np
from rich.progress import track

from gazesdk.files import atomic_path
from gazesdk_export.render.person import sample_person
from gazesdk_export.render.portrait import render_portrait
from gazesdk_export.render.pose import angles
from gazesdk_export.render.rig import load_rig

SHOTS = 6  # of each person
SIDE = 208
EYES_APART = 48  # pixels, for eyes 63 mm apart
ROLL = 6.0  # its deviation, in degrees


def render_viewers(
    facekit: Path, out: Path, count: int, seed: int, turns: tuple[float, float], glance: float
) -> None:
    """Writes pictures and their labels.csv.

    The target lies in any direction, between the two `turns` degrees from the camera. The head points up to
    `glance` degrees of yaw and of pitch away from it.
    """
    rig, rows = load_rig(facekit), []
    out.mkdir(parents=True, exist_ok=True)
    for number in track(range(count), description="Rendering"):
        if number % SHOTS == 0:
            rng = np.random.default_rng([seed, number])
            person = sample_person(rig, rng)
        turn, bearing = math.radians(rng.uniform(*turns)), rng.uniform(0, math.tau)
        gaze = angles(np.array([math.cos(bearing), math.sin(bearing), 1 / math.tan(turn)]))
        yaw, pitch = gaze + rng.uniform(-glance, glance, 2)
        distance = rng.uniform(1000, 6000)
        image, _ = render_portrait(
            rig,
            person,
            size=(SIDE, SIDE),
            focal=EYES_APART * distance / 63,
            position=(30 * math.sin(math.radians(yaw)), -15 - 30 * math.sin(math.radians(pitch)), distance),
            head=(yaw, pitch, rng.normal(0, ROLL)),
            gaze=gaze,
            jaw=rng.uniform(0, 0.4) if rng.random() < 0.25 else 0,
        )
        name = f"{number:05}.jpg"
        cv2.imwrite(str(out / name), image)
        rows.append([name, f"{seed}-{number // SHOTS}", *np.round([*gaze, yaw, pitch], 2)])
    with atomic_path(out / "labels.csv") as partial, partial.open("w", newline="") as labels:
        csv.writer(labels).writerows(
            [["file", "subject", "gaze_yaw", "gaze_pitch", "head_yaw", "head_pitch"], *rows]
        )
