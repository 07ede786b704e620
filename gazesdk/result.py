"""What `Tracker.infer` returns. Angles are in degrees, and zero means straight into the camera."""

from typing import Any, Literal

import msgspec
import numpy as np
from msgspec import Struct

from gazesdk.arrays import Box, Tensor, Vector
from gazesdk.errors import InputError


class Head(Struct, frozen=True):
    """Yaw is positive toward the image's right, pitch up, roll clockwise.

    `source` is "body" when the direction comes from the whole head, because the face does not show it.
    """

    yaw: float
    pitch: float
    roll: float
    source: Literal["face", "body"] = "face"


class Gaze(Struct, frozen=True, eq=False):
    """`vector` (unit) and `origin` (mm) are in OpenCV's camera frame. 68% of errors fall within `sigma`."""

    yaw: float
    pitch: float
    vector: Vector
    origin: Vector
    sigma: float
    source: Literal["eyes", "head"]


class Viewing(Struct, frozen=True):
    """Where the person looks, by head and eyes together. Unlike `Gaze`, it is meant for far faces too."""

    yaw: float
    pitch: float


class Eyes(Struct, frozen=True):
    """Openness of the person's own left and right eye, 0 (shut) to 1, or None when it is not visible."""

    left: float | None
    right: float | None
    closed: bool


class Face(Struct, frozen=True, eq=False):
    """One person in one frame. `keypoints` are 70x2 pixels in OpenPose's order."""

    id: int
    box: Box
    score: float
    keypoints: Tensor
    head: Head
    gaze: Gaze
    eyes: Eyes
    mouth: float
    reliable: bool
    sector: int | None = None  # 0 to 11, of `viewing` across the picture; None when facing the camera
    viewing: Viewing | None = Viewing(0.0, 0.0)  # None when the direction is unknown
    hand: Literal["ear", "mouth", "eyes"] | None = None  # where a hand is at the face

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON types, rounded to well below what is measured."""
        head, gaze, eyes, viewing = self.head, self.gaze, self.eyes, self.viewing
        return {
            "id": self.id,
            "box": [round(edge, 2) for edge in self.box],
            "score": round(self.score, 3),
            "keypoints": self.keypoints.astype(np.float64).round(2).tolist(),
            "head": {
                "yaw": round(head.yaw, 3),
                "pitch": round(head.pitch, 3),
                "roll": round(head.roll, 3),
                "source": head.source,
            },
            "gaze": {
                "yaw": round(gaze.yaw, 3),
                "pitch": round(gaze.pitch, 3),
                "vector": gaze.vector.round(6).tolist(),
                "origin": gaze.origin.round(1).tolist(),
                "sigma": round(gaze.sigma, 2),
                "source": gaze.source,
            },
            "eyes": {
                "left": None if eyes.left is None else round(eyes.left, 3),
                "right": None if eyes.right is None else round(eyes.right, 3),
                "closed": eyes.closed,
            },
            "mouth": round(self.mouth, 3),
            "reliable": self.reliable,
            "sector": self.sector,
            "viewing": viewing and {"yaw": round(viewing.yaw, 3), "pitch": round(viewing.pitch, 3)},
            "hand": self.hand,
        }


class Result(Struct, frozen=True, eq=False):
    """One frame. `primary` is the face followed longest; `skipped` counts those left out by `max_faces`."""

    faces: tuple[Face, ...]
    primary: Face | None
    timestamp: float | None
    skipped: int
    frame_size: tuple[int, int]  # width, height

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON types: one line of `gazesdk track --out`."""
        return {
            "version": LOG_VERSION,
            "timestamp": self.timestamp,
            "frame_size": list(self.frame_size),
            "primary": None if self.primary is None else self.primary.id,
            "skipped": self.skipped,
            "faces": [face.to_dict() for face in self.faces],
        }

    @classmethod
    def from_dict(cls, line: dict[str, Any]) -> "Result":
        """The reverse of `to_dict`."""
        try:
            if msgspec.convert(line, _Stamp).version != LOG_VERSION:
                raise InputError(f"its version is {line['version']}, and this gazesdk reads {LOG_VERSION}")
            result = msgspec.convert(line | {"primary": None}, cls, dec_hook=_array_of)
        except msgspec.ValidationError as error:
            raise InputError(str(error)) from error
        for face in result.faces:
            if (face.keypoints.shape, face.gaze.vector.shape, face.gaze.origin.shape) != (
                (70, 2),
                (3,),
                (3,),
            ):
                raise InputError(f"face {face.id} must have 70x2 keypoints, and a 3-D gaze vector and origin")
        primary = next((face for face in result.faces if face.id == line.get("primary")), None)
        return msgspec.structs.replace(result, primary=primary)


class _Stamp(Struct):
    version: int


def _array_of(kind: Any, value: object) -> object:
    array = np.array(value, np.float32 if kind == Tensor else np.float64)
    if not np.isfinite(array).all():
        raise ValueError("Expected finite numbers")
    return array


LOG_VERSION = 1
