"""The workstation side of gazesdk: rendering, training and conversion."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gazesdk.errors import GazeError

if TYPE_CHECKING:
    from gazesdk_export.convert.description import Description
    from gazesdk_export.convert.from_onnx import import_onnx
    from gazesdk_export.convert.from_torch import export, export_checkpoint
    from gazesdk_export.convert.pipeline import Settings

__all__ = ["Description", "Settings", "export", "export_checkpoint", "import_onnx"]

# Loaded on first use: only some need PyTorch, which is slow to import and may be absent.
_HOMES = {
    "Description": "description",
    "Settings": "pipeline",
    "export": "from_torch",
    "export_checkpoint": "from_torch",
    "import_onnx": "from_onnx",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.convert.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise GazeError(f"{package} is not installed: pip install 'gazesdk[export]'") from error
