"""Measures tracked faces: crop, landmarks, pose, eye crop, gaze and filter, in one step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from gazesdk import _core
from gazesdk.angles import angles_of
from gazesdk.arrays import Box, Tensor
from gazesdk.engines.decoding import GazeReading
from gazesdk.face.eyes import MIN_EYE_DISTANCE, UNSEEN, EyeReader
from gazesdk.face.filters import AngleFilter
from gazesdk.face.gaze_engines import BLIND_SIGMA, Clip, GazeEngine, Subject
from gazesdk.face.locating import Locator
from gazesdk.face.location import Aspect, Location
from gazesdk.face.viewing import bundled_net, facing
from gazesdk.face.viewing_filter import ViewingFilter
from gazesdk.result import Eyes, Head, Viewing

HEAD_SIGMA = 20.0  # degrees; in FairFace, 68% of the teacher's gazes lie within 18 of the head
MAX_TURN = 60.0  # degrees from the camera, past which half of the face is out of sight
MIN_PRESENCE = 0.5
MISREAD = 35.0  # degrees from the head network, past which a profile's keypoints give no viewing direction
SHORT_BY = 25.0  # degrees from the head network, by which Face Mesh has no more say in a profile
MIN_LOW_RESOLUTION_DISTANCE = 10  # pixels between the eyes; down to this, they add to what the head tells
LOW_RESOLUTION_FRAMES = 6  # from one reading of such eyes to the next

_MIN_FACING = math.cos(math.radians(MAX_TURN))


class Instant(NamedTuple):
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
    head: AngleFilter = field(default_factory=AngleFilter)
    gaze: AngleFilter = field(default_factory=AngleFilter)
    viewing: ViewingFilter = field(default_factory=ViewingFilter)
    low_resolution_gaze: GazeReading | None = None  # of eyes that are too small to be reported
    low_resolution_wait: int = 0  # frames


class Measurement(NamedTuple):
    location: Location
    keypoints: Tensor
    head: Head
    gaze: GazeReading
    source: Literal["eyes", "head"]
    eyes: Eyes
    reliable: bool
    viewing: Viewing | None


class Measurer:
    def __init__(self, locator: Locator, eyes: EyeReader, engine: GazeEngine) -> None:
        self._locator, self._eyes, self._engine = locator, eyes, engine

    def measure(self, at: Instant, faces: Sequence[FaceState]) -> list[Measurement | None]:
        """Follows each face from its last location, and reads it. None asks for a keyframe."""
        locations = [self._locator.follow(at.frame, at.lens, face.location) for face in faces]
        found = [(face, location) for face, location in zip(faces, locations, strict=True) if location]
        measurements = iter(self.read(at, found))
        return [next(measurements) if location else None for location in locations]

    def read(self, at: Instant, found: Sequence[tuple[FaceState, Location]]) -> list[Measurement]:
        """The same, for faces that have been located in this frame."""
        in_view = [location.landmarks for _, location in found if location.aspect is not Aspect.HEAD]
        readings, subjects = iter(self._eyes.read(at.frame, in_view)), []
        for face, location in found:
            eyes = UNSEEN if location.aspect is Aspect.HEAD else next(readings)
            is_faceless = location.aspect is Aspect.HEAD or (
                face.given and not is_confirmed(location, eyes.eyes)
            )
            faceless = (face.given or location.anchor.head_box) if is_faceless else None
            subjects.append(Subject(location.landmarks, faceless, eyes, face.clip))
        gazes = self._engine.read(at.frame, subjects, at.now)
        return [
            self._filtered(at, *pair, subject, gaze)
            for pair, subject, gaze in zip(found, subjects, gazes, strict=True)
        ]

    def _filtered(
        self, at: Instant, face: FaceState, location: Location, subject: Subject, gaze: GazeReading | None
    ) -> Measurement:
        pose, whole, reading = location.landmarks.pose, location.head, subject.eyes
        keypoints = location.landmarks.keypoints[:, :2].copy()
        if reading.pupils:
            keypoints[68:] = reading.pupils
        angles, doubt = [pose.yaw, pose.pitch, pose.roll], 0.0
        head_source: Literal["face", "body"] = "body"
        if whole and location.aspect is not Aspect.FACE:
            angles[:2], doubt = angles_of(*whole.rotation[:, 2].tolist()), whole.sigma
            if location.aspect is Aspect.PROFILE:
                angles[:2] = _in_profile(angles[0], angles[1], pose)
        elif subject.faceless:  # a caller's box with no head in it that we know; an engine may know better
            angles, doubt = ([gaze.yaw, gaze.pitch, 0.0], 0.0) if gaze else (angles, BLIND_SIGMA)
        else:
            head_source = "face"
        by_head = angles[:2] if subject.faceless else bundled_net().angles(keypoints)
        if head_source == "body" and math.dist(by_head, angles[:2]) > MISREAD:
            by_head = angles[:2]
        # The mesh reads little over 55 degrees however far a head turns.
        is_square = head_source == "face" and min(facing(*angles[:2]), facing(*by_head)) >= _MIN_FACING
        reliable = is_square and is_confirmed(location, reading.eyes)
        yaw, pitch, roll = face.head.update(angles, at.timestamp)

        source: Literal["eyes", "head"] = "eyes" if gaze and reading.gaze else "head"
        if gaze:
            # Past that turn the eyes' crop may be misplaced, which no engine can tell.
            sigma = gaze.sigma if source == "eyes" and is_square else max(gaze.sigma, HEAD_SIGMA)
            gaze_yaw, gaze_pitch = face.gaze.update([gaze.yaw, gaze.pitch], at.timestamp)
            gaze = GazeReading(gaze_yaw, gaze_pitch, sigma)
        small = self._low_resolution_gaze(at.frame, face, location)
        viewing = face.viewing.update(
            GazeReading(by_head[0], by_head[1], doubt), gaze, source == "eyes", small, at.timestamp
        )
        gaze = gaze or GazeReading(yaw, pitch, min(math.hypot(HEAD_SIGMA, doubt), BLIND_SIGMA))
        head = Head(yaw, pitch, roll, head_source)
        return Measurement(location, keypoints, head, gaze, source, reading.eyes, reliable, viewing)

    def _low_resolution_gaze(
        self, frame: _core.Frame, face: FaceState, location: Location
    ) -> GazeReading | None:
        distance = location.landmarks.pose.eye_distance
        if (
            location.aspect is not Aspect.FACE
            or not MIN_LOW_RESOLUTION_DISTANCE <= distance < MIN_EYE_DISTANCE
        ):
            face.low_resolution_gaze, face.low_resolution_wait = None, 0
        elif face.low_resolution_wait:
            face.low_resolution_wait -= 1
        else:
            face.low_resolution_gaze = self._eyes.read_any(frame, [location.landmarks])[0].gaze
            # The wait varies with the place, or all who were found together would be read together.
            face.low_resolution_wait = LOW_RESOLUTION_FRAMES - 2 + int(location.landmarks.box[0]) % 3
        return face.low_resolution_gaze


def _in_profile(yaw: float, pitch: float, pose: _core.Pose) -> list[float]:
    """Where a profile begins, the two networks are about as good. Further round, the mesh falls behind."""
    across, up = pose.yaw - yaw, pose.pitch - pitch
    share = min(max(1 - math.hypot(across, up) / SHORT_BY, 0), 0.5)
    return [yaw + share * across, pitch + share * up]


def is_confirmed(location: Location, eyes: Eyes) -> bool:
    """The mesh doubts a masked face, but two eyes where it put them bear it out."""
    return location.landmarks.presence >= MIN_PRESENCE or None not in (eyes.left, eyes.right)
