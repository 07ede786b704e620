"""Notices a camera that is mounted upside down or on its side."""

from collections import Counter

from gazesdk.cli.options import Tracking
from gazesdk.face.viewing import facing
from gazesdk.result import Result

MIN_FACING = 0.5  # the cosine of a turn past which roll says little about the camera
MOSTLY = 0.75  # of the faces
ENOUGH = 30  # faces, for a stream that has no end to wait for


class Orientation:
    def __init__(self, tracking: Tracking) -> None:
        self._rotate, self._sign = tracking.rotate, -1 if tracking.mirror else 1
        self._quarter_turns: Counter[int] = Counter()

    def add(self, result: Result) -> None:
        heads = (face.head for face in result.faces if facing(face.head.yaw, face.head.pitch) >= MIN_FACING)
        self._quarter_turns.update(round(head.roll / 90) % 4 for head in heads)

    def advice(self, least: int = ENOUGH) -> str | None:
        """Once `least` faces have been seen."""
        for turns, count in self._quarter_turns.most_common(1):
            if turns and count >= max(MOSTLY * self._quarter_turns.total(), least):
                lie = "upside down" if turns == 2 else "on their sides"
                return f"the faces are {lie}: give --rotate {(self._rotate - 90 * self._sign * turns) % 360}"
        return None
