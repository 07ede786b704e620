"""Decides when and where the detectors look."""

import itertools

from gazesdk import _core
from gazesdk.arrays import Box
from gazesdk.face.detection import Detection, Detector, Window

MAX_PASSES = 3
TALL, HALF_WITH_OVERLAP = 1.2, 0.56
CLOSE_LOOK_SPAN = 2.2  # a window of this many face sizes suits the near detector


class Search:
    """The near detector sees large and half-covered faces, the far one small faces. Both are needed."""

    def __init__(self, near: Detector, far: Detector) -> None:
        self._near, self._far = near, far
        self._turns = itertools.count()

    def everywhere(self, frame: _core.Frame) -> list[Detection]:
        """A face may be listed once for each pass that sees it."""
        return [face for detector, window in self.passes(frame) for face in detector.detect(frame, window)]

    def in_turn(self, frame: _core.Frame) -> list[Detection]:
        """One pass per call, to spread the cost over a video's frames."""
        passes = self.passes(frame)
        detector, window = passes[next(self._turns) % len(passes)]
        return detector.detect(frame, window)

    def close_look(self, frame: _core.Frame, box: Box, eye_slope: float) -> list[Detection]:
        return self._near.detect(frame, Window.around(box, CLOSE_LOOK_SPAN, eye_slope))

    def passes(self, frame: _core.Frame) -> list[tuple[Detector, Window]]:
        width, height = frame.width, frame.height
        whole = Window.around((0, 0, width, height))
        if height < TALL * width:
            return [(self._near, whole), (self._far, whole)]
        # The smallest face is a share of the width, which a square around a tall frame would shrink too far.
        side = max(width, HALF_WITH_OVERLAP * height)
        halves = (Window(width / 2, y, side) for y in (side / 2, height - side / 2))
        return [(self._near, whole), *((self._far, half) for half in halves)]
