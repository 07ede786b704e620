"""Renders the pictures in `viewers`: `python tests/data/make_viewers.py ICT-FaceKit`."""

import sys
from pathlib import Path

import cv2
import numpy as np

from gazesdk_export.render.person import sample_person
from gazesdk_export.render.portrait import render_portrait
from gazesdk_export.render.pose import angles
from gazesdk_export.render.rig import load_rig

SEED = 20_270_106  # no training set uses it
rig, folder = load_rig(Path(sys.argv[1])), Path(__file__).with_name("viewers")
folder.mkdir(exist_ok=True)


def write(name, person, direction, side, distance, focal):
    """The point between the eyes is in the middle of the picture."""
    who = sample_person(rig, np.random.default_rng([SEED, person]))
    shot = {"head": (*direction, 0), "gaze": direction, "position": (0, 0, distance)}
    image, _ = render_portrait(rig, who, size=(side, side), focal=focal, **shot)
    cv2.imwrite(str(folder / f"{name}.jpg"), image, [cv2.IMWRITE_JPEG_QUALITY, 85])


for sector in range(12):  # 40 degrees from the camera, each by another person
    bearing = np.radians(30 * sector)
    toward = np.array([np.cos(bearing), np.sin(bearing), 1 / np.tan(np.radians(40))])
    write(f"sector_{sector}", sector, angles(toward), 224, 3000, 2200)
for degrees in (30, 45, 55):
    write(f"above_{degrees}", 20, (0, -degrees), 224, 3000, 2200)
write("profile", 21, (75, 0), 224, 3000, 2200)
for camera, yaw in (("left", 45), ("right", 15)):  # one moment, from two cameras 30 degrees apart
    write(f"room_{camera}", 22, (yaw, 0), 160, 3000, 1400)
