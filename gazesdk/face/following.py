"""Follows faces with our own small keypoint network, at a tenth of Face Mesh's cost.

Face Mesh checks each face now and then, and takes over on any frame in which the small network is unsure.
"""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from gazesdk import _core
from gazesdk.arrays import Tensor
from gazesdk.engines.network import Network
from gazesdk.engines.record import LevelFace
from gazesdk.face.keypoints import Check, Fit, MeshFitter

CHECK_SECONDS = 0.5
# As shares of the distance between the eyes:
MAX_DISAGREEMENT = 0.1  # between the two networks, by the mean over the keypoints
MAX_LIP_GAP = 0.25  # the small network has seen few wide mouths, and a yawn must be measured in full


class Follower:
    def __init__(self, network: Network, fitter: MeshFitter) -> None:
        spec = network.record.input
        assert isinstance(spec.region, LevelFace)
        self._network, self._fitter = network, fitter
        self._size, self._span = spec.width, spec.region.span

    def follow(
        self, frame: _core.Frame, lens: _core.Lens, last: Sequence[Fit], now: float, check_all: bool
    ) -> list[Fit | None]:
        """A new fit near each of the last ones."""
        crops = [_core.face_crop(fit.keypoints, self._size, self._span, 0) for fit in last]
        estimates = [
            _core.place_keypoints(outputs["keypoints"], crop) if outputs["presence"].item() > 0 else None
            for outputs, crop in zip(self._network.run(frame, crops), crops, strict=True)
        ]
        fits = [
            None if check_all else self._from_estimate(estimate, fit, lens, now)
            for estimate, fit in zip(estimates, last, strict=True)
        ]
        if unsure := [index for index, fit in enumerate(fits) if fit is None]:
            meshed = self._fitter.fit(frame, lens, [last[index].crop for index in unsure])
            for index, fit in zip(unsure, meshed, strict=True):
                fits[index] = fit and _checked(fit, estimates[index], now)
        return fits

    def _from_estimate(self, estimate: Tensor | None, last: Fit, lens: _core.Lens, now: float) -> Fit | None:
        if estimate is None or last.check is None or now - last.check.time >= CHECK_SECONDS:
            return None
        keypoints = estimate + last.check.offset
        if _core.lip_gap(keypoints) > MAX_LIP_GAP:
            return None
        return self._fitter.measure(keypoints, last.presence, lens, last.check)


def _checked(fit: Fit, estimate: Tensor | None, now: float) -> Fit:
    if estimate is None:
        return fit
    offset = fit.keypoints - estimate
    agreed = np.linalg.norm(offset, axis=1).mean() <= MAX_DISAGREEMENT * fit.pose.eye_distance
    return replace(fit, check=Check(now, offset)) if agreed else fit
