"""Encodes a clip: `python encoder.py OUT.webm NICENESS <FRAMES`.

VP8 is the one codec that browsers play and a product may ship freely, and it is slow. So this runs as a
process of its own, which can yield the CPU without holding the monitor's GIL. It imports nothing of gazesdk,
whose networks' run time would double its memory.
"""

import itertools
import os
import struct
import sys
from collections.abc import Iterator
from typing import Any, BinaryIO

import cv2
import numpy as np

RATE = 10  # frames a second
# Version 1 of the file of frames: before each JPEG, its timestamp and its length.
HEADER, SUFFIX = struct.Struct("<dI"), ".frames1"
MAX_JPEG_BYTES = 2**22
BITS_PER_PIXEL = 0.3
MAX_HOLD = 10 * RATE


def read_frames(file: BinaryIO) -> "Iterator[tuple[float, cv2.typing.MatLike]]":
    """Up to where a power cut tore the file."""
    while len(header := file.read(HEADER.size)) == HEADER.size:
        timestamp, length = HEADER.unpack(header)
        jpeg = np.frombuffer(file.read(min(length, MAX_JPEG_BYTES)), np.uint8)
        if not 0 < len(jpeg) == length or (picture := cv2.imdecode(jpeg, cv2.IMREAD_COLOR)) is None:
            return
        yield timestamp, picture


def at_even_rate(frames: BinaryIO) -> "Iterator[cv2.typing.MatLike]":
    """Each picture is shown until the next one's time, at the size of the first."""
    given, first, last = 0, 0.0, None
    for timestamp, picture in read_frames(frames):
        if last is None:
            first, last = timestamp, picture
        shown = [last] * min(round(timestamp * RATE) - round(first * RATE) - given, MAX_HOLD)
        last = cv2.resize(picture, last.shape[1::-1])
        yield from (*shown, last)
        given += len(shown) + 1


def encode(frames: BinaryIO, path: str) -> bool:
    """Gives whether the clip is whole."""
    pictures = at_even_rate(frames)
    if (first := next(pictures, None)) is None:
        return False
    write = _write_with_pyav if _has_pyav() else _write_with_opencv
    return write(itertools.chain([first], pictures), first.shape[1::-1], path)


def _has_pyav() -> bool:
    """A product may leave it out, or build it without VP8."""
    try:
        import av
    except ImportError:
        return False
    return "libvpx" in av.codecs_available


def _write_with_pyav(pictures: Iterator[Any], size: tuple[int, int], path: str) -> bool:
    """Five times as fast as OpenCV, which cannot pass options to the codec."""
    import av

    try:
        with av.open(f"file:{path}", "w", "webm") as clip:
            stream: Any = clip.add_stream("libvpx", RATE, {"deadline": "realtime", "cpu-used": "8"})
            codec = stream.codec_context
            codec.width, codec.height, codec.thread_count = *size, 1
            codec.bit_rate = round(BITS_PER_PIXEL * size[0] * size[1] * RATE)
            for picture in pictures:
                clip.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
            clip.mux(stream.encode())
    except (av.FFmpegError, OSError):
        return False
    return True


def _write_with_opencv(pictures: Iterator[Any], size: tuple[int, int], path: str) -> bool:
    writer, written = cv2.VideoWriter(path, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"VP80"), RATE, size), 0
    for picture in pictures:
        writer.write(picture)
        written += 1
    writer.release()
    # OpenCV reports no failed write, so the file itself has to show that it is whole.
    return cv2.VideoCapture(path).get(cv2.CAP_PROP_FRAME_COUNT) >= written


if __name__ == "__main__":
    os.setpgid(0, 0)  # Ctrl-C is for the monitor, which then waits for its clips
    os.nice(int(sys.argv[2]))
    cv2.setNumThreads(1)
    sys.exit(not encode(sys.stdin.buffer, sys.argv[1]))
