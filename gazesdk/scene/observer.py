"""Which objects each person looks at in one camera's frames, and for how long."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from msgspec import Struct

from gazesdk import checks
from gazesdk.arrays import Vector
from gazesdk.camera import lens_for
from gazesdk.errors import InputError
from gazesdk.face.boxes import pair_up
from gazesdk.result import Face, Result
from gazesdk.scene.chances import Region, chances_in_picture, likeliest
from gazesdk.scene.cones import HALF_ANGLE, Cone
from gazesdk.scene.objects import SceneObject, as_objects
from gazesdk.scene.people import is_own, regions_of

GAP_SECONDS = 0.5  # a detector's miss or a flicker of the gaze this short does not end a look
OBJECT_REACH = 1.0  # its own sizes that an object may move between sightings and keep its id


class Target(Struct, frozen=True):
    """Something that a person may be looking at."""

    object: SceneObject
    angle: float  # degrees from the cone's axis to its middle, or to a person's face
    dwell: float | None  # the look's seconds so far; None with no time
    chance: float  # that the look is at it, 0 to 1


class Attention(Struct, frozen=True, eq=False):
    """`targets` come likeliest first. With no cone, there are none."""

    face: Face
    cone: Cone | None
    targets: tuple[Target, ...]


class Observation(Result, frozen=True, eq=False):
    """A `Result` with its frame's objects, and an `Attention` for each face."""

    objects: tuple[SceneObject, ...]
    people: tuple[Attention, ...]

    def to_dict(self) -> dict[str, Any]:
        line = super().to_dict()
        for face, person in zip(line["faces"], self.people, strict=True):
            cone = person.cone
            face["cone"] = cone and {name: round(value, 2) for name, value in cone._asdict().items()}
            face["targets"] = [
                {
                    "id": target.object.id,
                    "label": target.object.label,
                    "angle": round(target.angle, 2),
                    "dwell": target.dwell and round(target.dwell, 3),
                    "chance": round(target.chance, 3),
                }
                for target in person.targets
            ]
        return line | {"objects": [thing.to_dict() for thing in self.objects]}


class _Look(NamedTuple):
    since: float
    seen: float


class _Scene(NamedTuple):
    things: list[SceneObject]
    regions: list[Region]  # one for each thing, and then the faces that have no box
    boxes: Vector  # theirs
    assumed_focal: float


class Observer:
    """Follows the objects of one stream. `half_angle` is the cone's, in degrees."""

    def __init__(self, half_angle: float = HALF_ANGLE) -> None:
        self._half_angle = checks.number(half_angle, "half_angle", 0, 90)
        self._ids = itertools.count()
        self.reset()

    def reset(self) -> None:
        """Forget all objects and looks, and the last timestamp."""
        self._now = -math.inf
        self._known: dict[tuple[str, int | None], tuple[SceneObject, float]] = {}
        self._looks: dict[tuple[int, str, int | None], _Look] = {}

    def update(self, result: Result, objects: Iterable[Any] = ()) -> Observation:
        """`objects` are `SceneObject`s, (label, box) pairs or bare boxes, in the result's pixels."""
        if not isinstance(result, Result):
            raise InputError(f"result must be what Tracker.infer returned, not {type(result).__name__}")
        things, now = as_objects(objects), result.timestamp
        if now is not None:
            if now < self._now:
                raise InputError(f"timestamp {now} is before the last, {self._now}: call reset() first")
            # Slow footage has longer gaps between its frames, and the last frame always counts.
            oldest = min(now - GAP_SECONDS, self._now)
            self._known = {key: known for key, known in self._known.items() if known[1] >= oldest}
            self._looks = {key: look for key, look in self._looks.items() if look.seen >= oldest}
            self._now = now
        things = self._identified(things)
        seen = {(thing.label, thing.id): (thing, self._now) for thing in things}
        self._known = seen if now is None else self._known | seen
        regions = regions_of(things, result.faces)
        # A face with no box is no target, but a look at it must not be put down to something behind it.
        boxed = {region.face for region in regions}
        regions += [Region(face.box, True, face) for face in result.faces if things and face not in boxed]
        focal = lens_for(None, *result.frame_size).view_at(0, 0).pixels_per_radian
        scene = _Scene(things, regions, np.array([region.box for region in regions]), focal)
        people = tuple(self._attention(face, scene, now) for face in result.faces)
        return Observation(
            result.faces, result.primary, now, result.skipped, result.frame_size, tuple(things), people
        )

    def _identified(self, things: list[SceneObject]) -> list[SceneObject]:
        by_label = defaultdict(list)
        for index, thing in enumerate(things):
            if thing.id is None:
                by_label[thing.label].append(index)
        given = {thing.id for thing in things}
        unused = (number for number in self._ids if number not in given)
        for label, indices in by_label.items():
            known = [(t.box, t.id) for t, _ in self._known.values() if t.label == label and t.id not in given]
            ids = pair_up([things[index].box for index in indices], known, OBJECT_REACH)
            for place, index in enumerate(indices):
                things[index] = replace(things[index], id=ids[place] if place in ids else next(unused))
        return things

    def _attention(self, face: Face, scene: _Scene, now: float | None) -> Attention:
        things, regions, boxes, focal = scene
        if (cone := Cone.of(face, self._half_angle)) is None or not things:
            return Attention(face, cone, ())
        angles = cone.angles_to(boxes)
        in_cone = np.flatnonzero(angles >= 0).tolist()
        named = [i for i in in_cone if i < len(things) and not is_own(things[i], regions[i], face)]
        if not named:
            return Attention(face, cone, ())
        rivals = [index for index in in_cone if index >= len(things) and regions[index].face is not face]
        chances = chances_in_picture(face, cone, [regions[index] for index in named + rivals], focal).tolist()
        ranked = [(named[place], chances[place]) for place in likeliest(chances[: len(named)])]
        targets = (
            Target(things[i], float(angles[i]), self._dwell(face, things[i], now), p) for i, p in ranked
        )
        return Attention(face, cone, tuple(targets))

    def _dwell(self, face: Face, thing: SceneObject, now: float | None) -> float | None:
        if now is None:
            return None
        key = face.id, thing.label, thing.id
        self._looks[key] = look = _Look(self._looks[key].since if key in self._looks else now, now)
        return now - look.since
