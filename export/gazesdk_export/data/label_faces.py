"""Cuts eye bands and faces from real portraits, and has the teachers label them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Pixels, Transform, Vector
from gazesdk.face.keypoints import Landmarks
from gazesdk.files import atomic_path
from gazesdk_export.data.face_crops import in_crop, stored_face
from gazesdk_export.data.portraits import fitted_portraits
from gazesdk_export.data.teachers import IntelTeacher, IrisTeacher, LandmarkerTeacher, OpenpilotTeacher

# The renderer's window: wider than the network's crop, so that training can shift, turn and scale it.
BAND_WIDTH, BAND_HEIGHT, BAND_EYE_DISTANCE = 176, 72, 72
FACES_PER_CLUTTER = 4
USUAL_LID_GAP = 0.1  # of the distance between the eyes: the median in FairFace
RED_SHARE = 0.25  # bands from the red channel alone, in which skin and iris look most as in infrared


class Teachers(NamedTuple):
    """Their files."""

    intel: Path
    wheel: Path
    landmarker: Path
    openpilot: Path


def label_faces(photos: Sequence[Path], teachers: Teachers, seed: int, out: Path) -> None:
    """Writes one .npz file, which training reads and the renderer takes its skins from."""
    rng = np.random.default_rng(seed)
    intel, iris = IntelTeacher(teachers.intel), IrisTeacher(teachers.wheel)
    landmarker, openpilot = LandmarkerTeacher(teachers.landmarker), OpenpilotTeacher(teachers.openpilot)
    columns: dict[str, list[Any]] = defaultdict(list)
    for path, frame, fit in fitted_portraits(photos):
        to_frame = _core.eye_crop(fit.pose, BAND_WIDTH, BAND_HEIGHT, BAND_WIDTH / BAND_EYE_DISTANCE)
        face_image, face_to_frame = stored_face(frame, fit.keypoints)
        expression, (shut, sunglasses) = landmarker.read(frame, fit), openpilot.read(frame, fit)
        measured = _eye_labels(frame, fit, to_frame, intel, iris) | {
            "shut": (expression.blink + shut) / 2,
            "sunglasses": sunglasses,
            "face_keypoints": in_crop(fit.keypoints, face_to_frame),
            "landmarker_keypoints": in_crop(expression.keypoints, face_to_frame),
        }
        for name, value in measured.items():
            columns[name].append(np.asarray(value, np.float32))
        columns["files"].append(path.name)
        columns["image"].append(_band(frame, to_frame, rng.random() < RED_SHARE))
        columns["face_image"].append(face_image)
        if len(columns["files"]) % FACES_PER_CLUTTER == 0:
            columns["clutter"].append(clutter_band(frame, columns["keypoints"][-1][68:], rng))
    _write({name: np.array(values) for name, values in columns.items()}, out)


def join_labels(parts: Sequence[Path], out: Path) -> None:
    files = [np.load(part) for part in parts]
    _write({name: np.concatenate([file[name] for file in files]) for name in files[0]}, out)


def _write(arrays: dict[str, Any], out: Path) -> None:
    with atomic_path(out) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def _eye_labels(
    frame: _core.Frame, fit: Landmarks, to_frame: Transform, intel: IntelTeacher, iris: IrisTeacher
) -> dict[str, Any]:
    pose, to_band = fit.pose, np.linalg.inv(to_frame)[:2]
    level_head = np.array(_core.upright_angles(pose.yaw, pose.pitch, -pose.eye_slope))
    gazes = intel.gaze(frame, fit, level_head)
    pupils, gaps = zip(*(iris.read(frame, fit, eye) for eye in (0, 1)), strict=True)
    keypoints = np.vstack([fit.keypoints[:68, :2], pupils])
    in_band = keypoints @ to_band[:, :2].T + to_band[:, 2]
    return {
        "keypoints": keypoints,
        "head": [*level_head, pose.roll],
        "gaze": gazes.mean(axis=0),
        "gaze_doubt": np.linalg.norm(gazes[0] - gazes[1]),
        "outlines": in_band[36:48].reshape(2, 6, 2),
        "pupils": in_band[68:],
        "openness": np.array(gaps) / (USUAL_LID_GAP * pose.eye_distance),
    }


def clutter_band(frame: _core.Frame, pupils: Vector, rng: np.random.Generator) -> Pixels:
    """A band of the picture with no eye in its middle: what the network meets when the mesh is wrong."""
    while True:
        x, y = rng.uniform((0, 0), (frame.width, frame.height))
        scale = rng.uniform(0.3, 1.2) * frame.width / BAND_WIDTH
        to_frame = _core.turned_crop(x, y, scale, rng.normal(0, 40), BAND_WIDTH, BAND_HEIGHT)
        in_band = np.linalg.solve(to_frame, np.vstack([pupils.T, [1, 1]]))[:2].T
        if (np.abs(in_band / (BAND_WIDTH, BAND_HEIGHT) - 0.5).max(axis=1) > 0.42).all():
            return _band(frame, to_frame)


def _band(frame: _core.Frame, to_frame: Transform, red: bool = False) -> Pixels:
    band = _core.Cropper(BAND_WIDTH, BAND_HEIGHT, "rgb" if red else "gray", precise=True).cut(frame, to_frame)
    return np.asarray(band[0].round(), np.uint8)
