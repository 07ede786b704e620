"""Things that an object detector found, as any caller may give them."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from gazesdk.arrays import Box
from gazesdk.errors import InputError


class Labelled(Protocol):
    @property
    def label(self) -> str: ...
    @property
    def box(self) -> Sequence[float]: ...


def boxes_labelled(objects: Iterable[Labelled], *labels: str) -> list[Box]:
    """Letter case and underscores in a label do not matter."""
    try:
        boxes = [
            map(float, thing.box) for thing in objects if thing.label.lower().replace("_", " ") in labels
        ]
        return [(x0, y0, x1, y1) for x0, y0, x1, y1 in boxes]
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"objects must each have a label and a box (x0, y0, x1, y1): {error}") from error
