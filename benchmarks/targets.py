"""How often a person's first target is right: `python benchmarks/targets.py --help`.

docs/objects.md gives the method and the figures.
"""

import csv
import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import typer

from gazesdk import Camera, Tracker
from gazesdk.angles import angle_between
from gazesdk.arrays import Box, Pixels, Vector
from gazesdk.camera import view_toward
from gazesdk.face.boxes import centre, side
from gazesdk.io import open_source
from gazesdk.scene import Attention, ObjectDetector, Observation, Observer, PlacedCamera, Room, SceneObject
from gazesdk_export.render.person import Person, sample_person
from gazesdk_export.render.portrait import render_portrait
from gazesdk_export.render.rig import Rig, load_rig

# Model-labelled: a point on each face, and its target. That is nothing, a point on another face, or two toys'
# boxes, of which either is right. The detector knows no toys, so their boxes are given to it.
LABELS = Path(__file__).with_name("first_targets.csv")
WIDTH, HEIGHT, FOCAL = 1920, 1080, 1660.0
CAMERA = Camera(WIDTH, HEIGHT, FOCAL, FOCAL, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)
PEOPLE, OBJECTS = 3, 5
MAX_TURN, MIN_TURN = 75.0, 20.0  # of a look from the camera; the renderer draws no back of a head
HEAD_MM, BODY_MM, BODY_DROP = 260, (550, 1450), 600  # a body's middle lies that far below the eyes
SECOND_PLACE, SECOND_TURN = np.array([1700.0, 0, -700]), 25.0  # of the second camera, from the first
BORDER = 400  # pixels round the frame, for heads at its edge

app = typer.Typer(add_completion=False)


class Look(NamedTuple):
    own: int  # among the room's places
    target: int
    person: Person
    head: Vector  # its direction in the room
    roll: float


def person_at(seen: Observation, x: float, y: float) -> Attention | None:
    offsets = [abs(centre(one.face.box) - complex(x, y)) / side(one.face.box) for one in seen.people]
    return seen.people[int(np.argmin(offsets))] if min(offsets, default=1) < 1 else None


def is_right(person: Attention | None, target: list[float], seen: Observation) -> bool:
    """A face that was not found is wrong."""
    if person is None or not (target and person.targets):
        return person is not None and not (target or person.targets)
    first = person.targets[0].object
    if len(target) > 2:
        return first.label == "toy"
    # Of the people's boxes that hold the point, the one whose top is nearest is theirs.
    x, y = target
    boxes = [t for t in seen.objects if t.label == "person" and t.box[0] < x < t.box[2] and t.box[1] < y]
    return bool(boxes) and first is max(boxes, key=lambda thing: thing.box[1])


@app.command()
def real(data: Path, detector: Path, people: bool = False) -> None:
    """On the group photos and the toys video, each frame as a still."""
    tracker = Tracker(min_face=24, max_faces=20, people=people)
    objects = ObjectDetector(detector)
    marks: dict[str, list[bool]] = {}
    rows = csv.DictReader(LABELS.read_text().splitlines())
    for (name, number), group in itertools.groupby(rows, lambda row: (row["file"], int(row["frame"]))):
        labels = [(float(r["x"]), float(r["y"]), list(map(float, r["target"].split()))) for r in group]
        with open_source(data / name) as frames:
            image = next(itertools.islice(frames, number, None)).image
        toys = np.reshape(max((target for *_, target in labels), key=len), (-1, 2))
        given = [("toy", box) for box in toys.reshape(-1, 4)] if len(toys) > 1 else []
        tracker.reset()
        seen = Observer().update(tracker.infer(image), [*objects.detect(image), *given])
        marks.setdefault(name, []).extend(is_right(person_at(seen, x, y), t, seen) for x, y, t in labels)
    marks["all"] = list(itertools.chain(*marks.values()))
    for name, own in marks.items():
        print(f"{name}: {sum(own)} of {len(own)}")


def box_around(point: Vector, width: float, height: float) -> Box:
    x, y, z = point.tolist()
    x0, x1 = (WIDTH / 2 + FOCAL * (x + sign * width / 2) / z for sign in (-1, 1))
    y0, y1 = (HEIGHT / 2 + FOCAL * (y + sign * height / 2) / z for sign in (-1, 1))
    return x0, y0, x1, y1


def scattered(rng: np.random.Generator, count: int, low: Vector, high: Vector, taken: list[Vector]) -> None:
    """Adds places that are in view, and hide nothing that is there."""
    wanted = len(taken) + count
    while len(taken) < wanted:
        point = rng.uniform(low, high)
        in_view = (np.abs(point[:2]) + 200 < np.array([WIDTH, HEIGHT]) / 2 * point[2] / FOCAL).all()
        if in_view and all(math.dist(point[:2] / point[2], p[:2] / p[2]) > 0.14 for p in taken):
            taken.append(point)


def draw_room(rig: Rig, rng: np.random.Generator) -> tuple[list[Vector], Vector, list[Look]]:
    """The places of the people's eyes and then of the objects, each one's width and height, and the looks."""
    places: list[Vector] = []
    scattered(rng, PEOPLE, np.array([-1500, -500, 2200]), np.array([1500, 0, 4000]), places)
    scattered(rng, OBJECTS, np.array([-1800, -800, 1500]), np.array([1800, 800, 4000]), places)
    sizes, looks = np.vstack([[BODY_MM] * PEOPLE, rng.uniform(100, 500, (OBJECTS, 2))]), []
    for own, at in enumerate(places[:PEOPLE]):
        view = view_toward(at)
        gazes = {index: view.angles_along(to - at) for index, to in enumerate(places) if index != own}
        choices = [
            index for index, gaze in gazes.items() if MIN_TURN < angle_between(gaze, (0, 0)) < MAX_TURN
        ]
        if choices:
            target = int(rng.choice(choices))
            head = np.multiply(gazes[target], rng.uniform(0.7, 1)) + rng.normal(
                0, 4, 2
            )  # the eyes do the rest
            looks.append(Look(own, target, sample_person(rig, rng), view.vector_of(*head), rng.normal(0, 4)))
    return places, sizes, looks


def film(
    rig: Rig, places: list[Vector], sizes: Vector, looks: list[Look], camera: PlacedCamera
) -> tuple[Pixels, list[SceneObject]]:
    """Heads are rendered. Bodies and objects are only boxes, as a perfect detector would give them."""
    places = [(at - camera.position) @ camera.to_world for at in places]
    things = [
        SceneObject(
            "person" if number < PEOPLE else "thing",
            box_around(np.add(at, (0, BODY_DROP * (number < PEOPLE), 0)), *size),
            id=number,
        )
        for number, (at, size) in enumerate(zip(places, sizes, strict=True))
    ]
    canvas = np.full((HEIGHT + 2 * BORDER, WIDTH + 2 * BORDER, 3), 150, np.uint8)
    for look in sorted(looks, key=lambda look: -places[look.own][2]):
        at = places[look.own]
        view, distance = view_toward(at), float(np.linalg.norm(at))
        x0, y0, x1, y1 = (round(edge) + BORDER for edge in box_around(at, HEAD_MM, HEAD_MM))
        (head_yaw, head_pitch), (yaw, pitch) = map(
            view.angles_along, (look.head @ camera.to_world, places[look.target] - at)
        )
        canvas[y0:y1, x0:x1], _ = render_portrait(
            rig,
            look.person,
            size=(x1 - x0, y1 - y0),
            focal=FOCAL * distance / at[2],
            position=(0, 0, distance),
            head=(head_yaw, head_pitch, look.roll),
            gaze=(yaw, pitch),
        )
    in_view = [thing for thing in things if 0 < centre(thing.box).real < WIDTH and thing.box[1] < HEIGHT]
    return canvas[BORDER:-BORDER, BORDER:-BORDER], in_view


def first_targets(
    rig: Rig, tracker: Tracker, cameras: list[PlacedCamera], rng: np.random.Generator
) -> Iterator[list[tuple[bool, float]]]:
    """For each person, by one camera and by two: whether the first target is right, and its chance."""
    places, sizes, looks = draw_room(rig, rng)
    views = []
    for camera in cameras:
        image, things = film(rig, places, sizes, looks, camera)
        tracker.reset()
        views.append(Observer().update(tracker.infer(image), things))
    placed = Room(cameras).observe(views)
    for look in looks:
        middle = centre(box_around(places[look.own], 1, 1))
        person = person_at(views[0], middle.real, middle.imag)
        in_room = next((one.targets for one in placed if person and one.views.get(0) is person.face), None)
        alone = [(target.object.id, target.chance) for target in person.targets] if person else []
        both = [(next(iter(target.object.views.values())).id, target.chance) for target in in_room or ()]
        yield [
            (found[0][0] == look.target, found[0][1]) if found else (False, math.nan)
            for found in (alone, both)
        ]


@app.command()
def rooms(facekit: Path, count: int = 100, seed: int = 1) -> None:
    """On rendered rooms, in which each person looks at one of the others or of the objects."""
    cv2.setNumThreads(1)
    rig, tracker = load_rig(facekit), Tracker(camera=CAMERA, min_face=48)
    turn = np.asarray(cv2.Rodrigues(np.radians([0, SECOND_TURN, 0]))[0])
    cameras = [PlacedCamera(CAMERA, np.eye(3), np.zeros(3)), PlacedCamera(CAMERA, turn, -turn @ SECOND_PLACE)]
    rngs = (np.random.default_rng([seed, number]) for number in range(count))
    marks = np.array([mark for rng in rngs for mark in first_targets(rig, tracker, cameras, rng)])
    for name, (right, chances) in zip(("one camera", "two cameras"), marks.transpose(1, 2, 0), strict=True):
        named = np.isfinite(chances)
        print(
            f"{name}: right for {right.mean():.1%} of {len(right)} people. A target was named for "
            f"{named.mean():.1%}, at a mean chance of {chances[named].mean():.1%}"
        )


if __name__ == "__main__":
    app()
