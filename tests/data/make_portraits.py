"""Renders the portraits beside this file: `python tests/data/make_portraits.py ICT-FaceKit`."""

import csv
import sys
from pathlib import Path

import cv2
import numpy as np

from gazesdk_export.render.person import sample_person
from gazesdk_export.render.portrait import render_portrait
from gazesdk_export.render.rig import load_rig

SEED = 20_270_102  # no training set uses it
SHOTS = {
    "ahead": {},
    "left": {"gaze": (-30, 0)},
    "right": {"gaze": (30, 0)},
    "up": {"gaze": (0, 15)},
    "down": {"gaze": (0, -30)},
    "head_left": {"head": (-25, 0, 0)},
    "head_right": {"head": (25, 0, 0)},
    "head_down": {"head": (0, -20, 0), "gaze": (0, -40)},
    "shut": {"closure": 1},
    "wink": {"closure": (1, 0)},
    "yawn": {"jaw": 1},
}

rig, folder = load_rig(Path(sys.argv[1])), Path(__file__).with_name("portraits")
folder.mkdir(exist_ok=True)
with (folder / "labels.csv").open("w", newline="") as labels:
    rows = csv.writer(labels, lineterminator="\n")
    rows.writerow(["file", "subject", "gaze_yaw", "gaze_pitch"])
    for subject in "abc":
        person = sample_person(rig, np.random.default_rng([SEED, ord(subject)]))
        for name, shot in SHOTS.items():
            image, _ = render_portrait(
                rig, person, size=(288, 320), focal=640, position=(0, -10, 600), **shot
            )
            cv2.imwrite(str(folder / f"{subject}_{name}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 85])
            if name != "shut":
                rows.writerow([f"{subject}_{name}.jpg", subject, *shot.get("gaze", (0, 0))])
