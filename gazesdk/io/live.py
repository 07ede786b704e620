"""Cameras and network streams."""

import sys
import threading
import time
from collections.abc import Iterator

import cv2
import numpy as np

from gazesdk.errors import SourceError
from gazesdk.io.camera_address import CameraAddress
from gazesdk.io.pixels import squared
from gazesdk.io.source import Frame, Source
from gazesdk.passwords import redact

STREAM_TIMEOUT_MS = 10_000
MODE_PROPERTIES = {
    "width": cv2.CAP_PROP_FRAME_WIDTH,
    "height": cv2.CAP_PROP_FRAME_HEIGHT,
    "fps": cv2.CAP_PROP_FPS,
}


class LiveSource(Source):
    """Reads on its own thread and keeps only the newest frame, so that a slow consumer never lags."""

    live = True

    def __init__(self, capture: cv2.VideoCapture, name: str) -> None:
        self._capture, self.name = capture, name
        wide, high = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
        self.pixel_aspect = wide / high if wide > 0 and high > 0 else 1.0
        if not self._capture.isOpened():
            raise SourceError(f"cannot open {self.name}: it is not there, is in use, or refuses access")
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.frames_per_second = rate if rate > 0 else None
        self._changed = threading.Condition()
        self._newest: Frame | None = None
        self._closed = self._ended = False
        self._reader = threading.Thread(target=self._read, name="gazesdk-camera", daemon=True)
        self._reader.start()

    def __iter__(self) -> Iterator[Frame]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._newest or self._ended)
                frame, self._newest = self._newest, None
            if self._closed:
                return
            if frame is None:
                raise SourceError(f"{self.name} stopped sending frames")
            yield frame._replace(image=squared(frame.image, self.pixel_aspect, self.name))

    def close(self) -> None:
        self._closed = True
        self._reader.join(STREAM_TIMEOUT_MS / 1000)

    def _read(self) -> None:
        try:
            for number, (_, image) in enumerate(iter(self._capture.read, None)):
                if image is None or self._closed:
                    return
                with self._changed:
                    self._newest = Frame(np.asarray(image, np.uint8), time.monotonic(), number)
                    self._changed.notify()
        finally:
            self._capture.release()
            with self._changed:
                self._ended = True
                self._changed.notify()


def open_stream(address: str) -> LiveSource:
    timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, STREAM_TIMEOUT_MS]
    timeouts += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, STREAM_TIMEOUT_MS]
    return LiveSource(cv2.VideoCapture(address, cv2.CAP_FFMPEG, timeouts), redact(address))


def open_camera(device: int | str) -> LiveSource:
    # An OpenCV with GStreamer would try that first, and read a device's path as a pipeline or a file.
    backend = cv2.CAP_V4L2 if sys.platform == "linux" else cv2.CAP_ANY
    return LiveSource(cv2.VideoCapture(device, backend), f"camera {device}")


def open_v4l2(camera: CameraAddress) -> LiveSource:
    """A driver answers a mode that it lacks with its nearest one. That is refused here."""
    capture, name = cv2.VideoCapture(camera.number, cv2.CAP_V4L2), f"camera {camera.number}"
    wanted = {key: (MODE_PROPERTIES[key], camera.mode[key]) for key in MODE_PROPERTIES if key in camera.mode}
    if camera.pixel_format:  # first, since it decides the sizes on offer, as they do the rates
        wanted = {"format": (cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*camera.pixel_format)), **wanted}
    for setting, value in wanted.values():
        capture.set(setting, value)
    refused = [key for key, (setting, value) in wanted.items() if round(capture.get(setting)) != value]
    if refused and capture.isOpened():
        capture.release()
        raise SourceError(
            f"{name} does not offer that {' and '.join(refused)}: "
            f"v4l2-ctl -d {camera.number} --list-formats-ext lists its modes"
        )
    return LiveSource(capture, name)
