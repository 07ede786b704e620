"""Puts what was measured on a face together as the `Face` that callers get."""

import math

from msgspec.structs import replace

from gazesdk import _core
from gazesdk.calibration import Calibration
from gazesdk.face.eyes import EyeReading
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.sector_classifier import SectorClassifier, turned_to
from gazesdk.face.track import Track
from gazesdk.face.viewing import bundled_net, facing, sector_of, weighed
from gazesdk.result import Eyes, Face, Gaze, Head, Viewing

HEAD_SIGMA = 20.0  # degrees; in FairFace, 68% of the teacher's gazes lie within 18 of the head
MAX_TURN = 60.0  # degrees from the camera, past which half of the face is out of sight
MIN_PRESENCE = 0.5
WIDE_LIP_GAP = 0.6  # of the distance between the eyes, about 38 mm: a full yawn

_MIN_FACING = math.cos(math.radians(MAX_TURN))


def describe(
    track: Track,
    reading: EyeReading,
    frame: _core.Frame,
    timestamp: float | None,
    calibration: Calibration | None,
    classifier: SectorClassifier | None,
) -> Face:
    fit, pose = track.fit, track.fit.pose
    yaw, pitch, roll = track.steadier.steady("head", [pose.yaw, pose.pitch, pose.roll], timestamp)
    head = Head(yaw, pitch, roll)
    if reading.gaze:
        yaw, pitch = track.steadier.steady("gaze", [reading.gaze.yaw, reading.gaze.pitch], timestamp)
        if calibration:
            yaw, pitch = calibration.corrected(yaw, pitch, head.yaw, head.pitch)
        gaze = Gaze(yaw, pitch, pose.view.vector_of(yaw, pitch), pose.origin, reading.gaze.sigma, "eyes")
    elif reading.by_head:
        yaw, pitch, sigma = reading.by_head
        gaze = Gaze(yaw, pitch, pose.view.vector_of(yaw, pitch), pose.origin, sigma, "head")
    else:
        vector = pose.view.vector_of(head.yaw, head.pitch)
        gaze = Gaze(head.yaw, head.pitch, vector, pose.origin, HEAD_SIGMA, "head")

    keypoints = fit.keypoints[:, :2].copy()
    if reading.pupils:
        keypoints[68:] = reading.pupils
    by_head = bundled_net().angles(keypoints)
    # The mesh reads little over 55 degrees however far a head turns.
    squareness = min(facing(pose.yaw, pose.pitch), facing(*by_head))
    viewing = weighed(by_head, gaze, track.glimpse)
    if squareness < _MIN_FACING:  # the eyes' crop may be misplaced, which the eye network cannot tell
        gaze = replace(gaze, sigma=max(gaze.sigma, HEAD_SIGMA))
    if reading.faceless:  # the keypoints mean nothing, so the engine's answer stands for the head too
        head, viewing, classifier = Head(gaze.yaw, gaze.pitch, 0.0), Viewing(gaze.yaw, gaze.pitch), None
    elif gaze.source == "head":  # eyes that are read have been smoothed, and they outweigh the rest
        viewing = Viewing(*track.steadier.steady("viewing", [viewing.yaw, viewing.pitch], timestamp))
    sector = sector_of(viewing.yaw, viewing.pitch)
    if classifier and sector is not None and (sector := classifier.classify(keypoints)) is not None:
        viewing = turned_to(viewing, sector)
    x0, y0, x1, y1 = track.box
    width, height = float(frame.width), float(frame.height)
    return Face(
        id=track.id,
        box=(_within(x0, width), _within(y0, height), _within(x1, width), _within(y1, height)),
        score=track.score,
        keypoints=keypoints,
        head=head,
        gaze=gaze,
        eyes=reading.eyes,
        mouth=_within(fit.lip_gap / WIDE_LIP_GAP, 1.0),
        reliable=is_confirmed(fit, reading.eyes) and squareness >= _MIN_FACING,
        sector=sector,
        viewing=viewing,
    )


def is_confirmed(fit: Landmarks, eyes: Eyes) -> bool:
    """The mesh doubts a masked face, but two eyes where it put them bear it out."""
    return fit.presence >= MIN_PRESENCE or None not in (eyes.left, eyes.right)


def _within(value: float, high: float) -> float:
    return min(max(value, 0.0), high)
