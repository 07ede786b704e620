"""Heads and shoulders from every side, each cut out so that training can put it before any backdrop."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from .arrays import Array, Rng, blur, clipped_normal, log_uniform, unit
from .avatar import TEXTURE, Avatar, knuckles, load_avatar, painted, part_motions
from .headwear import glasses, shell
from .patterns import any_colour, hair_colour
from .pose import Camera, rotation
from .raster import draw_strands, interpolate, rasterise, vertex_normals

SIDE, HEAD_PIXELS = 128, 40  # of a sprite, and of the head at its middle
OVERSAMPLING = 1.5
SPRITES_PER_OUTFIT = 8
SHELL_ROWS = 96  # of the texture, below the body's


class Sprite(NamedTuple):
    image: Array  # BGRA, with the colours multiplied by the alpha
    head: Array  # its rotation: the columns are the head's left, up and forward
    hands: Array  # the middle of each, in millimetres from between the ears, along those axes


class Outfit(NamedTuple):
    vertices: Array
    triangles: Array
    uv: Array
    shares: Array
    texture: Array
    glasses: tuple[Array, Array] | None


def avatar_sprites(
    path: Path, count: int, rng: Rng, side: int = SIDE, throats: bool = False
) -> Iterator[Sprite]:
    """With `throats`, every head is thrown back or seen from below."""
    avatar = load_avatar(path)
    for index in range(count):
        if index % SPRITES_PER_OUTFIT == 0:
            outfit = dressed(avatar, rng)
        yield shot(avatar, outfit, *(_thrown_back if throats else _pose)(rng), side, rng)


def dressed(avatar: Avatar, rng: Rng) -> Outfit:
    hair = hair_colour(rng)
    texture = painted(avatar, hair, rng)
    cover = shell(avatar, hair, (SHELL_ROWS, TEXTURE), rng)
    triangles = avatar.triangles
    if rng.random() < 0.6:
        triangles = np.concatenate([triangles, cover.triangles + len(avatar.vertices)])
    build = rng.uniform(0.94, 1.06, 3)
    return Outfit(
        (np.concatenate([avatar.vertices, cover.vertices]) * build).astype(np.float32),
        triangles.astype(np.int32),
        np.concatenate([avatar.uv * TEXTURE, cover.uv * [TEXTURE, SHELL_ROWS] + [0, TEXTURE]]) - 0.5,
        np.concatenate([avatar.shares, cover.shares]).astype(np.float32),
        np.concatenate([texture, cover.texture], dtype=np.float32),
        glasses(avatar, rng) if rng.random() < 0.3 else None,
    )


def _pose(rng: Rng) -> tuple[Array, Array]:
    pitch = rng.uniform(-75, 40) if rng.random() < 0.35 else clipped_normal(rng, -5, 15, -60, 40)
    turn = rotation(clipped_normal(rng, 0, 42, -95, 95), pitch, rng.normal(0, 9))
    above = rng.uniform(15, 65) if rng.random() < 0.25 else rng.normal(0, 14)
    body_yaw = rng.uniform(-180, 180) if rng.random() < 0.6 else rng.normal(0, 50)
    return turn, rotation(0, -above) @ rotation(body_yaw, -abs(rng.normal(0, 14)), rng.normal(0, 8)) @ turn


def _thrown_back(rng: Rng) -> tuple[Array, Array]:
    turn = rotation(rng.normal(0, 20), rng.uniform(25, 60), rng.normal(0, 9))
    return turn, rotation(0, rng.uniform(0, 30)) @ rotation(rng.normal(0, 35), rng.uniform(0, 15)) @ turn


def shot(avatar: Avatar, outfit: Outfit, turn: Array, seen: Array, side: int, rng: Rng) -> Sprite:
    """The head is turned by `turn` from the torso, and by `seen` from the camera."""
    motions = part_motions(avatar, turn, rng)
    hands = knuckles(avatar, motions)
    blended = (outfit.shares @ motions.reshape(-1, 12)).reshape(-1, 3, 4)
    vertices = np.einsum("vij,vj->vi", blended[..., :3], outfit.vertices) + blended[..., 3]
    size, distance = round(OVERSAMPLING * side), log_uniform(rng, 450, 3000)
    scale = size / SIDE * HEAD_PIXELS / avatar.head_side  # pixels per millimetre
    camera = Camera.facing(seen, np.zeros(3), np.array([0, 0, distance]), scale * distance, (size, size))
    depth, nearest, weights = rasterise(camera.project(vertices), outfit.triangles, size, size)
    diffuse, shine = _lit(vertex_normals(vertices, outfit.triangles) @ seen.T.astype(np.float32), rng)
    values = np.array([*outfit.uv.T, diffuse, shine], np.float32)
    u, v, diffuse, shine = interpolate(values, outfit.triangles, nearest, weights)

    alpha = (nearest >= 0).astype(np.float32)
    # Hollows get less light: what lies behind its surroundings is darkened.
    relief = np.minimum(depth - distance, 200) * alpha
    hollow = relief - blur(relief, 5 * scale + 1) / (blur(alpha, 5 * scale + 1) + 1e-3)
    diffuse *= np.exp(-rng.uniform(0, 0.05) * np.clip(hollow, 0, 25))
    if outfit.glasses:
        for lines, width in zip(
            outfit.glasses, (rng.uniform(1.5, 6), 36 * (rng.random() < 0.3)), strict=True
        ):
            widths = np.full(lines.shape[1] - 1, width * scale, np.float32)
            diffuse *= 1 - 0.85 * draw_strands(camera.project(lines), widths, depth)
    for hand in hands:
        ear = np.array([np.sign(hand[0]) * 84, 5, -5])
        if np.linalg.norm(hand - ear) < 95 and rng.random() < 0.6:
            phone = camera.project(
                np.linspace(ear, ear * [0.85, 1, 1] + rng.normal([0, -70, 55], 10), 4)[None]
            )
            cover = draw_strands(phone, np.full(3, 45 * scale, np.float32), depth)
            diffuse, alpha = diffuse * (1 - 0.9 * cover), np.maximum(alpha, cover)
    colours = cv2.remap(outfit.texture, u, v, cv2.INTER_LINEAR)
    tints = [1 + 0.2 * (any_colour(rng) - 0.3), np.ones(3)][rng.random() < 0.7]
    planes = [
        plane * diffuse * tint + shine for plane, tint in zip(cv2.split(colours), tints.tolist(), strict=True)
    ]
    image = cv2.resize(cv2.merge([*planes, alpha]), (side, side), interpolation=cv2.INTER_AREA)
    return Sprite(cv2.convertScaleAbs(np.maximum(image, 0), alpha=255), seen, hands)


def _lit(normals: Array, rng: Rng) -> tuple[Array, Array]:
    """Diffuse and specular light, from a sky and two lamps. One is often in line with the camera."""
    lamps = unit(rng.normal([0, 0.4, 0.5], 0.8, (2, 3)) * [rng.choice([0.1, 1], p=[0.3, 0.7]), 1, 1])
    power = rng.dirichlet([1.6, 1.2, 0.7])
    facing = np.maximum(normals @ lamps.T.astype(np.float32), 0) @ power[1:].astype(np.float32)
    diffuse = (power[0] * (0.85 + 0.25 * normals[:, 1]) + facing * 1.9) ** rng.uniform(0.5, 1)
    halfway = unit(lamps[0] + [0, 0, 1]).astype(np.float32)
    shine = rng.uniform(0, 0.4) ** 2 * np.exp(np.maximum(rng.uniform(8, 40) * (normals @ halfway - 1), -20))
    return diffuse, shine
