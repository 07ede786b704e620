"""All that is kept about one person between frames."""

import math
from dataclasses import dataclass, field
from enum import Enum, auto

from gazesdk.arrays import Box
from gazesdk.face.boxes import area
from gazesdk.face.gaze_engines import Clip
from gazesdk.face.hands import Hands
from gazesdk.face.location import Anchor, Location
from gazesdk.face.measuring import FaceState, Measurement
from gazesdk.tracking.motion_model import MotionModel


class State(Enum):
    TENTATIVE = auto()  # only a detector vouches for it, so it gives way when there is no room
    CONFIRMED = auto()
    LOST = auto()  # not in this frame; its id waits for it
    REMOVED = auto()


@dataclass(eq=False)
class Track:
    id: int
    since: float
    face: FaceState
    state: State
    score: float = 0.0
    seen: float = 0.0
    examined: float = 0.0  # when it last had a keyframe or a re-detection
    examined_anchor: Anchor | None = None  # while that still stands, another keyframe would show nothing new
    measurement: Measurement | None = None  # None while it is lost
    hands: Hands = field(default_factory=Hands)
    surroundings_checked: float = -math.inf
    motion: MotionModel | None = None
    match: float = 0.0  # its template's correlation where it is expected in this frame
    was_confirmed: bool = False  # ever
    after_cut: bool = False  # the scene has changed, so whoever is there now must prove to be the same

    @property
    def box(self) -> Box:
        return self.face.given or self.face.location.landmarks.box

    def examine(self, location: Location, state: State, now: float, detected: float = 0.0) -> None:
        """Notes a keyframe, or a detection with this score."""
        self.state, self.score = state, max(detected, location.presence)
        self.examined, self.examined_anchor = now, location.anchor
        self.was_confirmed |= state is State.CONFIRMED

    def update(self, measurement: Measurement, now: float) -> None:
        self.face.location, self.measurement, self.seen, self.after_cut = (
            measurement.location,
            measurement,
            now,
            False,
        )

    def lose(self, now: float, memory_seconds: float) -> None:
        self.state = State.LOST if now - self.seen <= memory_seconds else State.REMOVED
        self.measurement, self.face.clip, self.hands = None, Clip(), Hands()


def seniority(track: Track) -> tuple[float, float]:
    return track.since, -area(track.box)
