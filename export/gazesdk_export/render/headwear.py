"""What VALID's avatars lack: long and big hair, caps, hoods and glasses."""

from typing import NamedTuple

import numpy as np

from .arrays import Array, Rng, log_uniform, noise, ramp
from .avatar import HEAD, PARTS, TORSO, Avatar
from .patterns import cloth, strands

AROUND, DOWN = 49, 20  # vertices
WIDEST = np.radians(100)  # from the crown; below it, hair falls straight


class Shell(NamedTuple):
    vertices: Array
    triangles: Array
    uv: Array
    shares: Array
    texture: Array


def shell(avatar: Avatar, hair: Array, texture_shape: tuple[int, int], rng: Rng) -> Shell:
    """A cover for the skull that leaves the face open."""
    kind = rng.choice(["hair", "cap", "hood"], p=[0.74, 0.18, 0.08])
    skull = avatar.vertices[(avatar.vertices[:, 1] > 25) & (avatar.shares[:, HEAD] > 0.9)]
    low, high = np.percentile(skull, [1, 99.5], axis=0)
    middle = np.array([0, 18, (low[2] + high[2]) / 2])
    radii = (high - middle) * [1.05, 1.03, 1.03] + log_uniform(rng, 2, 25) * rng.uniform(0.6, 1.4, 3)

    bearing = np.linspace(-np.pi, np.pi, AROUND)
    aside = np.degrees(abs(bearing))
    ragged = noise(rng, (1, AROUND), 2)[0] * (kind == "hair")
    forehead = np.radians(rng.uniform(48, 88) if kind != "cap" else rng.uniform(72, 84))
    if kind == "cap" or (kind == "hair" and rng.random() < 0.45):  # clear of the ears, down to the nape
        nape = np.radians(rng.uniform(92, 108) if kind == "cap" else rng.uniform(115, 150))
        ends = np.interp(aside, [30, 70, 100, 135], [forehead, np.radians(86), np.radians(90), nape])
    else:
        opening, length = rng.uniform(42, 85), WIDEST + rng.uniform(2 if kind == "hood" else 0.6, 3)
        ends = forehead + (length - forehead) * ramp(aside, opening - 12, opening + 14)
    arc = np.linspace(0.001, 1, DOWN)[:, None] * ends * (1 + 0.04 * ragged)
    polar, fall = np.minimum(arc, WIDEST), np.maximum(arc - WIDEST, 0)
    girth = np.sin(polar) * np.maximum(1 + rng.uniform(-0.3, 0.12) * fall, 0.65)
    points = np.stack([girth * np.sin(bearing), np.cos(polar) - 0.9 * fall, girth * np.cos(bearing)], axis=-1)
    points *= 1 + rng.uniform(0, 0.05) * noise(rng, arc.shape, log_uniform(rng, 1.5, 6))[..., None]
    vertices = points * radii + middle
    if kind == "cap" and rng.random() < 0.65:
        vertices[-1] += np.outer(ramp(aside, 75, 10), [0, -rng.uniform(-5, 25), rng.uniform(50, 85)])

    corner = (np.arange(DOWN - 1)[:, None] * AROUND + np.arange(AROUND - 1)).reshape(-1, 1)
    outside = np.concatenate([np.add(corner, [0, AROUND, 1]), np.add(corner, [1, AROUND, AROUND + 1])])
    vertices = vertices.reshape(-1, 3)
    shares = np.zeros((len(vertices), len(PARTS)))
    shares[:, TORSO] = 0.7 * ramp(vertices[:, 1], -40, -220)
    shares[:, HEAD] = 1 - shares[:, TORSO]
    uv = np.stack(np.meshgrid(np.linspace(0.02, 0.98, AROUND), np.linspace(0.02, 0.98, DOWN)), axis=-1)
    return Shell(  # the inside has vertices of its own, for normals of its own
        np.tile(vertices, (2, 1)),
        np.concatenate([outside, outside[:, ::-1] + len(vertices)]),
        np.tile(uv.reshape(-1, 2), (2, 1)),
        np.tile(shares, (2, 1)),
        strands(rng, texture_shape, hair) if kind == "hair" else cloth(rng, texture_shape),
    )


def glasses(avatar: Avatar, rng: Rng) -> tuple[Array, Array]:
    """Polylines for the rims and arms, and a line across each lens."""
    around = np.linspace(0, 2 * np.pi, 13)
    rim = np.c_[np.cos(around) * 26, np.sin(around) * rng.uniform(14, 23), np.full(13, 27)]
    arm = np.linspace([26, 8, 27], [52, 8, -70], 13)
    lens = np.linspace([-9, 0, 27], [9, 0, 27], 2)
    sides = list(zip(avatar.eyes, ([-1, 1, 1], [1, 1, 1]), strict=True))
    frame = [eye + line * mirror for eye, mirror in sides for line in (rim, arm)]
    return np.array(frame), np.array([eye + lens for eye, _ in sides])
