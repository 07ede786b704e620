"""The things that people may look at."""

from dataclasses import dataclass
from typing import Any

from gazesdk import checks
from gazesdk.arrays import Box
from gazesdk.errors import InputError
from gazesdk.face.boxes import centre
from gazesdk.result import Face

UNNAMED = "object"  # the label of a bare box
BODIES = frozenset({"person", "pedestrian", "human", "man", "woman", "child"})
HEADS = frozenset({"head", "face"})
PEOPLE = BODIES | HEADS | {UNNAMED}  # labels that a person's own box may have


@dataclass(frozen=True)
class SceneObject:
    """`box` is x0, y0, x1, y1. Without an `id`, an `Observer` gives it one that lasts while it stays near."""

    label: str
    box: Box
    score: float = 1.0
    id: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.label, str):
            raise InputError(f"an object's label must be text, not {self.label!r}")
        x0, y0, x1, y1 = checks.vector(self.box, f"the box of {self.label!r}", 4).tolist()
        if not (x0 < x1 and y0 < y1):
            raise InputError(f"the box of {self.label!r} must be x0, y0, x1, y1, not {(x0, y0, x1, y1)}")
        object.__setattr__(self, "box", (x0, y0, x1, y1))
        object.__setattr__(self, "score", checks.number(self.score, "an object's score", 0, 1))
        if self.id is not None:
            object.__setattr__(self, "id", round(checks.number(self.id, "an object's id")))

    def holds(self, face: Face) -> bool:
        x0, y0, x1, y1 = self.box
        middle = centre(face.box)
        return x0 <= middle.real <= x1 and y0 <= middle.imag <= y1

    def is_body_of(self, face: Face) -> bool:
        """Whether it could be: where people overlap, several boxes hold one face."""
        return self.label.lower() in PEOPLE and self.holds(face)

    def to_dict(self) -> dict[str, Any]:
        box = [round(edge, 2) for edge in self.box]
        return {"id": self.id, "label": self.label, "box": box, "score": round(self.score, 3)}


def _as_object(item: Any) -> SceneObject:
    if isinstance(item, SceneObject):
        return item
    return SceneObject(*item) if len(item) == 2 else SceneObject(UNNAMED, item)


def as_objects(given: Any) -> list[SceneObject]:
    """From `SceneObject`s, (label, box) pairs or bare boxes."""
    try:
        return [_as_object(item) for item in given]
    except (TypeError, KeyError) as error:
        raise InputError(f"objects must be a list of SceneObject, (label, box) or boxes: {error}") from error
