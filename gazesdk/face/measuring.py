"""Measures tracked faces: crop, landmarks, pose, eye crop, gaze and filter, in one step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct

from gazesdk import _core
from gazesdk.angles import angles_of
from gazesdk.arrays import Box, Tensor
from gazesdk.face.eyes import MIN_EYE_DISTANCE, UNSEEN, EyeReader, EyeReading
from gazesdk.face.gaze_engines import BLIND_SIGMA, Clip, GazeEngine, Subject
from gazesdk.face.locating import Locator
from gazesdk.face.location import Aspect, Location
from gazesdk.face.viewing import bundled_net
from gazesdk.result import Eyes, Head, Viewing

MIN_PRESENCE = 0.5
SHORT_BY = 25.0  # degrees from the head network, by which Face Mesh has no more say in a profile
BOTH_EYES_SHARE = 0.7  # its say in the yaw while the far eye is in view, which it is not in a true profile
MIN_LOW_RESOLUTION_DISTANCE = 10  # pixels between the eyes; down to this, they add to what the head tells
EYES_MEMORY = 1.0  # seconds
LOW_RESOLUTION_FRAMES = 6  # from one reading of such eyes to the next


class Instant(Struct, frozen=True):
    """One frame, and what is known of it."""

    frame: _core.Frame
    lens: _core.Lens
    now: float  # seconds; it paces the work, and runs on without timestamps
    timestamp: float | None


@dataclass(eq=False)
class FaceState:
    """What measuring keeps of one person between frames."""

    location: Location
    given: Box | None = None  # the caller's box in this frame
    clip: Clip = field(default_factory=Clip)
    filter: _core.FaceFilter = field(default_factory=_core.FaceFilter)
    eyes_believed: float = -math.inf  # when they were last clear, or shut ever since
    low_resolution_gaze: Sequence[float] | None = None  # of eyes that are too small to be reported
    low_resolution_wait: int = 0  # frames


class Measurement(Struct, frozen=True):
    location: Location
    keypoints: Tensor
    head: Head
    gaze: list[float]  # yaw, pitch and sigma
    source: Literal["eyes", "head"]
    eyes: Eyes
    reliable: bool
    viewing: Viewing | None


class Measurer:
    def __init__(self, locator: Locator, eyes: EyeReader, engine: GazeEngine | None) -> None:
        """Without an `engine`, the gaze comes from the network that reads the eyes' state."""
        self._locator, self._eyes, self._engine = locator, eyes, engine
        self._viewing = bundled_net().perceptron

    def measure(self, at: Instant, faces: Sequence[FaceState]) -> dict[FaceState, Measurement]:
        """Follows each face from its last location, and reads it. Those left out need a keyframe."""
        found = {}
        for face in faces:
            if location := self._locator.follow(at.frame, at.lens, face.location):
                found[face] = location
        return self.read(at, found)

    def read(self, at: Instant, found: dict[FaceState, Location]) -> dict[FaceState, Measurement]:
        """The same, for faces that have been located in this frame."""
        in_view = [
            None if location.aspect is Aspect.HEAD else location.landmarks for location in found.values()
        ]
        readings, measurements = self._eyes.read(at.frame, in_view), {}
        readings = [_believed(face, one, at.now) for face, one in zip(found, readings, strict=True)]
        gazes = self._engine and self._engine.read(at.frame, _subjects(found, readings), at.now)
        for index, face in enumerate(found):
            reading = readings[index]
            gaze = gazes[index] if gazes else reading.gaze
            measurements[face] = self._filtered(at, face, found[face], reading, gaze)
        return measurements

    def _filtered(
        self,
        at: Instant,
        face: FaceState,
        location: Location,
        reading: EyeReading,
        gaze: Sequence[float] | None,
    ) -> Measurement:
        from_eyes, is_real = (
            gaze is not None and reading.gaze is not None,
            is_confirmed(location, reading.eyes),
        )
        has_face = _has_face(face, location, is_real)
        by_face = has_face and location.aspect is Aspect.FACE
        keypoints, (yaw, pitch, roll), joined, viewing, is_square = face.filter.update(
            self._viewing,
            location.landmarks,
            reading.pupils,
            gaze,
            from_eyes,
            None if reading.gaze else self._low_resolution_gaze(at.frame, face, location),
            None if by_face else (*_whole_head(location, reading.eyes, gaze), has_face),
            at.timestamp,
        )
        if reading.gaze:
            face.low_resolution_wait = 0
        return Measurement(
            location,
            keypoints,
            Head(yaw, pitch, roll, "face" if by_face else "body"),
            joined,
            "eyes" if from_eyes else "head",
            reading.eyes,
            is_square and is_real,
            Viewing(*viewing) if viewing else None,
        )

    def _low_resolution_gaze(
        self, frame: _core.Frame, face: FaceState, location: Location
    ) -> Sequence[float] | None:
        landmarks = location.landmarks
        if (
            location.aspect is not Aspect.FACE
            or not MIN_LOW_RESOLUTION_DISTANCE <= landmarks.eye_distance < MIN_EYE_DISTANCE
        ):
            face.low_resolution_gaze, face.low_resolution_wait = None, 0
        elif face.low_resolution_wait:
            face.low_resolution_wait -= 1
        else:
            face.low_resolution_gaze = self._eyes.read(frame, [landmarks], at_any_size=True)[0].gaze
            # The wait varies with the place, or all who were found together would be read together.
            face.low_resolution_wait = LOW_RESOLUTION_FRAMES - 2 + int(landmarks.box[0]) % 3
        return face.low_resolution_gaze


def _believed(face: FaceState, reading: EyeReading, now: float) -> EyeReading:
    """A dark lens can pass for a lid. So lids in poor view count as shut only if the eyes were just seen."""
    if reading.eyes.closed and not reading.is_clear and now - face.eyes_believed > EYES_MEMORY:
        return UNSEEN
    if reading.is_clear or reading.eyes.closed:
        face.eyes_believed = now
    return reading


def _has_face(face: FaceState, location: Location, is_real: bool) -> bool:
    """A caller's box may hold anything."""
    return location.aspect is not Aspect.HEAD and (is_real or not face.given)


def _subjects(found: dict[FaceState, Location], readings: list[EyeReading]) -> list[Subject]:
    subjects = []
    for (face, location), reading in zip(found.items(), readings, strict=True):
        has_face = _has_face(face, location, is_confirmed(location, reading.eyes))
        faceless = None if has_face else face.given or location.anchor.head_box
        subjects.append(Subject(location.landmarks, faceless, reading, face.clip))
    return subjects


def _whole_head(location: Location, eyes: Eyes, gaze: Sequence[float] | None) -> tuple[list[float], float]:
    """Yaw, pitch and roll where the face does not give them, and their sigma."""
    pose, head = location.landmarks.pose, location.head
    if head is None or location.aspect is Aspect.FACE:
        # A caller's box with no head in it that we know. An engine may know better.
        return ([gaze[0], gaze[1], 0], 0) if gaze else ([pose.yaw, pose.pitch, pose.roll], BLIND_SIGMA)
    yaw, pitch = angles_of(*head.rotation[:, 2].tolist())
    # Where a profile begins, the two networks are about as good. Further round, the mesh falls behind.
    across, up = pose.yaw - yaw, pose.pitch - pitch
    share = min(max(1 - math.hypot(across, up) / SHORT_BY, 0), 0.5) * (location.aspect is Aspect.PROFILE)
    yaw_share = BOTH_EYES_SHARE if _shows_both(eyes) else share
    return [yaw + yaw_share * across, pitch + share * up, pose.roll], head.sigma


def _shows_both(eyes: Eyes) -> bool:
    return None not in (eyes.left, eyes.right)


def is_confirmed(location: Location, eyes: Eyes) -> bool:
    """The mesh doubts a masked face, but two eyes where it put them bear it out."""
    return location.landmarks.presence >= MIN_PRESENCE or _shows_both(eyes)
