"""Times MediaPipe for speed.py, in MediaPipe's own environment: its protobuf clashes with onnx's.

The arguments are a .npy file of frames, their rate, and for Face Landmarker its .task file. Each line on
standard input says how many new frames there are, and the answer is a line of JSON.
"""

import itertools
import json
import sys
from collections.abc import Callable
from typing import Any

import cv2
import mediapipe
import numpy as np
from pacing import timed


def face_mesh() -> Callable[[Any], object]:
    mesh = mediapipe.solutions.face_mesh.FaceMesh(refine_landmarks=True)
    return lambda rgb: mesh.process(rgb).multi_face_landmarks


def face_landmarker(task: str) -> Callable[[Any], object]:
    """With the blend shapes and the pose, which a driver monitor would need."""
    vision, milliseconds = mediapipe.tasks.vision, itertools.count(0, 33)
    options = vision.FaceLandmarkerOptions(
        mediapipe.tasks.BaseOptions(task),
        vision.RunningMode.VIDEO,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    detect = vision.FaceLandmarker.create_from_options(options).detect_for_video
    return lambda rgb: (
        detect(mediapipe.Image(mediapipe.ImageFormat.SRGB, rgb), next(milliseconds)).face_landmarks
    )


def main(path: str, rate: str, task: str | None = None) -> None:
    frames, find = np.load(path, mmap_mode="r"), face_landmarker(task) if task else face_mesh()
    cv2.setNumThreads(1)
    find(np.zeros(frames.shape[1:], np.uint8))  # its graph starts on the first frame
    for request in sys.stdin:
        shown = frames[: int(request)]
        shown.max()  # maps the pages
        rows = timed(lambda frame: find(cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)), zip(shown), float(rate))
        print(json.dumps(rows), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
