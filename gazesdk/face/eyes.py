"""Reads the eyes: where the pupils are, how open they are, and where they look."""

from collections.abc import Sequence

from msgspec import Struct

from gazesdk import _core
from gazesdk.engines.decoding import axes_of
from gazesdk.engines.network import Network
from gazesdk.engines.record import EyeBand
from gazesdk.errors import EngineError
from gazesdk.face.keypoints import Landmarks
from gazesdk.result import Eyes

MIN_EYE_DISTANCE = 20  # pixels; each eye is then under 10 wide, the least that the network has seen
MIN_STATE_DISTANCE = 16  # shrunk to this, 3% of FairFace's open eyes read as shut; at 14, 5%
MIN_VISIBILITY, SHUT = _core.MIN_VISIBILITY, _core.SHUT


class EyeReading(Struct, frozen=True):
    eyes: Eyes
    pupils: list[list[float]] | None  # frame pixels, the image's left first
    gaze: Sequence[float] | None  # yaw, pitch and sigma; None when no eye is open and in view
    is_clear: bool  # an eye is visible beyond doubt


UNSEEN = EyeReading(Eyes(None, None, False), None, None, False)


class EyeReader:
    """The bundled network. It reads the eyes' state whatever engine gives the gaze."""

    def __init__(self, network: Network) -> None:
        region = network.record.input.region
        if not isinstance(region, EyeBand):
            raise EngineError(f"an engine that replaces the bundled one cannot take the region {region}")
        self._reader = _core.EyeReader(network.in_core(), region.span, *axes_of(network.record.output))

    def read(
        self, frame: _core.Frame, fits: Sequence[Landmarks | None], at_any_size: bool = False
    ) -> list[EyeReading]:
        """Less what the eyes are too small to show, unless `at_any_size`. None is a face out of view."""
        for_state, for_gaze = (0, 0) if at_any_size else (MIN_STATE_DISTANCE, MIN_EYE_DISTANCE)
        rows = self._reader.read(frame, (*fits,), for_state, for_gaze)
        return [
            EyeReading(Eyes(left, right, closed), pupils, gaze, is_clear)
            for left, right, closed, pupils, gaze, is_clear in rows
        ]

    def count(self, frame: _core.Frame, fit: Landmarks) -> int:
        """How many are visible."""
        eyes = self.read(frame, [fit])[0].eyes
        return (eyes.left is not None) + (eyes.right is not None)
