"""The box around a whole head, for engines that read more than the face."""

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Tensor
from gazesdk.engines.record import HeadBox
from gazesdk.face.boxes import centre, side, square

EARS = [0, 16]  # keypoints whose mean is near the middle of the skull
HEAD_PER_FACE, HEAD_LIFT = 1.4, 0.2  # in sides of a face's box

head_box = _core.head_box


def head_around(face: Box) -> Box:
    """Roughly, from a detector's box."""
    return square(centre(face) - 1j * HEAD_LIFT * side(face), HEAD_PER_FACE * side(face))


def face_within(head: Box) -> Box:
    """The reverse."""
    size = side(head) / HEAD_PER_FACE
    return square(centre(head) + 1j * HEAD_LIFT * size, size)


def keypoints_in(head: Box, shape: Tensor) -> Tensor:
    """A 70x3 shape, moved and scaled so that this is its `head_box`."""
    own = head_box(shape)
    scale = side(head) / side(own)
    shift = centre(head) - scale * centre(own)
    return np.asarray(scale * shape + [shift.real, shift.imag, 0], np.float32)


def framed_box(region: HeadBox, keypoints: Tensor) -> Box:
    """The box that this region spans when a face is in view."""
    box = head_box(keypoints)
    if region.face_span is None:
        return box
    x, y = keypoints[68:, :2].mean(axis=0).tolist()
    half = (box[2] - box[0]) / 2 * region.face_span / region.span
    return x - half, y - half, x + half, y + half
