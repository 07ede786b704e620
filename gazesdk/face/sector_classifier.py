"""Sectors from keypoints alone, such as OpenPose's."""

import math
import os
import threading

import numpy as np
from numpy.typing import ArrayLike

from gazesdk import _core
from gazesdk.engines.loading import Loader, engine_path
from gazesdk.engines.record import NoseCentred
from gazesdk.errors import EngineError, InputError
from gazesdk.face.sectors import KEYPOINTS, SECTOR_DEGREES, bearing_of, sector_at, sector_inputs
from gazesdk.face.viewing import bundled_net, facing
from gazesdk.result import Viewing

MAX_COORDINATE = 1e9
WEIGHTS_FILE = (
    "any_keypoints.npz"  # unlike the tracker's network, it does not lean on Face Mesh's conventions
)
# Degrees from the camera within which the bearing says little: detectors differ by some 5 on one face.
MIN_TURN = 15.0


class SectorClassifier:
    """`engine` is a file from `gazesdk train sectors`; without one, the bundled network is used."""

    def __init__(self, engine: str | os.PathLike[str] | None = None, *, device: str | None = None) -> None:
        path = None if engine is None else engine_path(engine, "a sector engine")
        self._runner = path and Loader.choose(path, device).runner(path, "sectors")
        self._features, self._lock = "xy", threading.Lock()
        if self._runner:
            spec = self._runner.record.input
            if not isinstance(spec.region, NoseCentred) or "sectors" not in self._runner.record.output_shapes:
                raise EngineError(f"{path} does not take keypoints and give sectors")
            self._features = spec.region.features

    def classify(self, keypoints: ArrayLike | None) -> int | None:
        """The sector of 70x2 pixels in OpenPose's order; a third column is ignored.

        None is unknown: there are no keypoints, or the nose is on the chin. The bundled network also gives
        None for a person who faces the camera.
        """
        if keypoints is None:
            return None
        try:
            table = np.asarray(keypoints, np.float64)
        except (TypeError, ValueError) as error:
            raise InputError(f"keypoints must be {KEYPOINTS}x2 numbers: {error}") from error
        if table.shape not in ((KEYPOINTS, 2), (KEYPOINTS, 3)):
            raise InputError(f"keypoints must have shape ({KEYPOINTS}, 2), not {table.shape}")
        if not (np.abs(table[:, :2]) < MAX_COORDINATE).all():
            raise InputError("keypoints must be finite numbers of pixels")
        points = table[:, :2].astype(np.float32)
        if (inputs := sector_inputs(points, self._features)) is None:
            return None
        if not self._runner:
            angles = bundled_net(WEIGHTS_FILE).angles(points)
            return (
                None if facing(*angles) > math.cos(math.radians(MIN_TURN)) else sector_at(bearing_of(*angles))
            )
        with self._lock:
            self._runner.inputs[0] = inputs
            self._runner.run(1)
            scores = self._runner.outputs["sectors"][0]
            return int(scores.argmax()) if np.isfinite(scores).all() else None


def turned_to(viewing: Viewing, sector: int) -> Viewing:
    """As far from the camera, in the middle of that sector."""
    clockwise = math.remainder(bearing_of(viewing.yaw, viewing.pitch) - SECTOR_DEGREES * sector, 360)
    return Viewing(*_core.upright_angles(viewing.yaw, viewing.pitch, clockwise))
