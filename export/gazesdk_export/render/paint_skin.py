"""Rasterises and shades the head's mesh."""

import cv2
import numpy as np

from .arrays import Array, bell, floats, mix, ramp, unit
from .canvas import Canvas
from .facekit import SKIN_VERTICES, TEETH_START
from .head import Head
from .light import Light, Sensor, ShadowMap
from .pose import Camera
from .raster import interpolate, rasterise, vertex_normals
from .rig import Rig
from .skin import LEFT_MM, TEXELS_PER_MM, TOP_MM

# Light scatters under the skin, so it wraps a little past the shadow's edge.
WRAP = 0.2
LID_REACH_MM = 9
WET_TINT = floats(0.8, 0.75, 1.05)
MOUTH_COLOUR, TEETH_COLOUR = floats(0.03, 0.03, 0.1), floats(0.42, 0.5, 0.55)


def _vertex_light(
    rig: Rig, head: Head, camera: Camera, light: Light, shadows: ShadowMap
) -> tuple[Array, Array, Array]:
    """Ambient, direct and specular light at each skin vertex."""
    vertices = head.vertices[:SKIN_VERTICES]
    normals = vertex_normals(vertices, rig.skin_triangles)
    ambient = rig.ambient_open @ light.sky
    for eye, unfolded in zip(rig.eyes, head.unfolded, strict=True):
        ambient[eye.region] += unfolded * (rig.ambient_shut[eye.region] @ light.sky - ambient[eye.region])
    toward, view = light.key_direction.astype(np.float32), unit(camera.origin - head.eye_middles[0])
    lit = shadows.lit(vertices + normals * 0.6, light.softness) * light.key
    direct = lit * np.maximum(normals @ toward + WRAP, 0) / (1 + WRAP)
    highlight = np.exp(22 * (normals @ unit(toward + view) - 1)) * lit
    sheen = ambient * (0.08 + (1 - np.abs(normals @ view)) ** 3)
    return ambient, direct, (1.6 * highlight + sheen) * head.person.shine


def _detail_lids(albedo: Array, distance: Array, upper: Array, head: Head, sensor: Sensor) -> Array:
    """Paints the lid, its crease, the lash line and the wet margin on N x channels texels."""
    look, tone = head.person.look, head.person.skin.tone
    unfolded = sum(head.unfolded) / 2
    # The texture holds the open eye's fold and shadow, which must not stretch over a lowered lid.
    lid = upper * ramp(distance, 7, 3) * (0.1 + 0.55 * unfolded)
    albedo = mix(albedo, sensor.sees(tone * look.shade * 0.9), lid)
    crease = look.crease * (1 - 0.7 * unfolded) * bell(distance - look.crease_mm, 0.6)
    wrinkles = 0.07 * np.sin(distance * 7) * ramp(distance, LID_REACH_MM, 3)
    albedo = albedo * (1 - upper * crease + wrinkles)[:, None]
    wet = sensor.sees((0.5 * tone + 0.15 * head.person.eyes.sclera_colour) * WET_TINT)
    albedo = mix(albedo, wet, ramp(distance, 0.3, -0.3))
    shut = min(head.expression.closure) ** 2
    upper_line = upper * look.liner * ramp(distance, look.liner_mm * 1.5, look.liner_mm * 0.5)
    lower_line = (1 - upper) * look.liner**2 * (0.55 + 0.4 * shut) * bell(distance - 0.9 + 0.7 * shut, 0.9)
    return mix(albedo, sensor.sees(look.lash_colour), upper_line + lower_line)


def _paint_mouth(radiance: Array, head: Head, nearest: Array, sensor: Sensor, illumination: float) -> None:
    vertex = np.where(nearest >= 0, head.triangles.max(axis=1)[nearest], 0)
    inside = vertex >= SKIN_VERTICES
    colours = np.where((vertex[inside] >= TEETH_START)[:, None], TEETH_COLOUR, MOUTH_COLOUR)
    behind = head.vertices[TEETH_START:, 2].max() - head.vertices[vertex[inside], 2]
    radiance[inside] = sensor.sees(colours) * (illumination * np.exp(-np.abs(behind) / 10))[:, None]


def paint_skin(
    rig: Rig, head: Head, camera: Camera, light: Light, sensor: Sensor, shadows: ShadowMap, backdrop: Array
) -> tuple[Canvas, Array]:
    """The head before `backdrop` (radiance relative to the skin's), and the ambient light per vertex."""
    skin = head.person.skin
    ambient, direct, specular = _vertex_light(rig, head, camera, light, shadows)
    diffuse = ambient + direct
    around_eyes = np.concatenate([eye.region[eye.distance > 6] for eye in rig.eyes])
    illumination = float(diffuse[around_eyes].mean())
    values = np.zeros((6, len(head.vertices)), np.float32)
    values[:4] = rig.surface[:, : len(head.vertices)]
    # A photo already holds some shading of its own.
    values[4, :SKIN_VERTICES] = diffuse + (illumination - diffuse) * (0.1 if skin.from_photo else 0.02)
    values[5, :SKIN_VERTICES] = specular * (
        0.15 + 0.85 * ramp(values[2, :SKIN_VERTICES], 1, 7)
    )  # lashes shade the lids

    depth, nearest, weights = rasterise(
        camera.project(head.vertices), head.triangles, camera.width, camera.height
    )
    x, y, distance, upper, diffuse, specular = interpolate(values, head.triangles, nearest, weights)
    x, y = (x - LEFT_MM) * TEXELS_PER_MM - 0.5, (TOP_MM - y) * TEXELS_PER_MM - 0.5
    albedo, relief = (
        cv2.remap(texture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        for texture in (skin.albedo_for(sensor), skin.relief)
    )
    albedo = albedo.reshape(*depth.shape, -1)
    lids = np.flatnonzero((distance < LID_REACH_MM) & (nearest >= 0))
    texels = albedo.reshape(-1, albedo.shape[2])
    texels[lids] = _detail_lids(texels[lids], distance.ravel()[lids], upper.ravel()[lids], head, sensor)
    skin_level = float(sensor.sees(skin.tone).mean()) * illumination
    gloss = specular * relief * np.minimum(albedo[..., -1] * (2 * illumination / skin_level), 1)
    radiance = albedo * diffuse[..., None] + gloss[..., None]
    if len(head.vertices) > SKIN_VERTICES:
        _paint_mouth(radiance, head, nearest, sensor, illumination)
    radiance = np.where((nearest < 0)[..., None], backdrop * np.float32(skin_level), radiance)
    canvas = Canvas(
        camera,
        light,
        sensor,
        camera.pixels_per_mm(head.eye_middles.mean(axis=0)),
        radiance,
        depth,
        np.zeros(depth.shape, np.uint8),
        np.zeros_like(depth),
        illumination,
        skin_level,
    )
    return canvas, ambient
