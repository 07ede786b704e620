"""Moves each track to where it should be in a new frame, and tells how far the scene has changed."""

from collections.abc import Sequence

import numpy as np

from gazesdk.arrays import Tensor, Transform
from gazesdk.face.boxes import Nearby, centre, side
from gazesdk.face.locating import Locator
from gazesdk.face.measuring import Instant
from gazesdk.face.thumbnails import SIDE, correlation, thumbnail
from gazesdk.tracking.camera_motion import CameraMotion, moved, similarity
from gazesdk.tracking.config import Config
from gazesdk.tracking.motion_model import MotionModel
from gazesdk.tracking.track import Track

_STILL = np.eye(3)


class Predictor:
    """For frames of one size."""

    def __init__(self, config: Config, locator: Locator, width: int, height: int) -> None:
        self._config, self._locator = config, locator
        self._whole_frame = np.diag([width / SIDE, height / SIDE, 1])
        self._scene: Tensor | None = None
        self._camera = CameraMotion(width, height) if config.compensates_motion else None

    def predict(self, at: Instant, tracks: Sequence[Track], seconds: float, turn: Transform | None) -> float:
        """`turn` takes the last frame's pixels to these, when a gimbal tells. Returns their correlation."""
        config, last, self._scene = self._config, self._scene, thumbnail(at.frame, self._whole_frame)
        alike = 0.0 if last is None else correlation(self._scene, last)
        motion = self._camera.measure(at.frame, turn) if self._camera else None
        motion = turn if motion is None else motion
        if motion is not None or self._camera:
            for track in tracks:
                self._move(at, track, _STILL if motion is None else motion, seconds)
        # Against a plain backdrop the people are all of the pattern, and their moving is no cut.
        if (
            last is not None
            and alike < config.related_scene
            and (motion is not None or np.median(abs(self._scene - last)) <= config.unchanged_level)
        ):
            alike = config.related_scene
        # Motion that is compensated changes nothing that the tracks and the tiles would not find.
        return 1.0 if self._camera and alike >= config.related_scene else alike

    def correct(self, at: Instant, tracks: Sequence[Track]) -> None:
        """Tells the motion models where their faces were found."""
        nearby = Nearby((track.box, track.motion) for track in tracks if track.motion)
        for track in tracks:
            if track.motion is None:
                track.motion = MotionModel(at.frame, track.box)
            elif track.measurement:
                speed = max(
                    abs(track.motion.velocity - other.velocity) for other in nearby.touching(track.box, 1)
                )
                track.motion.correct(
                    at.frame, track.box, speed > self._config.crossing_speed * side(track.box)
                )
            else:  # its match was some other thing
                self._carry(at, track, track.motion.place, 1)

    def _move(self, at: Instant, track: Track, motion: Transform, seconds: float) -> None:
        place, factor = moved(motion, centre(track.box))
        if track.motion:
            track.motion.predict(motion, seconds)
            place, track.match = track.motion.match(at.frame)
            place = place if track.match >= self._config.matched else track.motion.place
        self._carry(at, track, place, factor)

    def _carry(self, at: Instant, track: Track, place: complex, factor: complex) -> None:
        """Moves a track's middle to `place`, turned and scaled by `factor`."""
        start = centre(track.box)
        if abs(place - start) / side(track.box) + abs(factor - 1) >= self._config.least_move:
            motion = similarity(factor, place - factor * start)
            track.face.location = self._locator.moved(track.face.location, at.lens, motion)
