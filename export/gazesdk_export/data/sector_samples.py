"""Keypoints with the direction in which the person looks, from labelled files or from marker footage."""

import cmath
import csv
import io
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gazesdk import Face, Tracker, checks
from gazesdk.angles import direction_of
from gazesdk.arrays import Tensor, Vector
from gazesdk.errors import InputError
from gazesdk.face.sectors import NOSE, SECTOR_DEGREES, SECTORS
from gazesdk.files import read_text
from gazesdk.io import open_source
from gazesdk.io.labels import labels_file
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
    labels = labels_file(source)
    is_labelled = labels.suffix.lower() == ".csv" and labels.is_file()
    samples = list(_labelled(labels, tracker, scale, max_angle) if is_labelled else _marked(source, tracker))
    if not samples:
        wanted = "rows" if is_labelled else "labels.csv, and no frame with one face and one red marker"
        raise InputError(f"{source} has no {wanted}")
    return samples


def _labelled(labels: Path, tracker: Tracker, scale: float, max_angle: float) -> Iterator[Sample]:
    rows = csv.DictReader(io.StringIO(read_text(labels)), restval="", skipinitialspace=True)
    for row in rows:
        try:
            path, angles = labels.parent / row["file"], _angles(row)
            direction = direction_of(*angles) if angles else _of_sector(row["sector"])
        except KeyError as error:
            raise InputError(
                f"{labels} needs the columns file and sector, or gaze_yaw and gaze_pitch"
            ) from error
        except ValueError as error:
            raise InputError(f"{labels}, line {rows.line_num}: {error}") from error
        if any(abs(angle) > max_angle for angle in angles):
            continue
        group = f"{labels}:{row.get('subject') or path.name}"
        if path.suffix.lower() == ".json":
            people = read_openpose(path)
            yield Sample(group, direction, people[0] if len(people) == 1 else None)
            continue
        with open_source(path) as frames:
            image = next(iter(frames)).image
        tracker.reset()
        face = tracker.infer(
            cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        ).primary
        yield Sample(group, direction, face.keypoints if face else None, face)


def _angles(row: dict[str, str]) -> list[float]:
    """Yaw and pitch, unless the row gives a sector."""
    part = "gaze" if "gaze_yaw" in row else "head"
    names = () if "sector" in row else (f"{part}_yaw", f"{part}_pitch")
    return [checks.number(float(row[name]), name, -180, 180) for name in names]


def _of_sector(cell: str) -> Vector:
    return _across(math.radians(SECTOR_DEGREES * checks.number(int(cell), "sector", 0, SECTORS - 1)))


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
