"""What is worked out once from ICT-FaceKit's topology: lid margins, texture coordinates, ambient light."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import connected_components, dijkstra

from .arrays import Array, bell, ramp
from .facekit import (
    GUMS_START,
    HEAD_VERTICES,
    LANDMARKS,
    MOUTH_SOCKET_END,
    SCLERAS,
    SIDES,
    SKIN_VERTICES,
    FaceKit,
    load_facekit,
)
from .light import ambient_transfer

# Landmarks along each lid, from the nose outward, for the image's left eye and then its right.
UPPER_LIDS = ((39, 38, 37, 36), (42, 43, 44, 45))
LOWER_LIDS = ((39, 40, 41, 36), (42, 47, 46, 45))
NEUTRAL_EYE_CENTRE = (31.1, 36.0, 82.6)
EYE_REGION_MM = 30
# Behind this depth the texture wraps round the head, where a frontal projection would smear it.
TEMPLE_Z_MM = 72


@dataclass(frozen=True)
class EyeRig:
    """One eye's surroundings. Arrays run over `region`, and the margins index into it."""

    outward: int  # the sign of x toward the temple
    centre: Array
    region: Array
    upper_margin: Array
    lower_margin: Array
    rim: Array  # the edge of the hole in the mesh
    distance: Array  # millimetres over the skin from the lid margin, negative toward the eyeball
    upper: Array  # 1 on the upper lid, 0 on the lower
    shapes: dict[str, Array]


@dataclass(frozen=True)
class Rig:
    kit: FaceKit
    skin_triangles: Array
    head_triangles: Array  # with the inside of the mouth
    eyes: tuple[EyeRig, ...]
    eye_modes: Array  # modes x 2 x 3: how each identity moves the eyeballs
    surface: Array  # 4 x V: texture x and y in millimetres, lid distance, upper-lid weight
    ambient_open: Array
    ambient_shut: Array


def _edge_graph(vertices: Array, triangles: Array) -> tuple[csr_matrix, Array]:
    """Edge lengths, and the vertices on the mesh's open edges."""
    pairs = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    edges, uses = np.unique(pairs, axis=0, return_counts=True)
    lengths = np.linalg.norm(vertices[edges[:, 0]] - vertices[edges[:, 1]], axis=1)
    graph = csr_matrix((lengths, tuple(edges.T)), shape=(len(vertices),) * 2)
    return graph + graph.T, np.unique(edges[uses == 1])


def _path(graph: csr_matrix, stops: Array) -> Array:
    path = [int(stops[0])]
    for _, goal in pairwise(stops):
        _, previous = dijkstra(graph, indices=goal, return_predecessors=True)
        while path[-1] != goal:
            path.append(int(previous[path[-1]]))
    return np.array(path)


def _eye_rig(kit: FaceKit, graph: csr_matrix, open_edges: Array, side: int) -> EyeRig:
    outward = 2 * side - 1
    centre = np.multiply(NEUTRAL_EYE_CENTRE, (outward, 1, 1))
    skin = kit.neutral[:SKIN_VERTICES]
    region = np.flatnonzero(
        (np.linalg.norm(skin - centre, axis=1) < EYE_REGION_MM) & (skin[:, 0] * outward > 0)
    )
    upper, lower = (_path(graph, LANDMARKS[list(lid[side])]) for lid in (UPPER_LIDS, LOWER_LIDS))
    to_upper, to_lower = (dijkstra(graph, indices=lid, min_only=True)[region] for lid in (upper, lower))
    off_margin = np.setdiff1d(np.arange(SKIN_VERTICES), np.union1d(upper, lower))
    _, part = connected_components(graph[off_margin][:, off_margin])
    inside = np.isin(region, off_margin[part != np.bincount(part).argmax()])
    upper_weight = ramp((to_lower - to_upper) / (to_lower + to_upper + 1e-3), -0.2, 0.2)
    fade = ramp(np.linalg.norm(skin[region] - centre, axis=1), EYE_REGION_MM, EYE_REGION_MM - 8)
    # The corners are tied to the bone, and ICT-FaceKit's look-down shape drags the outer one too far.
    lower_weight = (1 - upper_weight) * bell(skin[region, 0] - centre[0], 15)
    parts = {"eyeBlink": upper_weight, "eyeWide": upper_weight, "eyeLookDown": lower_weight}
    shapes = {
        name: kit.shapes[name + SIDES[side]][region] * (part * fade)[:, None] for name, part in parts.items()
    }
    return EyeRig(
        outward,
        centre,
        region,
        np.searchsorted(region, upper),
        np.searchsorted(region, lower),
        np.flatnonzero(np.isin(region, open_edges)),
        np.minimum(to_upper, to_lower) * np.where(inside, -1, 1),
        upper_weight,
        shapes,
    )


def texture_coordinates(points: Array) -> Array:
    x, y, z = points.T
    return np.stack([x + np.tanh(x / 25) * 0.6 * np.maximum(TEMPLE_Z_MM - z, 0), y], axis=-1)


def load_rig(folder: Path) -> Rig:
    kit = load_facekit(folder)
    last = kit.triangles.max(axis=1)
    skin_triangles = kit.triangles[last < SKIN_VERTICES]
    head_triangles = kit.triangles[
        (last < MOUTH_SOCKET_END) | ((last >= GUMS_START) & (last < HEAD_VERTICES))
    ]
    skin = kit.neutral[:SKIN_VERTICES]
    graph, open_edges = _edge_graph(skin, skin_triangles)
    eyes = tuple(_eye_rig(kit, graph, open_edges, side) for side in range(2))

    surface = np.zeros((4, HEAD_VERTICES), np.float32)
    surface[:2], surface[2] = texture_coordinates(kit.neutral[:HEAD_VERTICES]).T, EYE_REGION_MM
    shut = skin.copy()
    for eye in eyes:
        surface[2:, eye.region] = eye.distance, eye.upper
        shut[eye.region] += eye.shapes["eyeBlink"]
    ambient_open, ambient_shut = (ambient_transfer(mesh, skin_triangles) for mesh in (skin, shut))
    # Light diffuses through the thin lids, so their folds are never as dark as geometry alone would say.
    thin = bell(surface[2, :SKIN_VERTICES], 4)[:, None]
    lid_light = ambient_shut[thin[:, 0] > 0.3].mean(axis=0)
    ambient_open, ambient_shut = (a + (lid_light - a) * 0.35 * thin for a in (ambient_open, ambient_shut))
    eye_modes = np.stack([kit.identities[:, sclera].mean(axis=1) for sclera in SCLERAS], axis=1)
    return Rig(kit, skin_triangles, head_triangles, eyes, eye_modes, surface, ambient_open, ambient_shut)
