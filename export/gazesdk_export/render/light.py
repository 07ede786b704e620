"""Light: a sky of fixed directions, one key lamp that casts shadows, and what the sensor makes of colour."""

from dataclasses import dataclass
from enum import Enum

import cv2
import numpy as np

from .arrays import Array, Rng, floats, log_uniform, unit
from .pose import angles, direction, rotation
from .raster import lit_share, rasterise, vertex_normals

SKY_COUNT = 64
SHADOW_SPAN_MM = 300
SHADOW_PIXELS = 200
SHADOW_CENTRE = floats(0, 10, 60)
LUMA_BGR = floats(0.09, 0.65, 0.26)


def _spiral(count: int) -> Array:
    y = 1 - (2 * np.arange(count) + 1) / count
    turn = np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.stack([np.sqrt(1 - y * y) * np.cos(turn), y, np.sqrt(1 - y * y) * np.sin(turn)], 1).astype(
        np.float32
    )


SKY = _spiral(SKY_COUNT)


class Sensor(Enum):
    COLOUR = "colour"
    GREY = "grey"
    INFRARED = "infrared"

    def sees(self, bgr: Array) -> Array:
        """Linear reflectance in this sensor's channels."""
        if self is Sensor.COLOUR:
            return bgr
        if self is Sensor.GREY:
            grey = cv2.transform(bgr, LUMA_BGR[None]) if bgr.ndim == 3 else bgr @ LUMA_BGR
            return np.asarray(grey)[..., None]
        # Melanin and blood absorb little near 900 nm, so skin and hair lose most of their contrast.
        return np.asarray(0.7 * np.sqrt(np.maximum(bgr[..., 2:], 0)))


@dataclass(frozen=True)
class Light:
    """All directions are in the head frame, and point toward the light."""

    sky: Array  # radiance from each of SKY
    key_direction: Array
    key: float
    softness: float  # the shadow's edge, in shadow-map pixels
    glints: Array  # N x 5: direction, angular radius in radians, strength
    exposure: float  # the linear level that average skin is brought to
    contrast: float = 1.0  # the power of the tone curve about that level


class ShadowMap:
    def __init__(self, vertices: Array, triangles: Array, toward_light: Array) -> None:
        scale = SHADOW_PIXELS / SHADOW_SPAN_MM
        self._axes = (rotation(*angles(toward_light)) * (scale, -scale, -1)).astype(np.float32)
        self._offset = floats(SHADOW_PIXELS / 2, SHADOW_PIXELS / 2, 1000) - SHADOW_CENTRE @ self._axes
        self._depth = rasterise(self._project(vertices), triangles, SHADOW_PIXELS, SHADOW_PIXELS)[0]

    def _project(self, points: Array) -> Array:
        return np.asarray(points.astype(np.float32, copy=False) @ self._axes + self._offset)

    def lit(self, points: Array, softness: float) -> Array:
        return lit_share(self._project(points), self._depth, softness, 1.2 + 1.3 * softness)


def ambient_transfer(vertices: Array, triangles: Array) -> Array:
    """V x SKY_COUNT: the light each vertex takes from each part of the sky. An open vertex sums to 1."""
    normals = vertex_normals(vertices, triangles)
    lit = [ShadowMap(vertices, triangles, toward).lit(vertices + normals * 0.5, 0.7) for toward in SKY]
    bounced = 0.12 + 0.88 * np.stack(lit, axis=1)
    return np.asarray(np.maximum(normals @ SKY.T, 0) * bounced * (4 / SKY_COUNT), np.float32)


def _sky(rng: Rng, up: Array, level: float) -> Array:
    window = unit(rng.normal(size=3))
    sky = np.exp(rng.uniform(0, 2) * (SKY @ up) + rng.uniform(0, 1.6) * (SKY @ window))
    return np.asarray(sky * level / sky[SKY[:, 2] > 0].mean(), np.float32)


def studio_light(head: Array) -> Light:
    """Soft frontal light, fixed to the camera while `head` turns."""
    key = direction(-20, 20) @ head
    return Light(
        0.6 + 0.25 * (SKY @ head[1].astype(np.float32)), key, 0.55, 2.0, np.array([[*key, 0.12, 2.0]]), 0.3
    )


def sample_light(rng: Rng, head: Array, infrared: bool) -> Light:
    kind = (
        "infrared" if infrared else rng.choice(["day", "hard", "night", "bleached"], p=[0.6, 0.2, 0.12, 0.08])
    )
    yaw, pitch = rng.normal(0, 38), rng.normal(20, 22)
    ambient, key, softness = 1.0, rng.uniform(0.1, 1.8), rng.uniform(1.2, 3.0)
    exposure = log_uniform(rng, 0.1, 0.42)
    if kind == "hard":
        yaw, pitch = rng.uniform(-85, 85), rng.uniform(-10, 65)
        key, softness = rng.uniform(2, 6), rng.uniform(0.6, 1.5)
    elif kind == "night":
        pitch, key, exposure = rng.uniform(-45, 30), rng.uniform(1, 6), log_uniform(rng, 0.025, 0.1)
    elif kind == "bleached":
        key, exposure = rng.uniform(0.5, 3), rng.uniform(0.5, 0.95)
    elif kind == "infrared":
        yaw, pitch = rng.normal(0, 7, 2)
        ambient, key, softness, exposure = rng.uniform(0.08, 0.6), 1.0, 0.8, log_uniform(rng, 0.07, 0.5)
    toward = direction(yaw, pitch) @ head
    if infrared:
        second = direction(yaw + rng.uniform(-25, 25), pitch) @ head
        glints = [[*lamp, rng.uniform(0.06, 0.13), rng.uniform(2, 8)] for lamp in (toward, second)]
        glints = glints[: rng.integers(1, 3)]
    else:
        glints = [[*toward, rng.uniform(0.06, 0.22), log_uniform(rng, 0.05, 2) * key]]
        for _ in range(rng.integers(0, 4)):
            radius = log_uniform(rng, 0.08, 0.6)
            where = direction(rng.normal(0, 45), rng.normal(10, 25)) @ head
            glints.append([*where, radius, rng.uniform(0.002, 0.02) / radius**2])
    return Light(
        _sky(rng, head[1], ambient),
        toward,
        float(key),
        float(softness),
        np.array(glints),
        exposure,
        rng.uniform(0.95, 1.4),
    )
