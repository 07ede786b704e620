"""A VALID avatar from the waist up: its paint, and its pose, in which the body turns under the head."""

import re
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import Array, Rng, floats, mix, ramp, unit
from .gltf import read_body
from .patterns import cloth, hair_colour
from .raster import interpolate, rasterise

MESHES = ("H_DDS_HighRes", "h_L_eye", "h_R_eye")
TEXTURE = 384
# The origin and the size that `gazesdk.face.heads.head_box` gives these avatars, in eye distances.
BEHIND_EYES, HEAD_SIDE = 0.9, 3.6
WAIST = -520  # millimetres
# Each part moves as one piece: the bones whose names match, and all that hang from them.
_ARM = ("Arm", "ForeArm", "Hand", "Hand(Index|Middle|Ring|Pinky)1", "Hand(Index|Middle|Ring|Pinky)2")
PARTS = ("Hips", "Neck", "Head", *(side + bone for side in ("Left", "Right") for bone in _ARM))
TORSO, NECK, HEAD = range(3)
ARMS = ((3, "Left", 1), (8, "Right", -1))  # the upper arm's part, its name, and its side of the picture
RAISED_HAND = 0.17  # the chance, for each arm


@dataclass(frozen=True)
class Avatar:
    """In millimetres from between the ears."""

    vertices: Array
    triangles: Array
    uv: Array
    shares: Array  # how much each vertex moves with each of PARTS
    places: dict[str, Array]
    head_side: float
    texture: Array  # BGR, 0 to 1
    texels: Array  # the place on the body of each

    @property
    def eyes(self) -> Array:
        return np.array([self.places["RightEye"], self.places["LeftEye"]])


def load_avatar(path: Path) -> Avatar:
    body = read_body(path, MESHES)
    places = dict(zip(body.bones, body.places, strict=True))
    apart = float(np.linalg.norm(places["LeftEye"] - places["RightEye"]))
    origin = (places["LeftEye"] + places["RightEye"]) / 2 - [0, 0, BEHIND_EYES * apart]
    vertices = (body.vertices - origin).astype(np.float32)

    def part_of(bone: int) -> int:
        for part, pattern in enumerate(PARTS):
            if re.fullmatch(pattern, body.bones[bone]):
                return part
        return part_of(body.parents[bone]) if bone in body.parents else TORSO

    parts = np.array([part_of(bone) for bone in range(len(body.bones))])[body.joints]
    shares = np.einsum("vk,vkp->vp", body.weights, np.eye(len(PARTS))[parts]).astype(np.float32)
    used, triangles = np.unique(
        body.triangles[vertices[body.triangles, 1].max(1) > WAIST], return_inverse=True
    )
    vertices, uv = vertices[used], body.uv[used].astype(np.float32)
    triangles = triangles.reshape(-1, 3).astype(np.int32)

    flat = np.c_[uv * TEXTURE, np.full(len(uv), 100)].astype(np.float32)
    either_way = np.concatenate([triangles, triangles[:, ::-1]])
    _, nearest, weights = rasterise(flat, either_way, TEXTURE, TEXTURE)
    texels = interpolate(np.ascontiguousarray(vertices.T), either_way, nearest, weights)
    texels[1, nearest < 0] = 2 * WAIST
    texture = cv2.resize(body.texture, (TEXTURE, TEXTURE), interpolation=cv2.INTER_AREA) / np.float32(255)
    places = {name: place - origin for name, place in places.items()}
    return Avatar(vertices, triangles, uv, shares[used], places, HEAD_SIDE * apart, texture, texels)


def painted(avatar: Avatar, hair: Array, rng: Rng) -> Array:
    """Its texture with other clothes and skin, and perhaps this hair colour, a beard or a mask."""
    (x, y, z), texture = avatar.texels, avatar.texture
    front = z - avatar.eyes[0, 2]
    skin = np.median(texture[(abs(abs(x) - 35) < 10) & (abs(y + 28) < 8) & (front > -15)], axis=0)
    other = ramp(np.sqrt(np.einsum("...i,...i", texture - skin, texture - skin) / (skin @ skin)), 0.25, 0.5)
    grey = texture @ np.full(3, 1 / 3, np.float32)
    relief = np.clip((grey + 0.08) / (cv2.blur(grey, (17, 17)) + 0.08), 0.4, 1.8)[..., None]
    pale = texture + rng.uniform(0, 0.6) * (grey[..., None] * floats(0.95, 1, 1.2) - texture)
    out = pale * rng.uniform(0.7, 1.2) * rng.uniform(0.95, 1.05, 3).astype(np.float32)
    if rng.random() < 0.85:
        out = mix(out, cloth(rng, texture.shape) * relief, other * (y < -115))
    if rng.random() < 0.5:
        out = mix(out, hair * relief, other * (y > -115) * ((y > 40) | (front < -35)))
    jaw = ramp(y + 0.3 * front, -48, -66) * ramp(y, -135, -118) * ramp(front, -70, -50)
    if (draw := rng.random()) < 0.2:
        out = mix(out, hair_colour(rng) * relief, jaw * rng.uniform(0.3, 1))
    elif draw < 0.25:
        out = mix(out, cloth(rng, texture.shape), (y < -18) * (y > -130) * ramp(front, -45, -35))
    return np.asarray(out, np.float32)


def part_motions(avatar: Avatar, turn: Array, rng: Rng) -> Array:
    """A 3x4 matrix for each of PARTS, when the head is turned by `turn` from the torso."""
    places, half = avatar.places, Rotation.from_rotvec(-Rotation.from_matrix(turn).as_rotvec() / 2)
    motions = np.tile(np.eye(4), (len(PARTS), 1, 1))
    motions[NECK] = _about(places["Head"], half)
    motions[TORSO] = motions[NECK] @ _about(places["Neck"], half)
    for part, name, side in ARMS:
        shoulder, elbow, wrist, knuckle, joint = (
            places[name + bone] for bone in ("Arm", "ForeArm", "Hand", "HandMiddle1", "HandMiddle2")
        )
        target = np.array([side * rng.uniform(0, 300), rng.uniform(-650, -300), rng.uniform(100, 400)])
        if rng.random() < RAISED_HAND:
            spots = [[side * 105, -55, 15], [0, -75, 135], [side * 20, 0, 115], [side * 150, -100, 120]]
            near_face = rng.normal(spots[rng.choice(4, p=[0.45, 0.2, 0.15, 0.2])], 18)
            target = np.linalg.solve(motions[TORSO], [*near_face, 1])[:3]
        # The elbow hangs as low as it can, for an arm of these lengths whose knuckles reach the target.
        upper, lower, reach = (
            np.linalg.norm(v) for v in (elbow - shoulder, knuckle - elbow, target - shoulder)
        )
        along = np.clip((upper**2 + reach**2 - lower**2) / (2 * upper * reach), -1, 1)
        line, pole = unit(target - shoulder), np.array([side * rng.uniform(0, 0.8), -1, 0.5])
        aim = along * line + np.sqrt(1 - along**2) * unit(pole - (pole @ line) * line)
        motions[part] = motions[TORSO] @ _aimed(shoulder, elbow, aim)
        toward = np.linalg.solve(motions[part], motions[TORSO] @ [*target, 1])[:3] - elbow
        twist = _about(elbow, Rotation.from_rotvec(unit(wrist - elbow) * rng.uniform(-2, 2)))
        motions[part + 1] = motions[part] @ _aimed(elbow, wrist, toward) @ twist
        curl = rng.uniform(0, 1.3)
        for index, (pivot, bend) in enumerate(
            [(wrist, rng.normal(0, 0.25)), (knuckle, curl), (joint, curl)], 2
        ):
            motions[part + index] = motions[part + index - 1] @ _about(
                pivot, Rotation.from_euler("z", -side * bend)
            )
    return motions[:, :3].astype(np.float32)


def knuckles(avatar: Avatar, motions: Array) -> Array:
    """Where each hand is, in that pose."""
    return np.array([motions[part + 2] @ [*avatar.places[name + "HandMiddle1"], 1] for part, name, _ in ARMS])


def _about(pivot: Array, turn: Rotation) -> Array:
    motion = np.eye(4)
    motion[:3, :3] = turn.as_matrix()
    motion[:3, 3] = pivot - motion[:3, :3] @ pivot
    return motion


def _aimed(start: Array, end: Array, toward: Array) -> Array:
    """Swings a bone about its start, the shortest way."""
    before, after = unit(end - start), unit(toward)
    return _about(start, Rotation.from_quat([*np.cross(before, after), 1 + before @ after]))
