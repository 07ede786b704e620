"""Images, one or a folder of them."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from gazesdk.arrays import Pixels
from gazesdk.errors import SourceError
from gazesdk.io.pixels import bit_depth, eight_bits, squared
from gazesdk.io.read_ahead import ReadAhead
from gazesdk.io.source import Frame, Source

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
# Phones' photos. OpenCV cannot decode them, and FFmpeg would give one tile of the picture as a video.
HEIF_SUFFIXES = {".heic", ".heif"}


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES | HEIF_SUFFIXES


def read_image(path: Path, bits: int | None = None) -> Pixels:
    """8-bit BGR, turned as its EXIF tag says. `bits` is how many a 16-bit picture uses."""
    if path.suffix.lower() in HEIF_SUFFIXES:
        raise SourceError(f"{path} is a HEIF picture: convert it to JPEG")
    try:
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except OSError as error:
        raise SourceError(f"cannot read {path}: {error.strerror}") from error
    except cv2.error as error:
        raise SourceError(f"{path} is empty or too large to decode") from error
    if image is None:
        raise SourceError(f"{path} is damaged or is not an image")
    if image.dtype == np.uint16:
        deep = np.asarray(image, np.uint16)
        return eight_bits(deep, bit_depth(deep, bits, str(path)), str(path))
    if image.dtype != np.uint8:
        raise SourceError(f"{path} holds {image.dtype} values: save it with 8 or 16 bits")
    return np.asarray(image, np.uint8)


class Stills(Source):
    """An unreadable image does not stop the rest: it is reported after the last.

    With `fps`, the images are the frames of one video.
    """

    def __init__(self, path: Path, fps: float | None, bits: int | None, pixel_aspect: float) -> None:
        files = list(filter(is_image, path.glob("[!.]*"))) if path.is_dir() else [path]
        if not files:
            raise SourceError(f"{path} holds no images ({', '.join(sorted(IMAGE_SUFFIXES))})")
        self.name, self.files, self.frame_count = str(path), sorted(files, key=_natural_order), len(files)
        self.frames_per_second, self.stills = fps, fps is None
        self._bits, self._pixel_aspect = bits, pixel_aspect

    def __iter__(self) -> Iterator[Frame]:
        return iter(ReadAhead(self._frames()))

    def _frames(self) -> Iterator[Frame]:
        failures = []
        for number, path in enumerate(self.files):
            try:
                image = squared(read_image(path, self._bits), self._pixel_aspect, str(path))
            except SourceError as error:
                failures.append(str(error))
            else:
                rate = self.frames_per_second
                yield Frame(image, round(number / rate, 6) if rate else None, number, path)
        if failures:
            raise SourceError.first_of(failures)


def _natural_order(path: Path) -> tuple[list[int | str], str]:
    """Puts 2.jpg before 10.jpg."""
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name
