"""Prints what people look at in 3-D: `python examples/two_cameras.py RIG.json FIRST SECOND DETECTOR.onnx`.

FIRST and SECOND are videos that start together. RIG.json lists each camera as OpenCV calibrated it:
[{"camera": {"width": ..., "height": ..., "fx": ..., "fy": ..., "cx": ..., "cy": ...},
  "rotation": 3x3, "translation": [x, y, z] in millimetres}, ...]
"""

import json
import sys
from pathlib import Path

import gazesdk
from gazesdk.io import open_source
from gazesdk.scene import ObjectDetector, Observer, PlacedCamera, Room

rig, first, second, model = sys.argv[1:]
cameras = [
    PlacedCamera(gazesdk.Camera(**entry["camera"]), entry["rotation"], entry["translation"])
    for entry in json.loads(Path(rig).read_text())
]
room, detector = Room(cameras), ObjectDetector(model)
streams = [(gazesdk.Tracker(camera=one.camera, min_face=32, max_faces=20), Observer()) for one in cameras]

with open_source(first) as first_frames, open_source(second) as second_frames:
    for frames in zip(first_frames, second_frames, strict=False):
        views = [
            observer.update(tracker.infer(frame.image, frame.timestamp), detector.detect(frame.image))
            for (tracker, observer), frame in zip(streams, frames, strict=True)
        ]
        for person in room.observe(views):
            if person.position is not None and person.targets:
                x, y, z = person.position / 1000
                labels = ", ".join(target.object.label for target in person.targets)
                print(
                    f"frame {frames[0].number}: the person at ({x:.1f}, {y:.1f}, {z:.1f}) m looks at {labels}"
                )
