"""The eyeball as two spheres, with rays refracted through the cornea on to the iris.

ICT-FaceKit's own eyeball is 31 mm across against a real eye's 24, so its iris would travel a third too
far for each degree. The sizes here are those of the usual schematic eyes.
"""

from dataclasses import dataclass
from math import sqrt

import numpy as np

from .arrays import Array, floats, unit
from .pose import angles, rotation

CORNEA_RADIUS_MM = 7.8
CHAMBER_DEPTH_MM = 3.6
AQUEOUS_INDEX = 1.336
# The cornea makes the pupil seem this much nearer than it is.
PUPIL_LIFT_MM = 0.55


@dataclass(frozen=True)
class Hits:
    """Where rays meet the eyeball, in its own frame: the centre at zero, the optical axis along z."""

    hit: Array
    distance: Array
    point: Array
    normal: Array
    iris: Array  # x and y where the refracted ray meets the iris's plane


def sphere_distance(origin: Array, rays: Array, radius: float) -> Array:
    """How far unit rays travel to a sphere about zero; infinite for a miss."""
    closest = -(rays @ origin)
    squared = radius**2 - (origin @ origin - closest**2)
    return np.where(squared > 0, closest - np.sqrt(np.maximum(squared, 0)), np.inf)


def refract(rays: Array, normals: Array, index: float) -> Array:
    """Snell's law, from air into a denser medium."""
    incidence = -np.einsum("ij,ij->i", rays, normals)
    onward = np.sqrt(1 - (1 - incidence**2) / index**2)
    return np.asarray(rays / index + (incidence / index - onward)[:, None] * normals)


def aim(centre: Array, target: Array, outward_yaw: float, kappa_pitch: float) -> Array:
    """The eye's rotation when its visual axis meets `target`: the optical axis lies to the temple's side."""
    yaw, pitch = angles(target - centre)
    return np.asarray(rotation(yaw, pitch) @ rotation(outward_yaw, -kappa_pitch))


@dataclass(frozen=True)
class Eyeball:
    centre: Array
    axes: Array  # columns: the eye's x, y and optical axis in the head frame
    radius: float
    iris_radius: float

    @property
    def cornea_offset(self) -> float:
        """From the eye's centre to the cornea's, such that the spheres meet at the iris's rim."""
        return sqrt(self.radius**2 - self.iris_radius**2) - sqrt(CORNEA_RADIUS_MM**2 - self.iris_radius**2)

    @property
    def iris_plane(self) -> float:
        return self.cornea_offset + CORNEA_RADIUS_MM - CHAMBER_DEPTH_MM

    @property
    def pupil(self) -> Array:
        """The pupil's centre as it appears through the cornea."""
        return np.asarray(self.centre + self.axes[:, 2] * (self.iris_plane + PUPIL_LIFT_MM))

    def front(self, points: Array, clearance: Array) -> Array:
        """The z of the surface, grown by `clearance`, at each point's x and y; very low beside the eye."""
        cornea = self.centre + self.axes[:, 2] * self.cornea_offset
        heights = []
        for centre, radius in ((self.centre, self.radius), (cornea, CORNEA_RADIUS_MM)):
            squared = (
                (radius + clearance) ** 2 - (points[:, 0] - centre[0]) ** 2 - (points[:, 1] - centre[1]) ** 2
            )
            heights.append(np.where(squared > 0, centre[2] + np.sqrt(np.abs(squared)), -np.inf))
        return np.asarray(np.maximum(*heights))

    def trace(self, origin: Array, rays: Array) -> Hits:
        """Traces unit rays from one origin. Every field but `hit` covers only the rays that hit."""
        start, rays = (origin.astype(np.float64) - self.centre) @ self.axes, unit(rays @ self.axes)
        cornea = floats(0, 0, self.cornea_offset)
        to_sclera = sphere_distance(start, rays, self.radius)
        to_cornea = sphere_distance(start - cornea, rays, CORNEA_RADIUS_MM)
        distance = np.minimum(to_sclera, to_cornea)
        hit = np.isfinite(distance)
        rays, on_cornea = rays[hit], (to_cornea < to_sclera)[hit]
        point = start + rays * distance[hit, None]
        normal = unit(point - cornea * on_cornea[:, None])
        inside = refract(rays, normal, AQUEOUS_INDEX)
        travel = np.maximum(point[:, 2] - self.iris_plane, 0) / np.maximum(-inside[:, 2], 0.05)
        return Hits(hit, distance[hit], point, normal, (point + inside * travel[:, None])[:, :2])
