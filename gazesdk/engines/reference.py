"""Outputs that export stores in an engine, so that a plan built on the device can be checked."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gazesdk.angles import angle_between
from gazesdk.arrays import Tensor
from gazesdk.engines.decoding import decode_batch
from gazesdk.engines.network import cropper_for
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.record import FEATURES, Input, Objects, Part, Record
from gazesdk.engines.runner import Runner
from gazesdk.versioned import decode_versioned

EXPORT_KEY = "gazesdk.export"
EXPORT_VERSION = 1  # covers the formula of the probes
PROBES = 5  # one more than a plan's batch, so that a full batch and a single crop both run
SCORE, NEAR_TIE = 4, 0.01  # the column of a detector's best boxes, and a difference in it

Precision = Literal["fp32", "fp16", "int8"]
Target = Literal["cpu", "tensorrt"]


class Gap(NamedTuple):
    """How far two sets of outputs are apart."""

    share: float  # the largest, over the tensors, of |difference| / |expected|
    degrees: float  # the mean over the probes; 0 for an engine that gives no gaze


# Room for another machine's order of sums, and its rounding between layers.
LEAST_TOLERANCE: dict[Precision, Gap] = {
    "fp32": Gap(0.005, 0.05),
    "fp16": Gap(0.02, 0.5),
    "int8": Gap(0.05, 0.5),
}


class ExportNote(Part, frozen=True):
    version: int
    precision: Precision
    target: Target
    outputs: dict[str, list[float]]  # for the probes, flattened
    tolerance: Gap


def probes(spec: Input, count: int = PROBES) -> Tensor:
    """Smooth patterns as input tensors. They come from a formula, so that no engine carries anyone's face."""
    channels = spec.picture.shape[0]
    probe, channel, y, x = np.ogrid[1 : count + 1, :channels, : spec.height, : spec.width]
    across, down = x / spec.width, y / spec.height
    waves = np.sin((5 + probe) * across + probe) * np.cos(9 * down + 2 * probe + channel / 3)
    levels = 120 + 60 * waves + 25 * np.sin(31 * across * down + 3 * probe)
    mean, deviation = (np.reshape(values[:channels], (-1, 1, 1)) for values in (spec.mean, spec.deviation))
    return np.stack([cropper_for(spec).prepare(picture) for picture in (levels - mean) / deviation])


def run_all(runner: Runner, crops: Tensor) -> dict[str, Tensor]:
    """Copies of the outputs for any number of input tensors. For a clip engine, they are one clip."""
    spec = runner.record.input
    if spec.frames == 1:
        return _run_batches(runner, crops, None)
    # Features come from a frame alone, so a first pass gives every frame's past, and batches stay whole.
    timeline = np.zeros((spec.frames - 1 + len(crops), spec.features), np.float32)
    pasts = sliding_window_view(timeline, spec.past_shape)[: len(crops), 0]
    timeline[spec.frames - 1 :] = _run_batches(runner, crops, pasts)[FEATURES]
    return {name: tensor for name, tensor in _run_batches(runner, crops, pasts).items() if name != FEATURES}


def _run_batches(runner: Runner, crops: Tensor, pasts: Tensor | None) -> dict[str, Tensor]:
    parts = []
    for start in range(0, len(crops), len(runner.inputs)):
        batch = crops[start : start + len(runner.inputs)]
        runner.inputs[: len(batch)] = batch
        if pasts is not None:
            runner.past[: len(batch)] = pasts[start : start + len(batch)]
        runner.run(len(batch))
        parts.append({name: tensor[: len(batch)].copy() for name, tensor in runner.outputs.items()})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def gap(record: Record, expected: Mapping[str, Tensor], found: Mapping[str, Tensor]) -> Gap:
    """NaN in either gives NaN."""
    if isinstance(record.output, Objects) and record.output.layout == "best":
        name = record.output.name
        expected, found = ({name: rows} for rows in _matched(expected[name], found[name]))
    shares = [
        np.linalg.norm(found[name] - tensor) / max(float(np.linalg.norm(tensor)), 1.0)
        for name, tensor in expected.items()
    ]
    if record.role != "gaze":
        return Gap(float(np.max(shares)), 0.0)
    apart = angle_between(decode_batch(record.output, expected), decode_batch(record.output, found))
    return Gap(float(np.max(shares)), float(apart.mean()))


def _matched(expected: Tensor, found: Tensor) -> tuple[Tensor, Tensor]:
    """Pairs the rows of a detector that keeps its best boxes, each with the nearest that was found.

    Near ties in score change the rows' order, and which make the cut. So a row that may have tied with the
    last is held to its score alone.
    """
    pairs = []
    for wanted, got in zip(expected, found, strict=True):
        wanted, by_score = (rows[np.argsort(-rows[:, SCORE], kind="stable")] for rows in (wanted, got))
        nearest = got[np.linalg.norm(wanted[:, None] - got, axis=-1).argmin(axis=1)]
        may_tie = wanted[:, SCORE] - wanted[-1, SCORE] <= NEAR_TIE
        nearest[may_tie] = wanted[may_tie]
        nearest[may_tie, SCORE] = by_score[may_tie, SCORE]
        # Scores are tiny beside pixels, and would not count without a weight.
        weights = np.where(np.arange(wanted.shape[1]) == SCORE, max(np.abs(wanted).max(), 1), 1)
        pairs.append((wanted * weights, nearest * weights))
    return np.stack([pair[0] for pair in pairs]), np.stack([pair[1] for pair in pairs])


def make_note(
    outputs: Mapping[str, Tensor], precision: Precision, target: Target, tolerance: Gap
) -> ExportNote:
    flattened = {name: tensor.ravel().tolist() for name, tensor in outputs.items()}
    return ExportNote(EXPORT_VERSION, precision, target, flattened, tolerance)


def read_note(runner: OnnxRunner, engine_name: str) -> ExportNote:
    """The stored note. The bundled engines have none: they are float, and the CPU is their reference."""
    if EXPORT_KEY in runner.metadata:
        text = runner.metadata[EXPORT_KEY]
        return decode_versioned(text, ExportNote, EXPORT_VERSION, engine_name, "export note")
    return make_note(run_all(runner, probes(runner.record.input)), "fp32", "cpu", LEAST_TOLERANCE["fp32"])


def gap_from_note(runner: Runner, note: ExportNote) -> Gap:
    found = run_all(runner, probes(runner.record.input))
    expected = {
        name: np.array(note.outputs[name], np.float32).reshape(tensor.shape) for name, tensor in found.items()
    }
    return gap(runner.record, expected, found)
