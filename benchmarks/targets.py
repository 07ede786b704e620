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
from gazesdk.arrays import Box, Pixels, Vector
from gazesdk.camera import view_toward
from gazesdk.face.boxes import centre, side
from gazesdk.io import open_source
from gazesdk.scene import Attention, ObjectDetector, Observation, Observer, SceneObject
from gazesdk_export.render.person import sample_person
from gazesdk_export.render.portrait import render_portrait
from gazesdk_export.render.rig import Rig, load_rig

# Model-labelled: a point on each face, and its target. That is nothing, a point on another face, or two toys'
# boxes, of which either is right. The detector knows no toys, so their boxes are given to it.
LABELS = Path(__file__).with_name("first_targets.csv")
WIDTH, HEIGHT, FOCAL = 1920, 1080, 1660.0
CAMERA = Camera(WIDTH, HEIGHT, FOCAL, FOCAL, (WIDTH - 1) / 2, (HEIGHT - 1) / 2)
PEOPLE, OBJECTS = 3, 5
MAX_TURN, MIN_TURN = 75.0, 20.0  # of a look from the camera; the renderer draws no back of a head
HEAD_MM = 260

app = typer.Typer(add_completion=False)


class Look(NamedTuple):
    eyes: tuple[float, float]
    target: Box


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
    tracker = Tracker(min_face=24, max_faces=20, **({"people": True} if people else {}))  # type: ignore[arg-type]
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


def render_room(rig: Rig, rng: np.random.Generator) -> tuple[Pixels, list[SceneObject], list[Look]]:
    """Heads are rendered. Bodies and objects are only boxes, as a perfect detector would give them."""
    places: list[Vector] = []
    scattered(rng, PEOPLE, np.array([-1500, -500, 2200]), np.array([1500, 0, 4000]), places)
    scattered(rng, OBJECTS, np.array([-1800, -800, 1500]), np.array([1800, 800, 4000]), places)
    things = [SceneObject("person", box_around(np.add(at, (0, 600, 0)), 550, 1450)) for at in places[:PEOPLE]]
    things += [SceneObject("thing", box_around(at, *rng.uniform(100, 500, 2))) for at in places[PEOPLE:]]
    image, looks = np.full((HEIGHT, WIDTH, 3), 150, np.uint8), []
    for own, at in enumerate(places[:PEOPLE]):
        angles = {i: view_toward(at).angles_along(to - at) for i, to in enumerate(places) if i != own}
        turns = {i: math.degrees(math.acos(np.cos(np.radians(pair)).prod())) for i, pair in angles.items()}
        if not (choices := [index for index, turn in turns.items() if MIN_TURN < turn < MAX_TURN]):
            continue
        target = int(rng.choice(choices))
        gaze = angles[target]
        yaw, pitch = np.multiply(gaze, rng.uniform(0.7, 1)) + rng.normal(0, 4, 2)  # the eyes do the rest
        distance = float(np.linalg.norm(at))
        x0, y0, x1, y1 = map(round, box_around(at, HEAD_MM, HEAD_MM))
        image[y0:y1, x0:x1], _ = render_portrait(
            rig,
            sample_person(rig, rng),
            size=(x1 - x0, y1 - y0),
            focal=FOCAL * distance / at[2],
            position=(0, 0, distance),
            head=(yaw, pitch, rng.normal(0, 4)),
            gaze=(gaze[0], gaze[1]),
        )
        looks.append(Look(((x0 + x1) / 2, (y0 + y1) / 2), things[target].box))
    return image, things, looks


def first_targets(facekit: Path, count: int, seed: int) -> Iterator[tuple[bool, float]]:
    """For each person, whether the first target is right, and the chance that it was given."""
    rig, tracker = load_rig(facekit), Tracker(camera=CAMERA, min_face=48)
    for number in range(count):
        image, things, looks = render_room(rig, np.random.default_rng([seed, number]))
        tracker.reset()
        seen = Observer().update(tracker.infer(image), things)
        for look in looks:
            person = person_at(seen, *look.eyes)
            first = person.targets[0] if person and person.targets else None
            yield (
                (first.object.box == look.target, getattr(first, "chance", math.nan))
                if first
                else (False, math.nan)
            )


@app.command()
def rooms(facekit: Path, count: int = 100, seed: int = 1) -> None:
    """On rendered rooms, in which each person looks at one of the others or of the objects."""
    cv2.setNumThreads(1)
    right, chances = np.array(list(first_targets(facekit, count, seed))).T
    named = np.isfinite(chances)
    print(f"right: {right.mean():.1%} of {len(right)} people; a target was named for {named.mean():.1%}")
    print(f"of those, right: {right[named].mean():.1%}, at a mean chance of {chances[named].mean():.1%}")


if __name__ == "__main__":
    app()
