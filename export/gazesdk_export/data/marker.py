"""Finds the red marker that a person looks at, by which the long-distance paper labels its footage."""

import cv2
import numpy as np

from gazesdk.arrays import Box, Pixels
from gazesdk.face.boxes import side

HUE_REACH, MIN_SATURATION, MIN_VALUE = 8, 150, 70  # OpenCV's levels; skin is paler and more orange
HEAD_MARGIN = 0.3  # face sizes around the face, within which red is lips or ears
MIN_SIDE = 0.1  # face sizes
RIVAL_SHARE = 0.5  # a second red patch this large makes it unclear which is the marker


def find_marker(image: Pixels, face: Box) -> complex | None:
    """The centre of gravity, as x + iy, of the one large red patch in a BGR picture."""
    hue, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV))
    red = (np.minimum(hue, 180 - hue) <= HUE_REACH) & (saturation >= MIN_SATURATION) & (value >= MIN_VALUE)
    x0, y0, x1, y1 = np.maximum(face + HEAD_MARGIN * side(face) * np.array([-1, -1, 1, 1]), 0).astype(int)
    red[y0:y1, x0:x1] = False
    _, _, patches, middles = cv2.connectedComponentsWithStats(red.astype(np.uint8))
    areas = np.append(patches[1:, cv2.CC_STAT_AREA], [0, 0])
    second, first = np.argsort(areas)[-2:]
    if areas[first] < (MIN_SIDE * side(face)) ** 2 or areas[second] > RIVAL_SHARE * areas[first]:
        return None
    return complex(*(middles[first + 1] + 0.5))
