"""Everything that stays the same about one synthetic person."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array, Rng, clipped_normal, floats, log_uniform, noise
from .facekit import HEAD_VERTICES, IDENTITY_MODES, LANDMARKS
from .lids import LidTraits, sample_lid_traits
from .photos import Photos
from .rig import Rig
from .skin import Skin, sample_skin, to_texels

IRIS_PATTERN_SHAPE = (16, 96)  # radius by angle
IRIS_COLOURS = (  # linear BGR: dark brown, brown, hazel, green, blue, grey
    (0.008, 0.012, 0.024),
    (0.014, 0.032, 0.075),
    (0.035, 0.085, 0.13),
    (0.08, 0.14, 0.11),
    (0.24, 0.17, 0.11),
    (0.2, 0.19, 0.17),
)
IRIS_SHARES = (0.42, 0.25, 0.1, 0.06, 0.11, 0.06)


@dataclass(frozen=True)
class EyeTraits:
    radius: float
    iris_radius: float
    kappa_yaw: float  # how far the optical axis lies outward of the visual axis
    kappa_pitch: float
    iris_colour: Array
    iris_infrared: float
    iris_pattern: Array
    limbal_ring: float
    sclera_colour: Array


@dataclass(frozen=True)
class LidLook:
    lash_count: int
    lash_mm: float
    lash_curl: float
    lash_colour: Array
    liner_mm: float
    liner: float
    crease_mm: float
    crease: float
    shade: float  # the lid's reflectance against the cheek's
    seed: int


@dataclass(frozen=True)
class Person:
    vertices: Array
    eye_centres: Array
    lids: LidTraits
    eyes: EyeTraits
    look: LidLook
    skin: Skin
    shine: float


def _sample_eyes(rng: Rng, skin: Skin) -> EyeTraits:
    colour = floats(*IRIS_COLOURS[rng.choice(len(IRIS_COLOURS), p=IRIS_SHARES)])
    fibres = 0.2 * noise(rng, IRIS_PATTERN_SHAPE, 1.5, 8) + 0.2 * noise(rng, IRIS_PATTERN_SHAPE, 200, 4)
    # Darker skin goes with a more pigmented sclera.
    whiteness = log_uniform(rng, 0.28, 0.7) * (float(skin.tone[1]) / 0.3) ** 0.4
    return EyeTraits(
        radius=clipped_normal(rng, 12.1, 0.35, 11.3, 12.9),
        iris_radius=rng.uniform(5.5, 6.25),
        kappa_yaw=rng.normal(4.5, 1.2),
        kappa_pitch=rng.normal(0, 0.8),
        iris_colour=colour * whiteness * log_uniform(rng, 0.9, 2.2),
        iris_infrared=rng.uniform(0.08, 0.28),
        iris_pattern=np.exp(fibres),
        limbal_ring=rng.uniform(0.2, 0.75),
        sclera_colour=floats(rng.uniform(0.78, 0.97), 0.92, 1) * whiteness,
    )


def _sample_look(rng: Rng, skin: Skin, lids: LidTraits) -> LidLook:
    made_up = rng.random() < 0.2
    return LidLook(
        lash_count=int(rng.integers(160, 260) if made_up else rng.integers(80, 200)),
        lash_mm=rng.uniform(7, 10) if made_up else rng.uniform(4.5, 8),
        lash_curl=rng.uniform(0.5, 1) if made_up else rng.uniform(0.1, 0.7),
        lash_colour=floats(0.008, 0.008, 0.01) if made_up else skin.hair * min(0.4, 0.03 / skin.hair[2]),
        liner_mm=rng.uniform(1.4, 2.6) if made_up else rng.uniform(0.9, 1.7),
        liner=rng.uniform(0.93, 1) if made_up else rng.uniform(0.7, 0.97),
        crease_mm=rng.uniform(2.2, 5),
        crease=rng.uniform(0, 0.35) if lids.epicanthus else rng.uniform(0.3, 0.8),
        shade=rng.uniform(0.35, 1) if made_up else rng.uniform(0.55, 1),
        seed=int(rng.integers(1 << 31)),
    )


def sample_person(rig: Rig, rng: Rng, photos: Photos | None = None) -> Person:
    weights = rng.standard_normal(IDENTITY_MODES, np.float32) * 0.9
    vertices = (rig.kit.neutral + np.tensordot(weights, rig.kit.identities, 1))[:HEAD_VERTICES]
    centres = np.stack([eye.centre for eye in rig.eyes]) + np.tensordot(weights, rig.eye_modes, 1)
    skin = sample_skin(rng, to_texels(rig.surface[:2, LANDMARKS].T), photos)
    lids, eyes = sample_lid_traits(rng), _sample_eyes(rng, skin)
    # A larger eye reaches further back, not further out of its socket.
    centres[:, 2] += 12.1 - eyes.radius + rng.normal(0, 0.3)
    return Person(
        vertices, centres, lids, eyes, _sample_look(rng, skin, lids), skin, log_uniform(rng, 0.015, 0.14)
    )
