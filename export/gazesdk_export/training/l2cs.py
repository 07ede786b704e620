"""Trains an L2CS network on data sets, and writes it as an engine."""

from collections.abc import Sequence
from functools import partial

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from gazesdk import _core
from gazesdk.angles import angle_between
from gazesdk.datasets import Dataset
from gazesdk.datasets.framing import whole_crop
from gazesdk.engines.decoding import decode_gaze
from gazesdk.engines.record import RECORD_VERSION, EyePatches, Input, Record, Sigmas
from gazesdk.errors import InputError
from gazesdk.face.regions import GazeCrop, gaze_crop
from gazesdk_export.data.found_faces import FoundFaces, Search
from gazesdk_export.data.gaze_crops import Jolt
from gazesdk_export.networks.l2cs import Block, binned_loss, l2cs_net
from gazesdk_export.training.batches import Arrays, Tensors
from gazesdk_export.training.job import SIGMA_SHARE, Job
from gazesdk_export.training.l2cs_presets import Preset
from gazesdk_export.training.loop import Examples, Run, Task, fit, measure_all


class Crops:
    """An engine's inputs, from a data set, as `gazesdk eval` would cut them."""

    def __init__(self, data: Dataset, spec: Input, search: Search, run: Run) -> None:
        self._data, self._spec = data, spec
        self._faces = FoundFaces(data, spec, search, run)
        self.usable = self._faces.whole | self._faces.found

    def examples(self, chosen: NDArray[np.bool_], augment: bool) -> Examples:
        rows = np.flatnonzero(chosen)
        return Examples(len(rows), partial(self._load, rows, augment), lambda n: self._data[rows[n]].origin)

    def _load(
        self, rows: NDArray[np.intp], augment: bool, numbers: Sequence[int], rng: np.random.Generator
    ) -> Arrays:
        cuts = [
            (Jolt.drawn(rng) if augment else Jolt()).cut(
                self._spec, *self._place(row), self._data[row].target
            )
            for row in rows[list(numbers)]
        ]
        return {
            "image": np.stack([cut.image for cut in cuts]),
            "angles": np.array([cut.angles for cut in cuts], np.float32),
        }

    def _place(self, row: int) -> tuple[_core.Frame, GazeCrop]:
        if self._faces.whole[row]:
            sample = self._data[row]
            frame = _core.Frame(sample.load())
            return frame, whole_crop(self._spec, sample, frame)
        frame = _core.Frame(self._faces.shown(row).picture)
        if (face := self._faces.fit(row, frame)) is None:
            raise InputError(f"{self._data[row].origin}: the picture has changed since its face was found")
        return frame, gaze_crop(self._spec, face)


def losses(model: nn.Module, preset: Preset, batch: Tensors) -> Tensors:
    axes = zip(
        (preset.output.yaw, preset.output.pitch), model(batch["image"]), batch["angles"].T, strict=True
    )
    return {axis.name: binned_loss(logits, degrees, axis, preset.alpha) for axis, logits, degrees in axes}


def errors(model: nn.Module, preset: Preset, batch: Tensors) -> Tensors:
    """Degrees, beside the spread of the bins."""
    yaws, pitches = (logits.float().cpu().numpy() for logits in model(batch["image"]))
    readings = np.array(
        [
            decode_gaze(preset.output, {"yaw": yaw, "pitch": pitch})
            for yaw, pitch in zip(yaws, pitches, strict=True)
        ]
    )
    degrees = angle_between(readings[:, :2], batch["angles"].cpu().numpy())
    return {"error": torch.from_numpy(degrees), "spread": torch.from_numpy(readings[:, 2])}


def least_sigma(error: Tensor, spread: Tensor) -> float:
    """What `sigma` must be at least, where the bins' spread is less, to hold its share of the errors."""
    return round(float(np.quantile((error * (error > spread)).numpy(), SIGMA_SHARE)), 2)


def train_l2cs(job: Job, preset: Preset, block: Block) -> None:
    torch.manual_seed(preset.schedule.seed)
    network = {"block": block, "depth": preset.depth, "width": preset.width, "bins": preset.bins}
    both_eyes = isinstance(preset.region, EyePatches)
    model = l2cs_net(block, preset.depth, preset.width, preset.bins, both_eyes)
    record = Record(RECORD_VERSION, "gaze", preset.input, preset.output, job.terms)
    start = job.start(model, record, preset.depth if preset.imagenet else None)

    crops = Crops(job.splits.data, preset.input, job.search, job.run)
    job.require_faces(crops.usable)
    reach = preset.bins * preset.bin_width / 2
    beyond = crops.usable & ~job.splits.held_out & (np.abs(job.splits.data.angles).max(axis=1) > reach)
    left_out = f"{(~crops.usable).sum()} show no face, and {beyond.sum()} look past the bins' ±{reach:g}°"
    learnt, held_out = job.parted(crops.usable & ~beyond, left_out)

    size = f"{preset.size[0]}x{preset.size[1]}"
    run = job.run_of(
        "l2cs", network | {"both_eyes": both_eyes}, record, input=size, alpha=preset.alpha, start=start
    )
    task = Task(
        crops.examples(learnt, preset.augment),
        preset.batch,
        partial(losses, model, preset),
        crops.examples(held_out, augment=False),
        partial(errors, model, preset),
    )
    fit(model, task, preset.schedule_for(task.examples.count), run)
    if run.team.leads:
        sigmas = Sigmas(least_sigma(**measure_all(model, task, run)))
        job.finish(model, msgspec.structs.replace(record, sigmas=sigmas))
