"""Turns the gaze in a photo of someone who looks into the lens, which gives a real face an exact label.

Without these, the network would learn that every real face with such a label looks straight ahead.
"""

from typing import NamedTuple

import cv2
import numpy as np

from gazesdk.arrays import Pixels, Tensor
from gazesdk_export.data.bands import Bands

IRIS_ARM, IRIS_RADIUS = 12.0, 6.0  # pixels: 10.5 mm from where the eyeball turns, and just inside the rim
UPPER_GAINS, LOWER_GAINS = (0.75, 1.05), (0.3, 0.6)  # the lids' travel as shares of the iris's
LEAST_ROOM = 4.0  # pixels beside the iris over which the white stretches
MAX_TURNS = (14.0, 16.0)  # degrees; further, a stretched eye no longer looks real
# A network that is unsure answers nearer the middle of what it was taught. These labels make up for that.
OVERSTATED = (1.0, 1.15)


class Lookers(NamedTuple):
    bands: Bands
    outlines: Tensor

    def drawn(self, count: int, doubt_kept: float, rng: np.random.Generator) -> Bands:
        rows = rng.integers(len(self.outlines), size=count)
        copies, turns = self.bands.take(rows), rng.uniform(-1, 1, (count, 2)) * MAX_TURNS
        for row, (outlines, turn) in enumerate(zip(self.outlines[rows], turns, strict=True)):
            copies.image[row], copies.pupils[row] = redirected(
                copies.image[row], outlines, copies.pupils[row], turn, rng
            )
        copies.gaze[:], copies.gaze_weight[:] = doubt_kept * copies.gaze + turns * OVERSTATED, 1
        return copies


def redirected(
    band: Pixels, outlines: Tensor, pupils: Tensor, gaze: Tensor, rng: np.random.Generator
) -> tuple[Pixels, Tensor]:
    """The band looking along `gaze` (yaw and pitch, up to about 15 degrees), and its pupils."""
    yaw, pitch = np.radians(gaze)
    right, down = IRIS_ARM * np.sin(yaw) * np.cos(pitch), -IRIS_ARM * np.sin(pitch)
    rows, columns = (np.arange(length, dtype=np.float32) for length in band.shape)
    source_columns, source_rows = np.meshgrid(columns, rows)
    upper_gain, lower_gain = rng.uniform(*UPPER_GAINS), rng.uniform(*LOWER_GAINS)
    above, below = rng.uniform(6, 13), rng.uniform(5, 10)  # the skin that follows each lid
    for outline, (x, y) in zip(outlines - 0.5, pupils - 0.5, strict=True):
        iris = np.array([x - IRIS_RADIUS, x + IRIS_RADIUS])
        ends = iris + np.array([min(right, 0), max(right, 0)])
        first, last = min(outline[0, 0], ends[0] - LEAST_ROOM), max(outline[3, 0], ends[1] + LEAST_ROOM)
        across = np.interp(columns, [first, *(iris + right), last], [0, 1, 1, 0])
        top = min(outline[1:3, 1].mean(), y - 1) + upper_gain * down
        middle = y + down
        bottom = max(outline[4:, 1].mean() + lower_gain * down, middle + 1)
        top = min(top, middle - 0.5)
        between_lids = np.interp(rows, [top - 4, top - 0.5, bottom + 0.5, bottom + 3], [0, 1, 1, 0])
        with_lids = np.interp(
            rows, [top - above, top, middle, bottom, bottom + below], [0, upper_gain, 1, lower_gain, 0]
        )
        source_columns -= right * np.outer(between_lids, across)
        source_rows -= down * np.outer(with_lids, np.sin(np.pi / 2 * across))
    turned = cv2.remap(band, source_columns, source_rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(turned, np.uint8), pupils + np.array([right, down], np.float32)
