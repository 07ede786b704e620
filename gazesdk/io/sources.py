"""Opens whatever the user names as a source."""

import os
from pathlib import Path

from gazesdk import checks
from gazesdk.errors import InputError, SourceError
from gazesdk.io.live import LiveSource
from gazesdk.io.source import Source
from gazesdk.io.stills import IMAGE_SUFFIXES, Stills
from gazesdk.io.video import VideoFile

MAX_CAMERA_INDEX = 99  # OpenCV reads the hundreds as a choice of back end


def open_source(source: str | int | os.PathLike[str]) -> Source:
    """Open a video, an image, a folder of images, a camera (index or /dev/video0) or a stream address."""
    if not isinstance(source, str | int | os.PathLike) or source == "":
        raise InputError(f"a source must be a path, a camera index or a stream address, not {source!r}")
    if isinstance(source, int):
        return LiveSource(round(checks.number(source, "a camera index", 0, MAX_CAMERA_INDEX)))
    if isinstance(source, str) and "://" in source:
        return LiveSource(source)
    path = Path(source)
    if path.is_char_device():
        return LiveSource(str(path))
    if path.is_dir():
        return Stills.in_folder(path)
    if path.is_file():
        return Stills(str(path), [path]) if path.suffix.lower() in IMAGE_SUFFIXES else VideoFile(path)
    if isinstance(source, str) and source.isdecimal():
        return open_source(int(source))
    raise SourceError(f"{path} {'is not a plain file' if path.exists() else 'does not exist'}")
