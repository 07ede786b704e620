"""Puts a measurement in the form that callers get. It changes no state."""

from gazesdk.arrays import Box
from gazesdk.calibration import Calibration
from gazesdk.face.hands import Place
from gazesdk.face.location import Aspect
from gazesdk.face.measuring import Measurement
from gazesdk.face.sector_classifier import SectorClassifier, turned_to
from gazesdk.face.viewing import sector_of
from gazesdk.result import Face, Gaze, Viewing

WIDE_LIP_GAP = 0.6  # of the distance between the eyes, about 38 mm: a full yawn


def describe(
    track_id: int,
    box: Box,
    score: float,
    measurement: Measurement,
    hand: Place | None,
    frame_size: tuple[int, int],
    calibration: Calibration | None,
    classifier: SectorClassifier | None,
) -> Face:
    location, keypoints, head, (yaw, pitch, sigma), source, eyes, reliable, viewing = measurement
    if calibration and viewing and source == "eyes":
        true_yaw, true_pitch = calibration.corrected(yaw, pitch, head.yaw, head.pitch)
        viewing = Viewing(viewing.yaw + true_yaw - yaw, viewing.pitch + true_pitch - pitch)
        yaw, pitch = true_yaw, true_pitch
    sector = sector_of(viewing.yaw, viewing.pitch) if viewing else None
    if classifier and viewing and sector is not None and head.source == "face":
        sector = classifier.classify(keypoints)
        viewing = viewing if sector is None else turned_to(viewing, sector)
    (x0, y0, x1, y1), (width, height), pose = box, frame_size, location.landmarks.pose
    return Face(
        id=track_id,
        box=(_within(x0, width), _within(y0, height), _within(x1, width), _within(y1, height)),
        score=score,
        keypoints=keypoints,
        head=head,
        gaze=Gaze(yaw, pitch, pose.view.vector_of(yaw, pitch), pose.origin, sigma, source),
        eyes=eyes,
        mouth=0.0
        if location.aspect is Aspect.HEAD
        else _within(location.landmarks.lip_gap / WIDE_LIP_GAP, 1),
        reliable=reliable,
        sector=sector,
        viewing=viewing,
        hand=hand,
    )


def _within(value: float, high: int) -> float:
    return min(max(value, 0.0), float(high))
