"""Real heads as sprites. The round before places them, and labels those in profile."""

import csv
import math
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gazesdk import _core
from gazesdk.angles import angles_of
from gazesdk.arrays import Box, Pixels
from gazesdk.camera import lens_for
from gazesdk.engines.loading import Loader
from gazesdk.face.boxes import centre, side, square
from gazesdk.face.heads import head_box
from gazesdk.face.keypoints import MeshFitter
from gazesdk.face.viewing import facing
from gazesdk.face.whole_head import HeadReader, WholeHead, rotation_of
from gazesdk.io.stills import read_image
from gazesdk_export.data.head_sprites import Sprites
from gazesdk_export.data.matte import Matte
from gazesdk_export.render.arrays import Array, blur, ramp
from gazesdk_export.render.avatar_sprites import HEAD_PIXELS, SIDE, Sprite
from gazesdk_export.render.pose import direction, rotation

SURE = 0.6  # presence
# Degrees. Face Mesh is the teacher up to the first turn, and the network past the second yaw.
MESH_TURN, PROFILE_YAW = 42.0, 52.0
AGREED = 25.0  # degrees between two opinions
FRONTAL_TURN, FRONTAL_EVERY = 25.0, 5  # most portraits face the camera, and the others teach more
POINTING_PITCH = 0.85  # of what Pointing'04's markers ask, which its people do not quite reach
NO_HANDS = np.full((2, 3), 1000)

_MIRROR = np.diag([-1, 1, 1])


def portrait_sprites(
    paths: list[Path], reader: HeadReader, avatars: Sprites, yaw_gain: float | None, seed: int
) -> Iterator[Sprite]:
    """FairFace's faces, each set into an avatar that faces the same way: its pictures show no whole head.

    Profiles are labelled by the network, times `yaw_gain`. Without that they are left out.
    """
    fitter, rng = MeshFitter(Loader().bundled("face_mesh", "keypoints"), SURE), np.random.default_rng(seed)
    turns = np.ascontiguousarray(avatars.head[:, :, 1:]).reshape(-1, 6)
    bare = np.linalg.norm(avatars.hands, axis=2).min(axis=1) > 250
    for index, path in enumerate(paths):
        image = read_image(path)
        frame, size = _core.Frame(image), len(image)
        head = reader.read(frame, square(complex(0.5, 0.42) * size, 1.15 * size))
        if head.presence < SURE or (head.facing > _cosine(FRONTAL_TURN) and index % FRONTAL_EVERY):
            continue
        if abs(angles_of(*head.rotation[:, 2])[0]) < PROFILE_YAW:
            crop = fitter.crop_around(square(size * (0.5 + 0.55j), 0.68 * size))
            [fit] = fitter.fit(frame, lens_for(None, size, size), [crop], refits=1)
            if (
                fit is None
                or fit.presence < SURE
                or facing(fit.pose.yaw, fit.pose.pitch) < _cosine(MESH_TURN)
            ):
                continue
            box = head_box(fit.keypoints)
            turn = second = rotation(fit.pose.yaw, fit.pose.pitch, fit.pose.roll)
        elif yaw_gain and head.facing > -0.35:  # FairFace has no backs of heads
            box, second = head.box, _mirrored(reader, image, head).rotation
            forward, up = (second + head.rotation).T[[2, 1]]
            yaw, pitch = angles_of(*forward)
            turn = rotation_of(direction(yaw + (yaw_gain - 1) * np.clip(yaw, -75, 75), pitch), up)
        else:
            continue
        if second[:, 2] @ head.rotation[:, 2] < _cosine(AGREED):
            continue
        fits = turns @ turn[:, 1:].ravel() * bare + 0.02 * rng.random(len(bare))
        rim = np.minimum(np.arange(size), np.arange(size)[::-1]) / size
        alpha = np.minimum.outer(*[ramp(rim, 0, rng.uniform(0.02, 0.2))] * 2)
        face, body = _cut_out(image, alpha, box), avatars.image[fits.argmax()]
        yield Sprite(cv2.convertScaleAbs(face + body * (1 - face[..., 3:] / 255)), turn, NO_HANDS)


def pointing_sprites(folder: Path, people: set[str], reader: HeadReader, matte: Matte) -> Iterator[Sprite]:
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        if row["subject"] in people:
            image = read_image(folder / row["file"])
            height, width = image.shape[:2]
            head = reader.read(_core.Frame(image), square(complex(width, height) / 2, 0.65 * height))
            if head.presence >= SURE:
                asked = direction(float(row["head_yaw"]), POINTING_PITCH * float(row["head_pitch"]))
                turn = rotation_of(asked + 0.3 * head.rotation[:, 2], head.rotation[:, 1].copy())
                yield Sprite(_cut_out(image, blur(matte.of(image), 1), head.box), turn, NO_HANDS)


def profile_gain(pointing: Sprites, reader: HeadReader) -> float:
    """How many times its reading the yaw of a real profile is. A network in training reads them short."""
    ratios, box = [], square(complex(SIDE, SIDE) / 2, HEAD_PIXELS)
    for image, head in zip(pointing.image, pointing.head, strict=True):
        yaw, pitch = angles_of(*head[:, 2])
        if abs(yaw) >= PROFILE_YAW and abs(pitch) < FRONTAL_TURN:
            on_grey = cv2.convertScaleAbs(image[..., :3] + (255 - image[..., 3:]) * 0.6)
            ratios.append(angles_of(*reader.read(_core.Frame(on_grey), box).rotation[:, 2])[0] / yaw)
    return 1 / float(np.median(ratios))


def _cosine(degrees: float) -> float:
    return math.cos(math.radians(degrees))


def _mirrored(reader: HeadReader, image: Pixels, head: WholeHead) -> WholeHead:
    """A second opinion, from the mirror image."""
    middle = image.shape[1] - centre(head.box).conjugate()
    other = reader.read(_core.Frame(image[:, ::-1]), square(middle, side(head.box)))
    return other._replace(rotation=_MIRROR @ other.rotation @ _MIRROR)


def _cut_out(image: Pixels, alpha: Array, box: Box) -> Array:
    scale = (
        2 * HEAD_PIXELS / side(box)
    )  # to twice the sprite's size, where it can be moved by part of a pixel
    small, cover = (
        cv2.resize(one, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA) for one in (image, alpha)
    )
    layer = np.dstack([small * cover[..., None], 255 * cover]).astype(np.uint8)
    shift = complex(SIDE, SIDE) - scale * centre(box)
    large = cv2.warpAffine(layer, np.array([[1, 0, shift.real], [0, 1, shift.imag]]), (2 * SIDE, 2 * SIDE))
    return cv2.resize(large, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
