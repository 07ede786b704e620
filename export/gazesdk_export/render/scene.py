"""Paints a bare head. The eye window and the portrait differ only in the camera they pass."""

from .arrays import Array
from .canvas import Canvas
from .head import Head
from .light import Light, Sensor, ShadowMap
from .paint_eyes import paint_eyeball, paint_lashes
from .paint_skin import paint_skin
from .pose import Camera
from .rig import Rig


def paint_head(
    rig: Rig,
    head: Head,
    camera: Camera,
    light: Light,
    sensor: Sensor,
    backdrop: Array,
    pupil_glow: float = 0.0,
) -> Canvas:
    """`pupil_glow` is the retina's return when an infrared lamp sits beside the lens."""
    shadows = ShadowMap(head.vertices, rig.skin_triangles, light.key_direction)
    canvas, ambient = paint_skin(rig, head, camera, light, sensor, shadows, backdrop)
    for side, eye in enumerate(rig.eyes):
        paint_eyeball(canvas, head, eye, side, shadows, ambient, pupil_glow)
    paint_lashes(canvas, head, rig.eyes)
    return canvas
