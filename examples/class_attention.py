"""Gives each person's share of time looking at a screen or board.

`python examples/class_attention.py VIDEO WIDTH HEIGHT [ENGINE.onnx]`

The camera sits on the middle of the top edge, and WIDTH and HEIGHT are in millimetres. For any other place,
give `gazesdk.Screen` three corners.
"""

import sys
from collections import defaultdict

import gazesdk
from gazesdk.io import open_source

MARGIN = 0.15  # of the screen's size. Gaze has a few degrees of error, so a look just past the edge counts.
LEAST_SECONDS = 1.0  # people who are in view for less are not listed

video, width, height, *engine = sys.argv[1:]
screen = gazesdk.Screen.below_camera(float(width), float(height))
tracker = gazesdk.Tracker(engine[0] if engine else None, min_face=32, max_faces=60)
seen: dict[int, float] = defaultdict(float)
looking: dict[int, float] = defaultdict(float)
by_eyes: dict[int, float] = defaultdict(float)
last = None

with open_source(video) as frames:
    for frame in frames:
        if frame.timestamp is None:
            sys.exit(f"{video} has no timestamps: give a video or a camera")
        seconds, last = 0.0 if last is None else frame.timestamp - last, frame.timestamp
        for face in tracker.infer(frame.image, frame.timestamp).faces:
            place = screen.looked_at(face.gaze)
            seen[face.id] += seconds
            # When the eyes are too small or hidden, the gaze is only the head's direction.
            if face.gaze.source == "eyes" or face.eyes.closed:
                by_eyes[face.id] += seconds
            # The angles of a face in profile read too small, and would often land on the screen.
            awake_and_facing = face.reliable and not face.eyes.closed
            if place and awake_and_facing and all(-MARGIN <= share <= 1 + MARGIN for share in place):
                looking[face.id] += seconds

for person, seconds in seen.items():
    if seconds >= LEAST_SECONDS:
        print(
            f"person {person}: looking for {looking[person] / seconds:.0%} of {seconds:.1f} s "
            f"(eyes read for {by_eyes[person] / seconds:.0%})"
        )
