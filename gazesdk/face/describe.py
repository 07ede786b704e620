"""Puts a measurement in the form that callers get. It changes no state."""

from gazesdk.arrays import Box
from gazesdk.calibration import Calibration
from gazesdk.face.hands import Place
from gazesdk.face.measuring import Measurement
from gazesdk.face.sector_classifier import SectorClassifier, turned_to
from gazesdk.face.viewing import sector_of
from gazesdk.result import Face, Gaze, Viewing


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
    head, viewing, landmarks = measurement.head, measurement.viewing, measurement.location.landmarks
    yaw, pitch, sigma = measurement.gaze
    if calibration and viewing and measurement.source == "eyes":
        true_yaw, true_pitch = calibration.corrected(yaw, pitch, head.yaw, head.pitch)
        viewing = Viewing(viewing.yaw + true_yaw - yaw, viewing.pitch + true_pitch - pitch)
        yaw, pitch = true_yaw, true_pitch
    sector = sector_of(viewing.yaw, viewing.pitch) if viewing else None
    if classifier and viewing and sector is not None and head.source == "face":
        sector = classifier.classify(measurement.keypoints)
        viewing = viewing if sector is None else turned_to(viewing, sector)
    (x0, y0, x1, y1), (width, height) = box, frame_size
    if x0 < 0 or y0 < 0 or x1 > width or y1 > height:
        box = _within(x0, width), _within(y0, height), _within(x1, width), _within(y1, height)
    vector, origin = landmarks.ray(yaw, pitch)
    gaze = Gaze(yaw, pitch, vector, origin, sigma, measurement.source)
    keypoints, eyes, reliable = measurement.keypoints, measurement.eyes, measurement.reliable
    return Face(
        track_id, box, score, keypoints, head, gaze, eyes, landmarks.mouth, reliable, sector, viewing, hand
    )


def _within(value: float, high: int) -> float:
    return min(max(value, 0.0), float(high))
