"""One interface for every kind of gaze engine that a user brings: for one frame, a clip or a head."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from msgspec import Struct

from gazesdk import _core
from gazesdk.arrays import Box, Tensor
from gazesdk.engines.clips import empty_past, remember
from gazesdk.engines.decoding import GazeReading
from gazesdk.engines.network import Network
from gazesdk.engines.record import FEATURES, HeadBox
from gazesdk.face.eyes import EyeReading
from gazesdk.face.gaze import read_gaze, upright_gaze
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.regions import gaze_crop, head_crop

MAX_PAUSE = 0.5  # seconds between two frames of one clip; Gaze360's are an eighth of a second apart
BLIND_SIGMA = _core.BLIND_SIGMA


@dataclass
class Clip:
    """The features of one person's latest frames, so that no frame passes an engine's backbone twice."""

    past: Tensor | None = None
    time: float = -math.inf


class Subject(Struct, frozen=True):
    landmarks: Landmarks
    faceless: Box | None  # the head, when it shows no face
    eyes: EyeReading
    clip: Clip


class GazeEngine(Protocol):
    def read(self, frame: _core.Frame, subjects: Sequence[Subject], now: float) -> list[GazeReading | None]:
        """Each one's gaze in the upright view, or None where this engine cannot tell."""


def gaze_engine(network: Network) -> GazeEngine:
    spec = network.record.input
    return _EveryFrame(network) if spec.frames > 1 or isinstance(spec.region, HeadBox) else _OpenEyes(network)


class _OpenEyes:
    """Runs only where an eye is open and in view."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def read(self, frame: _core.Frame, subjects: Sequence[Subject], now: float) -> list[GazeReading | None]:
        readings = read_gaze(self._network, frame, [s.landmarks for s in subjects if s.eyes.gaze])
        return [_from_eyes(s.eyes.gaze, next(readings)[0]) if s.eyes.gaze else None for s in subjects]


class _EveryFrame:
    """Runs on everyone, since a clip must have no holes and a head needs no eyes."""

    def __init__(self, network: Network) -> None:
        self._network, self._record = network, network.record
        self._reads_heads = isinstance(network.record.input.region, HeadBox)

    def read(self, frame: _core.Frame, subjects: Sequence[Subject], now: float) -> list[GazeReading | None]:
        spec, pasts, crops = self._record.input, [], []
        for subject in subjects:
            landmarks, faceless, clip = subject.landmarks, subject.faceless, subject.clip
            if clip.past is None or now - clip.time > MAX_PAUSE:
                clip.past = empty_past(spec)
            clip.time = now
            pasts.append(clip.past)
            crops.append(
                head_crop(spec, faceless) if faceless and self._reads_heads else gaze_crop(spec, landmarks)
            )
        results, readings = self._network.run(frame, [crop.to_frame for crop in crops], pasts), []
        for subject, past, crop, outputs in zip(subjects, pasts, crops, results, strict=True):
            if spec.frames > 1:
                remember(past, outputs[FEATURES])
            readings.append(self._usable(subject, upright_gaze(self._network, crop, outputs)))
        return readings

    def _usable(self, subject: Subject, gaze: GazeReading) -> GazeReading | None:
        sigmas, eyes = self._record.sigmas, subject.eyes
        measured = (sigmas.faceless or BLIND_SIGMA) if subject.faceless else (sigmas.face or 0)
        gaze = gaze._replace(sigma=max(gaze.sigma, measured))
        if eyes.gaze:
            return _from_eyes(eyes.gaze, gaze)
        return gaze if self._reads_heads and not eyes.eyes.closed and math.isfinite(sum(gaze)) else None


def _from_eyes(bundled: Sequence[float], gaze: GazeReading) -> GazeReading | None:
    # What makes the eyes hard for our network to read makes them hard for any.
    return gaze._replace(sigma=max(gaze.sigma, bundled[2])) if math.isfinite(sum(gaze)) else None
