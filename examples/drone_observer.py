"""Prints what people below a drone look at.

`python examples/drone_observer.py VIDEO DETECTOR.onnx [GIMBAL.csv]`

GIMBAL.csv has a row for each frame, with the columns yaw, pitch, roll and zoom.
"""

import csv
import math
import sys
from pathlib import Path

import gazesdk
from gazesdk.io import open_source
from gazesdk.scene import ObjectDetector, Observer

LONG_LOOK = 1.0  # seconds

video, model, *log = sys.argv[1:]
rows = csv.DictReader(Path(log[0]).read_text().splitlines() if log else [])
gimbals = [gazesdk.Gimbal(**{name: float(cell) for name, cell in row.items()}) for row in rows]
tracker, detector, observer = gazesdk.Tracker(min_face=32, max_faces=100), ObjectDetector(model), Observer()
told = set()

with open_source(video) as frames:
    for frame in frames:
        gimbal = gimbals[frame.number] if frame.number < len(gimbals) else None
        result = tracker.infer(frame.image, frame.timestamp, gimbal=gimbal)
        for person in observer.update(result, detector.detect(frame.image)).people:
            if not person.targets or (person.targets[0].dwell or 0) < LONG_LOOK:
                continue
            face, thing = person.face, person.targets[0].object
            if (face.id, thing.id) not in told:
                told.add((face.id, thing.id))
                line = f"{frame.timestamp:.1f} s: person {face.id} watches the {thing.label}"
                if gimbal:
                    east, north, _ = gimbal.to_world @ face.gaze.vector
                    line += f", heading {math.degrees(math.atan2(east, north)) % 360:.0f}°"
                print(line)
