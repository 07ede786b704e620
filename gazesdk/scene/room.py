"""Several calibrated cameras: who is where, and what lies in their cone in three dimensions."""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from gazesdk import checks
from gazesdk.arrays import Vector
from gazesdk.errors import InputError
from gazesdk.face.boxes import centre
from gazesdk.result import Face
from gazesdk.scene.agreement import MAX_SKEW, require_same_moment
from gazesdk.scene.chances import FACE_MM, Region, density_around, deviation_of, likeliest, posterior
from gazesdk.scene.cones import HALF_ANGLE, has_direction
from gazesdk.scene.objects import SceneObject
from gazesdk.scene.observer import Observation
from gazesdk.scene.people import is_own, regions_of
from gazesdk.scene.placing import PlacedCamera, Sighting, crossing, matched, size_at

# A camera tells better which way across its picture a person looks than how far they are turned from it.
BEARING_WEIGHT = 4.0
UNRELIABLE_WEIGHT = 0.1


class PlacedObject(Struct, frozen=True, eq=False):
    """`position` and `size` are in millimetres. `views` holds it as each camera, by its index, saw it.

    A person's position and size are those of their face.
    """

    label: str
    position: Vector
    size: float
    views: dict[int, SceneObject]


class PlacedTarget(Struct, frozen=True, eq=False):
    """`angle` is in degrees from the line of sight to the object's middle, and `distance` in millimetres."""

    object: PlacedObject
    angle: float
    distance: float
    chance: float  # that the look is at it, 0 to 1


class PlacedPerson(Struct, frozen=True, eq=False):
    """None is unknown: `position` needs two views, `direction` one that tells it, and `targets` both."""

    views: dict[int, Face]
    position: Vector | None  # between the eyes
    direction: Vector | None  # a unit vector in the world
    targets: tuple[PlacedTarget, ...] | None  # likeliest first


_Placed = tuple[PlacedObject, dict[int, Region]]  # with its region in each view


class Room:
    """`max_skew` is how many seconds apart the views may be, and `half_angle` is the cone's, in degrees."""

    def __init__(
        self, cameras: Sequence[PlacedCamera], *, half_angle: float = HALF_ANGLE, max_skew: float = MAX_SKEW
    ) -> None:
        if not isinstance(cameras, Sequence) or not all(isinstance(one, PlacedCamera) for one in cameras):
            raise InputError("cameras must be a list of PlacedCamera")
        if len(cameras) < 2:
            raise InputError(f"a Room needs at least two cameras, not {len(cameras)}")
        self._cameras = tuple(cameras)
        self._half_angle = checks.number(half_angle, "half_angle", 0, 90)
        self._max_skew = checks.number(max_skew, "max_skew", 0)

    def observe(self, views: Sequence[Observation]) -> tuple[PlacedPerson, ...]:
        """`views` has one moment's `Observation` from each camera, in the cameras' order."""
        require_same_moment(views, self._max_skew)
        sizes = [(placed.camera.width, placed.camera.height) for placed in self._cameras]
        if sizes != (found := [view.frame_size for view in views]):
            raise InputError(f"the views' sizes are {found}, but the cameras are for {sizes}")
        things = self._objects(views)
        sightings = [
            camera.sight(index, number, _between_eyes(face), face.box)
            for index, camera in enumerate(self._cameras)
            for number, face in enumerate(views[index].faces)
        ]
        return tuple(self._person(group, views, things) for group in matched(sightings, FACE_MM))

    def _objects(self, views: Sequence[Observation]) -> list[_Placed]:
        """Those that at least two cameras see."""
        regions = [regions_of(view.objects, view.faces) for view in views]
        by_label: dict[str, list[Sighting]] = {}
        for index, camera in enumerate(self._cameras):
            for number, thing in enumerate(views[index].objects):
                box = regions[index][number].box
                sighting = camera.sight(index, number, centre(box), box)
                by_label.setdefault(thing.label, []).append(sighting)
        placed = []
        for label, sightings in by_label.items():
            for group in matched(sightings):
                if len(group) > 1:
                    position = crossing(group)
                    seen = {one.view: views[one.view].objects[one.number] for one in group}
                    whole = PlacedObject(label, position, min(size_at(s, position) for s in group), seen)
                    placed.append((whole, {one.view: regions[one.view][one.number] for one in group}))
        return placed

    def _person(
        self, group: list[Sighting], views: Sequence[Observation], things: list[_Placed]
    ) -> PlacedPerson:
        faces = {one.view: views[one.view].faces[one.number] for one in group}
        telling = [one for one in group if has_direction(faces[one.view])]
        position = crossing(group) if len(group) > 1 else None
        direction = self._direction(telling, faces) if telling else None
        if position is None or direction is None:
            return PlacedPerson(faces, position, direction, None)
        deviation = sum(deviation_of(faces[one.view].gaze.sigma) ** -2 for one in telling) ** -0.5
        in_cone, densities, are_heads = [], [], []
        for thing, regions in things:
            # In one view another person's box may hold this face too, but only their own does in all.
            own = [is_own(thing.views[view], regions[view], faces[view]) for view in faces if view in regions]
            toward = thing.position - position
            distance = float(np.linalg.norm(toward))
            angle = math.atan2(np.linalg.norm(np.cross(toward, direction)), toward @ direction)
            to_edge = math.atan2(thing.size / 2, distance)
            if math.degrees(angle - to_edge) <= self._half_angle and not (own and all(own)):
                in_cone.append((thing, math.degrees(angle), distance))
                densities.append(density_around(angle, math.hypot(deviation, to_edge / 2)))
                are_heads.append(any(region.is_head for region in regions.values()))
        chances = posterior(np.array(densities), are_heads).tolist()
        targets = tuple(PlacedTarget(*in_cone[index], chances[index]) for index in likeliest(chances))
        return PlacedPerson(faces, position, direction, targets)

    def _direction(self, group: list[Sighting], faces: dict[int, Face]) -> Vector:
        """Each view gives a direction, and the plane through it and the camera. This is nearest to all."""
        weights, pull = np.zeros((3, 3)), np.zeros(3)
        for sighting in group:
            face, camera = faces[sighting.view], self._cameras[sighting.view]
            assert face.viewing is not None
            view = camera.view_at(_between_eyes(face))
            looking = camera.to_world @ view.vector_of(face.viewing.yaw, face.viewing.pitch)
            normal = np.cross(looking, sighting.ray)  # short for a look at the camera, which has no plane
            trust = 1 if face.reliable or face.head.source == "body" else UNRELIABLE_WEIGHT
            weights += trust * (np.eye(3) + BEARING_WEIGHT * np.outer(normal, normal))
            pull += trust * looking
        # Views that contradict each other outright cancel out, and the last one then stands.
        direction = np.linalg.solve(weights, pull) if np.linalg.norm(pull) > 1e-6 else looking
        return np.asarray(direction / np.linalg.norm(direction), np.float64)


def _between_eyes(face: Face) -> complex:
    return complex(*face.keypoints[68:].mean(axis=0).tolist())
