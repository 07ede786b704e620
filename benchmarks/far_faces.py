"""Recall and speed on 32-pixel faces in 1080p, beside YuNet: `python benchmarks/far_faces.py SHARED`."""

import csv
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import typer
from skimage import data

import gazesdk
from gazesdk.angles import angle_between
from gazesdk.face.boxes import centre, pair_up

WIDTH, HEIGHT = 1920, 1080
FACE, PATCH = 32, 72  # pixels; the patch holds the head and a little of its own surroundings
MAX_TURN = 45
PHOTOS = (
    "coffee",
    "rocket",
    "brick",
    "grass",
    "gravel",
    "coins",
    "page",
    "hubble_deep_field",
    "moon",
    "text",
)
RATE = 30


def yunet(shared: Path) -> Callable[[Any], list[Any]]:
    """With a threshold of 0.6."""
    detector = cv2.FaceDetectorYN.create(str(shared / "models/yunet_n_dynamic.onnx"), "", (32, 32), 0.6)

    def detect(image: Any) -> list[Any]:
        padded = np.pad(image, ((0, -image.shape[0] % 32), (0, -image.shape[1] % 32), (0, 0)))
        detector.setInputSize(padded.shape[1::-1])
        _, rows = detector.detect(padded)
        return [] if rows is None else [(x, y, x + w, y + h) for x, y, w, h in rows[:, :4].tolist()]

    return detect


def heads(shared: Path) -> list[Any]:
    """AFLW2000's, shrunk until the box that YuNet gives at full size has the area of 32x32 pixels."""
    folder, detect, patches = shared / "data/aflw2000", yunet(shared), []
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        if angle_between((float(row["head_yaw"]), float(row["head_pitch"])), (0, 0)) <= MAX_TURN:
            image: Any = cv2.imread(str(folder / row["file"]))
            middle = complex(*image.shape[1::-1]) / 2
            if box := min(detect(image), key=lambda box: abs(centre(box) - middle), default=None):
                scale = FACE / np.sqrt((box[2] - box[0]) * (box[3] - box[1]))
                small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                place = centre(box) * scale
                patches.append(cv2.getRectSubPix(small, (PATCH, PATCH), (place.real, place.imag)))
    return patches


def backdrop(rng: np.random.Generator) -> Any:
    """A mosaic of photographs with no face in them, a third larger than the frame."""
    pieces = []
    for name in rng.choice(PHOTOS, 9):
        photo = getattr(data, name)()
        photo = np.dstack([photo] * 3) if photo.ndim == 2 else photo[..., ::-1]
        top, left = rng.integers(np.array(photo.shape[:2]) // 3)
        pieces.append(cv2.resize(photo[top:, left:][:, :: rng.choice([1, -1])], (854, 480)))
    return np.vstack([np.hstack(pieces[start : start + 3]) for start in (0, 3, 6)])


def scattered(count: int, rng: np.random.Generator) -> Any:
    """Top left corners, each in its own cell of a grid, clear of the frame's edges."""
    cells = rng.permutation(20 * 11)[:count]
    return np.column_stack([cells % 20 * 88 + 80, cells // 20 * 88 + 60]) + rng.integers(12, size=(count, 2))


def pasted(scene: Any, patches: list[Any], corners: Any) -> tuple[Any, list[Any]]:
    frame = scene[:HEIGHT, :WIDTH].copy()
    for patch, (x, y) in zip(patches, corners, strict=True):
        frame[y : y + PATCH, x : x + PATCH] = patch
    low, high = (PATCH - FACE) / 2, (PATCH + FACE) / 2
    return frame, [(x + low, y + low, x + high, y + high) for x, y in corners]


def recall(shared: Path, patches: list[Any], frames: int) -> Iterator[str]:
    tracker = gazesdk.Tracker(min_face=FACE, max_faces=256)

    def ours(image: Any) -> list[Any]:
        tracker.reset()
        return [face.box for face in tracker.infer(image).faces]

    for name, detect in (("gazesdk", ours), ("YuNet", yunet(shared))):
        rng, found, false, seconds = np.random.default_rng(1), 0, 0, []
        for number in range(frames):
            corners = scattered(len(patches[number::frames]), rng)
            image, truth = pasted(backdrop(rng), patches[number::frames], corners)
            started = time.process_time()
            boxes = detect(image)
            seconds.append(time.process_time() - started)
            found += len(pair_up(truth, ((box, box) for box in boxes), 0.6))
            # A patch may hold a bystander, so only what lies outside them all is false.
            middles = np.array([(centre(box).real, centre(box).imag) for box in boxes]).reshape(-1, 1, 2)
            false += (np.abs(middles - corners - PATCH / 2).max(axis=2).min(axis=1) > PATCH / 2).sum()
        yield (
            f"{name:8} finds {found} of {len(patches)} ({found / len(patches):.1%}), with {false} false in "
            f"{frames} frames; {1000 * np.median(seconds):.0f} ms a still"
        )


def speed(patches: list[Any], count: int, frames: int) -> str:
    """The camera swings at up to 8 pixels a frame, and each person sways. The first frame is timed apart."""
    rng = np.random.default_rng(count)
    scene, corners, phases = backdrop(rng), scattered(count, rng), rng.uniform(0, 6, (count, 2))
    tracker, seconds, faces, ids = gazesdk.Tracker(min_face=FACE, max_faces=256), [], [], set[int]()
    for number in range(frames + 1):
        pan = np.rint(40 * np.sin(np.array([0.2, 0.13]) * number)).astype(int)
        sway = np.rint(3 * np.sin(phases + number / 5)).astype(int)
        image, _ = pasted(scene[40 + pan[1] :, 40 + pan[0] :], patches[:count], corners - pan + sway)
        started = time.process_time()
        result = tracker.infer(image, number / RATE)
        seconds.append(time.process_time() - started)
        faces.append(len(result.faces))
        ids.update(face.id for face in result.faces)
    first, *later = 1000 * np.array(seconds)
    return (
        f"{count:3} faces: mean {np.mean(later):.1f} ms ({1000 / np.mean(later):.0f} a second), 99th "
        f"percentile {np.percentile(later, 99):.1f}, first frame {first:.0f}; {np.mean(faces):.1f} followed "
        f"under {len(ids)} ids"
    )


def main(shared: Path, stills: int = 40, frames: int = 45) -> None:
    cv2.setNumThreads(1)
    patches = heads(shared)
    for line in recall(shared, patches, stills) if stills else ():
        print(line, flush=True)
    for count in (1, 20, 50, 100, 200) if frames else ():
        print(speed(patches, count, frames), flush=True)


if __name__ == "__main__":
    typer.run(main)
