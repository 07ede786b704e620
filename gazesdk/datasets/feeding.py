"""Puts a data set's pictures to an engine, each kind in the way that suits it."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Pixels
from gazesdk.datasets.dataset import Dataset
from gazesdk.datasets.sample import Sample
from gazesdk.engines.decoding import GazeReading, decode_gaze
from gazesdk.engines.loading import Loader, bundled_file
from gazesdk.engines.record import FaceBox, HeadBox, NormalisedFace
from gazesdk.errors import InputError
from gazesdk.evaluation import Padding, padded
from gazesdk.face.boxes import area
from gazesdk.tracking.tracker import Tracker

HEAD_MARGIN = 0.25  # of a head crop's side; the detector needs some room around the face
NO_ANSWER = GazeReading(math.nan, math.nan, math.nan)


class Reply(NamedTuple):
    row: int  # in the data set
    gaze: GazeReading
    direct: bool


class Feeder:
    """`direct` feeds each picture whole, with no tracker; None does so where it is the engine's crop."""

    def __init__(
        self,
        tracker: Tracker,
        engine: Path | None = None,
        device: str | None = None,
        padding: Padding = (0, 0, 0, 0),
        direct: bool | None = None,
    ) -> None:
        self._tracker, self._padding, self._direct = tracker, padding, direct
        self._network = Loader.choose(engine, device).open(engine or bundled_file("eyes.onnx"), "gaze")
        self._input = self._network.record.input
        self._reads_heads = isinstance(self._input.region, HeadBox)
        if direct and (engine is None or self._input.frames > 1):
            raise InputError("--direct needs an --engine that reads single frames")

    def replies(self, data: Dataset) -> Iterator[Reply]:
        """One for each sample. A clip's frames go in order, with no timestamps, so nothing is smoothed."""
        for clip in data.clips():
            self._tracker.reset()
            size = None
            for row in clip.tolist():
                sample = data[row]
                picture = sample.load()
                size = size or (picture.shape[1], picture.shape[0])
                if self._is_direct(sample):
                    yield Reply(row, self._whole(sample, picture), True)
                else:
                    yield Reply(row, self._tracked(sample, picture, size), False)

    def _is_direct(self, sample: Sample) -> bool:
        if sample.kind == "eye" and not self._direct:
            raise InputError(
                f"{sample.origin}: the picture shows one eye, and the tracker needs a face. "
                "Use --direct for an engine that was trained on such patches"
            )
        if self._direct is not None:
            return self._direct
        region = self._input.region
        if self._input.frames > 1:
            return False
        if isinstance(region, NormalisedFace):
            return sample.normalisation is not None and sample.normalisation.centre == region.centre
        is_its_own_box = sample.kind == "face" and not (sample.face_box or sample.keypoints_at)
        return isinstance(region, FaceBox) and is_its_own_box

    def _whole(self, sample: Sample, picture: Pixels) -> GazeReading:
        spec, (height, width) = self._input, picture.shape[:2]
        share = 1.0
        if isinstance(spec.region, NormalisedFace) and sample.normalisation:
            share = spec.region.field / sample.normalisation.field
        across, down, inset = share * width / spec.width, share * height / spec.height, (1 - share) / 2
        to_frame = np.array([[across, 0, inset * width], [0, down, inset * height], [0, 0, 1]])
        outputs = next(self._network.run(_core.Frame(picture), [to_frame]))
        gaze = decode_gaze(self._network.record.output, outputs)
        return gaze._replace(sigma=max(gaze.sigma, self._network.record.sigmas.face or 0))

    def _tracked(self, sample: Sample, picture: Pixels, size: tuple[int, int]) -> GazeReading:
        """`size` is that of the clip's first frame. Crops vary, and the tracker would take that for a cut."""
        height, width = picture.shape[:2]
        box, (above, below, left, right) = self._box(sample, width, height), self._padding
        if (width, height) != size:
            picture = np.asarray(cv2.resize(picture, size), np.uint8)
        margin = round(HEAD_MARGIN * max(size)) if box is None and sample.kind == "head" else 0
        picture = padded(picture, (above + margin, below + margin, left + margin, right + margin))
        boxes = (
            box and np.multiply(box, np.tile(np.divide(size, (width, height)), 2))[None] + (left, above) * 2
        )
        try:
            faces = self._tracker.infer(picture, boxes=boxes).faces
        except InputError as error:
            raise InputError(f"{sample.origin}: {error}") from error
        if not faces:
            return NO_ANSWER
        face = max(faces, key=lambda face: area(face.box))
        # Unless the engine reads heads, "head" means that the head's direction stands in for its answer.
        if face.gaze.source == "eyes" or (self._reads_heads and not face.eyes.closed):
            return GazeReading(face.gaze.yaw, face.gaze.pitch, face.gaze.sigma)
        return NO_ANSWER

    def _box(self, sample: Sample, width: int, height: int) -> Box | None:
        """None leaves the face to the detector."""
        whole = (0, 0, width, height)
        if self._reads_heads and (sample.head_box or sample.kind == "head"):
            return sample.head_box or whole
        return sample.face_box or (whole if sample.kind in ("face", "normalised") else None)
