"""Many samples in little memory."""

import copy
import zlib
from array import array
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazesdk.arrays import Pixels
from gazesdk.datasets.sample import Sample
from gazesdk.datasets.videos import read_frames
from gazesdk.errors import InputError

# Neighbours share most of their paths, so they pack well, and a block unpacks faster than an image loads.
BLOCK = 64

Indices = NDArray[np.intp]


class Names(NamedTuple):
    """A text for each sample: `names[codes[i]]`."""

    names: list[str]
    codes: NDArray[np.int32]

    def groups(self) -> dict[str, Indices]:
        """The samples that bear each name, in their order."""
        order = np.argsort(self.codes, kind="stable")
        used, starts = np.unique(self.codes[order], return_index=True)
        return {self.names[code]: own for code, own in zip(used, np.split(order, starts)[1:], strict=True)}


class Dataset:
    def __init__(self, samples: Iterable[Sample], layout: str = "") -> None:
        self.layout = layout
        self._blocks: list[bytes] = []
        angles, numbers = array("d"), array("i")
        people: dict[str, int] = {}
        splits: dict[str, int] = {}
        clips: dict[str, int] = {"": 0}
        stream = iter(samples)
        while block := list(islice(stream, BLOCK)):
            self._blocks.append(zlib.compress(msgspec.msgpack.encode(block), 1))
            for sample in block:
                angles.extend(sample.target)
                for known, name in ((people, sample.person), (splits, sample.split), (clips, sample.clip)):
                    numbers.append(known.setdefault(name, len(known)))
                numbers.append(sample.frame)
        self.angles = np.array(angles).reshape(-1, 2)
        person_codes, split_codes, self._clips, self._frames = np.array(numbers, np.int32).reshape(-1, 4).T
        self.people, self.splits = Names(list(people), person_codes), Names(list(splits), split_codes)
        self._places = np.arange(len(self.angles))

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: "int | np.integer") -> Sample:
        block, place = divmod(int(self._places[index]), BLOCK)
        packed = msgspec.msgpack.decode(zlib.decompress(self._blocks[block]), type=list[msgspec.Raw])
        return msgspec.msgpack.decode(packed[place], type=Sample)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))

    def pictures(self) -> Iterator[tuple[Sample, Pixels]]:
        """Each sample with its picture. Frames that follow in one video come from one pass over it."""
        for video, group in groupby(self, lambda sample: sample.video_frame is not None and sample.file):
            if video:
                samples = list(group)
                frames = read_frames(video, (sample.video_frame or 0 for sample in samples))
                yield from zip(samples, frames, strict=True)
            else:
                yield from ((sample, sample.load()) for sample in group)

    def take(self, indices: ArrayLike) -> "Dataset":
        """The samples at these indices, or where this mask is true."""
        rows = np.asarray(indices)
        rows = rows if rows.size else rows.astype(np.intp)
        part = copy.copy(self)
        part.angles, part._places = self.angles[rows], self._places[rows]
        part._clips, part._frames = self._clips[rows], self._frames[rows]
        part.people = Names(self.people.names, self.people.codes[rows])
        part.splits = Names(self.splits.names, self.splits.codes[rows])
        return part

    def split(self, name: str) -> "Dataset":
        """One of the set's own splits."""
        splits = self.splits.groups()
        if name not in splits:
            own = ", ".join(filter(None, splits)) or "none"
            raise InputError(f"the data set has no split {name!r}: it has {own}")
        return self.take(splits[name])

    def clips(self) -> list[Indices]:
        """Every sample once, in runs of one clip's consecutive frames. A still is a run of one."""
        order = np.lexsort((self._frames * (self._clips > 0), self._clips))
        clips, frames = self._clips[order], self._frames[order]
        breaks = (np.diff(clips) != 0) | (np.diff(frames) != 1) | (clips[1:] == 0)
        return np.split(order, np.flatnonzero(breaks) + 1) if len(self) else []
