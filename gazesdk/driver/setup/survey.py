"""Watches the cab for a while, and finds the driver and the direction in which they look."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gazesdk.arrays import Pixels
from gazesdk.driver.settings import Region, Side
from gazesdk.io.feed import Sighting
from gazesdk.io.watchdog import Outage
from gazesdk.result import Face, Result

Angles = tuple[float, float]

MAX_SAMPLES = 16
DWELL_RADIUS = 10.0  # degrees: gaze on one thing scatters about this much
MAX_DIRECTIONS = 600
CLEAR_LEAD = 1.5  # by which the likeliest driver must outweigh the next
MIDDLE = (0.38, 0.62)  # of the frame's width


class Sample(NamedTuple):
    image: Pixels
    result: Result


@dataclass
class Survey:
    results: list[Result] = field(default_factory=list)
    samples: list[Sample] = field(default_factory=list)  # spread evenly over the results
    outage: Outage | None = None  # the last
    drivers: dict[Result, Face] = field(default_factory=dict)  # in those results that show the face
    followed: int = 0  # results with the driver, who may have turned away

    @classmethod
    def take(cls, sightings: Iterable[Sighting | Outage], seconds: float) -> "Survey":
        """That many seconds from the first picture. Without any, it gives up after as many."""
        survey, stride, end = cls(), 1, math.inf
        for seen in sightings:
            if isinstance(seen, Outage):
                survey.outage, now = seen, seen.timestamp
            else:
                now = seen.result.timestamp or 0.0
                end = end if survey.results else math.inf
                if seen.frame and len(survey.results) % stride == 0:
                    survey.samples.append(Sample(seen.frame.image, seen.result))
                if len(survey.samples) > MAX_SAMPLES:
                    survey.samples, stride = survey.samples[::2], 2 * stride
                survey.results.append(seen.result)
            if now >= (end := min(end, now + seconds)):
                break
        return survey

    @property
    def seconds(self) -> float:
        return (self.results[-1].timestamp or 0) - (self.results[0].timestamp or 0) if self.results else 0.0


def size_of(face: Face) -> float:
    x0, y0, x1, y1 = face.box
    return max(x1 - x0, y1 - y0)


def dwell(directions: Sequence[Angles]) -> tuple[Angles, float]:
    """The direction that most of them are near, and the share that are."""
    points = np.array(directions[:: len(directions) // MAX_DIRECTIONS + 1])
    near = np.linalg.norm(points[:, None] - points, axis=2) <= DWELL_RADIUS
    members = near[near.sum(axis=1).argmax()]
    yaw, pitch = np.median(points[members], axis=0).tolist()
    return (yaw, pitch), float(members.mean())


def gaze_dwell(faces: Sequence[Face]) -> tuple[Angles, float]:
    """From the eyes, if they were mostly seen."""
    from_eyes = [face for face in faces if face.gaze.source == "eyes"]
    chosen = from_eyes if 2 * len(from_eyes) > len(faces) else faces
    return dwell([(face.gaze.yaw, face.gaze.pitch) for face in chosen])


@dataclass
class _Seat:
    x: float
    size: float
    faces: list[Face] = field(default_factory=list)

    def add(self, face: Face, x: float) -> None:
        self.faces.append(face)
        self.x += (x - self.x) / len(self.faces)
        self.size += (size_of(face) - self.size) / len(self.faces)

    @property
    def weight(self) -> float:
        """A driver is near the camera, stays in view, and keeps looking one way."""
        return self.size**2 * len(self.faces) * (1 + gaze_dwell(self.faces)[1])


def find_side(results: Sequence[Result], same_row: float) -> tuple[Side | Region | None, bool]:
    """Where the likeliest driver sits, and whether someone else is nearly as likely."""
    seats: list[_Seat] = []
    for face in (face for result in results for face in result.faces):
        x = (face.box[0] + face.box[2]) / 2
        seat = min(seats, key=lambda seat: abs(seat.x - x), default=None)
        if seat is None or abs(seat.x - x) > seat.size:
            seats.append(seat := _Seat(x, size_of(face)))
        seat.add(face, x)
    if not seats:
        return None, False
    driver, *others = sorted(seats, key=lambda seat: seat.weight, reverse=True)
    is_doubtful = bool(others) and driver.weight < CLEAR_LEAD * others[0].weight
    width = results[-1].frame_size[0]
    place = driver.x / width
    beside = [
        seat.x / width
        for seat in others
        if seat.size >= same_row * driver.size and 5 * len(seat.faces) >= len(results)
    ]
    if not beside and MIDDLE[0] <= place <= MIDDLE[1]:
        return "centre", is_doubtful
    if place >= max([0.5, *beside]):
        return "image_right", is_doubtful
    if place <= min([0.5, *beside]):
        return "image_left", is_doubtful
    reach = driver.size / width
    return (round(max(place - reach, 0), 2), 0, round(min(place + reach, 1), 2), 1), is_doubtful
