"""Packs two eye patches and the head's pose into the one tensor that such an engine takes."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gazesdk.arrays import Tensor
from gazesdk.engines.record import EyePatches, FaceBox, Input


def patch_input(spec: Input) -> Input:
    """The size and scaling of one patch."""
    assert isinstance(spec.region, EyePatches)
    return replace(spec, region=FaceBox(0), width=spec.width // 2, height=spec.height - 1)


def packed(spec: Input, patches: Sequence[Tensor], head: Sequence[float]) -> Tensor:
    """`patches` has the image's left eye first. Mirroring the tensor gives that of the mirrored face."""
    assert isinstance(spec.region, EyePatches)
    tensor = np.zeros(spec.shape, np.float32)
    tensor[:, :-1] = np.concatenate([_equalised(spec, p) if spec.region.equalise else p for p in patches], 2)
    yaw, pitch = head
    tensor[:, -1, :2], tensor[:, -1, -2:] = (yaw, pitch), (pitch, -yaw)
    return tensor


def _equalised(spec: Input, patch: Tensor) -> Tensor:
    """As OpenCV's equalizeHist, with one histogram for all channels."""
    mean, deviation = np.array([spec.mean, spec.deviation], np.float32)[:, : len(patch), None, None]
    levels = np.rint(patch * deviation + mean).clip(0, 255).astype(np.uint8)
    up_to = np.bincount(levels.ravel()).cumsum()
    darkest = up_to[levels.min()]
    if darkest == levels.size:
        return patch
    table = np.rint((up_to - darkest) * (255 / (levels.size - darkest))).astype(np.float32)
    return np.asarray((table[levels] - mean) / deviation)
