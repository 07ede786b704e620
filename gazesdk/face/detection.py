"""Finds faces with BlazeFace."""

import math
from typing import NamedTuple

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Tensor
from gazesdk.engines.network import Network
from gazesdk.engines.record import Anchors
from gazesdk.face.boxes import square

SAME_FACE_IOU = 0.3  # as in MediaPipe's detector graph


class Window(NamedTuple):
    """A square of the frame, turned clockwise by `degrees`."""

    x: float
    y: float
    side: float
    degrees: float = 0.0

    @classmethod
    def around(cls, box: Box, span: float = 1.0, degrees: float = 0.0) -> "Window":
        x0, y0, x1, y1 = box
        return cls((x0 + x1) / 2, (y0 + y1) / 2, span * max(x1 - x0, y1 - y0), degrees)

    @property
    def box(self) -> Box:
        return square(complex(self.x, self.y), self.side)


class Detection(NamedTuple):
    score: float
    box: Box
    eye_slope: float  # degrees clockwise


class Detector:
    def __init__(self, network: Network, min_confidence: float) -> None:
        output = network.record.output
        assert isinstance(output, Anchors)
        self._network = network
        self._min_confidence = min_confidence
        self.width, self.height = network.record.input.width, network.record.input.height
        self._anchors = np.concatenate([self._grid(cells, per_cell) for cells, per_cell in output.grids])

    def detect(self, frame: _core.Frame, window: Window, min_score: float | None = None) -> list[Detection]:
        """The faces in a window, best first. A wide detector sees the band across its middle."""
        scale = window.side / self.width
        crop = _core.turned_crop(window.x, window.y, scale, window.degrees, self.width, self.height)
        outputs = next(self._network.run(frame, [crop]))
        candidates = _core.decode_detections(
            outputs["offsets"], outputs["logits"], self._anchors, crop, min_score or self._min_confidence
        )
        faces = _core.suppress(candidates, SAME_FACE_IOU).tolist()
        return [
            Detection(score, (x0, y0, x1, y1), math.degrees(math.atan2(right_y - left_y, right_x - left_x)))
            for score, x0, y0, x1, y1, left_x, left_y, right_x, right_y in faces
        ]

    def _grid(self, cells: int, per_cell: int) -> Tensor:
        step = self.width // cells
        centres = np.mgrid[step / 2 : self.height : step, step / 2 : self.width : step][::-1]
        return centres.reshape(2, -1).T.repeat(per_cell, axis=0).astype(np.float32)
