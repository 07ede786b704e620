"""Keypoints with the direction in which the person looks, from labelled files or from marker footage."""

import cmath
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gazesdk import Face, Tracker
from gazesdk.angles import direction_of
from gazesdk.arrays import Tensor, Vector
from gazesdk.errors import InputError
from gazesdk.face.sectors import NOSE, SECTOR_DEGREES, SECTORS
from gazesdk.io import labels as columns
from gazesdk.io import open_source
from gazesdk.io.stills import read_image
from gazesdk.scene import read_openpose
from gazesdk_export.data.face_crops import TWINS
from gazesdk_export.data.marker import find_marker

MARKER_SPAN = 2.0  # seconds of one video that stay together when samples are held out


class Sample(NamedTuple):
    group: str  # samples too alike to lie on both sides of a split, such as one person's
    direction: Vector  # x right, y up and z toward the camera; z is 0 when only the bearing is known
    keypoints: Tensor | None  # None when no face was found
    face: Face | None = None


def mirrored(keypoints: Tensor) -> Tensor:
    return np.asarray(keypoints[TWINS] * (-1, 1), np.float32)


def read_samples(source: Path, tracker: Tracker, scale: float = 1.0, max_angle: float = 180) -> list[Sample]:
    """`scale` shrinks labelled pictures, as distance would. Rows past `max_angle` are left out."""
    labels = columns.labels_file(source)
    is_labelled = labels.suffix.lower() in columns.LABEL_SUFFIXES and labels.is_file()
    samples = list(_labelled(labels, tracker, scale, max_angle) if is_labelled else _marked(source, tracker))
    if not samples:
        wanted = "rows" if is_labelled else "labels.csv, and no frame with one face and one red marker"
        raise InputError(f"{source} has no {wanted}")
    return samples


def _labelled(labels: Path, tracker: Tracker, scale: float, max_angle: float) -> Iterator[Sample]:
    rows = list(columns.read_rows(labels, ["file"], partial(_label, labels)))  # all are checked first
    for path, angles, sample in rows:
        if any(abs(angle) > max_angle for angle in angles):
            continue
        if path.suffix.lower() == ".json":
            people = read_openpose(path)
            yield sample._replace(keypoints=people[0] if len(people) == 1 else None)
            continue
        tracker.reset()
        image = cv2.resize(read_image(path), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        face = tracker.infer(image).primary
        yield sample._replace(keypoints=face.keypoints if face else None, face=face)


def _label(labels: Path, row: columns.Row, _: str) -> tuple[Path, tuple[float, ...], Sample]:
    """The row's file, its yaw and pitch unless it gives a sector, and its sample with no keypoints yet."""
    pair = next((pair for pair in (columns.ANGLE_COLUMNS, columns.HEAD_COLUMNS) if pair[0] in row), None)
    if "sector" in row:
        angles: tuple[float, ...] = ()
        direction = _across(math.radians(SECTOR_DEGREES * columns.index_in(row, "sector", SECTORS - 1)))
    elif pair:
        angles = columns.pair_in(row, pair)
        direction = direction_of(*angles)
    else:
        raise ValueError("it needs the columns file and sector, or gaze_yaw and gaze_pitch")
    path = columns.existing_image(labels.parent, row["file"])
    return path, angles, Sample(f"{labels}:{columns.person_in(row) or row['file']}", direction, None)


def _marked(source: Path, tracker: Tracker) -> Iterator[Sample]:
    tracker.reset()
    with open_source(source) as frames:
        for frame in frames:
            if frames.stills:
                tracker.reset()
            faces = tracker.infer(frame.image, frame.timestamp).faces
            if len(faces) == 1 and (marker := find_marker(frame.image, faces[0].box)) is not None:
                step = marker - complex(*faces[0].keypoints[NOSE].tolist())
                stretch = frame.number if frame.timestamp is None else frame.timestamp // MARKER_SPAN
                yield Sample(f"{source}:{stretch}", _across(-cmath.phase(step)), faces[0].keypoints, faces[0])


def _across(bearing: float) -> Vector:
    return np.array([math.cos(bearing), math.sin(bearing), 0])
