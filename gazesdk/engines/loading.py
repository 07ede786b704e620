"""Finds engine files and opens them on a device."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import gazesdk
from gazesdk import checks
from gazesdk.engines.building import cached_runner
from gazesdk.engines.convnet import fastest
from gazesdk.engines.cuda import Gpu
from gazesdk.engines.network import Network
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.plan import is_plan, read_plan, require_file
from gazesdk.engines.record import Record
from gazesdk.engines.runner import Runner
from gazesdk.engines.tensorrt import TensorRTRunner
from gazesdk.errors import EngineError, InputError

DEVICES = ("cpu", "cuda")
MAX_THREADS = 256
# Only the eye network has a twin in INT8. Each other network's answer places its own next crop, so rounding
# noise would grow from frame to frame.
INT8_NETWORK, INT8_SUFFIX = "eyes", ".int8.onnx"


def bundled_file(name: str) -> Path:
    """A file in the package's `models` folder. In a checkout, the converted ones are with the install."""
    for package in gazesdk.__path__:
        if (path := Path(package, "models", name)).is_file():
            return path
    raise EngineError(f"the bundled model {name} is missing: reinstall gazesdk")


def bundled_engines() -> list[Path]:
    """Those that a GPU builds from."""
    names = {path.name for package in gazesdk.__path__ for path in Path(package, "models").glob("*.onnx")}
    return [bundled_file(name) for name in sorted(names) if not name.endswith(INT8_SUFFIX)]


def engine_path(given: object, name: str) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"{name} must be a path, not {type(given).__name__}")
    return Path(given)


@dataclass(frozen=True)
class Loader:
    device: str = "cpu"
    threads: int = 1
    int8: bool = False  # for the bundled eye network, on the CPU

    @classmethod
    def choose(
        cls, engine: Path | None, device: str | None, threads: int = 1, int8: bool = False
    ) -> "Loader":
        """From a caller's options. Without a device, it is CUDA for a plan and else the CPU."""
        if device is None:
            device = "cuda" if engine and is_plan(engine) else "cpu"
        threads = checks.count(threads, "threads", MAX_THREADS)
        return cls(checks.choice(device, "device", DEVICES), threads, checks.flag(int8, "int8"))

    def open(self, path: Path, role: str) -> Network:
        return Network(self.runner(path, role), path.name.partition(".")[0])

    def runner(self, path: Path, role: str) -> Runner:
        require_file(path, "engine")
        runner = self._runner(path)
        if runner.record.role != role:
            raise EngineError(f"{path} is a {runner.record.role} engine, where a {role} engine is needed")
        return runner

    def foreign(self, path: Path, record: Record) -> Network:
        """An ONNX file that has no record of its own."""
        return Network(self._runner(path, record), path.stem)

    def bundled(self, name: str, role: str) -> Network:
        in_int8 = self.int8 and self.device == "cpu" and name == INT8_NETWORK
        return self.open(bundled_file(name + (INT8_SUFFIX if in_int8 else ".onnx")), role)

    def _runner(self, path: Path, record: Record | None = None) -> Runner:
        if self.device == "cpu":
            if is_plan(path):
                raise EngineError(f"{path} is a TensorRT plan, which needs device 'cuda': use its ONNX file")
            return fastest(OnnxRunner(path, self.threads, record))
        if is_plan(path):
            return TensorRTRunner(read_plan(path), self._gpu, str(path))
        return cached_runner(path, self._gpu, record)

    @cached_property
    def _gpu(self) -> Gpu:
        return Gpu()
