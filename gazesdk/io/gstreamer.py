"""GStreamer pipelines: a Jetson's CSI cameras, and the user's own."""

import re
import threading
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gazesdk.errors import InputError, SourceError
from gazesdk.io.camera_address import CameraAddress
from gazesdk.io.live import LiveSource
from gazesdk.io.source import Frame, Source

PREFIX = "gst://"
APPSINK = re.compile(r"!\s*appsink\b")
BGR_SINK = "! videoconvert ! video/x-raw,format=BGR ! appsink sync=false"  # BGR passes through untouched
FILE_READER = re.compile(
    r"""\b(?:(?:multi|split)?filesrc\b[^!]*?\blocation=|uri=(?=["']?file://))("[^"]*"|'[^']*'|[^\s!]+)"""
)
OPEN_SECONDS = 15.0  # GStreamer scans its plugins at a user's first run
MAX_LEAD_FRAMES = (
    2  # of the pipeline's position over the frame just read: its own length, and one in the sink
)
CSI_DEFAULTS = {"width": 1280, "height": 720, "fps": 30}
NO_GSTREAMER = (
    "this OpenCV has no GStreamer: pip uninstall each opencv-* package, and make the venv with "
    "--system-site-packages to use JetPack's or Debian's (python3-opencv)"
)


def has_gstreamer() -> bool:
    return bool(cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER))


def csi_pipeline(camera: CameraAddress) -> str:
    mode = CSI_DEFAULTS | camera.mode
    return (
        f"nvarguscamerasrc sensor-id={camera.number} ! video/x-raw(memory:NVMM),format=NV12,"
        f"width={mode['width']},height={mode['height']},framerate={mode['fps']}/1 "
        "! nvvidconv ! video/x-raw,format=BGRx"
    )


def open_pipeline(pipeline: str, name: str | None = None) -> Source:
    """A pipeline that reads a file gives every frame, with the file's time. Any other is live."""
    if not (first_element := re.match(r"\s*([\w-]+)", pipeline)):
        raise InputError("a GStreamer pipeline must start with an element, such as v4l2src")
    name = name or f"the {first_element[1]} pipeline"  # its properties may hold a password
    if not has_gstreamer():
        raise SourceError(f"cannot open {name}: {NO_GSTREAMER}")
    files = [Path(text.strip("\"'").removeprefix("file://")) for text in FILE_READER.findall(pipeline)]
    sink = f"{BGR_SINK} max-buffers=1 drop={'false' if files else 'true'}"
    whole = APPSINK.sub(sink, pipeline) if APPSINK.search(pipeline) else f"{pipeline} {sink}"
    capture = _capture_in_time(whole)
    if not (capture and capture.isOpened()):
        raise SourceError(
            f"cannot open {name}: an element, device or file is missing, is in use, or lacks that mode "
            "(GST_DEBUG=2 shows which; gazesdk doctor lists each camera's address)"
        )
    return _Recording(capture, name, files) if files else LiveSource(capture, name)


def _capture_in_time(pipeline: str) -> cv2.VideoCapture | None:
    """OpenCV may wait for ever on a pipeline that lacks an element, so it gets a thread that can be left."""
    opened: list[cv2.VideoCapture] = []
    opener = threading.Thread(
        target=lambda: opened.append(cv2.VideoCapture(pipeline, cv2.CAP_GSTREAMER)), daemon=True
    )
    opener.start()
    opener.join(OPEN_SECONDS)
    return opened[0] if opened else None


class _Recording(Source):
    def __init__(self, capture: cv2.VideoCapture, name: str, files: list[Path]) -> None:
        self._capture, self.name, self.files = capture, name, files
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.frames_per_second = rate if rate > 0 else None

    def __iter__(self) -> Iterator[Frame]:
        number, last = 0, 0.0
        step = 1 / self.frames_per_second if self.frames_per_second else 0.0
        while (image := self._capture.read()[1]) is not None:
            # OpenCV tells only the pipeline's position. Counting is exact at a steady rate, and the position
            # corrects it at any other.
            seconds = last + step if number else 0.0
            if (position := self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000) > 0:
                seconds = min(max(seconds, position - MAX_LEAD_FRAMES * step), position)
            last = max(last, seconds)
            yield Frame(np.asarray(image, np.uint8), round(last, 6), number)
            number += 1
        if not number:
            raise SourceError(f"{self.name} gave no frame")

    def close(self) -> None:
        self._capture.release()
