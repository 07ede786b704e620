"""Blurs the passengers."""

from typing import NamedTuple

import cv2
import numpy as np

from gazesdk.arrays import Box, Pixels
from gazesdk.driver.state import DriverState
from gazesdk.result import Result

# Margins in face sizes: left and right, above, below. The driver's has room for a hand at the ear.
AROUND_DRIVER, AROUND_PASSENGER = (0.45, 0.4, 1.2), (0.2, 0.4, 0.15)
# A passenger who turns away is still there, and a driver who has slumped is worth seeing.
PASSENGER_SECONDS, DRIVER_SECONDS = 5.0, 60.0
CELLS_PER_FACE, MAX_CELLS = 3, 40  # across a face, and across the picture


class Occupants(NamedTuple):
    driver: Box | None
    passengers: list[Box]


class Cabin:
    """Remembers where each person was last seen."""

    def __init__(self) -> None:
        self._seen: dict[int | None, tuple[float, Box]] = {}  # until when, and where; None is the driver

    def update(self, result: Result, state: DriverState) -> Occupants:
        now = state.timestamp
        for face in result.faces:
            self._seen.pop(face.id, None)
            if face is state.driver:
                self._seen[None] = now + DRIVER_SECONDS, face.box
            else:
                self._seen[face.id] = now + PASSENGER_SECONDS, face.box
        self._seen = {who: seen for who, seen in self._seen.items() if now <= seen[0]}
        boxes = {who: box for who, (_, box) in self._seen.items()}
        return Occupants(boxes.pop(None, None), list(boxes.values()))


def blurred(picture: Pixels, occupants: Occupants, scale: float) -> Pixels:
    """Only the driver stays sharp, so that a passenger whom the tracker missed is blurred too.

    `scale` takes the occupants' boxes to the picture's pixels.
    """
    height, width = picture.shape[:2]
    driver, passengers = occupants
    sizes = [scale * (box[2] - box[0]) for box in (*passengers, driver) if box]
    cell = max([max(width, height) / MAX_CELLS, *(size / CELLS_PER_FACE for size in sizes)])
    cells = max(round(width / cell), 1), max(round(height / cell), 1)
    coarse = cv2.resize(picture, cells, interpolation=cv2.INTER_AREA)
    smooth = np.asarray(cv2.resize(coarse, (width, height)), np.uint8)
    if driver is None:
        return smooth
    shown = smooth.copy()
    sharp = _region(driver, AROUND_DRIVER, scale)
    shown[sharp] = picture[sharp]
    for passenger in passengers:
        hidden = _region(passenger, AROUND_PASSENGER, scale)
        shown[hidden] = smooth[hidden]
    return shown


def _region(box: Box, margins: tuple[float, float, float], scale: float) -> tuple[slice, slice]:
    x0, y0, x1, y1 = box
    aside, above, below = (margin * max(x1 - x0, y1 - y0) for margin in margins)
    left, top, right, bottom = (
        max(round(scale * e), 0) for e in (x0 - aside, y0 - above, x1 + aside, y1 + below)
    )
    return slice(top, bottom), slice(left, right)
