"""Follows faces with our own small keypoint network, at a twentieth of Face Mesh's cost.

Face Mesh checks each face now and then, and takes over on any frame in which the small network is unsure.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gazesdk import _core
from gazesdk.arrays import Tensor, Transform
from gazesdk.engines.network import Network
from gazesdk.engines.record import LevelFace
from gazesdk.face.keypoints import Check, Landmarks, MeshFitter

CHECK_SECONDS = 1.0
# It comes after this long for a face that has turned by so many degrees or whose lips are so many eye
# distances apart, for one that the small network is not sure of, and where the two only roughly agree.
EARLY_SECONDS, TURNED, WIDE_LIPS = 0.2, 10.0, 0.25
# The small network can see a shut mouth open, and a yawn excuses shut eyes. So a gap that could start one is
# checked at once if it is new.
PARTED_LIPS, LIPS_MOVED = 0.19, 0.1
SURE, USABLE, FADED = 0.0, -1.0, 1.0  # the small network's logits, and a fall in one
DOUBTED_SECONDS = 0.3  # between the detector's looks at a face that the mesh doubts
AGREED, ROUGHLY_AGREED = 0.1, 0.2  # eye distances, by the mean over the keypoints
# One check holds both networks' noise, which would stand until the next. So it moves the offset by this
# share. The lips take it whole: theirs changes as the mouth opens.
NEW_OFFSET_SHARE, LIPS = 0.5, slice(48, 68)
# Faces that were found together fall due together. Past this many, or this share, they wait for a frame.
CHECKS_AT_ONCE, CHECKED_SHARE = 1, 0.1


class Guess(NamedTuple):
    crop: Transform
    estimate: Tensor  # the small network's keypoints in the crop
    logit: float  # of their being right
    fit: Landmarks | None  # when they will do without the mesh


class Follower:
    def __init__(self, network: Network, fitter: MeshFitter) -> None:
        spec = network.record.input
        assert isinstance(spec.region, LevelFace)
        self._network, self._fitter = network, fitter
        self._size, self._span = spec.width, spec.region.span

    def follow(
        self, frame: _core.Frame, lens: _core.Lens, last: Sequence[Landmarks], now: float, check_all: bool
    ) -> list[Landmarks | None]:
        """A new fit near each of the last ones."""
        guesses = self.guess(frame, lens, last)
        fits = [None if check_all else guess.fit for guess in guesses]
        if due := [(time, index) for index, guess in enumerate(guesses) if (time := _due(guess)) <= now]:
            for _, index in sorted(due)[: max(CHECKS_AT_ONCE, math.ceil(CHECKED_SHARE * len(fits)))]:
                fits[index] = None
        if unsure := [index for index, fit in enumerate(fits) if fit is None]:
            checked = self.check(frame, lens, [last[i] for i in unsure], [guesses[i] for i in unsure], now)
            for index, fit in zip(unsure, checked, strict=True):
                fits[index] = fit
        return fits

    def guess(self, frame: _core.Frame, lens: _core.Lens, last: Sequence[Landmarks]) -> list[Guess]:
        """By the small network alone."""
        crops = [_core.face_crop(fit.keypoints, self._size, self._span, 0) for fit in last]
        guesses = []
        for outputs, crop, before in zip(self._network.run(frame, crops), crops, last, strict=True):
            estimate, logit, fit = outputs["keypoints"].copy(), outputs["presence"].item(), None
            if before.check and logit > before.check.least_logit:
                keypoints = _core.place_keypoints(estimate + before.check.offset, crop)
                fit = self._fitter.measure(keypoints, before.presence, lens, before.check)
            guesses.append(Guess(crop, estimate, logit, fit))
        return guesses

    def check(
        self,
        frame: _core.Frame,
        lens: _core.Lens,
        last: Sequence[Landmarks],
        guesses: Sequence[Guess],
        now: float,
    ) -> list[Landmarks | None]:
        """By the mesh, noting where it bears the guesses out."""
        crops = [self._fitter.crop_for(guess.fit or fit) for fit, guess in zip(last, guesses, strict=True)]
        fits = self._fitter.fit(frame, lens, crops)
        return [fit and _checked(fit, guess, now) for fit, guess in zip(fits, guesses, strict=True)]

    def adopt(self, frame: _core.Frame, lens: _core.Lens, fit: Landmarks, now: float) -> Landmarks:
        """For a face that the detector has just seen and the mesh doubts, such as one behind a mask.

        The small network may doubt it too. It follows for a moment, unless it grows less sure still.
        """
        [guess] = self.guess(frame, lens, [fit])
        least = min(guess.logit - FADED, USABLE)
        check = Check(now, now + DOUBTED_SECONDS, _offset(fit, guess), least, fit.pose, fit.lip_gap)
        return replace(fit, check=check)


def _due(guess: Guess) -> float:
    fit = guess.fit
    if fit is None or fit.check is None:
        return math.inf  # it needs no turn: the mesh takes it at once
    pose, check = fit.pose, fit.check
    turn = math.hypot(pose.yaw - check.pose.yaw, pose.pitch - check.pose.pitch)
    if fit.lip_gap > max(PARTED_LIPS, check.lip_gap + LIPS_MOVED):
        return check.time
    is_settled = guess.logit > SURE and turn <= TURNED and max(fit.lip_gap, check.lip_gap) <= WIDE_LIPS
    return check.due if is_settled else check.time + EARLY_SECONDS


def _checked(fit: Landmarks, guess: Guess, now: float) -> Landmarks:
    offset = _offset(fit, guess)
    apart = np.linalg.norm(offset, axis=1).mean() * math.hypot(*guess.crop[0, :2]) / fit.pose.eye_distance
    if guess.logit <= USABLE or not apart <= ROUGHLY_AGREED:
        return fit
    if last := guess.fit and guess.fit.check:
        newest, offset = offset, last.offset + NEW_OFFSET_SHARE * (offset - last.offset)
        offset[LIPS] = newest[LIPS]
    due = now + (CHECK_SECONDS if apart <= AGREED else EARLY_SECONDS)
    return replace(fit, check=Check(now, due, offset, USABLE, fit.pose, fit.lip_gap))


def _offset(fit: Landmarks, guess: Guess) -> Tensor:
    return _core.place_keypoints(fit.keypoints, np.linalg.inv(guess.crop)) - guess.estimate
