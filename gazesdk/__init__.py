"""Gaze, head pose and eye state for edge devices: `gazesdk.Tracker().infer(frame)`."""

from pkgutil import extend_path

# From a checkout's root, this folder hides the installed one, which holds `_core` and the converted models.
__path__ = extend_path(__path__, __name__)

from gazesdk.calibration import Calibration, calibrate
from gazesdk.camera import Camera
from gazesdk.driver import Alert, AlertKind, Cause, DriverMonitor, DriverState, Status
from gazesdk.errors import EngineError, GazeError, InputError, OutputError, SourceError
from gazesdk.result import Eyes, Face, Gaze, Head, Result, Viewing
from gazesdk.screen import Screen
from gazesdk.tracking.gimbal import Gimbal
from gazesdk.tracking.tracker import Tracker

__all__ = [
    "Alert",
    "AlertKind",
    "Calibration",
    "Camera",
    "Cause",
    "DriverMonitor",
    "DriverState",
    "EngineError",
    "Eyes",
    "Face",
    "Gaze",
    "GazeError",
    "Gimbal",
    "Head",
    "InputError",
    "OutputError",
    "Result",
    "Screen",
    "SourceError",
    "Status",
    "Tracker",
    "Viewing",
    "calibrate",
]
