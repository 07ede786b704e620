"""From a float graph to a verified engine file: the steps that export and import share."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, get_args

import msgspec
import numpy as np
import onnx
from rich.console import Console

from gazesdk import checks
from gazesdk.angles import angle_between
from gazesdk.arrays import Tensor, Vector
from gazesdk.engines.building import build_plan
from gazesdk.engines.cuda import Gpu
from gazesdk.engines.decoding import decode_batch
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.plan import is_plan, write_plan
from gazesdk.engines.record import Record
from gazesdk.engines.reference import (
    EXPORT_KEY,
    LEAST_TOLERANCE,
    Gap,
    Precision,
    Target,
    gap,
    make_note,
    probes,
)
from gazesdk.errors import EngineError, InputError
from gazesdk.files import atomic_path, refuse_overwriting
from gazesdk_export.convert.batches import fix_batch, runs_batches, takes_batches
from gazesdk_export.convert.behaviour import check_behaviour
from gazesdk_export.convert.faces import collect_faces
from gazesdk_export.convert.fp16 import Fp16
from gazesdk_export.convert.graph import simplified, with_metadata, with_offsets
from gazesdk_export.convert.int8 import Int8
from gazesdk_export.convert.report import Report, Row, table_of
from gazesdk_export.convert.running import Forward, Outputs, forward_of, milliseconds, run_each
from gazesdk_export.convert.selection import choose_layers, work_of
from gazesdk_export.convert.tensorrt_rules import broken_rules

MAX_FACES = 4096
MIN_INT8_FACES = 12
TEST_PATTERNS = 8  # stand in for faces when none are given
# Shares of the budget to spend on the calibration faces. Other faces lose more, by an amount not known ahead.
AIMS = (0.9, 0.68, 0.45)


@dataclass(frozen=True)
class Settings:
    """`budget` is the mean difference from the original that is allowed, in degrees."""

    precision: Precision = "fp32"
    target: Target = "cpu"
    images: str | os.PathLike[str] | None = None
    faces: int = 96
    budget: float = 0.5
    check: bool = True  # the description, by the model's behaviour on the images
    console: Console = field(default_factory=lambda: Console(quiet=True))

    def validate(self, out: Path, inputs: list[Path]) -> None:
        """Everything that can be refused before the slow work."""
        for name, value, kind in (("precision", self.precision, Precision), ("target", self.target, Target)):
            if value not in get_args(kind):
                raise InputError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}")
        checks.number(self.budget, "the budget", 0, 180)
        checks.count(self.faces, "faces", MAX_FACES)
        if self.precision == "int8" and self.images is None:
            raise InputError(
                "INT8 is calibrated on faces: give --images, a folder or a video from your camera"
            )
        refuse_overwriting([*inputs, None if self.images is None else Path(self.images)], [out])
        if out.suffix.lower() != ".onnx" and not is_plan(out):
            raise InputError(f"the output's name must end in .onnx or .engine, and {out} does not")
        if is_plan(out):
            if self.target != "tensorrt":
                raise InputError(
                    f"{out} would be a TensorRT plan: give --target tensorrt, or write a .onnx file"
                )
            try:
                Gpu()
            except EngineError as error:
                raise EngineError(
                    f"{error}. Or write a .onnx file, and run gazesdk build on the device"
                ) from error


class Original(NamedTuple):
    """The user's model, run by its own means, with its outputs under the record's names."""

    name: str
    size: int
    forward: Forward
    other_head: str  # the one that is not taken for yaw


class _Engine(NamedTuple):
    model: onnx.ModelProto
    trial: Forward  # rounds as the target will
    reduced_layers: list[str]
    float_layers: list[str]


def make_engine(
    original: Original, model: onnx.ModelProto, record: Record, out: Path, settings: Settings
) -> Report:
    with atomic_path(out) as partial:  # first, so that a folder that cannot be written costs no time
        model = simplified(model)
        if takes_batches(model) and not runs_batches(model, record):
            settings.console.print(
                "The model cannot run several faces at once, so its engine takes one at a time"
            )
            fix_batch(model)
        job = _Job(original, model, record, settings)
        for aim in AIMS:
            engine = job.reduce(aim)
            if settings.precision == "fp32" or job.keeps_budget(engine):
                break
        rows = job.compare(engine)
        job.write(engine, partial, out)
    settings.console.print(f"Wrote {out}")
    return Report(out, record, rows, job.tested_on, engine.reduced_layers, engine.float_layers)


class _Job:
    def __init__(
        self, original: Original, model: onnx.ModelProto, record: Record, settings: Settings
    ) -> None:
        self._original, self._model, self._record, self._settings = original, model, record, settings
        self._say = settings.console.print
        self._require_rules(model)
        self._float = forward_of(model)
        if settings.images is None:
            self._say("Axis, sign and slope are not checked: give --images to check them on faces")
            crops = probes(record.input, 2 * TEST_PATTERNS)
            self._calibration, self._held_out = crops[::2], crops[1::2]
            self.tested_on = f"{TEST_PATTERNS} test patterns"
            return

        crops, bundled = collect_faces(settings.images, record.input, settings.faces)
        if settings.precision == "int8" and len(crops) < MIN_INT8_FACES:
            raise InputError(
                f"INT8 needs at least {MIN_INT8_FACES} faces, and took {len(crops)} from {settings.images}: "
                "give more --images"
            )
        if settings.check:
            plain, mirrored = (
                decode_batch(record.output, run_each(self._float, shown))  # as stills, for a clip engine too
                for shown in (crops, crops[..., ::-1])
            )
            self._require_finite(plain)
            for finding in check_behaviour(record.output, plain, mirrored, bundled, original.other_head):
                self._say(finding)
        held_out = np.arange(len(crops)) % 3 == 0
        self._held_out = crops[held_out]
        self._calibration = crops[~held_out] if len(crops) > 1 else probes(record.input)
        self.tested_on = f"{held_out.sum()} faces that calibration did not see"

    def reduce(self, aim: float) -> _Engine:
        precision, budget, crops = self._settings.precision, self._settings.budget, self._calibration
        if precision == "fp32":
            return _Engine(self._model, self._float, [], [])
        exact = self._run(self._float, crops)
        expected = decode_batch(self._record.output, exact)
        self._require_finite(expected)

        def offsets(found: Outputs, chosen: slice) -> Outputs:
            """Much of INT8's error is the same on every face, and a constant takes that part away."""
            names = self._record.output.shapes if precision == "int8" else ()
            return {name: (exact[name][chosen] - found[name]).mean(axis=0, keepdims=True) for name in names}

        def measure(model: onnx.ModelProto, count: int | None) -> float:
            chosen = slice(None, None, max(len(crops) // count, 1) if count else 1)
            found = self._run(forward_of(model), crops[chosen])
            found |= {name: found[name] + offset for name, offset in offsets(found, chosen).items()}
            error = angle_between(decode_batch(self._record.output, found), expected[chosen]).mean()
            return float(np.nan_to_num(error, nan=np.inf))

        self._say(f"Calibrating {precision.upper()} on {len(crops)} crops")
        reducer = (
            Int8(self._model, crops, self._settings.target)
            if precision == "int8"
            else Fp16(self._model, crops)
        )
        reduced = choose_layers(reducer, work_of(self._model, crops[0]), measure, aim * budget, self._say)
        if not reduced:
            raise EngineError(
                f"no layer can be {precision.upper()} within the budget of {budget:g}°: raise --budget, or "
                "use a higher --precision"
            )
        kept = [layer for layer in reducer.layers if layer not in reduced]
        self._say(
            f"{len(reduced)} layers are {precision.upper()}, and {len(kept)} stay in float for the budget"
        )
        trial = reducer.trial(reduced)
        shift = offsets(self._run(forward_of(trial), crops), slice(None))
        return _Engine(
            with_offsets(reducer.convert(reduced), shift),
            forward_of(with_offsets(trial, shift)),
            reduced,
            kept,
        )

    def keeps_budget(self, engine: _Engine) -> bool:
        found, exact = (self._angles(forward, self._held_out) for forward in (engine.trial, self._float))
        return bool(angle_between(found, exact).mean() <= self._settings.budget)

    def compare(self, engine: _Engine) -> list[Row]:
        """Prints the table, and raises when the engine is past the budget."""
        original, settings = self._original, self._settings
        candidates = [
            (original.name, original.size, original.forward),
            ("ONNX fp32", self._model.ByteSize(), self._float),
        ]
        if settings.precision != "fp32":
            candidates.append(
                (f"ONNX {settings.precision}", engine.model.ByteSize(), forward_of(engine.model))
            )
        angles = [self._angles(forward, self._held_out) for _, _, forward in candidates]
        self._require_finite(angles[0])
        if settings.precision == "fp16":
            both = angles[-1], self._angles(engine.trial, self._held_out)
            angles[-1] = both[int(np.argmax([angle_between(found, angles[0]).mean() for found in both]))]
        times = milliseconds([forward for _, _, forward in candidates], self._held_out[0])
        rows = []
        for (name, size, _), found, time in zip(candidates, angles, times, strict=True):
            errors = angle_between(found, angles[0])
            rows.append(Row(name, size, time, float(errors.mean()), float(errors.max())))
        self._say(table_of(rows))
        self._say(f"Differences are on {self.tested_on}.")
        if settings.target == "tensorrt":
            self._say("All figures are from this CPU: gazesdk build checks the plan on the GPU.")
        if not rows[-1].mean_error <= settings.budget:
            raise EngineError(
                f"the engine is {rows[-1].mean_error:.3g}° from the original on average, past the budget "
                f"of {settings.budget:g}°, so nothing was written: use more --faces, or a higher --precision "
                "or --budget"
            )
        return rows

    def write(self, engine: _Engine, partial: Path, out: Path) -> None:
        self._require_rules(engine.model)
        settings, patterns = self._settings, probes(self._record.input)
        outputs = self._run(forward_of(engine.model), patterns)
        # Another machine rounds differently, so its plan may be as far from this graph as two roundings are.
        rounding = gap(self._record, self._run(self._float, patterns), self._run(engine.trial, patterns))
        least = LEAST_TOLERANCE[settings.precision]
        self._require_finite(np.array(rounding))
        tolerance = Gap(least.share + 2 * rounding.share, least.degrees + 2 * rounding.degrees)
        note = make_note(outputs, settings.precision, settings.target, tolerance)
        content = with_metadata(
            engine.model, EXPORT_KEY, msgspec.json.encode(note).decode()
        ).SerializeToString()
        if is_plan(out):
            with tempfile.TemporaryDirectory() as folder:
                source = Path(folder, out.with_suffix(".onnx").name)
                source.write_bytes(content)
                write_plan(build_plan(source, Gpu())[0], partial)
        else:
            partial.write_bytes(content)
            OnnxRunner(partial, threads=1)  # loads as it will in Tracker

    def _run(self, forward: Forward, crops: Tensor) -> Outputs:
        """A clip engine takes the crops as one video, so that what it makes of earlier frames is checked."""
        return run_each(forward, crops, self._record.input.frames)

    def _angles(self, forward: Forward, crops: Tensor) -> Vector:
        return decode_batch(self._record.output, self._run(forward, crops))

    def _require_rules(self, model: onnx.ModelProto) -> None:
        if self._settings.target == "tensorrt" and (broken := broken_rules(model)):
            raise EngineError(f"TensorRT 8.6 would refuse this graph: {'; '.join(broken[:3])}")

    def _require_finite(self, values: Vector) -> None:
        if not np.isfinite(values).all():
            raise EngineError("the model gives NaN or infinity: check its weights, --mean and --deviation")
