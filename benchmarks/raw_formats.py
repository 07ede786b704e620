"""Compares NV12 and YUYV input with BGR, in angle and CPU time: `python benchmarks/raw_formats.py VIDEO...`.

Each frame is turned into the camera's layout. Its BGR is OpenCV's conversion of that, as an app would get it.
The control is BGR against itself with one more level of blue: how far any change at all moves the results.
"""

import itertools
import time
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import typer
from numpy.typing import NDArray

import gazesdk
from gazesdk.angles import angle_between
from gazesdk.io import open_source

TO_BGR = {"nv12": cv2.COLOR_YUV2BGR_NV12, "yuyv": cv2.COLOR_YUV2BGR_YUYV}


def main(videos: list[Path], frames: int = 150, stills: bool = False) -> None:
    """--stills measures every fifth frame on its own, where no earlier difference can carry over."""
    cv2.setNumThreads(1)
    for color in (*TO_BGR, "bgr"):
        apart: list[list[float]] = []
        seconds, unmatched = [], 0
        for video in videos:
            trackers = gazesdk.Tracker(max_faces=1, color=color), gazesdk.Tracker(max_faces=1)
            with open_source(video) as source:
                for frame in itertools.islice(source, 0, frames, 5 if stills else 1):
                    raw = _raw(frame.image, color)
                    for tracker in trackers if stills else ():
                        tracker.reset()
                    started = time.thread_time()
                    converted = cv2.cvtColor(raw, TO_BGR[color]) if color in TO_BGR else frame.image
                    spent, faces = [0.0, 0.0, time.thread_time() - started], {}
                    for side in (0, 1)[:: 1 if frame.number % 2 else -1]:  # the second finds a warmer cache
                        started = time.thread_time()  # the decoder's thread is left out
                        faces[side] = trackers[side].infer((raw, converted)[side], frame.timestamp).primary
                        spent[side] = time.thread_time() - started
                    seconds.append(spent)
                    direct, plain = faces[0], faces[1]
                    if direct and plain and direct.gaze.source == plain.gaze.source:
                        apart.append(angle_between(_angles(direct), _angles(plain)).tolist())
                    else:
                        unmatched += bool(direct or plain)
        direct_ms, plain_ms, converting_ms = 1000 * np.mean(seconds, axis=0)
        label = color if color in TO_BGR else "control"
        print(f"{label}: {direct_ms:.2f} ms a frame; BGR {plain_ms:.2f}, and {converting_ms:.2f} to convert")
        for name, degrees in zip(("gaze", "head"), np.transpose(apart), strict=True):
            mean, median, worst = degrees.mean(), np.median(degrees), degrees.max()
            within = f"{np.mean(degrees <= 0.5):.1%} within 0.5°"
            print(f"  {name}: mean {mean:.3f}°, median {median:.2f}°, worst {worst:.2f}°; {within}")
        print(f"  {len(apart)} frames compared; in {unmatched} more, only one saw the face or its eyes")


def _angles(face: gazesdk.Face) -> list[tuple[float, float]]:
    return [(face.gaze.yaw, face.gaze.pitch), (face.head.yaw, face.head.pitch)]


def _raw(image: NDArray[Any], color: str) -> NDArray[Any]:
    if color == "bgr":
        return cv2.add(image, np.array([1.0, 0, 0, 0]))
    if color == "yuyv":
        return cv2.cvtColor(image, cv2.COLOR_BGR2YUV_YUYV)
    height, width = image.shape[:2]
    planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
    planes[height:] = planes[height:].reshape(2, -1).T.reshape(-1, width)
    return planes


if __name__ == "__main__":
    typer.run(main)
