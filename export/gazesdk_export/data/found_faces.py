"""The tracker's keypoints for every sample of a data set, found once and kept on disk."""

import hashlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from rich.progress import track

from gazesdk import _core
from gazesdk.arrays import Tensor
from gazesdk.datasets import Dataset
from gazesdk.datasets.framing import Framing, Shown
from gazesdk.engines.loading import Loader, bundled_file
from gazesdk.engines.record import HeadBox, Input
from gazesdk.errors import InputError
from gazesdk.face.keypoints import Landmarks, MeshFitter
from gazesdk.files import atomic_path
from gazesdk_export.training.loop import Run

VERSION = 2
SHARD = 2048  # samples in one file, and so the most work that a kill loses


class Search(NamedTuple):
    framing: Framing
    cache: Path


class FoundFaces:
    """`found` says which samples show a face, and `whole` which need none. Forked workers can share it.

    A file's name is a digest of its samples and their pictures' sizes and times, so it is never stale.
    """

    def __init__(self, data: Dataset, spec: Input, search: Search, run: Run) -> None:
        self._data, self._spec, self._framing = data, spec, search.framing
        self.whole: NDArray[np.bool_] = np.array([self._framing.takes_whole(spec, one) for one in data], bool)
        search.cache.mkdir(parents=True, exist_ok=True)
        shards = [np.arange(start, min(start + SHARD, len(data))) for start in range(0, len(data), SHARD)]
        self._files = [search.cache / f"keypoints-{VERSION}-{self._digest(rows)}.npy" for rows in shards]
        team, console = run.team, run.console
        own = list(zip(shards, self._files, strict=True))[team.local_rank :: team.local_size]
        with ThreadPoolExecutor(max(run.workers, 1)) as pool:
            done = pool.map(lambda pair: self._fill(*pair), own)
            hidden = not (team.leads and console.is_terminal)
            list(track(done, "Finding faces", len(own), console=console, transient=True, disable=hidden))
        team.wait()
        self._open: Callable[[Path], Tensor] = lru_cache(maxsize=256)(_mapped)
        self.found = np.concatenate([np.isfinite(self._open(file)[:, 0, 0]) for file in self._files])
        self._fitter = MeshFitter(Loader().bundled("face_mesh", "keypoints"), self._framing.min_confidence)

    def shown(self, index: int) -> Shown:
        sample = self._data[index]
        return self._framing.shown(self._spec, sample, sample.load())

    def keypoints(self, index: int) -> Tensor | None:
        """70x3 pixels of the picture as it is `shown`."""
        shard, row = divmod(index, SHARD)
        return np.array(self._open(self._files[shard])[row]) if self.found[index] else None

    def fit(self, index: int, frame: _core.Frame) -> Landmarks | None:
        """What `gaze_crop` takes. `frame` is the picture as it is `shown`."""
        keypoints, lens = self.keypoints(index), self._framing.lens(self._data[index], frame)
        return None if keypoints is None else self._fitter.measure(keypoints, 1.0, lens)

    def _fill(self, rows: NDArray[np.intp], file: Path) -> None:
        if file.exists():
            return
        keypoints, finder = np.full((len(rows), 70, 3), np.nan, np.float32), self._framing.finder()
        for place in np.flatnonzero(~self.whole[rows]):
            if fit := self._framing.face_in(finder, self._data[rows[place]], self.shown(rows[place])):
                keypoints[place] = fit.keypoints
        with atomic_path(file) as partial:
            np.save(partial, keypoints)

    def _digest(self, rows: NDArray[np.intp]) -> str:
        digest = hashlib.sha256(bundled_file("face_mesh.onnx").read_bytes() + self.whole[rows].tobytes())
        digest.update(repr((self._framing, isinstance(self._spec.region, HeadBox))).encode())
        for sample in self._data.take(rows):
            if sample.video_frame is not None:
                raise InputError(
                    f"{sample.origin}: this network draws its samples in random order, which a video cannot "
                    "give: save the frames as images"
                )
            try:
                status = Path(sample.file).stat()
            except OSError as error:
                raise InputError(f"{sample.origin}: cannot read {sample.file}: {error.strerror}") from error
            picture = Path(sample.file).name, sample.slot, status.st_size, status.st_mtime_ns
            digest.update(msgspec.msgpack.encode([picture, sample.kind, sample.head_box, sample.face_box]))
        return digest.hexdigest()[:24]


def _mapped(file: Path) -> Tensor:
    try:
        keypoints: Tensor = np.load(file, mmap_mode="r")
    except (ValueError, EOFError) as error:
        raise InputError(f"{file} is damaged: remove it, and its faces will be found again") from error
    return keypoints
