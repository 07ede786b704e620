"""From a labelled picture to a network's input and target, through the crop that `Tracker` will cut.

faces = FoundFaces(data, spec, search, run)                 # found_faces.py
frame = _core.Frame(faces.shown(index).picture)
place = gaze_crop(spec, faces.fit(index, frame))            # gazesdk/face/regions.py
jolt = Jolt.drawn(rng)                                      # one for all frames of a clip; Jolt() for none
cut = jolt.cut(spec, frame, place, data[index].target)      # .image, .angles, .points(keypoints)
"""

from typing import NamedTuple

import cv2
import numpy as np

from gazesdk import _core
from gazesdk.arrays import Tensor, Transform
from gazesdk.engines.network import cropper_for
from gazesdk.engines.record import Input
from gazesdk.face.patches import packed, patch_input
from gazesdk.face.regions import GazeCrop

# Deviations of a crop's placing: a share of its width, the log of its scale, and degrees.
SHIFT, ZOOM, TURN = 0.015, 0.05, 3.0
MAX_BLUR = 0.012  # of the crop's width
MAX_NOISE = 8.0  # levels
GRAY_SHARE = 0.15


class Cut(NamedTuple):
    image: Tensor  # in `Input.shape`
    angles: tuple[float, float]  # yaw and pitch as the crop shows them
    to_frame: Transform

    def points(self, in_frame: Tensor) -> Tensor:
        """Rows of x and y, in the crop's pixels. A mirrored crop has left and right swapped."""
        moved = np.column_stack([in_frame[:, :2], np.ones(len(in_frame))]) @ np.linalg.inv(self.to_frame).T
        return np.asarray(moved[:, :2] / moved[:, 2:], np.float32)


class Jolt(NamedTuple):
    """One way in which the tracker might have placed a crop, and a camera might have filmed it."""

    shift: tuple[float, float] = (0, 0)
    zoom: float = 1
    turn: float = 0
    mirror: bool = False
    camera: int | None = None  # the seed of its blur, exposure and noise
    moment: int = 0  # the frame of a clip: each has noise and a blur of its own

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Jolt":
        x, y, zoom, turn = rng.normal(0, (SHIFT, SHIFT, ZOOM, TURN)).tolist()
        return cls((x, y), float(np.exp(zoom)), turn, rng.random() < 0.5, int(rng.integers(2**63)))

    def cut(self, spec: Input, frame: _core.Frame, place: GazeCrop, angles: tuple[float, float]) -> Cut:
        """`angles` are as the frame shows them."""
        if place.second_eye is not None:
            return self._cut_eyes(spec, frame, place, angles)
        width, height = spec.width, spec.height
        x, y = width / 2 + width * self.shift[0], height / 2 + width * self.shift[1]
        to_frame = place.to_frame @ _core.turned_crop(x, y, self.zoom, self.turn, width, height)
        yaw, pitch = _core.upright_angles(*angles, -place.slope - self.turn)
        if self.mirror:
            to_frame, yaw = to_frame @ np.array([[-1, 0, width], [0, 1, 0], [0, 0, 1]]), -yaw
        image = cropper_for(spec.picture).cut(frame, to_frame)
        if self.camera is not None:
            _film(
                image,
                spec,
                np.random.default_rng(self.camera),
                np.random.default_rng([self.camera, self.moment]),
            )
        return Cut(cropper_for(spec).prepare(image), (yaw, pitch), to_frame)

    def _cut_eyes(self, spec: Input, frame: _core.Frame, place: GazeCrop, angles: tuple[float, float]) -> Cut:
        assert place.second_eye is not None
        eyes = [GazeCrop(eye, place.slope) for eye in (place.to_frame, place.second_eye)]
        cuts = [
            self.cut(patch_input(spec), frame, eye, angles) for eye in (eyes[::-1] if self.mirror else eyes)
        ]
        yaw, pitch = _core.upright_angles(place.head[0], place.head[1], -self.turn)
        image = packed(spec, [cut.image for cut in cuts], (-yaw if self.mirror else yaw, pitch))
        return cuts[0]._replace(image=image)


def _film(image: Tensor, spec: Input, rng: np.random.Generator, moment: np.random.Generator) -> None:
    """In place. It works on the crop, since a picture may be a thousand times its size.

    `rng` decides what a clip's frames share, and `moment` what they do not.
    """
    mean, deviation = np.array([spec.mean, spec.deviation], np.float32)[:, : len(image), None, None]
    levels = image * deviation + mean
    if moment.random() < 0.5:
        blur = moment.uniform(0.2, 1) * MAX_BLUR * spec.width
        levels = np.stack([cv2.GaussianBlur(plane, (0, 0), blur) for plane in levels])
    levels *= np.exp(rng.normal(0, 0.06, (len(image), 1, 1)))  # the light's colour
    if rng.random() < GRAY_SHARE:
        levels[:] = levels.mean(axis=0)
    levels = (levels - levels.mean() * rng.uniform(-0.2, 0.3)) * float(np.exp(rng.normal(0, 0.3)))
    if rng.random() < 0.5:
        levels += rng.uniform(0, MAX_NOISE) * moment.standard_normal(levels.shape[1:], np.float32)
    image[:] = (levels.clip(0, 255) - mean) / deviation
