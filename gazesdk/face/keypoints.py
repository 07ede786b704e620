"""Fits Face Mesh to a face, which gives its keypoints and head pose."""

import math
from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import msgspec
import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Tensor, Transform
from gazesdk.engines.loading import bundled_file
from gazesdk.engines.network import Network
from gazesdk.engines.record import LevelFace
from gazesdk.face.detection import Window
from gazesdk.face.heads import keypoints_in

MEAN_FACE_FILE = "head_axes.json"  # its keypoints, to the right, up and toward the camera
FOREHEAD = 0.24  # how far the mesh reaches above the brows, as a share of brow to chin
# The mesh is most exact on a crop placed by its own answer. It runs again when its answer moves a corner
# of the crop by more than this share of the side.
MAX_DRIFT = 0.07
MAX_REFITS = 2
# The mesh puts a dropped chin too high, which tightens its next crop until it reads the mouth as shut. So an
# open mouth widens the crop, a little: with more room the mesh overshoots and the crop swings.
ROOM_PER_LIP_GAP, MAX_ROOM = 0.3, 0.05

_TO_PIXELS = np.array([1, -1, -1], np.float32)  # to the right, down and away

Landmarks: TypeAlias = _core.Landmarks


@cache
def mean_face() -> Tensor:
    return np.array(msgspec.json.decode(bundled_file(MEAN_FACE_FILE).read_bytes()), np.float32)


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)  # this form cannot overflow


class MeshFitter:
    def __init__(self, network: Network, min_presence: float) -> None:
        spec = network.record.input
        assert isinstance(spec.region, LevelFace)
        self._network = network
        self._min_presence = min_presence
        self._size = spec.width
        self._span = spec.region.span
        self._corners = np.array([[0, self._size], [0, self._size], [1, 1]], np.float64)

    def crop_around(self, box: Box, eye_slope: float = 0.0) -> Transform:
        x, y, side, _ = Window.around(box, self._span)
        return _core.turned_crop(x, y, side / self._size, eye_slope, self._size, self._size)

    def crop_for(self, fit: Landmarks) -> Transform:
        span = self._span * (1 + min(ROOM_PER_LIP_GAP * fit.lip_gap, MAX_ROOM))
        return _core.face_crop(fit.keypoints, self._size, span, FOREHEAD)

    def fit(
        self, frame: _core.Frame, lens: _core.Lens, crops: Sequence[Transform], refits: int = MAX_REFITS
    ) -> list[Landmarks | None]:
        """A fit for each crop, or None where the mesh gave no solid shape."""
        results = self._network.run(frame, crops)
        fits = [self._read(outputs, crop, lens) for outputs, crop in zip(results, crops, strict=True)]
        wanted = {index: self.crop_for(fit) for index, fit in enumerate(fits) if refits and fit}
        drifted = {
            index: crop for index, crop in wanted.items() if self._drift(crops[index], crop) > MAX_DRIFT
        }
        if drifted:
            again = self.fit(frame, lens, list(drifted.values()), refits - 1)
            for index, second in zip(drifted, again, strict=True):
                if second and second.presence >= self._min_presence:
                    fits[index] = second
        return fits

    def measure(
        self, keypoints: Tensor, presence: float, lens: _core.Lens, mouth: float = 0.0
    ) -> Landmarks | None:
        return _core.landmarks_of(keypoints, mean_face(), lens, presence, mouth)

    def mean_face(self, head: Box, rotation: Tensor, lens: _core.Lens) -> Landmarks | None:
        """Where the face of a head would be, whichever way it is turned."""
        return self.measure(keypoints_in(head, mean_face() @ rotation.T * _TO_PIXELS), 0, lens)

    def _read(self, outputs: dict[str, Tensor], crop: Transform, lens: _core.Lens) -> Landmarks | None:
        presence = sigmoid(outputs["presence"].item())
        return self.measure(_core.mesh_to_keypoints(outputs["vertices"], crop), presence, lens)

    def _drift(self, before: Transform, after: Transform) -> float:
        moved: float = np.abs((after - before) @ self._corners).max()
        return moved / (self._size * math.hypot(before[0, 0], before[1, 0]))
