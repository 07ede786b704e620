"""The CPU back end, on ONNX Runtime."""

import ctypes
import os
import shlex
import weakref
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from gazesdk.arrays import Tensor
from gazesdk.engines.record import METADATA_KEY, Record, decode_record
from gazesdk.errors import EngineError

# Metadata of an engine that was measured to lose nothing by x86's fast INT8 kernels, which saturate without
# VNNI. The exact ones take twice as long.
MAY_SATURATE_KEY = "gazesdk_may_saturate"
SMALL_BYTES = 2**20
FATAL_ONLY = 4  # ONNX Runtime would print each error that it also raises

_with_threads: weakref.WeakSet[onnxruntime.InferenceSession] = weakref.WeakSet()


class OnnxRunner:
    """Runs one crop at a time: on a CPU, a batch only pushes the feature maps out of the cache."""

    def __init__(self, path: Path, threads: int, record: Record | None = None) -> None:
        """`record` describes a file that has none of its own."""
        self._session = session = open_session(path, threads)
        try:
            self.metadata: Mapping[str, str] = session.get_modelmeta().custom_metadata_map
        except UnicodeDecodeError as error:
            raise EngineError(f"{path} has damaged metadata: {error}") from error
        if record is None and METADATA_KEY not in self.metadata:
            raise EngineError(
                f"{path} is an ONNX file with no gazesdk engine record; add one, with its own preset: "
                f"gazesdk import {shlex.quote(str(path))} --preset mobilegaze -o engine.onnx"
            )
        self.record = record or decode_record(self.metadata[METADATA_KEY], str(path))
        self.inputs = np.zeros((1, *self.record.input.shape), np.float32)
        self.past = np.zeros((1, *self.record.input.past_shape), np.float32)
        self.outputs: Mapping[str, Tensor] = {
            name: np.zeros((1, *shape), np.float32) for name, shape in self.record.output_shapes.items()
        }
        self._binding = session.io_binding()
        try:
            fed = [self.inputs, self.past] if self.past.size else [self.inputs]
            for value, tensor in zip(session.get_inputs(), fed, strict=True):
                self._binding.bind_input(value.name, "cpu", 0, np.float32, tensor.shape, tensor.ctypes.data)
            for name, tensor in self.outputs.items():
                self._binding.bind_output(name, "cpu", 0, np.float32, tensor.shape, tensor.ctypes.data)
            self.run(1)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise EngineError(f"{path} does not match its engine record: {one_line(error)}") from error

    def run(self, count: int) -> None:
        self._session.run_with_iobinding(self._binding)


def open_session(
    model: Path | bytes, threads: int = 1, batch: int | None = 1, may_saturate: bool = False
) -> onnxruntime.InferenceSession:
    """`batch=None` leaves the batch axis free."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = FATAL_ONLY
    _register_arena()
    # A plan of where its tensors go speeds a small network up. A large one only takes more of the arena.
    options.enable_mem_pattern = isinstance(model, Path) and _size_of(model) < SMALL_BYTES
    options.add_session_config_entry("session.use_env_allocators", "1")
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
    if batch:
        options.add_free_dimension_override_by_name("batch", batch)
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # spinning wastes power
    if not (may_saturate or _has_vnni()):
        options.add_session_config_entry("session.x64quantprecision", "1")  # only x86 reads this
    try:
        session = onnxruntime.InferenceSession(
            model,
            options,
            providers=["CPUExecutionProvider"],
            # It would quantise the very layers that export kept in float.
            disabled_optimizers=["WeightBiasQuantization"],
        )
    except Exception as error:
        name = model if isinstance(model, Path) else "the graph"
        raise EngineError(f"{name} is truncated or is not an ONNX engine: {one_line(error)}") from error
    with suppress(UnicodeDecodeError):  # damaged metadata is for the runner to report
        if (
            not (may_saturate or _has_vnni())
            and MAY_SATURATE_KEY in session.get_modelmeta().custom_metadata_map
        ):
            return open_session(model, threads, batch, may_saturate=True)
    release_memory()  # in which the file was parsed
    if threads != 1:
        _with_threads.add(session)
    return session


def release_memory() -> None:
    """glibc would keep the megabytes that a session has freed."""
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def _size_of(path: Path) -> int:
    return path.stat().st_size if path.is_file() else 0


@cache
def _register_arena() -> None:
    """One for all sessions: they take turns, so their scratch memory is the same few megabytes.

    Without an arena, each run's tensors can split the heap, by a megabyte a frame in some programs.
    """
    kinds = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, 0, onnxruntime.OrtMemType.DEFAULT
    with suppress(Exception):  # the app has registered its own, which serves as well
        onnxruntime.create_and_register_allocator(
            onnxruntime.OrtMemoryInfo("Cpu", *kinds), onnxruntime.OrtArenaCfg({})
        )


def _never_free_sessions() -> None:
    """Freeing one waits for its threads to end, and a forked child has none of them."""
    for session in _with_threads:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(session))


os.register_at_fork(after_in_child=_never_free_sessions)


@cache
def _has_vnni() -> bool:
    cpu = Path("/proc/cpuinfo")
    return cpu.is_file() and "_vnni" in cpu.read_text()


def one_line(error: object) -> str:
    return " ".join(str(error).split())
