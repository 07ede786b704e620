"""The tracker's keypoints for every sample of a data set, found once and kept on disk."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path

import msgspec
import numpy as np
from rich.console import Console
from rich.progress import track

from gazesdk import _core
from gazesdk.arrays import Box, Tensor
from gazesdk.camera import lens_for
from gazesdk.datasets import Dataset, Sample
from gazesdk.engines.loading import Loader, bundled_file
from gazesdk.errors import InputError
from gazesdk.face.boxes import centre
from gazesdk.face.detection import Detector, Window
from gazesdk.face.keypoints import Landmarks, MeshFitter
from gazesdk.files import atomic_path
from gazesdk.tracking.stills import FaceFinder
from gazesdk_export.data.portraits import MIN_CONFIDENCE, PADDED_SPAN
from gazesdk_export.training.team import Team

VERSION = 1
SHARD = 2048  # samples in one file, and so the most work that a kill loses


class FoundFaces:
    """`found` says which samples have a face that the mesh is sure of. It can be handed to forked workers.

    A file's name is a digest of its samples and their pictures' sizes and times, so it is never stale.
    """

    def __init__(self, data: Dataset, cache: Path, team: Team, threads: int, console: Console) -> None:
        cache.mkdir(parents=True, exist_ok=True)
        starts = range(0, len(data), SHARD)
        shards = [data.take(np.arange(start, min(start + SHARD, len(data)))) for start in starts]
        self._files = [cache / f"keypoints-{VERSION}-{_digest(shard)}.npy" for shard in shards]
        own = list(zip(shards, self._files, strict=True))[team.local_rank :: team.local_size]
        with ThreadPoolExecutor(max(threads, 1)) as pool:
            done = pool.map(lambda pair: _fill(*pair), own)
            hidden = not (team.leads and console.is_terminal)
            list(track(done, "Finding faces", len(own), console=console, transient=True, disable=hidden))
        team.wait()
        self._open: Callable[[Path], Tensor] = lru_cache(maxsize=256)(_mapped)
        flags = [np.isfinite(self._open(file)[:, 0, 0]) for file in self._files]
        self.found = np.concatenate([np.zeros(0, bool), *flags])
        self._fitter = _fitter()

    def keypoints(self, index: int) -> Tensor | None:
        """70x3 pixels, as a `Landmarks` has them."""
        shard, row = divmod(index, SHARD)
        return np.array(self._open(self._files[shard])[row]) if self.found[index] else None

    def fit(self, index: int, frame: _core.Frame) -> Landmarks | None:
        """What `gaze_crop` takes. `frame` is the sample's picture."""
        keypoints, lens = self.keypoints(index), lens_for(None, frame.width, frame.height)
        return None if keypoints is None else self._fitter.measure(keypoints, 1.0, lens)


class _Finder:
    def __init__(self) -> None:
        self._near = Detector(Loader().bundled("face_detector_near", "detector"), MIN_CONFIDENCE)
        self._fitter, self._finder = _fitter(), FaceFinder(1, MIN_CONFIDENCE)

    def find(self, sample: Sample) -> Landmarks | None:
        """The face that the set points to; or else the middle one of a cut, or the largest of a frame."""
        if sample.kind == "eye":
            raise InputError(f"{sample.origin}: this is a picture of one eye, and the network needs faces")
        frame = _core.Frame(sample.load())
        lens, box, slope = lens_for(None, frame.width, frame.height), _face_box(sample), 0.0
        if box is None and sample.kind == "frame" and sample.head_box is None:
            return next(iter(self._finder.find(frame, lens)), None)
        if box is None:
            cut = sample.head_box or (0, 0, frame.width, frame.height)
            faces = self._near.detect(frame, Window.around(cut, PADDED_SPAN))
            if not faces:
                return None
            _, box, slope = min(faces, key=lambda face: abs(centre(face.box) - centre(cut)))
        [fit] = self._fitter.fit(frame, lens, [self._fitter.crop_around(box, slope)])
        return fit if fit and fit.presence >= MIN_CONFIDENCE else None


def _face_box(sample: Sample) -> Box | None:
    keypoints = sample.keypoints()
    if keypoints is None or not np.isfinite(keypoints).all():
        return sample.face_box
    x0, y0, x1, y1 = np.concatenate([keypoints.min(axis=0), keypoints.max(axis=0)]).tolist()
    return x0, y0, x1, y1


def _fitter() -> MeshFitter:
    return MeshFitter(Loader().bundled("face_mesh", "keypoints"), MIN_CONFIDENCE)


def _fill(shard: Dataset, file: Path) -> None:
    if file.exists():
        return
    keypoints = np.full((len(shard), 70, 3), np.nan, np.float32)
    for row, fit in enumerate(map(_Finder().find, shard)):
        if fit:
            keypoints[row] = fit.keypoints
    with atomic_path(file) as partial:
        np.save(partial, keypoints)


def _mapped(file: Path) -> Tensor:
    try:
        keypoints: Tensor = np.load(file, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{file} is damaged: remove it, and its faces will be found again") from error
    return keypoints


def _digest(shard: Dataset) -> str:
    digest = hashlib.sha256(bundled_file("face_mesh.onnx").read_bytes())
    for sample in shard:
        try:
            status = Path(sample.file).stat()
        except OSError as error:
            raise InputError(f"{sample.origin}: cannot read {sample.file}: {error.strerror}") from error
        picture = Path(sample.file).name, sample.slot, status.st_size, status.st_mtime_ns
        digest.update(msgspec.msgpack.encode([picture, sample.kind, sample.head_box, _face_box(sample)]))
    return digest.hexdigest()[:24]
