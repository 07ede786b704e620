"""Reads the eyes: where the pupils are, how open they are, and where they look."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from gazesdk import _core
from gazesdk.engines.decoding import GazeReading
from gazesdk.engines.network import Network
from gazesdk.face.gaze import read_gaze
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.track import Track
from gazesdk.result import Eyes

MIN_EYE_DISTANCE = 20  # pixels; each eye is then under 10 wide, the least that the network has seen
MIN_STATE_DISTANCE = 16  # shrunk to this, 3% of FairFace's open eyes read as shut; at 14, 5%
MIN_GLIMPSE_DISTANCE = 10  # down to this, the network still adds to what the head tells of the sector
GLIMPSE_FRAMES = 6  # from one such glimpse of a face to the next
MIN_VISIBILITY = 0.5
SHUT = 0.25  # openness below which the lid hides the pupil


class EyeReading(NamedTuple):
    eyes: Eyes
    pupils: list[tuple[float, float]] | None  # frame pixels, the image's left first
    gaze: GazeReading | None  # None when no eye is open and in view
    by_head: GazeReading | None = None  # then the answer of an engine that reads heads, already steadied
    faceless: bool = False  # that engine read a caller's box with no face in it


UNSEEN = EyeReading(Eyes(None, None, False), None, None)


class EyeReader:
    """The bundled network always reads the eyes' state. A user's engine replaces the angles alone."""

    def __init__(self, bundled: Network, custom: Network | None) -> None:
        self._bundled, self._custom = bundled, custom
        self._frames = itertools.count()

    def sees_both(self, frame: _core.Frame, fit: Landmarks) -> bool:
        eyes = self.read(frame, [fit])[0].eyes
        return None not in (eyes.left, eyes.right)

    def read(self, frame: _core.Frame, fits: Sequence[Landmarks]) -> list[EyeReading]:
        readings = [UNSEEN] * len(fits)
        large = {index: fit for index, fit in enumerate(fits) if fit.pose.eye_distance >= MIN_STATE_DISTANCE}
        for index, reading in zip(large, self._read_bundled(frame, list(large.values())), strict=True):
            has_gaze = large[index].pose.eye_distance >= MIN_EYE_DISTANCE
            readings[index] = reading if has_gaze else reading._replace(gaze=None)
        if self._custom:
            readable = {index: fit for index, fit in large.items() if readings[index].gaze}
            results = read_gaze(self._custom, frame, list(readable.values()))
            for index, (gaze, _, _) in zip(readable, results, strict=True):
                readings[index] = with_angles(readings[index], gaze)
        return readings

    def glimpse(self, frame: _core.Frame, tracks: Sequence[Track]) -> None:
        """Renews the `glimpse` of each small face that is new, or whose turn it is."""
        turn, due = next(self._frames), []
        for track in tracks:
            if not MIN_GLIMPSE_DISTANCE <= track.fit.pose.eye_distance < MIN_EYE_DISTANCE:
                track.glimpse = None
            elif track.since == track.seen or (track.id + turn) % GLIMPSE_FRAMES == 0:
                due.append(track)
        if due:
            for track, reading in zip(due, self._read_bundled(frame, [t.fit for t in due]), strict=True):
                track.glimpse = reading.gaze

    def _read_bundled(self, frame: _core.Frame, fits: Sequence[Landmarks]) -> list[EyeReading]:
        return [
            _interpret(frame, gaze, crop.to_frame.tolist(), outputs["eyes"].tolist())
            for gaze, crop, outputs in read_gaze(self._bundled, frame, fits)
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


def with_angles(reading: EyeReading, gaze: GazeReading) -> EyeReading:
    if reading.gaze is None or not math.isfinite(sum(gaze)):
        return reading._replace(gaze=None)
    # What makes the eyes hard for our network to read makes them hard for any.
    return reading._replace(gaze=gaze._replace(sigma=max(gaze.sigma, reading.gaze.sigma)))
