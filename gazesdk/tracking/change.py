"""Frame differencing, to tell whether a newcomer could have appeared in a part of the frame."""

from collections.abc import Iterable

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Tensor
from gazesdk.face.boxes import centre, side, square

CELLS = 24  # a side; the smallest face that is sought covers two by two
CHANGED_CELLS = 3
CONTRAST, NOISE = 0.12, 3.0  # a cell has changed by this share of its level, and so many levels more
HEAD_REACH = 1.5  # head sizes, within which a change is that person's own

_CROPPER = _core.Cropper(CELLS, CELLS, "gray", precise=True)


def overview(frame: _core.Frame, window: Box) -> Tensor:
    return _CROPPER.cut(frame, _to_frame(frame, window)).reshape(CELLS, CELLS)


def has_changed(before: Tensor, frame: _core.Frame, window: Box, heads: Iterable[Box]) -> bool:
    """`before` is an earlier overview of the window. What these heads cover is left out."""
    now = overview(frame, window)
    changed = abs(now - before) > CONTRAST * np.maximum(now, before) + NOISE
    (across, _, left), (_, down, top), _ = _to_frame(frame, window)
    for head in heads if changed.any() else ():
        x0, y0, x1, y1 = square(centre(head), HEAD_REACH * side(head))
        rows = slice(*(max(round((y - top) / down), 0) for y in (y0, y1)))
        changed[rows, slice(*(max(round((x - left) / across), 0) for x in (x0, x1)))] = False
    return int(np.count_nonzero(changed)) >= CHANGED_CELLS


def _to_frame(frame: _core.Frame, window: Box) -> list[list[float]]:
    """For the part of the window that lies in the frame."""
    x0, y0 = max(window[0], 0), max(window[1], 0)
    x1, y1 = min(window[2], frame.width), min(window[3], frame.height)
    return [[(x1 - x0) / CELLS, 0, x0], [0, (y1 - y0) / CELLS, y0], [0, 0, 1]]
