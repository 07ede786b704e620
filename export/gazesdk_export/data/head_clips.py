"""Clips of head crops with RSP-MCGaze's targets, from any data set. A still is a clip that does not move."""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np
from numpy.typing import NDArray

from gazesdk import _core
from gazesdk.angles import direction_of
from gazesdk.arrays import Box, Tensor
from gazesdk.datasets import Dataset
from gazesdk.engines.record import HeadBox, Input
from gazesdk.face.heads import framed_box
from gazesdk.face.regions import head_crop
from gazesdk_export.data.clue_boxes import clue_boxes
from gazesdk_export.data.found_faces import FoundFaces
from gazesdk_export.data.gaze_crops import Cut, Jolt
from gazesdk_export.training.batches import Arrays, Examples

OWN_BOX_SHARE = 0.08  # of the clips are cut round the set's own head box, as a caller's box would be
JITTER = 0.005  # of the crop's width, from frame to frame
SPOILT_SHARE = 0.15  # of a clip's later frames are smeared, so that the network learns to lean on the others

Rows = NDArray[np.intp]


class HeadClips:
    """`usable` says which samples have a head to cut: one that the set marks, or a face that was found."""

    def __init__(self, data: Dataset, faces: FoundFaces, spec: Input) -> None:
        assert isinstance(spec.region, HeadBox)
        self._data, self._faces, self._spec, self._region = data, faces, spec, spec.region
        self.usable = faces.found | np.array([bool(one.head_box) or one.kind == "head" for one in data])

    def to_learn(self, chosen: NDArray[np.bool_], lengths: Sequence[int]) -> Examples:
        """A clip round each frame. Each batch draws one of the `lengths`, and has as many frames as any."""
        places = [(run, index) for run in self._runs(chosen) for index in range(len(run))]

        def load(numbers: Sequence[int], rng: np.random.Generator) -> Arrays:
            length = int(rng.choice(lengths))
            taken = numbers[: max(len(numbers) * min(lengths) // length, 1)]
            return _stacked([self._clip(_window(*places[number], length), rng) for number in taken])

        return Examples(len(places), load, lambda n: self._data[places[n][0][places[n][1]]].origin)

    def to_measure(self, chosen: NDArray[np.bool_]) -> Examples:
        """Clips that cover the frames, cut as `Tracker` would. Stills come together, so they stay single."""
        most = self._spec.frames
        runs = sorted(self._runs(chosen), key=len)
        clips = [run[start : start + most] for run in runs for start in range(0, len(run), most)]
        return Examples(
            len(clips), partial(self._load_whole, clips), lambda n: self._data[clips[n][0]].origin
        )

    def _load_whole(self, clips: list[Rows], numbers: Sequence[int], _: np.random.Generator) -> Arrays:
        length = max(len(clips[number]) for number in numbers)
        return _stacked([self._clip(_window(clips[number], 0, length), None) for number in numbers])

    def _runs(self, chosen: NDArray[np.bool_]) -> list[Rows]:
        rows = np.flatnonzero(chosen)
        return [rows[run] for run in self._data.take(rows).clips()]

    def _clip(self, rows: Rows, rng: np.random.Generator | None) -> Arrays:
        if rng is None:
            return _stacked([self._frame(row, Jolt(), own_box=False) for row in rows])
        jolt, own_box = Jolt.drawn(rng), rng.random() < OWN_BOX_SHARE
        shifts = rng.normal(jolt.shift, JITTER, (len(rows), 2)).tolist()
        frames = [
            self._frame(row, jolt._replace(shift=(x, y), moment=moment), own_box)
            for moment, (row, (x, y)) in enumerate(zip(rows, shifts, strict=True))
        ]
        for frame in frames[1:]:
            if rng.random() < SPOILT_SHARE:
                smear = rng.integers(1, self._spec.width // 5, 2).tolist()
                frame["image"][:] = [cv2.blur(plane, smear) for plane in frame["image"]]
        return _stacked(frames)

    def _frame(self, row: int, jolt: Jolt, own_box: bool) -> Arrays:
        sample, found = self._data[row], self._faces.keypoints(row)
        shown = self._faces.shown(row)
        frame = _core.Frame(shown.picture)
        head, face, eyes = clue_boxes(sample, found, shown.corner)
        if head is None:  # a cut of a head, with no face in view
            assert shown.boxes
            [head] = shown.boxes
        place = head_crop(self._spec, head if own_box or found is None else framed_box(self._region, found))
        cut = jolt.cut(self._spec, frame, place, sample.target)
        return {
            "image": cut.image,
            "gaze": direction_of(*cut.angles).astype(np.float32),
            "present": np.array([box is not None for box in (head, face, eyes)], np.float32),
            "boxes": np.stack([_in_cut(box or head, cut) for box in (head, face, eyes)]) / self._spec.width,
            "face_found": np.array(found is not None),
        }


def _window(run: Rows, middle: int, length: int) -> Rows:
    """`length` rows round the `middle` one. A run that is too short repeats its last."""
    start = max(min(middle - length // 2, len(run) - length), 0)
    return run[np.minimum(np.arange(start, start + length), len(run) - 1)]


def _in_cut(box: Box, cut: Cut) -> Tensor:
    """By the middles of its sides, which a slight turn moves least."""
    x0, y0, x1, y1 = box
    x, y = (x0 + x1) / 2, (y0 + y1) / 2
    points = cut.points(np.array([(x0, y), (x1, y), (x, y0), (x, y1)], np.float32))
    return np.concatenate([points.min(axis=0), points.max(axis=0)])


def _stacked(parts: Sequence[Arrays]) -> Arrays:
    return {name: np.stack([part[name] for part in parts]) for name in parts[0]}
