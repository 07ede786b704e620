"""Reads the eyes: where the pupils are, how open they are, and where they look."""

from collections.abc import Sequence
from typing import NamedTuple

from gazesdk import _core
from gazesdk.engines.decoding import GazeReading
from gazesdk.engines.network import Network
from gazesdk.face.gaze import read_gaze
from gazesdk.face.keypoints import Landmarks
from gazesdk.result import Eyes

MIN_EYE_DISTANCE = 20  # pixels; each eye is then under 10 wide, the least that the network has seen
MIN_STATE_DISTANCE = 16  # shrunk to this, 3% of FairFace's open eyes read as shut; at 14, 5%
MIN_VISIBILITY = 0.5
SHUT = 0.25  # openness below which the lid hides the pupil


class EyeReading(NamedTuple):
    eyes: Eyes
    pupils: list[tuple[float, float]] | None  # frame pixels, the image's left first
    gaze: GazeReading | None  # None when no eye is open and in view


UNSEEN = EyeReading(Eyes(None, None, False), None, None)


class EyeReader:
    """The bundled network. It reads the eyes' state whatever engine gives the gaze."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def read(self, frame: _core.Frame, fits: Sequence[Landmarks]) -> list[EyeReading]:
        """Less what the eyes are too small to show."""
        readings = [UNSEEN] * len(fits)
        large = {index: fit for index, fit in enumerate(fits) if fit.pose.eye_distance >= MIN_STATE_DISTANCE}
        for index, reading in zip(large, self.read_any(frame, list(large.values())), strict=True):
            has_gaze = large[index].pose.eye_distance >= MIN_EYE_DISTANCE
            readings[index] = reading if has_gaze else reading._replace(gaze=None)
        return readings

    def count(self, frame: _core.Frame, fit: Landmarks) -> int:
        """How many are visible."""
        eyes = self.read(frame, [fit])[0].eyes
        return (eyes.left is not None) + (eyes.right is not None)

    def read_any(self, frame: _core.Frame, fits: Sequence[Landmarks]) -> list[EyeReading]:
        return [
            _interpret(frame, gaze, crop.to_frame.tolist(), outputs["eyes"].tolist())
            for gaze, crop, outputs in read_gaze(self._network, frame, fits)
        ]


def _interpret(
    frame: _core.Frame, gaze: GazeReading, to_frame: list[list[float]], rows: list[list[float]]
) -> EyeReading:
    (xx, xy, x0), (yx, yy, y0), _ = to_frame
    pupils = [(xx * x + xy * y + x0, yx * x + yy * y + y0) for x, y, _, _ in rows]
    # The eye on the image's left is the person's right.
    right, left = (
        openness if visibility >= MIN_VISIBILITY and 0 <= x < frame.width and 0 <= y < frame.height else None
        for (x, y), (_, _, openness, visibility) in zip(pupils, rows, strict=True)
    )
    seen = [openness for openness in (left, right) if openness is not None]
    if not seen:
        return UNSEEN
    closed = max(seen) < SHUT
    return EyeReading(Eyes(left, right, closed), pupils, None if closed else gaze)
