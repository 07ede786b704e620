"""How the bundled eye network's features vary over faces in general.

From that, fine-tuning can tell how far a correction would move the gaze of people that it has not seen.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rich.progress import track

from gazesdk import _core
from gazesdk.arrays import Tensor, Vector
from gazesdk.engines.loading import bundled_file
from gazesdk.engines.record import Input
from gazesdk.evaluation import padded
from gazesdk.face.regions import gaze_crop
from gazesdk.files import atomic_path
from gazesdk.io.stills import is_image, read_image
from gazesdk.tracking.stills import FaceFinder
from gazesdk_export.convert.eye_graph import EyeGraph
from gazesdk_export.data.gaze_crops import Jolt

MOMENTS_FILE = "eye_features.npz"
PADDING = (50, 50, 50, 50)  # FairFace and the renders are cut tight
PICTURES = 1800  # from each folder
JOLTS = 3  # of each face, beside its plain crop


def bundled_moments(digest: str) -> Vector | None:
    """The features' mean products with one another; None for another network than the bundled one."""
    with np.load(bundled_file(MOMENTS_FILE)) as stored:
        root = stored["root"].astype(np.float64)
        return root @ root.T if stored["network"] == digest else None


def _crops(files: Sequence[Path], spec: Input) -> Iterator[Tensor]:
    finder, rng = FaceFinder(), np.random.default_rng(0)
    for file in track(files, "Reading faces"):
        frame = _core.Frame(padded(read_image(file), PADDING))
        for fit in finder.find(frame):
            for jolt in (Jolt(), *(Jolt.drawn(rng) for _ in range(JOLTS))):
                yield jolt.cut(spec, frame, gaze_crop(spec, fit), (0, 0)).image


def write_moments(folders: Sequence[Path], out: Path) -> None:
    """From folders of pictures with one face each."""
    listed = (sorted(filter(is_image, folder.rglob("*"))) for folder in folders)
    files = [file for own in listed for file in own[:: max(len(own) // PICTURES, 1)][:PICTURES]]
    graph = EyeGraph(bundled_file("eyes.onnx"))
    features, _ = graph.read(np.stack(list(_crops(files, graph.record.input))))
    # A square root keeps the small variances in 16 bits, and a triangular one packs into half the space.
    root = np.transpose(np.linalg.qr(features / np.sqrt(len(features)), "r"))
    with atomic_path(out) as partial:
        np.savez_compressed(partial, root=root.astype(np.float16), network=graph.digest)
