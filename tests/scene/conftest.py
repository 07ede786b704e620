import numpy as np
import pytest

import gazesdk
from gazesdk.face.viewing import sector_of


@pytest.fixture
def person():
    """A face with its eyes at (x, y), looking as told."""

    def make(x, y, yaw, pitch=0, id=0, size=40):
        gaze = gazesdk.Gaze(yaw, pitch, np.zeros(3), np.zeros(3), 25, "head")
        return gazesdk.Face(
            *(id, (x - size / 2, y - size / 4, x + size / 2, y + 3 * size / 4), 1.0),
            *(np.tile(np.float32([x, y]), (70, 1)), gazesdk.Head(yaw, pitch, 0), gaze),
            *(gazesdk.Eyes(None, None, False), 0, True, sector_of(yaw, pitch), gazesdk.Viewing(yaw, pitch)),
        )

    return make


@pytest.fixture
def result_of():
    return lambda faces, timestamp=None: gazesdk.Result(tuple(faces), None, timestamp, 0, (1280, 720))
