"""The GPU: TensorRT, pycuda's context, and a stream."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from gazesdk.engines.onnx import one_line
from gazesdk.errors import EngineError

if TYPE_CHECKING:
    import tensorrt

OLDEST_TENSORRT = (8, 6)

# Module, a name that it must have, and the cure. Type stubs alone make an empty `tensorrt` importable.
_NEEDS = (
    (
        "tensorrt",
        "Builder",
        "on a Jetson, make the venv with --system-site-packages to see JetPack's; else pip install tensorrt",
    ),
    ("pycuda.driver", "Device", "pip install pycuda, with nvcc on the PATH"),
)


class Gpu:
    """The first CUDA device, with one stream. A tracker has its own; all share the primary context."""

    def __init__(self) -> None:
        _require_libraries()
        import pycuda.driver
        import tensorrt

        self.driver: Any = pycuda.driver
        self.tensorrt_version: str = tensorrt.__version__
        self.tensorrt_major, minor = map(int, self.tensorrt_version.split(".")[:2])
        if (self.tensorrt_major, minor) < OLDEST_TENSORRT:
            raise _unavailable(f"TensorRT {self.tensorrt_version} is too old: 8.6 or newer is needed")
        try:
            self.driver.init()
            device = self.driver.Device(0)
            self.name = "{} (sm_{}{})".format(device.name(), *device.compute_capability())
            self._context = device.retain_primary_context()
        except self.driver.Error as error:
            raise _unavailable(f"CUDA finds no usable GPU ({one_line(error)})") from error
        with self.active():
            self.stream = self.driver.Stream()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Makes the context current on this thread, whichever it is, and leaves it as it was."""
        try:
            self._context.push()
            try:
                yield
            finally:
                self._context.pop()
        except self.driver.Error as error:
            raise EngineError(f"CUDA failed on {self.name}: {one_line(error)}") from error

    def __del__(self) -> None:
        # pycuda frees nothing from another thread unless the context is current there.
        if hasattr(self, "stream"):
            with self.active():
                del self.stream


@cache
def tensorrt_logger() -> "tensorrt.ILogger":
    """TensorRT keeps the first logger that it is given, for the life of the process."""
    import tensorrt

    return tensorrt.Logger(tensorrt.Logger.Severity.ERROR)


def _require_libraries() -> None:
    missing = []
    for module, name, cure in _NEEDS:
        try:
            getattr(import_module(module), name)
        except (ImportError, OSError, AttributeError) as error:
            reason = "not installed" if isinstance(error, ModuleNotFoundError | AttributeError) else error
            missing.append(f"{module.partition('.')[0]} is missing ({one_line(reason)}: {cure})")
    if missing:
        raise _unavailable(" and ".join(missing))


def _unavailable(reason: str) -> EngineError:
    return EngineError(f"device 'cuda' is not available: {reason}")
