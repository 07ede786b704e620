"""Follows faces with our own small keypoint network, at a tenth of Face Mesh's cost.

Face Mesh checks each face now and then, and takes over on any frame in which the small network is unsure.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gazesdk import _core
from gazesdk.arrays import Tensor
from gazesdk.engines.network import Network
from gazesdk.engines.record import LevelFace
from gazesdk.face.keypoints import Check, Fit, MeshFitter

CHECK_SECONDS = 0.5
# Faces that were found together fall due together. Past this many, or this share, they wait for a frame.
CHECKS_AT_ONCE, CHECKED_SHARE = 4, 0.1
# As shares of the distance between the eyes:
MAX_DISAGREEMENT = 0.1  # between the two networks, by the mean over the keypoints
MAX_LIP_GAP = 0.25  # the small network has seen few wide mouths, and a yawn must be measured in full


class Guess(NamedTuple):
    estimate: Tensor | None  # the small network's keypoints, when it saw a face
    fit: Fit | None  # when they will do without the mesh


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
        guesses = self.guess(frame, lens, last)
        fits = [None if check_all else guess.fit for guess in guesses]
        due = [
            (fit.check.time, index)
            for index, fit in enumerate(fits)
            if fit and fit.check and now - fit.check.time >= CHECK_SECONDS
        ]
        for _, index in sorted(due)[: max(CHECKS_AT_ONCE, math.ceil(CHECKED_SHARE * len(fits)))]:
            fits[index] = None
        if unsure := [index for index, fit in enumerate(fits) if fit is None]:
            checked = self.check(frame, lens, [last[i] for i in unsure], [guesses[i] for i in unsure], now)
            for index, fit in zip(unsure, checked, strict=True):
                fits[index] = fit
        return fits

    def guess(self, frame: _core.Frame, lens: _core.Lens, last: Sequence[Fit]) -> list[Guess]:
        """By the small network alone."""
        crops = [_core.face_crop(fit.keypoints, self._size, self._span, 0) for fit in last]
        guesses = []
        for outputs, crop, fit in zip(self._network.run(frame, crops), crops, last, strict=True):
            seen = outputs["presence"].item() > 0
            estimate = _core.place_keypoints(outputs["keypoints"], crop) if seen else None
            guesses.append(Guess(estimate, self._from_estimate(estimate, fit, lens)))
        return guesses

    def check(
        self, frame: _core.Frame, lens: _core.Lens, last: Sequence[Fit], guesses: Sequence[Guess], now: float
    ) -> list[Fit | None]:
        """By the mesh, noting where it bears the guesses out."""
        fits = self._fitter.fit(frame, lens, [fit.crop for fit in last])
        return [fit and _checked(fit, guess.estimate, now) for fit, guess in zip(fits, guesses, strict=True)]

    def _from_estimate(self, estimate: Tensor | None, last: Fit, lens: _core.Lens) -> Fit | None:
        if estimate is None or last.check is None:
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
