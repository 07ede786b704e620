"""Where a person looks at any distance, by a small network on the keypoints."""

import math
from functools import cache

import numpy as np

from gazesdk import _core
from gazesdk.angles import angles_of
from gazesdk.arrays import Tensor
from gazesdk.engines.loading import bundled_file
from gazesdk.errors import EngineError

WEIGHTS_FILE, WEIGHTS_VERSION = "viewing.npz", 1
OUTLINE = 68  # keypoints; the pupils after them mean different things in OpenPose and in an unread face

sector_of = _core.sector_of


class ViewingNet:
    """Each layer has a row for each input, then one of biases."""

    def __init__(self, layers: list[Tensor]) -> None:
        self.perceptron = _core.Perceptron(layers)

    def angles(self, keypoints: Tensor) -> list[float]:
        """Yaw and pitch from 70x2 keypoints."""
        return list(angles_of(*self.perceptron.run(_core.head_shape(keypoints))))


@cache
def bundled_net(name: str = WEIGHTS_FILE) -> ViewingNet:
    with np.load(bundled_file(name)) as stored:
        if stored["version"] != WEIGHTS_VERSION:
            raise EngineError(f"the bundled model {name} is of another release: reinstall gazesdk")
        return ViewingNet([stored[f"arr_{index}"] for index in range(len(stored) - 1)])


def facing(yaw: float, pitch: float) -> float:
    """The cosine of the turn from the camera."""
    return math.cos(math.radians(yaw)) * math.cos(math.radians(pitch))
