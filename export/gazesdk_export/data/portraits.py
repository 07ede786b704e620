"""Finds the face in a tightly cut portrait, such as FairFace's."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np

from gazesdk import _core
from gazesdk.camera import lens_for
from gazesdk.engines.loading import Loader
from gazesdk.errors import InputError
from gazesdk.face.detection import Detector, Window
from gazesdk.face.keypoints import Landmarks, MeshFitter

PADDED_SPAN = 1.5  # the detector needs some room around the face
MIN_CONFIDENCE = 0.5


def photos_in(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("*.jpg"))
    if not paths:
        raise InputError(f"{folder} holds no .jpg files")
    return paths


def fitted_portraits(photos: Iterable[Path]) -> Iterator[tuple[Path, _core.Frame, Landmarks]]:
    """Each photo in which the mesh is sure of a face, with its most central face."""
    detector = Detector(Loader().bundled("face_detector_near", "detector"), MIN_CONFIDENCE)
    fitter = MeshFitter(Loader().bundled("face_mesh", "keypoints"), MIN_CONFIDENCE)
    for path in photos:
        image = cv2.imread(str(path))
        if image is None:
            raise InputError(f"{path} is not an image")
        frame = _core.Frame(np.asarray(image, np.uint8))
        window = Window.around((0, 0, frame.width, frame.height), PADDED_SPAN)
        found = detector.detect(frame, window)
        if not found:
            continue
        offsets = [np.subtract(Window.around(face.box)[:2], window[:2]) for face in found]
        face = found[np.linalg.norm(offsets, axis=1).argmin()]
        lens = lens_for(None, frame.width, frame.height)
        [fit] = fitter.fit(frame, lens, [fitter.crop_around(face.box, face.eye_slope)])
        if fit and fit.presence >= MIN_CONFIDENCE:
            yield path, frame, fit
