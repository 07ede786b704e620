"""Which objects each person looks at in one camera's frames, and for how long."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import Struct

from gazesdk import checks
from gazesdk.errors import InputError
from gazesdk.face.boxes import centre, pair_up
from gazesdk.result import Face, Result
from gazesdk.scene.cones import HALF_ANGLE, Cone
from gazesdk.scene.objects import SceneObject, as_objects

GAP_SECONDS = 0.5  # a detector's miss or a flicker of the gaze this short does not end a look
OBJECT_REACH = 1.0  # its own sizes that an object may move between sightings and keep its id


class Target(Struct, frozen=True):
    """`angle` is in degrees from the cone's axis. `dwell` is the look's seconds so far; None with no time."""

    object: SceneObject
    angle: float
    dwell: float | None


class Attention(Struct, frozen=True, eq=False):
    """`targets` come likeliest first. A person who faces the camera has no cone and no targets."""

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
                }
                for target in person.targets
            ]
        return line | {"objects": [thing.to_dict() for thing in self.objects]}


class _Look(NamedTuple):
    since: float
    seen: float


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
        people = tuple(self._attention(face, things, now) for face in result.faces)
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

    def _attention(self, face: Face, things: list[SceneObject], now: float | None) -> Attention:
        if (cone := Cone.of(face, self._half_angle)) is None:
            return Attention(face, None, ())
        targets = [
            Target(thing, angle, self._dwell(face, thing, now))
            for thing in things
            if (angle := cone.angle_to(thing.box)) is not None and not thing.is_body_of(face)
        ]
        # Of two in line, the nearer may hide the other.
        targets.sort(key=lambda t: (round(t.angle), abs(centre(t.object.box) - centre(face.box))))
        return Attention(face, cone, tuple(targets))

    def _dwell(self, face: Face, thing: SceneObject, now: float | None) -> float | None:
        if now is None:
            return None
        key = face.id, thing.label, thing.id
        self._looks[key] = look = _Look(self._looks[key].since if key in self._looks else now, now)
        return now - look.since
