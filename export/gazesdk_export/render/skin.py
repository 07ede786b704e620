"""One person's albedo texture: skin, brows, lips and scalp hair, procedural or from a photo."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from .arrays import Array, Rng, bell, blur, floats, log_uniform, mix, noise, ramp
from .light import LUMA_BGR, Sensor
from .photos import Photos, sample_photo
from .raster import FAR, draw_strands

TEXELS_PER_MM = 2.0
LEFT_MM, TOP_MM = -110, 110
SHAPE = (400, 440)
X_MM = ((np.arange(SHAPE[1], dtype=np.float32) + 0.5) / TEXELS_PER_MM + LEFT_MM)[None]
Y_MM = (TOP_MM - (np.arange(SHAPE[0], dtype=np.float32) + 0.5) / TEXELS_PER_MM)[:, None]
CHEEKS = (slice(170, 210), slice(140, 300))
PALE_SKIN, DARK_SKIN = floats(0.33, 0.41, 0.6), floats(0.03, 0.05, 0.105)


@dataclass(frozen=True)
class Skin:
    albedo: Array  # linear BGR
    relief: Array  # pores and scalp, as a factor on the highlights
    tone: Array
    hair: Array
    from_photo: bool
    _seen: dict[Sensor, Array] = field(default_factory=dict, repr=False)

    def albedo_for(self, sensor: Sensor) -> Array:
        if sensor not in self._seen:
            self._seen[sensor] = sensor.sees(self.albedo)
        return self._seen[sensor]


def to_texels(millimetres: Array) -> Array:
    return np.asarray((millimetres - (LEFT_MM, TOP_MM)) * (TEXELS_PER_MM, -TEXELS_PER_MM), np.float32)


def _brows(rng: Rng) -> Array:
    count = int(log_uniform(rng, 350, 1600))
    start, end, height = rng.uniform(7, 15), rng.uniform(52, 60), rng.uniform(49, 57)
    arch, thickness = rng.uniform(1.5, 6), rng.uniform(1.3, 3)
    along = rng.beta(1.3, 1.5, 2 * count)
    y = height + arch * np.sin(np.pi * along**1.3) - 2 * along
    y += rng.normal(size=2 * count) * thickness * (1 - 0.6 * along**2)
    slant = np.radians(65 * np.exp(-5 * along) + 22 - 45 * along + rng.normal(0, 12, 2 * count))
    roots = np.stack([start + (end - start) * along, y], axis=1)
    hairs = np.stack([roots, roots + 4 * np.stack([np.cos(slant), np.sin(slant)], axis=1)], axis=1)
    hairs[count:, :, 0] *= -1
    strands = np.concatenate([to_texels(hairs), np.zeros((2 * count, 2, 1), np.float32)], axis=2)
    return draw_strands(strands, floats(0.3), np.full(SHAPE, FAR, np.float32))


def _procedural(rng: Rng, tone: Array, hair: Array, landmarks: Array) -> Array:
    shade = (
        1 + rng.uniform(0.02, 0.07) * noise(rng, SHAPE, 24) + rng.uniform(0.01, 0.05) * noise(rng, SHAPE, 5)
    )
    from_eye = np.abs(X_MM) - 30
    shade *= 1 - rng.uniform(0, 0.45) * bell(from_eye, 18) * bell(Y_MM - 34, 13)
    under_eye = np.hypot(from_eye * 0.7, Y_MM - 39)
    for radius in rng.uniform(11, 21, 3):
        shade *= 1 - rng.uniform(0, 0.22) * bell(under_eye - radius, rng.uniform(0.5, 2)) * ramp(Y_MM, 33, 26)
    shade *= 1 - rng.random() ** 3 * 0.5 * ramp(noise(rng, SHAPE, 3), 1.4, 2.2)
    albedo = cv2.merge([shade * channel for channel in tone])
    lips = np.zeros(SHAPE, np.float32)
    cv2.fillPoly(lips, [landmarks[48:60].astype(np.int32)], 1.0)
    albedo = mix(albedo, tone * floats(0.6, 0.5, 0.8), blur(lips, 1.5))
    return mix(albedo, hair * 0.7, _brows(rng))


def _evened(photo: Array) -> tuple[Array, Array]:
    """The photo with most of its side light divided out, at a plausible reflectance, and its tone."""
    broad = blur(cv2.transform(photo, LUMA_BGR[None]), 24) + 0.01
    photo = photo * ((broad + broad[:, ::-1]) / (2 * broad))[..., None] ** 0.8
    tone = np.median(photo[CHEEKS][::3, ::3].reshape(-1, 3), axis=0) + 1e-3
    level = float(tone @ LUMA_BGR)
    gain = min(max(level, 0.07), 0.42) / level
    return np.minimum(photo * gain, 0.85), (tone * gain).astype(np.float32)


def sample_skin(rng: Rng, landmarks: Array, photos: Photos | None) -> Skin:
    """`landmarks` are the 68 points in texels."""
    darkness = rng.random() ** 1.4
    tone = PALE_SKIN ** (1 - darkness) * DARK_SKIN**darkness
    hair = floats(0.45, 0.65, 1) * log_uniform(rng, 0.012, 0.06 if rng.random() < 0.7 else 0.3)
    photo = sample_photo(rng, photos, landmarks, SHAPE) if photos else None
    if photo is None:
        albedo = _procedural(rng, tone, hair, landmarks)
    else:
        evened, tone = _evened(photo[0])
        reach = ramp(blur(photo[1], 5), 0.55, 0.95) * ramp(np.abs(X_MM) + 0.3 * np.maximum(-Y_MM, 0), 70, 58)
        albedo = mix(evened, tone * 0.8, 1 - reach)
    pores = noise(rng, SHAPE, 1.6)
    # A photo this small holds no fine lines, so every skin gets some.
    grain = rng.uniform(0.015, 0.06) * pores + rng.uniform(0, 0.06) * noise(rng, SHAPE, 7, 2)
    albedo *= np.exp(grain)[..., None]
    albedo[-1], pores[-1] = tone * 0.9, 0  # the last row is stretched down the neck

    streaks = noise(rng, SHAPE, 1.5, 30)
    outline = np.maximum(Y_MM - rng.uniform(85, 104) + (X_MM / 15) ** 2, np.abs(X_MM) - rng.uniform(74, 98))
    scalp = ramp(outline + 1.5 * streaks, -3, 3) * ramp(Y_MM + 2 * streaks, 15, 30) * (rng.random() < 0.93)
    albedo = mix(albedo, cv2.merge([np.exp(0.35 * streaks) * channel for channel in hair]), scalp)
    relief = np.maximum(1 + 0.3 * pores, 0) * (1 - 0.8 * scalp)
    return Skin(albedo.astype(np.float32), relief.astype(np.float32), tone, hair, photo is not None)
