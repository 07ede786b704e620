"""Reads a rigged body from a binary glTF file, as VALID's avatars are stored: meshopt buffers and WebP."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import meshoptimizer
import numpy as np
from scipy.spatial.transform import Rotation

from .arrays import Array, RenderError

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "i2", 5123: "u2", 5125: "u4", 5126: "f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
HEADER = 20  # bytes before the JSON


@dataclass(frozen=True)
class Body:
    """At rest, in millimetres, with y up and z out of the face."""

    vertices: Array
    triangles: Array
    uv: Array
    texture: Array  # BGR
    joints: Array  # four bones for each vertex, as indices into `bones`
    weights: Array
    bones: list[str]
    parents: dict[int, int]
    places: Array  # of the bones


def read_body(path: Path, meshes: tuple[str, ...]) -> Body:
    """The named meshes as one. They must share a texture."""
    content = path.read_bytes()
    if not content.startswith(b"glTF"):
        raise RenderError(f"{path} is not a binary glTF file")
    end = HEADER + int.from_bytes(content[12:16], "little")
    file = _File(json.loads(content[HEADER:end]), content[end + 8 :])
    nodes = file.index["nodes"]
    parents = {child: index for index, node in enumerate(nodes) for child in node.get("children", ())}
    worlds = np.array([_world(nodes, parents, index) for index in range(len(nodes))])
    parts, first = [], 0
    for node in (node for node in nodes if node.get("name") in meshes):
        [part], skin = file.index["meshes"][node["mesh"]]["primitives"], file.index["skins"][node["skin"]]
        names = ("POSITION", "TEXCOORD_0", "JOINTS_0", "WEIGHTS_0")
        points, uv, joints, weights = (file.array(part["attributes"][name]) for name in names)
        binds = worlds[skin["joints"]] @ file.array(skin["inverseBindMatrices"]).reshape(-1, 4, 4).swapaxes(
            1, 2
        )
        blended = np.einsum("vk,vkij->vij", weights, binds[joints][:, :, :3])
        rest = np.einsum("vij,vj->vi", blended[..., :3], points) + blended[..., 3]
        triangles = file.array(part["indices"]).reshape(-1, 3).astype(np.int32) + first
        parts.append((1000 * rest, triangles, uv, np.array(skin["joints"])[joints], weights))
        first += len(rest)
    if not parts:
        raise RenderError(f"{path} has none of the meshes {', '.join(meshes)}")
    vertices, triangles, uv, joints, weights = map(np.concatenate, zip(*parts, strict=True))
    bones = [node.get("name", "") for node in nodes]
    return Body(
        vertices, triangles, uv, file.colours(), joints, weights, bones, parents, 1000 * worlds[:, :3, 3]
    )


def _world(nodes: list[dict[str, Any]], parents: dict[int, int], index: int) -> Array:
    node, local = nodes[index], np.eye(4)
    local[:3, :3] = Rotation.from_quat(node.get("rotation", [0, 0, 0, 1])).as_matrix() * node.get("scale", 1)
    local[:3, 3] = node.get("translation", 0)
    return _world(nodes, parents, parents[index]) @ local if index in parents else local


@dataclass(frozen=True)
class _File:
    index: dict[str, Any]
    binary: bytes

    def array(self, number: int) -> Array:
        accessor = self.index["accessors"][number]
        view = self.index["bufferViews"][accessor["bufferView"]]
        kind, width = np.dtype(COMPONENTS[accessor["componentType"]]), WIDTHS[accessor["type"]]
        packed = view["extensions"]["EXT_meshopt_compression"]
        count, stride = packed["count"], packed["byteStride"]
        if packed["mode"] == "TRIANGLES":
            data = meshoptimizer.decode_index_buffer(count, 4, self._bytes(packed)).astype(f"u{stride}")
        else:
            data = meshoptimizer.decode_vertex_buffer(count, stride, self._bytes(packed))
        shape, offset = (accessor["count"], width), accessor.get("byteOffset", 0)
        values = np.ndarray(shape, kind, data.tobytes(), offset, (stride, kind.itemsize))
        return values / np.iinfo(kind).max if accessor.get("normalized") else values

    def colours(self) -> Array:
        texture = self.index["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]["index"]
        image = self.index["images"][
            self.index["textures"][texture]["extensions"]["EXT_texture_webp"]["source"]
        ]
        encoded = self._bytes(self.index["bufferViews"][image["bufferView"]])
        return np.asarray(cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR))

    def _bytes(self, view: dict[str, Any]) -> bytes:
        return self.binary[view.get("byteOffset", 0) :][: view["byteLength"]]
