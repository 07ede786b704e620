"""Reads a whole head from any side: whether it is there, where, and which way it faces."""

import math
from typing import NamedTuple

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Tensor
from gazesdk.engines.network import Network
from gazesdk.face.boxes import centre, side, square
from gazesdk.face.keypoints import sigmoid
from gazesdk.face.regions import head_crop

# The network is most exact on a head in the middle of its crop, so it runs again when its answer moves the
# box by more than this share of its side.
MAX_DRIFT = 0.07
MAX_PASSES = 3
PROFILE_TURN = 58.0  # degrees, past which Face Mesh reads a turn short
HOPELESS = 0.02  # a presence below which the box that it gives means nothing

_MIRROR = np.array([-1, 1, 1], np.float32)


class WholeHead(NamedTuple):
    presence: float  # 0 to 1
    box: Box  # as `heads.head_box` gives it
    rotation: (
        Tensor  # its columns are the head's left, up and forward, with x right, y up and z to the camera
    )
    sigma: float  # degrees

    @property
    def facing(self) -> float:
        """The cosine of the turn from the camera."""
        return float(self.rotation[2, 2])

    @property
    def faces_camera(self) -> bool:
        return self.facing >= math.cos(math.radians(PROFILE_TURN))


class HeadReader:
    def __init__(self, network: Network) -> None:
        self._network = network

    def read(self, frame: _core.Frame, box: Box) -> WholeHead:
        """The head in or near a box."""
        for _ in range(MAX_PASSES):
            head = self._run(frame, box)
            drift = math.hypot(abs(centre(head.box) - centre(box)), side(head.box) - side(box))
            if head.presence < HOPELESS or drift <= MAX_DRIFT * side(box):
                break
            box = head.box
        return head

    def read_twice(self, frame: _core.Frame, head: WholeHead) -> WholeHead:
        """With a second opinion from the mirror image. Each counts by how sure it is."""
        other = self._run(frame, head.box, mirrored=True)
        share = head.sigma**2 / (head.sigma**2 + other.sigma**2)
        _, up, forward = ((1 - share) * head.rotation + share * other.rotation).T
        box = square((centre(head.box) + centre(other.box)) / 2, (side(head.box) + side(other.box)) / 2)
        sigma = (1 - share) * head.sigma + share * other.sigma
        return WholeHead((head.presence + other.presence) / 2, box, rotation_of(forward, up), sigma)

    def _run(self, frame: _core.Frame, box: Box, mirrored: bool = False) -> WholeHead:
        spec = self._network.record.input
        crop = head_crop(spec, box).to_frame
        if mirrored:
            crop = crop @ np.array([[-1, 0, spec.width], [0, 1, 0], [0, 0, 1]])
        outputs = next(self._network.run(frame, [crop]))
        (across, _, left), (_, down, top), _ = crop.tolist()
        x, y, size = outputs["box"].tolist()
        return WholeHead(
            sigmoid(outputs["presence"].item()),
            square(complex(left + across * x, top + down * y), down * size),
            rotation_of(*outputs["axes"] * (_MIRROR if mirrored else 1)),
            outputs["sigma"].item(),
        )


def rotation_of(forward: Tensor, up: Tensor) -> Tensor:
    """The rotation with this forward axis, whose up axis is nearest to `up`. Any lengths will do."""
    forward = forward / (math.hypot(*forward.tolist()) or 1)
    up = up - (up @ forward) * forward
    up /= math.hypot(*up.tolist()) or 1
    (fx, fy, fz), (ux, uy, uz) = forward.tolist(), up.tolist()
    return np.array(
        [[uy * fz - uz * fy, ux, fx], [uz * fx - ux * fz, uy, fy], [ux * fy - uy * fx, uz, fz]], np.float32
    )
