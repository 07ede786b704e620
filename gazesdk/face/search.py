"""Decides when and where the detectors look."""

from gazesdk import _core
from gazesdk.arrays import Box
from gazesdk.face.detection import SAME_FACE_OVERLAP, Detection, Detector, Window

CLOSE_LOOK_SPAN = 2.2  # a window of this many face sizes suits the near detector


def same_face(first: Box, second: Box) -> bool:
    return _core.overlap(first, second) > SAME_FACE_OVERLAP


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


class Search:
    """The near detector sees large and half-covered faces, the far one small faces. Both are needed."""

    def __init__(self, near: Detector, far: Detector) -> None:
        self._near, self._far = near, far
        self._far_is_next = False

    def everywhere(self, frame: _core.Frame) -> list[Detection]:
        window = _whole(frame)
        found = self._near.detect(frame, window)
        small = [
            face
            for face in self._far.detect(frame, window)
            if not any(same_face(face.box, other.box) for other in found)
        ]
        return found + small

    def in_turn(self, frame: _core.Frame) -> list[Detection]:
        """One detector per call, to spread the cost over a video's frames."""
        self._far_is_next = not self._far_is_next
        return (self._far if self._far_is_next else self._near).detect(frame, _whole(frame))

    def close_look(self, frame: _core.Frame, box: Box, eye_slope: float) -> list[Detection]:
        return self._near.detect(frame, Window.around(box, CLOSE_LOOK_SPAN, eye_slope))


def _whole(frame: _core.Frame) -> Window:
    return Window.around((0, 0, frame.width, frame.height))
