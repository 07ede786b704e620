"""Test pictures, from NASA's public-domain portrait of Eileen Collins and from our own renders."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
from skimage import data

PORTRAITS = Path(__file__).with_name("data") / "portraits"
FACE_SIDE = 256
FACE_WIDTH = 92  # from ear to ear, in that picture


@cache
def face_picture():
    """256x256 BGR, head and shoulders, looking into the lens. Read-only."""
    picture = np.ascontiguousarray(data.astronaut()[:FACE_SIDE, 96 : 96 + FACE_SIDE, ::-1])
    picture.flags.writeable = False
    return picture


def portrait(person, shot):
    """A render with exact angles; data/make_portraits.py lists the shots of people a, b and c."""
    return cv2.imread(str(PORTRAITS / f"{person}_{shot}.jpg"))


def turned(shot):
    """A rendered head and shoulders, 352 pixels square; data/make_turns.py lists the shots."""
    return cv2.imread(str(PORTRAITS.with_name("turns") / f"{shot}.jpg"))


def still(tracker, image, **options):
    """The primary face of a picture that has nothing to do with the one before."""
    tracker.reset()
    return tracker.infer(image, **options).primary


def noisy(image, deviation, seed=0):
    return np.uint8(np.clip(image + np.random.default_rng(seed).normal(0, deviation, image.shape), 0, 255))


def scene(*faces, size=(640, 360)):
    """A softly patterned frame with the portrait at each (x, y, side), centred on x, y."""
    pattern = np.random.default_rng(0).integers(70, 150, (4, 6, 3), np.uint8)
    frame = cv2.resize(pattern, size, interpolation=cv2.INTER_CUBIC)
    for x, y, side in faces:
        portrait = cv2.resize(face_picture(), (side, side), interpolation=cv2.INTER_AREA)
        place = np.float32([[1, 0, round(x - side / 2)], [0, 1, round(y - side / 2)]])
        cv2.warpAffine(portrait, place, size, frame, cv2.INTER_NEAREST, cv2.BORDER_TRANSPARENT)
    return frame


def write_video(path, frames, rate=25):
    codec = "MJPG" if path.suffix == ".avi" else "mp4v"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), rate, frames[0].shape[1::-1])
    for frame in frames:
        writer.write(frame)
    writer.release()
    return path


def raw_frame(image, color):
    """A BGR picture as a camera with that layout would give it."""
    if color == "bgr":
        return image
    height, width = image.shape[:2]
    luma, chroma = np.split(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), [height])
    chroma = chroma.reshape(2, height // 2, width // 2).transpose(1, 2, 0).reshape(height // 2, width)
    if color == "nv12":
        return np.vstack([luma, chroma])
    return np.dstack([luma, chroma.repeat(2, axis=0)][:: 1 if color == "yuyv" else -1])
