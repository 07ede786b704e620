"""The buffers of one picture while it is being painted."""

from dataclasses import dataclass

import cv2
import numpy as np

from .arrays import DISPLAY_GAMMA, Array, mix
from .light import Light, Sensor
from .pose import Camera
from .raster import draw_strands

SUPERSAMPLING = 2
# Above this level highlights roll off, as a camera's do, instead of clipping.
SHOULDER = 0.65


@dataclass
class Canvas:
    camera: Camera
    light: Light
    sensor: Sensor
    pixels_per_mm: float
    radiance: Array  # H x W x channels, linear
    depth: Array
    eye: Array  # 1 or 2 where the image's left or right eyeball shows
    cover: Array  # how much of each pixel lenses, hair or hands hide
    illumination: float  # the mean light on the face
    skin_level: float  # the mean radiance of the face

    def strands(self, points: Array, widths_mm: float | Array) -> Array:
        """Coverage of N x K x 3 polylines in the head frame, hidden by whatever is nearer."""
        widths = np.broadcast_to(widths_mm * self.pixels_per_mm, points.shape[1] - 1).astype(np.float32)
        return draw_strands(self.camera.project(points), widths, self.depth)

    def occlude(self, radiance: Array | float, share: Array) -> None:
        self.radiance = mix(self.radiance, radiance, share)
        self.cover += (1 - self.cover) * share

    def lit(self, bgr: Array) -> Array:
        """The radiance of a matt thing near the face."""
        return np.asarray(self.sensor.sees(bgr) * self.illumination, np.float32)

    def develop(self) -> Array:
        """The 8-bit picture, H x W x channels, at the output size."""
        height, width, channels = self.radiance.shape
        size = (width // SUPERSAMPLING, height // SUPERSAMPLING)
        exposed = np.clip(self.radiance / self.skin_level, 0, 3 / self.light.exposure).astype(np.float32)
        level = cv2.resize(exposed, size, interpolation=cv2.INTER_AREA).reshape(size[1], size[0], channels)
        level = self.light.exposure * level**self.light.contrast
        level = np.minimum(level, SHOULDER) + (1 - SHOULDER) * np.tanh(
            np.maximum(level - SHOULDER, 0) / (1 - SHOULDER)
        )
        return np.asarray(np.round(255 * level ** (1 / DISPLAY_GAMMA)), np.uint8)
