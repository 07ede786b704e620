"""Our small keypoint network, which follows a face at a tenth of Face Mesh's cost and reads its mouth."""

import math

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Tensor
from gazesdk.engines.network import Network
from gazesdk.engines.record import LevelFace
from gazesdk.face.keypoints import Landmarks, mean_face
from gazesdk.face.location import Anchor, Keyframe

SURE, USABLE, FADED = 0.0, -1.0, 1.0  # its logits, and a fall in one
AGREED, ROUGHLY_AGREED = 0.1, 0.2  # eye distances between the two networks, by the mean over the keypoints
# One keyframe holds both networks' noise, which would stand until the next. So it moves the offset by this
# share.
NEW_OFFSET_SHARE = 0.5
CALM_TURN = 10.0  # degrees since the keyframe
# Face Mesh reads an open mouth short, most of all in grey. Between these degrees of openness it loses its
# say in the keypoints that move with the jaw.
PARTED, OPEN = 0.2, 0.4
# In a yawn the network is less sure, and the mesh's error spreads beyond the jaw. Neither is a lost face.
YAWN_LOGIT, YAWN_APART = 1.5, 0.1
WIDE = 0.8  # a yawn that the mesh fits as a larger face; each look would then widen its next crop
JAW = [*range(4, 13), *range(48, 68)]


def _gape(mouth: float) -> float:
    return min((mouth - PARTED) / (OPEN - PARTED), 1) if mouth > PARTED else 0


class Follower:
    def __init__(self, network: Network, min_presence: float) -> None:
        region = network.record.input.region
        assert isinstance(region, LevelFace)
        self._follower = _core.Follower(network.in_core(), region.span, mean_face())
        self._min_presence = min_presence

    def follow(
        self, frame: _core.Frame, lens: _core.Lens, anchor: Anchor, keyframe: Keyframe
    ) -> tuple[Anchor | None, bool, float]:
        """The face as it is now, whether it is calm, and how alike the picture under the anchor is."""
        landmarks, logit, similarity, thumbnail = self._follower.follow(
            frame, lens, anchor.landmarks, anchor.thumbnail, keyframe.offset
        )
        if landmarks is None or not logit > keyframe.least_logit - _gape(landmarks.mouth) * YAWN_LOGIT:
            return None, False, similarity
        turn = landmarks.turn_from(keyframe.yaw, keyframe.pitch)
        is_calm = keyframe.agreed and logit > SURE and turn <= CALM_TURN
        return Anchor(landmarks, thumbnail, None), is_calm, similarity

    def corrected(
        self, frame: _core.Frame, lens: _core.Lens, fit: Landmarks, last: Keyframe | None, held: Anchor | None
    ) -> tuple[Landmarks, Keyframe | None]:
        """Sets the network right by the mesh's fit. Gives what the two say together."""
        crop, estimate, logit, mouth = self._follower.estimate(frame, held.landmarks if held else fit)
        measured = _core.place_keypoints(fit.keypoints, np.linalg.inv(crop)) - estimate
        weights = np.ones(len(measured), np.float32)
        gape = _gape(mouth)
        weights[JAW], usable = 1 - gape, USABLE - gape * YAWN_LOGIT
        pixels = np.linalg.norm(measured, axis=1) @ weights / weights.sum() * math.hypot(*crop[0, :2])
        apart, is_doubted = float(pixels) / fit.pose.eye_distance, fit.presence < self._min_presence

        def with_mouth(keypoints: Tensor) -> Landmarks:
            return _core.landmarks_of(keypoints, mean_face(), lens, fit.presence, mouth) or fit

        if not (is_doubted or (logit > usable and apart <= ROUGHLY_AGREED + gape * YAWN_APART)):
            return with_mouth(fit.keypoints), None
        before, share = (last.offset, NEW_OFFSET_SHARE) if last and not is_doubted else (0, 1.0)
        offset = before + share * weights[:, None] * (measured - before)
        joined = with_mouth(_core.place_keypoints(estimate + offset, crop))
        # The network may doubt what the mesh doubts, but must not come to doubt it more.
        least_logit = min(logit - FADED, USABLE) if is_doubted else USABLE
        agreed = apart <= AGREED and not is_doubted
        return joined, Keyframe(offset, least_logit, agreed, joined.pose.yaw, joined.pose.pitch)
