"""Matches a detector's boxes of people with the faces in them: a look at a person is one at their face."""

import math
from collections.abc import Sequence

from gazesdk.arrays import Box
from gazesdk.face.boxes import centre
from gazesdk.result import Face
from gazesdk.scene.chances import Region
from gazesdk.scene.objects import BODIES, HEADS, SceneObject

HEAD_SHARES = 0.5, 0.25  # of a body's width and height, at most, that its head takes


def regions_of(things: Sequence[SceneObject], faces: Sequence[Face]) -> list[Region]:
    """One for each thing. Each face goes to one box: of those that hold it, the one whose head is nearest."""
    regions = [_unmatched(thing) for thing in things]
    pairs = [
        (_misfit(face, thing.box, region.box), index, number)
        for index, (thing, region) in enumerate(zip(things, regions, strict=True))
        if region.is_head
        for number, face in enumerate(faces)
        if thing.holds(face)
    ]
    taken = set()
    for _, index, number in sorted(pairs):
        if regions[index].face is None and number not in taken:
            regions[index] = Region(faces[number].box, True, faces[number])
            taken.add(number)
    return regions


def is_own(thing: SceneObject, region: Region, face: Face) -> bool:
    """A box that holds the face may be a second one of the same person, unless it is someone else's."""
    return region.face is face if region.face else thing.is_body_of(face)


def _unmatched(thing: SceneObject) -> Region:
    if thing.label.lower() not in BODIES:
        return Region(thing.box, thing.label.lower() in HEADS)
    x0, y0, x1, y1 = thing.box
    size = min(HEAD_SHARES[0] * (x1 - x0), HEAD_SHARES[1] * (y1 - y0))
    return Region(((x0 + x1 - size) / 2, y0, (x0 + x1 + size) / 2, y0 + size), True)


def _misfit(face: Face, body: Box, head: Box) -> float:
    """An arm held out moves a box's middle, but its top stays at the crown."""
    step = centre(face.box) - centre(head)
    return math.hypot(step.real / (body[2] - body[0]), 2 * step.imag / (body[3] - body[1]))
