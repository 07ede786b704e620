"""Where the detectors look: the frame's tiles, and the region around a face or a person."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Tensor
from gazesdk.engines.loading import Loader
from gazesdk.engines.onnx import release_memory
from gazesdk.face.boxes import FaceBoxes, centre, holds, side
from gazesdk.face.detection import SAME_FACE_IOU, Detection, Detector, Window
from gazesdk.face.heads import face_within
from gazesdk.tracking.config import Config

# The wide detector is the far one, less the rows that a wide frame leaves empty.
FAR, WIDE = "face_detector_far", "face_detector_wide"
TALL, HALF_WITH_OVERLAP = 1.2, 0.56
UPPER_BODY, PERSON_SPAN = 1.5, 1.2  # the head is within so many widths of the top; the window around that
FAR_WORK, HEAD_WORK = 3.0, 2.0  # for a square window, in passes of the near detector


@dataclass(eq=False)
class Tile:
    detector: Detector
    window: Window
    work: float
    turn: float = -math.inf  # when it was last searched, or skipped as unchanged
    skips: int = 0  # since its last search
    picture: Tensor | None = None  # an overview of it at its last search


class Proposal(NamedTuple):
    detection: Detection
    is_head: bool = False  # and not a face
    tile: Tile | None = None

    @classmethod
    def of_face(cls, box: Box) -> "Proposal":
        return cls(Detection(1.0, box, 0.0))

    @classmethod
    def of_head(cls, box: Box) -> "Proposal":
        """For the head network alone to judge."""
        return cls(Detection(1.0, box, 0.0), True)

    @property
    def face_box(self) -> Box:
        return face_within(self.detection.box) if self.is_head else self.detection.box


def tile_windows(width: int, height: int, config: Config) -> list[Window]:
    """Windows that cover the frame at each size, short of the whole frame."""
    windows: list[Window] = []
    size = config.tile_span * (config.min_face or math.inf)
    while size < max(width, height):
        columns, rows = (_middles(length, size, config.tile_overlap) for length in (width, height))
        windows += (Window(x, y, size) for y, x in itertools.product(rows, columns))
        size *= config.tile_step
    return windows


def _middles(length: int, size: float, overlap: float) -> list[float]:
    if length <= size:
        return [length / 2]
    count = math.ceil((length - overlap * size) / ((1 - overlap) * size))
    return [float(middle) for middle in np.linspace(size / 2, length - size / 2, count)]


class Detectors:
    """The near one sees large and half-covered faces, and the far one small faces. Both are needed."""

    def __init__(self, loader: Loader, config: Config) -> None:
        self._loader, self._config = loader, config
        self._near = self._open("face_detector_near")
        self._heads = self._open("head_detector") if config.people else None
        # A stream needs one of the two, but only its first frame tells which, and that should not wait.
        self._far = {name: self._open(name) for name in (FAR, WIDE)}
        self._wide_rows, self._has_spare = self._far[WIDE].height / self._far[WIDE].width, True

    def _open(self, name: str) -> Detector:
        return Detector(self._loader.bundled(name, "detector"), self._config.min_confidence)

    def tiles(self, width: int, height: int) -> list[Tile]:
        whole = Window.around((0, 0, width, height))
        windows = [whole]
        if height >= TALL * width:
            # The smallest face is a share of the width, which a square around a tall frame would shrink too
            # far.
            size = max(width, HALF_WITH_OVERLAP * height)
            windows = [Window(width / 2, y, size) for y in (size / 2, height - size / 2)]
        windows += tile_windows(width, height, self._config)
        names = [WIDE if height <= self._wide_rows * window.side else FAR for window in windows]
        self._keep(set(names))
        tiles = [Tile(self._near, whole, 1)]
        for window, far in zip(windows, map(self._far.__getitem__, names), strict=True):
            tiles.append(Tile(far, window, FAR_WORK * far.height / far.width))
            if self._heads:
                tiles.append(Tile(self._heads, window, HEAD_WORK))
        return tiles

    def _keep(self, names: set[str]) -> None:
        """The spare is freed only once, so pictures of mixed shapes do not load it over and over."""
        if self._has_spare:
            self._far, self._has_spare = {name: self._far[name] for name in names}, False
            release_memory()
        self._far |= {name: self._open(name) for name in names - self._far.keys()}

    def search(self, frame: _core.Frame, tile: Tile, known: FaceBoxes) -> Iterator[Proposal]:
        config, is_head = self._config, tile.detector is self._heads
        least = (config.proposal or 1) * config.min_confidence
        for found in tile.detector.detect(frame, tile.window, least if not is_head else config.head_proposal):
            proposal = Proposal(found, is_head, tile)
            if side(proposal.face_box) < config.smallest_kept * (config.min_face or 0) or not known.lacks(
                proposal.face_box
            ):
                continue
            if is_head:
                yield Proposal.of_head(found.box)
            elif not config.proposal:
                yield proposal
            else:  # the near detector seldom makes the same mistake as the far one
                looks = self._near.detect(frame, self._region(found.box, found.eye_slope), least)
                second = next((one for one in looks if _core.iou(one.box, found.box) > SAME_FACE_IOU), None)
                score = (found.score + (second.score if second else 0)) / 2
                if score >= config.verified * config.min_confidence:
                    yield Proposal((second or found)._replace(score=score), tile=tile)

    def redetect(self, frame: _core.Frame, box: Box, eye_slope: float) -> list[Proposal]:
        if not holds((0, 0, frame.width, frame.height), centre(box), side(box)):
            return []
        return [Proposal(one) for one in self._near.detect(frame, self._region(box, eye_slope))]

    def head_of(self, frame: _core.Frame, person: Box) -> list[Proposal]:
        """The likeliest head in a person's box."""
        assert self._heads
        x0, y0, x1, y1 = person
        window = Window.around((x0, y0, x1, min(y1, y0 + UPPER_BODY * (x1 - x0))), PERSON_SPAN)
        found = self._heads.detect(frame, window, self._config.head_proposal / 2)
        return [Proposal.of_head(one.box) for one in found if holds(person, centre(one.box))][:1]

    def _region(self, box: Box, eye_slope: float) -> Window:
        return Window.around(box, self._config.region_span, eye_slope)
