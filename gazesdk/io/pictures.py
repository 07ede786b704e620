"""Writes pictures: a video, an image, or a folder of images."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

import cv2

from gazesdk.arrays import Pixels
from gazesdk.errors import OutputError
from gazesdk.files import atomic_path, refuse_overwriting
from gazesdk.io.source import Frame, Source, opencv_name
from gazesdk.io.stills import IMAGE_SUFFIXES

# None is under the GPL. Browsers play only the last, which is twenty times as slow to encode.
CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG", ".webm": "VP80"}
DEFAULT_RATE, MAX_RATE = 30.0, 240.0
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
    return nullcontext(lambda frame, picture: write_image(path / source.files[frame.number].name, picture))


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
        video = _Video(opencv_name(partial), CODECS[path.suffix.lower()], rate)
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
    def __init__(self, path: str, codec: str, rate: float) -> None:
        self.writer = cv2.VideoWriter()
        self.written = 0
        self._path, self._codec, self._rate = path, codec, rate
        self._last: Pixels | None = None
        self._due = 0.0  # the timestamp of the video's next frame

    def write(self, frame: Frame, picture: Pixels) -> None:
        if self._last is None:
            self.writer.open(
                self._path, cv2.VideoWriter.fourcc(*self._codec), self._rate, picture.shape[1::-1]
            )
            self._last, self._due = picture, frame.timestamp or 0.0
        if picture.shape != self._last.shape:
            picture = cv2.resize(picture, self._last.shape[1::-1]).astype(picture.dtype)
        late = 0.0 if frame.timestamp is None else frame.timestamp - self._due
        repeats = round(min(late, MAX_HOLD_SECONDS) * self._rate)
        if repeats >= 0:
            for shown in [*[self._last] * repeats, picture]:
                self.writer.write(shown)
            self.written += repeats + 1
            self._due += (repeats + 1) / self._rate + max(late - MAX_HOLD_SECONDS, 0)
        self._last = picture


def check_image_name(path: Path) -> None:
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise OutputError(f"cannot tell the format of {path}: end its name in .png or .jpg")
