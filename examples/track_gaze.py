"""Prints where each person looks: `python examples/track_gaze.py VIDEO`, or 0 for a webcam."""

import sys

import gazesdk
from gazesdk.io import open_source

tracker = gazesdk.Tracker()
with open_source(sys.argv[1]) as frames:
    for frame in frames:
        if frames.stills:
            tracker.reset()
        for face in tracker.infer(frame.image, frame.timestamp).faces:
            state = "shut" if face.eyes.closed else f"yaw {face.gaze.yaw:+.0f}, pitch {face.gaze.pitch:+.0f}"
            print(f"frame {frame.number}, face {face.id}: {state} (from the {face.gaze.source})")
