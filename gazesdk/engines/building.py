"""Builds TensorRT plans from ONNX engines, checks them, and keeps them for the next start."""

import hashlib
import logging
import os
from contextlib import suppress
from pathlib import Path

from gazesdk.engines.cuda import Gpu, tensorrt_logger
from gazesdk.engines.onnx import OnnxRunner, one_line
from gazesdk.engines.plan import PLAN_SUFFIX, PLAN_VERSION, Plan, read_file, read_plan, write_plan
from gazesdk.engines.record import Record
from gazesdk.engines.reference import Gap, Precision, gap_from_note, read_note
from gazesdk.engines.tensorrt import TensorRTRunner
from gazesdk.errors import EngineError, OutputError

MAX_BATCH = 4  # Tracker's default number of faces; more take several runs

_log = logging.getLogger("gazesdk")


def build_plan(model: Path, gpu: Gpu, record: Record | None = None) -> tuple[Plan, Gap]:
    """A plan that gives the engine's reference outputs, and how far it is from them."""
    on_cpu = OnnxRunner(model, 1, record)
    record, note = on_cpu.record, read_note(on_cpu, str(model))
    if (note.precision, note.target) == ("int8", "cpu"):
        raise EngineError(f"{model} is quantised for the CPU: export it again with --target tensorrt")
    with gpu.active():
        wanted_batch = 1 if record.role == "detector" else MAX_BATCH
        serialized, max_batch = _serialize(model, gpu, note.precision, record, wanted_batch)
    plan = Plan(record, model.name, gpu.name, gpu.tensorrt_version, max_batch, serialized)
    found = gap_from_note(TensorRTRunner(plan, gpu, str(model)), note)
    if not (found.share <= note.tolerance.share and found.degrees <= note.tolerance.degrees):
        raise EngineError(
            f"TensorRT's plan for {model} differs from the reference outputs by {found.share:.1%} and "
            f"{found.degrees:.2f}°, where {note.tolerance.share:.1%} and {note.tolerance.degrees:.2f}° are "
            "allowed: export it at a higher precision, or use device 'cpu'"
        )
    return plan, found


def cached_runner(model: Path, gpu: Gpu, record: Record | None = None) -> TensorRTRunner:
    """Builds on first use. The cache is keyed by the model's content, the GPU and TensorRT's version."""
    key = hashlib.sha256(read_file(model) + f"{gpu.name}|{gpu.tensorrt_version}|{PLAN_VERSION}".encode())
    folder = cache_folder()
    path = folder / f"{key.hexdigest()[:32]}{PLAN_SUFFIX}"
    with suppress(EngineError):  # a plan that is absent or damaged is built anew
        return TensorRTRunner(read_plan(path), gpu, str(model))
    _log.warning("gazesdk: building %s for %s; this can take minutes, once", model.name, gpu.name)
    plan, _ = build_plan(model, gpu, record)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_plan(plan, path)
    except (OSError, OutputError) as error:
        _log.warning("gazesdk: the plan is not kept (%s): set GAZESDK_CACHE to a writable folder", str(error))
    return TensorRTRunner(plan, gpu, str(model))


def cache_folder() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return Path(os.environ.get("GAZESDK_CACHE") or Path(caches, "gazesdk")).expanduser()


def _serialize(
    model: Path, gpu: Gpu, precision: Precision, record: Record, max_batch: int
) -> tuple[bytes, int]:
    import tensorrt

    builder = tensorrt.Builder(tensorrt_logger())
    config = builder.create_builder_config()
    config.clear_flag(tensorrt.BuilderFlag.TF32)  # it would round float layers to 10 bits
    kinds = tensorrt.NetworkDefinitionCreationFlag
    if gpu.tensorrt_major >= 10:
        network = builder.create_network(1 << int(kinds.STRONGLY_TYPED))  # the graph states each precision
    else:
        network = builder.create_network(1 << int(kinds.EXPLICIT_BATCH))
        if precision != "fp32":
            config.set_flag(tensorrt.BuilderFlag.FP16 if precision == "fp16" else tensorrt.BuilderFlag.INT8)

    parser = tensorrt.OnnxParser(network, tensorrt_logger())
    if gpu.tensorrt_major < 10:  # where it would be a plugin, which loads cuDNN
        parser.set_flag(tensorrt.OnnxParserFlag.NATIVE_INSTANCENORM)
    if not parser.parse(read_file(model)):
        reasons = "; ".join(one_line(parser.get_error(index).desc()) for index in range(parser.num_errors))
        raise EngineError(f"TensorRT {gpu.tensorrt_version} cannot parse {model}: {reasons}")
    # TensorRT does not run until each output has a buffer, and only the record's get one.
    for output in [network.get_output(index) for index in range(network.num_outputs)]:
        if output.name not in record.output_shapes:
            network.unmark_output(output)
    if network.get_input(0).shape[0] == 1:
        max_batch = 1
    else:
        profile = builder.create_optimization_profile()
        for index, shape in enumerate(record.input_shapes):
            one, most = (tensorrt.Dims([count, *shape]) for count in (1, max_batch))
            profile.set_shape(network.get_input(index).name, one, one, most)  # tuned for a single face
        config.add_optimization_profile(profile)
    serialized = builder.build_serialized_network(network, config)
    if serialized is None:
        raise EngineError(
            f"TensorRT {gpu.tensorrt_version} could not build {model}: its log gives the reason"
        )
    return bytes(serialized), max_batch
