"""Finds engine files and opens them on a device."""

from dataclasses import dataclass
from pathlib import Path

import gazesdk
from gazesdk.engines.network import Network
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.errors import EngineError

DEVICES = ("cpu", "cuda")


def bundled_file(name: str) -> Path:
    """A file in the package's `models` folder. In a checkout, the converted ones are with the install."""
    for package in gazesdk.__path__:
        if (path := Path(package, "models", name)).is_file():
            return path
    raise EngineError(f"the bundled model {name} is missing: reinstall gazesdk")


@dataclass(frozen=True)
class Loader:
    device: str = "cpu"
    threads: int = 1

    def open(self, path: Path, role: str) -> Network:
        if not path.is_file():
            raise EngineError(f"the engine {path} {'is not a file' if path.exists() else 'does not exist'}")
        if self.device == "cuda":
            raise EngineError("device 'cuda' is not available: this gazesdk has no TensorRT back end")
        runner = OnnxRunner(path, self.threads)
        if runner.record.role != role:
            raise EngineError(f"{path} is a {runner.record.role} engine, where a {role} engine is needed")
        return Network(runner)

    def bundled(self, name: str, role: str) -> Network:
        return self.open(bundled_file(f"{name}.onnx"), role)
