"""Finds engine files and opens them on a device."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import gazesdk
from gazesdk.engines.building import cached_runner
from gazesdk.engines.cuda import Gpu
from gazesdk.engines.network import Network
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.plan import is_plan, read_plan, require_file
from gazesdk.engines.runner import Runner
from gazesdk.engines.tensorrt import TensorRTRunner
from gazesdk.errors import EngineError

DEVICES = ("cpu", "cuda")


def bundled_file(name: str) -> Path:
    """A file in the package's `models` folder. In a checkout, the converted ones are with the install."""
    for package in gazesdk.__path__:
        if (path := Path(package, "models", name)).is_file():
            return path
    raise EngineError(f"the bundled model {name} is missing: reinstall gazesdk")


def bundled_engines() -> list[Path]:
    names = {path.name for package in gazesdk.__path__ for path in Path(package, "models").glob("*.onnx")}
    return [bundled_file(name) for name in sorted(names)]


@dataclass(frozen=True)
class Loader:
    device: str = "cpu"
    threads: int = 1

    def open(self, path: Path, role: str) -> Network:
        require_file(path, "engine")
        runner = self._runner(path)
        if runner.record.role != role:
            raise EngineError(f"{path} is a {runner.record.role} engine, where a {role} engine is needed")
        return Network(runner)

    def bundled(self, name: str, role: str) -> Network:
        return self.open(bundled_file(f"{name}.onnx"), role)

    def _runner(self, path: Path) -> Runner:
        if self.device == "cpu":
            if is_plan(path):
                raise EngineError(f"{path} is a TensorRT plan, which needs device 'cuda': use its ONNX file")
            return OnnxRunner(path, self.threads)
        if is_plan(path):
            return TensorRTRunner(read_plan(path), self._gpu, str(path))
        return cached_runner(path, self._gpu)

    @cached_property
    def _gpu(self) -> Gpu:
        return Gpu()
