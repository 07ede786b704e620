"""Gaze, head pose and eye state for edge devices: `gazesdk.Tracker().infer(frame)`."""

from pkgutil import extend_path

# From a checkout's root, this folder hides the installed one, which holds `_core` and the converted models.
__path__ = extend_path(__path__, __name__)

from gazesdk.camera import Camera
from gazesdk.errors import EngineError, GazeError, InputError, OutputError, SourceError
from gazesdk.face.tracker import Tracker
from gazesdk.result import Eyes, Face, Gaze, Head, Result

__all__ = [
    "Camera",
    "EngineError",
    "Eyes",
    "Face",
    "Gaze",
    "GazeError",
    "Head",
    "InputError",
    "OutputError",
    "Result",
    "SourceError",
    "Tracker",
]
