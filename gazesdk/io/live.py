"""Cameras and network streams."""

import re
import threading
import time
from collections.abc import Iterator

import cv2
import numpy as np

from gazesdk.errors import SourceError
from gazesdk.io.source import Frame, Source

STREAM_TIMEOUT_MS = 10_000


class LiveSource(Source):
    """Reads on its own thread and keeps only the newest frame, so that a slow consumer never lags."""

    live = True

    def __init__(self, address: int | str) -> None:
        if isinstance(address, str) and "://" in address:
            self.name = re.sub(r"(?<=://).*@|\?.*", "", address)  # passwords and tokens stay out of logs
            timeouts = [cv2.CAP_PROP_OPEN_TIMEOUT_MSEC, STREAM_TIMEOUT_MS]
            timeouts += [cv2.CAP_PROP_READ_TIMEOUT_MSEC, STREAM_TIMEOUT_MS]
            self._capture = cv2.VideoCapture(address, cv2.CAP_FFMPEG, timeouts)
        else:
            self.name = f"camera {address}"
            self._capture = cv2.VideoCapture(address)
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
            yield frame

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
