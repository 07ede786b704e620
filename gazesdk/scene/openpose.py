"""Reads the JSON that OpenPose writes with `--face --write_json`."""

import os
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from gazesdk.arrays import Tensor
from gazesdk.errors import InputError
from gazesdk.face.sectors import KEYPOINTS
from gazesdk.files import read_text

MIN_CONFIDENCE = 0.1  # by the mean over a face; OpenPose writes zeros for a face that it did not find

_Values = list[Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]]


class _Person(msgspec.Struct):
    face_keypoints_2d: _Values = []
    face_keypoints: _Values = []  # the key in early releases


class _File(msgspec.Struct):
    people: list[_Person]


def read_openpose(path: str | os.PathLike[str]) -> list[Tensor | None]:
    """70x2 pixels for each person in the file, or None for one whose face OpenPose did not find."""
    try:
        people = msgspec.json.decode(read_text(Path(path)), type=_File).people
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"{path} is not OpenPose's JSON: {error}") from error
    faces: list[Tensor | None] = []
    for number, person in enumerate(people):
        values = person.face_keypoints_2d or person.face_keypoints
        if len(values) not in (0, 3 * KEYPOINTS):
            raise InputError(
                f"person {number} in {path} has {len(values) / 3:g} face keypoints, not {KEYPOINTS}"
            )
        table = np.array(values, np.float32).reshape(-1, 3)
        faces.append(table[:, :2] if values and table[:, 2].mean() >= MIN_CONFIDENCE else None)
    return faces
