"""Reads ICT-FaceKit's OBJ files, and keeps the parsed arrays in a cache beside them."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gazesdk.files import atomic_path

from .arrays import Array, RenderError

# Ranges and landmarks as ICT-FaceKit's README gives them.
SKIN_VERTICES = 11248
MOUTH_SOCKET_END = 13294
GUMS_START = 14062
TEETH_START = 17039
HEAD_VERTICES = 21451
SCLERAS = (slice(23021, 23791), slice(21451, 22221))  # the image's left eye first
IDENTITY_MODES = 100
# fmt: off
LANDMARKS = np.array([
    1225, 1888, 1052, 367, 1719, 1722, 2199, 1447, 966, 3661, 4390, 3927, 3924, 2608, 3272, 4088, 3443,
    268, 493, 1914, 2044, 1401, 3615, 4240, 4114, 2734, 2509, 978, 4527, 4942, 4857, 1140, 2075, 1147,
    4269, 3360, 1507, 1542, 1537, 1528, 1518, 1511, 3742, 3751, 3756, 3721, 3725, 3732, 5708, 5695, 2081,
    0, 4275, 6200, 6213, 6346, 6461, 5518, 5957, 5841, 5702, 5711, 5533, 6216, 6207, 6470, 5517, 5966,
])
PAIRED_SHAPES = (
    "eyeBlink", "eyeWide", "eyeLookDown", "eyeSquint", "browDown", "browInnerUp", "browOuterUp",
    "cheekRaiser", "mouthSmile",
)
# fmt: on
SIDES = ("_R", "_L")  # the person's right is on the image's left
SHAPES = ("jawOpen", *(name + side for name in PAIRED_SHAPES for side in SIDES))
MM_PER_UNIT = 10
CACHE_NAME = "gazesdk_cache_1.npz"


@dataclass(frozen=True)
class FaceKit:
    neutral: Array  # V x 3 millimetres
    triangles: Array
    identities: Array  # modes x V x 3 offsets
    shapes: dict[str, Array]  # V x 3 offsets


def _rows(path: Path, tag: str) -> list[list[str]]:
    if not path.is_file():
        raise RenderError(f"{path} is missing: name the folder of an ICT-FaceKit checkout")
    with path.open() as lines:
        return [line.split()[1:] for line in lines if line.startswith(tag)]


def read_vertices(path: Path) -> Array:
    return np.array(_rows(path, "v "), np.float32) * MM_PER_UNIT


def read_triangles(path: Path) -> Array:
    polygons = [[int(corner.split("/")[0]) - 1 for corner in row] for row in _rows(path, "f ")]
    return np.array([(p[0], p[k], p[k + 1]) for p in polygons for k in range(1, len(p) - 1)], np.int32)


def _parse(models: Path) -> dict[str, Array]:
    mesh = models / "generic_neutral_mesh.obj"
    neutral = read_vertices(mesh)
    if len(neutral) < SCLERAS[0].stop:
        raise RenderError(f"{mesh} has {len(neutral)} vertices: it is not ICT-FaceKit's head")
    modes = [read_vertices(models / f"identity{mode:03}.obj") - neutral for mode in range(IDENTITY_MODES)]
    shapes = {name: read_vertices(models / f"{name}.obj") - neutral for name in SHAPES}
    return {"neutral": neutral, "triangles": read_triangles(mesh), "identities": np.stack(modes), **shapes}


def load_facekit(folder: Path) -> FaceKit:
    """Loads a checkout of ICT-FaceKit, or its FaceXModel folder."""
    models = folder / "FaceXModel" if (folder / "FaceXModel").is_dir() else folder
    cache = models / CACHE_NAME
    if cache.is_file():
        with np.load(cache) as stored:
            arrays = dict(stored)
    else:
        arrays = _parse(models)
        with contextlib.suppress(OSError):  # a read-only checkout is parsed each time
            save_atomically(cache, arrays)
    return FaceKit(arrays.pop("neutral"), arrays.pop("triangles"), arrays.pop("identities"), arrays)


def save_atomically(path: Path, arrays: dict[str, Array]) -> None:
    with atomic_path(path) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)
