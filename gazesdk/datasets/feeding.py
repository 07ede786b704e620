"""Puts a data set's pictures to an engine, and collects its answers."""

import math
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from gazesdk import _core
from gazesdk.arrays import Pixels
from gazesdk.datasets.dataset import Dataset
from gazesdk.datasets.framing import Framing, Shown, whole_crop
from gazesdk.datasets.sample import Sample
from gazesdk.engines.decoding import GazeReading
from gazesdk.engines.loading import Loader, bundled_file
from gazesdk.engines.record import HeadBox
from gazesdk.errors import InputError
from gazesdk.face.boxes import area
from gazesdk.face.gaze import read_crops
from gazesdk.tracking.tracker import Tracker

NO_ANSWER = GazeReading(math.nan, math.nan, math.nan)


class Reply(NamedTuple):
    row: int  # in the data set
    gaze: GazeReading
    direct: bool


class Feeder:
    def __init__(
        self,
        tracker: Tracker,
        engine: Path | None = None,
        device: str | None = None,
        framing: Framing | None = None,
    ) -> None:
        self._tracker, self._framing = tracker, framing or Framing()
        self._network = Loader.choose(engine, device).open(engine or bundled_file("eyes.onnx"), "gaze")
        self._input = self._network.record.input
        if self._framing.direct and (engine is None or self._input.frames > 1):
            raise InputError("--direct needs an --engine that reads single frames")

    def replies(self, data: Dataset) -> Iterator[Reply]:
        """One for each sample. A clip's frames go in order, with no timestamps, so nothing is smoothed."""
        clips = [clip.tolist() for clip in data.clips()]
        loaded = data.take(list(chain(*clips))).pictures()
        for clip in clips:
            self._tracker.reset()
            size = None
            for row, (sample, picture) in zip(clip, loaded, strict=False):
                size = size or (picture.shape[1], picture.shape[0])
                if self._framing.takes_whole(self._input, sample):
                    yield Reply(row, self._whole(sample, picture), True)
                else:
                    shown = self._framing.shown(self._input, sample, picture, size)
                    yield Reply(row, self._tracked(sample, shown), False)

    def _whole(self, sample: Sample, picture: Pixels) -> GazeReading:
        frame = _core.Frame(picture)
        return next(read_crops(self._network, frame, [whole_crop(self._input, sample, frame)]))[0]

    def _tracked(self, sample: Sample, shown: Shown) -> GazeReading:
        try:
            faces = self._tracker.infer(shown.picture, boxes=shown.boxes).faces
        except InputError as error:
            raise InputError(f"{sample.origin}: {error}") from error
        if not faces:
            return NO_ANSWER
        face = max(faces, key=lambda face: area(face.box))
        # Unless the engine reads heads, "head" means that the head's direction stands in for its answer.
        if face.gaze.source == "eyes" or (isinstance(self._input.region, HeadBox) and not face.eyes.closed):
            return GazeReading(face.gaze.yaw, face.gaze.pitch, face.gaze.sigma)
        return NO_ANSWER
