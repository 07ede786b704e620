"""Boxes: how they compare, and which of many lie near a place."""

import math
from bisect import bisect_left, insort
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Generic, TypeVar

from gazesdk.arrays import Box

SAME_FACE_SHARE = 0.5  # of the smaller box

_Item = TypeVar("_Item")
_FIRST = itemgetter(0)


def same_face(first: Box, second: Box) -> bool:
    """Also true of a box within another: the far detector can take one lens of glasses for a face."""
    width = min(first[2], second[2]) - max(first[0], second[0])
    height = min(first[3], second[3]) - max(first[1], second[1])
    return min(width, height) > 0 and width * height > SAME_FACE_SHARE * min(area(first), area(second))


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def side(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])


def centre(box: Box) -> complex:
    """As x + iy, in which a product turns and scales."""
    return complex(box[0] + box[2], box[1] + box[3]) / 2


def holds(box: Box, point: complex, margin: float = 0.0) -> bool:
    return (
        box[0] - margin <= point.real <= box[2] + margin and box[1] - margin <= point.imag <= box[3] + margin
    )


def square(middle: complex, size: float) -> Box:
    return middle.real - size / 2, middle.imag - size / 2, middle.real + size / 2, middle.imag + size / 2


class Nearby(Generic[_Item]):
    """Items kept in order of their boxes' left edges, so that no face in a crowd is compared with all."""

    def __init__(self, items: Iterable[tuple[Box, _Item]] = ()) -> None:
        self._rows: list[tuple[float, Box, _Item]] = []
        self._widest = 0.0
        for box, item in items:
            self.add(box, item)

    def add(self, box: Box, item: _Item) -> None:
        insort(self._rows, (box[0], box, item), key=_FIRST)
        self._widest = max(self._widest, box[2] - box[0])

    def touching(self, box: Box, margin: float = 0.0) -> list[_Item]:
        x0, y0, x1, y1 = box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin
        first = bisect_left(self._rows, x0 - self._widest, key=_FIRST)
        rows = self._rows[first : bisect_left(self._rows, x1, first, key=_FIRST)]
        return [item for _, other, item in rows if other[3] > y0 and other[1] < y1 and other[2] > x0]


def pair_up(boxes: Sequence[Box], known: Iterable[tuple[Box, _Item]], reach: float) -> dict[int, _Item]:
    """Gives each box, by its index, at most one known item within `reach` sizes of it; nearest first."""
    nearby = Nearby((row[0], row) for row in known)
    pairs = [
        (_separation(box, other), index, item)
        for index, box in enumerate(boxes)
        for other, item in nearby.touching(box, reach * side(box))
    ]
    owners: dict[int, _Item] = {}
    paired: set[_Item] = set()
    for separation, index, item in sorted(pairs, key=_FIRST):
        if separation <= reach and index not in owners and item not in paired:
            owners[index] = item
            paired.add(item)
    return owners


def _separation(first: Box, second: Box) -> float:
    """How far apart two boxes are in place and in size, in sizes of the smaller."""
    one, other = side(first), side(second)
    return math.hypot(abs(centre(first) - centre(second)), one - other) / max(min(one, other), 1)


class FaceBoxes(Nearby[Box]):
    def lacks(self, box: Box) -> bool:
        return not any(same_face(box, other) for other in self.touching(box))

    def take(self, box: Box) -> bool:
        """Adds a box, unless it shows a face that is here already."""
        if is_free := self.lacks(box):
            self.add(box, box)
        return is_free
