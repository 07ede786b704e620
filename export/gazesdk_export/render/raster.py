"""The compiled inner loops: triangles, strands, normals and shadow look-ups."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from .arrays import Array

FAR = 1e9
NEAR_MM = 10.0

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(kernel: Kernel) -> Kernel:
    """Numba's compiler, keeping the function's signature for type checkers."""
    return cast(Kernel, njit(cache=True, fastmath=True)(kernel))


@compiled
def rasterise(points: Array, triangles: Array, width: int, height: int) -> tuple[Array, Array, Array]:
    """Depth, nearest triangle (-1 for none) and its first two barycentric weights at each pixel's centre.

    `points` holds pixel x, pixel y and depth. Only triangles that run anticlockwise in the picture are drawn.
    Interpolation is linear on the screen: a triangle's depth
    varies by well under 1%, so perspective correction would change nothing visible.
    """
    depth = np.full((height, width), FAR, np.float32)
    nearest = np.full((height, width), -1, np.int32)
    weights = np.empty((height, width, 2), np.float32)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        ay, by, cy = points[a, 1] - 0.5, points[b, 1] - 0.5, points[c, 1] - 0.5
        top, bottom = max(int(np.ceil(min(ay, by, cy))), 0), min(int(np.floor(max(ay, by, cy))), height - 1)
        if top > bottom:
            continue
        ax, bx, cx = points[a, 0] - 0.5, points[b, 0] - 0.5, points[c, 0] - 0.5
        left, right = max(int(np.ceil(min(ax, bx, cx))), 0), min(int(np.floor(max(ax, bx, cx))), width - 1)
        az, bz, cz = points[a, 2], points[b, 2], points[c, 2]
        area = (by - cy) * (ax - cx) + (cx - bx) * (ay - cy)
        if left > right or area > -1e-9 or min(az, bz, cz) < NEAR_MM:
            continue
        inverse = 1 / area
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                first = ((by - cy) * (x - cx) + (cx - bx) * (y - cy)) * inverse
                second = ((cy - ay) * (x - cx) + (ax - cx) * (y - cy)) * inverse
                if min(first, second, 1 - first - second) < -1e-6:
                    continue
                z = cz + first * (az - cz) + second * (bz - cz)
                if z < depth[y, x]:
                    depth[y, x], nearest[y, x] = z, index
                    weights[y, x, 0], weights[y, x, 1] = first, second
    return depth, nearest, weights


@compiled
def interpolate(values: Array, triangles: Array, nearest: Array, weights: Array) -> Array:
    """Spreads K x V vertex values over the picture as K planes; zero where there is no triangle."""
    height, width = nearest.shape
    planes = np.zeros((len(values), height, width), np.float32)
    for y in range(height):
        for x in range(width):
            index = nearest[y, x]
            if index < 0:
                continue
            a, b, c = (
                np.uint32(triangles[index, 0]),
                np.uint32(triangles[index, 1]),
                np.uint32(triangles[index, 2]),
            )
            first, second = weights[y, x, 0], weights[y, x, 1]
            for k in range(len(values)):
                base = values[k, c]
                planes[k, y, x] = base + first * (values[k, a] - base) + second * (values[k, b] - base)
    return planes


@compiled
def draw_strands(strands: Array, widths: Array, depth: Array) -> Array:
    """Antialiased coverage of N x K x 3 projected polylines, where they are nearer than `depth`.

    `widths` gives each of the K - 1 segments its width in pixels.
    """
    height, width = depth.shape
    cover = np.zeros((height, width), np.float32)
    for strand in strands:
        for k in range(len(strand) - 1):
            ax, ay, az = strand[k, 0] - 0.5, strand[k, 1] - 0.5, strand[k, 2]
            dx, dy, dz = strand[k + 1, 0] - 0.5 - ax, strand[k + 1, 1] - 0.5 - ay, strand[k + 1, 2] - az
            reach = max(widths[k], 1.0) / 2 + 0.5
            opacity = min(widths[k], 1.0)
            inverse = 1 / (dx * dx + dy * dy + 1e-6)
            left, right = int(ax + min(dx, 0) - reach), int(ax + max(dx, 0) + reach)
            top, bottom = int(ay + min(dy, 0) - reach), int(ay + max(dy, 0) + reach)
            for y in range(max(top, 0), min(bottom + 1, height)):
                for x in range(max(left, 0), min(right + 1, width)):
                    along = ((x - ax) * dx + (y - ay) * dy) * inverse
                    # Round ends would darken the joints of a translucent strand twice.
                    if opacity < 1 and not 0 <= along < 1:
                        continue
                    along = min(max(along, 0.0), 1.0)
                    squared = (x - ax - along * dx) ** 2 + (y - ay - along * dy) ** 2
                    if squared < reach * reach and az + along * dz < depth[y, x]:
                        cover[y, x] += (1 - cover[y, x]) * opacity * min(reach - np.sqrt(squared), 1.0)
    return cover


@compiled
def vertex_normals(vertices: Array, triangles: Array) -> Array:
    normals = np.zeros_like(vertices)
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        for axis, i, j in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
            part = (vertices[b, i] - vertices[a, i]) * (vertices[c, j] - vertices[a, j])
            part -= (vertices[b, j] - vertices[a, j]) * (vertices[c, i] - vertices[a, i])
            normals[a, axis] += part
            normals[b, axis] += part
            normals[c, axis] += part
    for index in range(len(normals)):
        inverse = 1 / np.sqrt(
            normals[index, 0] ** 2 + normals[index, 1] ** 2 + normals[index, 2] ** 2 + 1e-12
        )
        for axis in range(3):
            normals[index, axis] *= inverse
    return normals


@compiled
def lit_share(points: Array, depth: Array, spread: float, bias: float) -> Array:
    """The share of nine taps round each projected point at which nothing in `depth` is nearer."""
    height, width = depth.shape
    share = np.zeros(len(points), np.float32)
    for index in range(len(points)):
        for row in range(-1, 2):
            for column in range(-1, 2):
                x, y = int(points[index, 0] + column * spread), int(points[index, 1] + row * spread)
                blocker = depth[y, x] if 0 <= x < width and 0 <= y < height else FAR
                share[index] += min(max(2 - (points[index, 2] - blocker) / bias, 0.0), 1.0) / 9
    return share
