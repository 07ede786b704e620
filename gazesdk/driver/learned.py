"""What the monitor has learnt, in the form in which an app stores it."""

from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from gazesdk.errors import InputError
from gazesdk.versioned import decode_versioned

VERSION = 1
MOST_SECONDS = 600.0  # more watching than this adds no weight

Angle = Annotated[float, Meta(ge=-360, le=360)]
Watched = Annotated[float, Meta(ge=0, le=MOST_SECONDS)]


class LearnedRoad(Struct, frozen=True):
    """Degrees from the camera's axis."""

    yaw: Annotated[float, Meta(ge=-180, le=180)]
    pitch: Annotated[float, Meta(ge=-90, le=90)]
    seconds: Watched
    head: tuple[Angle, Angle]  # how the head is held, from the road, while the eyes are on it


class Learned(Struct, frozen=True):
    version: int
    road: LearnedRoad | None
    eye_level: Annotated[float, Meta(gt=0, le=1)]
    eye_seconds: Watched

    @classmethod
    def of(cls, road: LearnedRoad | None, eye_level: float, eye_seconds: float) -> "Learned":
        return cls(VERSION, road, min(eye_level, 1.0), min(eye_seconds, MOST_SECONDS))

    def to_dict(self) -> dict[str, Any]:
        return dict(msgspec.json.decode(msgspec.json.encode(self)))

    @classmethod
    def from_dict(cls, stored: object) -> "Learned":
        try:
            text = msgspec.json.encode(stored)
        except (TypeError, ValueError, RecursionError) as error:
            raise InputError(f"restore takes what `learned` gave: {error}") from error
        return decode_versioned(text, cls, VERSION, "what restore was given", "learnt state", InputError)
