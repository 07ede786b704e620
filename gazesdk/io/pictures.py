"""Writes pictures: a video, an image, or a folder of images."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import cv2
import numpy as np

from gazesdk.arrays import Pixels
from gazesdk.errors import OutputError
from gazesdk.files import atomic_path, refuse_overwriting
from gazesdk.io.source import Frame, Source, opencv_name
from gazesdk.io.stills import IMAGE_SUFFIXES

# None is under the GPL. Browsers play only the last, which is twenty times as slow to encode.
CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG", ".webm": "VP80"}
DEFAULT_RATE, MAX_RATE = 30.0, 240.0
RESERVE_BYTES = 16 * 2**20
BUFFER_BYTES = 2**18  # FFmpeg holds this much back, and writes it at once
MAX_HOLD_SECONDS = 5.0  # a longer gap between frames is cut short

WritePicture = Callable[[Frame, Pixels], None]


def open_pictures(path: Path, source: Source) -> AbstractContextManager[WritePicture]:
    """A writer that suits the source: a video for a video, an image for an image, a folder for a folder."""
    if not source.stills:
        return open_video(path, source.frames_per_second)
    if not Path(source.name).is_dir():
        check_image_name(path)
        return nullcontext(lambda frame, picture: write_image(path, picture))
    if path.suffix.lower() in IMAGE_SUFFIXES | CODECS.keys():
        raise OutputError(f"the pictures for a folder go into a folder, not into {path}")
    refuse_overwriting(source.files, [path / file.name for file in source.files])
    path.mkdir(exist_ok=True)

    def write(frame: Frame, picture: Pixels) -> None:
        require_room(target := path / source.files[frame.number].name)
        write_image(target, picture)

    return nullcontext(write)


def write_image(path: Path, picture: Pixels) -> None:
    check_image_name(path)
    try:
        _, encoded = cv2.imencode(path.suffix, picture)
    except cv2.error as error:
        raise OutputError(f"cannot write this picture as {path}: {error.err}") from error
    with atomic_path(path) as partial:
        partial.write_bytes(encoded.tobytes())


@contextmanager
def open_video(path: Path, frames_per_second: float | None) -> Iterator[WritePicture]:
    """A picture is repeated until the next one's timestamp, so that the video keeps real time.

    Another thread encodes each picture, so leave it unchanged once it is given.
    """
    if path.suffix.lower() not in CODECS:
        raise OutputError(f"cannot tell the format of {path}: end its name in {', '.join(CODECS)}")
    rate = frames_per_second if frames_per_second and frames_per_second <= MAX_RATE else DEFAULT_RATE
    with atomic_path(path) as partial:
        video = _Video(path, opencv_name(partial), rate)
        try:
            with _in_background(video.write) as write:
                yield write
        finally:
            video.writer.release()
        # OpenCV reports no failed write, so the file itself has to show that it is whole.
        if cv2.VideoCapture(str(partial)).get(cv2.CAP_PROP_FRAME_COUNT) < video.written:
            raise OutputError(f"cannot write {path}: the disk is full, or the frames do not suit its format")


@contextmanager
def _in_background(write: WritePicture) -> Iterator[WritePicture]:
    """One picture at a time is under way. Its error is raised by the next call, or at the end."""
    under_way: list[Future[None]] = []

    def wait() -> None:
        if under_way:
            under_way.pop().result()

    def submit(frame: Frame, picture: Pixels) -> None:
        wait()
        under_way.append(encoder.submit(write, frame, picture))

    with ThreadPoolExecutor(1, "gazesdk-encoder") as encoder:
        yield submit
        wait()


class _Video:
    def __init__(self, path: Path, partial: str, rate: float) -> None:
        self.writer = cv2.VideoWriter()
        self.written = 0
        self._path, self._partial, self._rate = path, partial, rate
        self._last: Pixels | None = None
        self._due = 0.0  # the timestamp of the video's next frame

    def write(self, frame: Frame, picture: Pixels) -> None:
        require_room(self._path, BUFFER_BYTES)
        if self._last is None:
            codec = cv2.VideoWriter.fourcc(*CODECS[self._path.suffix.lower()])
            if not self.writer.open(self._partial, codec, self._rate, picture.shape[1::-1]):
                raise OutputError(f"cannot write {self._path}: this OpenCV cannot encode such a video")
            self._last, self._due = picture, frame.timestamp or 0.0
        if picture.shape != self._last.shape:
            picture = _fitted(picture, self._last)
        late = 0.0 if frame.timestamp is None else frame.timestamp - self._due
        repeats = round(min(late, MAX_HOLD_SECONDS) * self._rate)
        if repeats >= 0:
            for shown in [*[self._last] * repeats, picture]:
                self.writer.write(shown)
            self.written += repeats + 1
            self._due += (repeats + 1) / self._rate + max(late - MAX_HOLD_SECONDS, 0)
        self._last = picture


def _fitted(picture: Pixels, like: Pixels) -> Pixels:
    """With black bars, for a source that changes its shape."""
    height, width = like.shape[:2]
    scale = min(height / picture.shape[0], width / picture.shape[1])
    left, top = (width - scale * picture.shape[1]) / 2, (height - scale * picture.shape[0]) / 2
    placing = np.array([[scale, 0, left], [0, scale, top]])
    return np.asarray(cv2.warpAffine(picture, placing, (width, height)), np.uint8)


def require_room(path: Path, needed: int = 0) -> None:
    """Pictures give way first: they would take the last room from the logs and reports beside them."""
    try:
        total, _, free = shutil.disk_usage(path.resolve().parent)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    if free - needed < min(RESERVE_BYTES, total / 4):
        raise OutputError(f"cannot write {path}: the disk is full")


def check_image_name(path: Path) -> None:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise OutputError(f"cannot tell the format of {path}: end its name in .png or .jpg")
