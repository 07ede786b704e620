"""Where a face is heading: constant velocity, corrected by matching its template."""

import statistics
from collections import deque

from gazesdk import _core
from gazesdk.arrays import Box, Tensor, Transform
from gazesdk.face.boxes import centre, side
from gazesdk.tracking.camera_motion import moved, similarity

TEMPLATE, SURROUNDINGS = 12, 30  # pixels of the face's template, and of the square that it is sought in
TEMPLATE_SPAN = 1.1  # face sizes
FLAT = 2.0  # levels of noise
PULL = 0.15  # how much better a match must be at the edge of the square than where the face is expected
STEPS = 15  # velocity is their median: a face that goes behind something is dragged in the last few
CROSSING_TRUST = 0.2  # in a face's measured place, while another face may be pulling at it

_CROPPERS = {size: _core.Cropper(size, size, "gray", precise=True) for size in (TEMPLATE, SURROUNDINGS)}


class MotionModel:
    """Places are x + iy in pixels. `velocity` is the face's own, less the camera's, in pixels a second."""

    def __init__(self, frame: _core.Frame, box: Box) -> None:
        self.place, self.velocity = centre(box), 0j
        self._steps: deque[complex] = deque(maxlen=STEPS)
        self._start, self._seconds = self.place, 0.0  # where it was last seen, and how long ago
        self._remember(frame, box)

    def predict(self, motion: Transform, seconds: float) -> None:
        self.place, factor = moved(motion, self.place)
        self._start = moved(motion, self._start)[0]
        self.velocity *= factor
        self._pixel *= factor
        self.place += self.velocity * seconds
        self._seconds += seconds

    def match(self, frame: _core.Frame) -> tuple[complex, float]:
        """The place near the expected one that looks most like the face, and the correlation there."""
        right, below, score = _core.match_template(
            self._template, self._picture(frame, SURROUNDINGS), FLAT, PULL
        )
        return self.place + self._pixel * complex(right, below), score

    def correct(self, frame: _core.Frame, box: Box, crossing: bool) -> None:
        self.place += (centre(box) - self.place) * (CROSSING_TRUST if crossing else 1)
        if not crossing:
            self._remember(frame, box)
            if self._seconds:
                self._steps.append((self.place - self._start) / self._seconds)
                across, down = [step.real for step in self._steps], [step.imag for step in self._steps]
                self.velocity = complex(statistics.median(across), statistics.median(down))
        self._start, self._seconds = self.place, 0.0

    def _remember(self, frame: _core.Frame, box: Box) -> None:
        self._pixel = complex(TEMPLATE_SPAN * side(box) / TEMPLATE)
        self._template = self._picture(frame, TEMPLATE)

    def _picture(self, frame: _core.Frame, size: int) -> Tensor:
        corner = self.place - self._pixel * complex(size, size) / 2
        return _CROPPERS[size].cut(frame, similarity(self._pixel, corner))
