"""What is kept about one face between frames."""

from dataclasses import dataclass, field

from gazesdk.arrays import Box, Tensor
from gazesdk.engines.decoding import GazeReading
from gazesdk.face.boxes import area
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.steadying import Steadier


@dataclass(eq=False)
class Track:
    id: int
    since: float
    seen: float
    fit: Landmarks
    box: Box
    score: float
    picture: Tensor
    proven: bool  # more than the detector has vouched for it since it was last lost
    doubted: bool = False
    glimpse: GazeReading | None = None  # the latest reading of eyes that are too small to be reported
    steadier: Steadier = field(default_factory=Steadier)


def seniority(track: Track) -> tuple[float, float]:
    return track.since, -area(track.box)
