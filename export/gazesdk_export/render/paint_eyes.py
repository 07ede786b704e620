"""Shades the eyeballs and draws the lashes."""

import numpy as np

from .arrays import Array, bell, floats, mix, ramp, unit
from .canvas import Canvas
from .eyeball import Hits
from .head import Head
from .light import Sensor, ShadowMap
from .rig import EyeRig

PUPIL_REFLECTANCE = 0.004
BLOOD_TINT = floats(0.62, 0.62, 0.92)
INFRARED_SCLERA = 0.55  # against the usual conversion: water absorbs, so it is no brighter than skin
LASH_WIDTHS_MM = floats(0.2, 0.14, 0.07)
LOWER_LASH_SHARE = 0.35


def _albedo(hits: Hits, head: Head, sensor: Sensor, pupil_glow: float) -> tuple[Array, Array]:
    """Each hit's reflectance, and how much of it is iris."""
    traits, pupil = head.person.eyes, head.expression.pupil_mm
    radius = np.hypot(hits.iris[:, 0], hits.iris[:, 1])
    rings, spokes = traits.iris_pattern.shape
    ring = np.clip((radius - pupil) / (traits.iris_radius - pupil), 0, 1) * (rings - 1)
    spoke = (np.arctan2(hits.iris[:, 1], hits.iris[:, 0]) / (2 * np.pi) + 0.5) * (spokes - 1)
    pattern = traits.iris_pattern[ring.astype(int), spoke.astype(int)]
    pattern = pattern * (
        1 - traits.limbal_ring * ramp(radius, 0.7 * traits.iris_radius, 0.95 * traits.iris_radius)
    )
    infrared = sensor is Sensor.INFRARED
    iris = pattern[:, None] * (traits.iris_infrared if infrared else sensor.sees(traits.iris_colour))
    iris = mix(iris, PUPIL_REFLECTANCE + pupil_glow, ramp(radius, pupil + 0.15, pupil - 0.15))

    x, y, z = hits.point.T
    veins = ramp(z, 9, 0) * (0.75 + 0.25 * np.sin(2.3 * y + 2 * np.sin(0.9 * x)))
    white = traits.sclera_colour * (INFRARED_SCLERA if infrared else 1)
    sclera = mix(sensor.sees(white), sensor.sees(white * BLOOD_TINT), veins)
    # The sclera overlaps the cornea above and below, so the visible iris is slightly wide.
    share = ramp(np.hypot(x, 1.04 * y), traits.iris_radius + 0.45, traits.iris_radius - 0.45) * (z > 0)
    return mix(sclera, iris, share), share


def _lid_shade(points: Array, upper: Array, lower: Array) -> Array:
    """The share of light that reaches the eyeball between the lids."""
    above, below = (
        np.interp(points[:, 0], *margin[np.argsort(margin[:, 0]), :2].T) for margin in (upper, lower)
    )
    under_lashes = 1 - 0.85 * np.exp(-np.maximum(above - points[:, 1], 0) / 2)
    return np.asarray(under_lashes * (1 - 0.3 * np.exp(-np.maximum(points[:, 1] - below, 0) / 0.8)))


def paint_eyeball(
    canvas: Canvas, head: Head, rig: EyeRig, side: int, shadows: ShadowMap, ambient: Array, pupil_glow: float
) -> None:
    camera, light, ball = canvas.camera, canvas.light, head.eyeballs[side]
    upper, lower = (head.vertices[rig.region[margin]] for margin in (rig.upper_margin, rig.lower_margin))
    outline = camera.project(np.concatenate([upper, lower]))[:, :2]
    size, slack = (camera.width, camera.height), 3 * canvas.pixels_per_mm
    left, top = np.clip(outline.min(axis=0) - slack, 0, size).astype(int)
    right, bottom = np.clip(outline.max(axis=0) + slack, 0, size).astype(int)
    rows, columns = np.mgrid[top:bottom, left:right].reshape(2, -1)
    rays = camera.rays(columns, rows)
    hits = ball.trace(camera.origin, rays)
    rows, columns, rays = rows[hits.hit], columns[hits.hit], rays[hits.hit]
    depth = hits.distance * (rays @ camera.axes[2])
    shows = depth < canvas.depth[rows, columns]
    rows, columns, rays = rows[shows], columns[shows], rays[shows]
    if head.expression.closure[side] >= 1:
        canvas.radiance[rows, columns] = canvas.lit(head.person.look.lash_colour)
        return
    hits = Hits(shows, hits.distance[shows], hits.point[shows], hits.normal[shows], hits.iris[shows])
    points, normals = hits.point @ ball.axes.T + ball.centre, hits.normal @ ball.axes.T
    albedo, iris = _albedo(hits, head, canvas.sensor, pupil_glow)

    shade = _lid_shade(points, upper, lower)
    lit = shadows.lit(points, light.softness)
    facing = np.maximum(mix(normals, ball.axes[:, 2], iris) @ light.key_direction + 0.35, 0) / 1.35
    sky = float(ambient[rig.region[(rig.distance > 1) & (rig.distance < 7)]].mean())
    corners = 0.3 + 0.7 * np.maximum(normals[:, 2], 0)
    diffuse = (sky * shade + light.key * lit * facing * shade**0.7) * corners

    incidence = -np.einsum("ij,ij->i", rays, normals)
    mirrored = rays + 2 * incidence[:, None] * normals
    off_lamp = np.sqrt(np.maximum(2 - 2 * mirrored @ light.glints[:, :3].T, 0))
    glints = ramp(off_lamp / light.glints[:, 3], 1.4, 0.6) @ light.glints[:, 4]
    gloss = glints * (0.3 + 0.7 * iris) * ramp(shade, 0.35, 0.7) * ramp(mirrored[:, 2], -0.1, 0.3)
    gloss += sky * shade * (0.012 + 0.15 * (1 - incidence) ** 4)
    canvas.radiance[rows, columns] = albedo * diffuse[:, None] + gloss[:, None]
    canvas.depth[rows, columns] = depth[shows]
    canvas.eye[rows, columns] = side + 1


def _lashes(margin: Array, centre: Array, draws: Array, length: float, droop: float, curl: float) -> Array:
    """N x 4 x 3 curves. They leave the lid `droop` radians below its normal and bend up by `curl`."""
    steps = np.concatenate([[0], np.linalg.norm(np.diff(margin, axis=0), axis=1).cumsum()])
    along = 0.16 + 0.84 * draws[0]
    roots = np.stack([np.interp(along * steps[-1], steps, axis) for axis in margin.T], axis=1)
    normal = unit(roots - centre)
    yaw = 0.65 * np.arctan2(normal[:, 0], normal[:, 2]) + 0.5 * (draws[1] - 0.5)
    pitch = np.arcsin(normal[:, 1]) - droop + 0.45 * (draws[2] - 0.5)
    reach = length * (0.35 + 0.65 * bell(along - 0.62, 0.4)) * (0.6 + 0.4 * draws[3])
    points = [roots + normal * 0.7]
    for bend in (0, 0.6, 1.4):
        rise = pitch + curl * bend
        step = np.stack([np.cos(rise) * np.sin(yaw), np.sin(rise), np.cos(rise) * np.cos(yaw)], axis=1)
        points.append(points[-1] + step * reach[:, None] / 3)
    return np.stack(points, axis=1)


def paint_lashes(canvas: Canvas, head: Head, rigs: tuple[EyeRig, ...]) -> None:
    look = head.person.look
    rng = np.random.default_rng(look.seed)
    upper, lower = [], []
    for rig, ball in zip(rigs, head.eyeballs, strict=True):
        top, bottom = (head.vertices[rig.region[margin]] for margin in (rig.upper_margin, rig.lower_margin))
        many, few = rng.random((4, look.lash_count)), rng.random((4, int(look.lash_count * LOWER_LASH_SHARE)))
        upper.append(_lashes(top + floats(0, 0.4, 0), ball.centre, many, look.lash_mm, 0.4, look.lash_curl))
        lower.append(_lashes(bottom - floats(0, 0.6, 0), ball.centre, few, 0.6 * look.lash_mm, 0.05, -0.3))
    cover = np.maximum(
        canvas.strands(np.concatenate(upper), LASH_WIDTHS_MM),
        canvas.strands(np.concatenate(lower), 0.65 * LASH_WIDTHS_MM),
    )
    canvas.radiance = mix(canvas.radiance, canvas.lit(look.lash_colour), cover)
