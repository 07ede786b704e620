"""Encodes a clip: `python encoder.py OUT.webm NICENESS <FRAMES`.

VP8 is the one codec that browsers play and a product may ship freely, and it is slow. So this runs as a
process of its own, which can yield the CPU without holding the monitor's GIL. It imports nothing of gazesdk,
whose networks' run time would double its memory.
"""

import os
import struct
import sys
from collections.abc import Iterator
from typing import BinaryIO

import cv2
import numpy as np

RATE = 10  # frames a second
# Version 1 of the file of frames: before each JPEG, its timestamp and its length.
HEADER, SUFFIX = struct.Struct("<dI"), ".frames1"
MAX_JPEG_BYTES = 2**22
MAX_HOLD = 10 * RATE


def read_frames(file: BinaryIO) -> "Iterator[tuple[float, cv2.typing.MatLike]]":
    """Up to where a power cut tore the file."""
    while len(header := file.read(HEADER.size)) == HEADER.size:
        timestamp, length = HEADER.unpack(header)
        jpeg = np.frombuffer(file.read(min(length, MAX_JPEG_BYTES)), np.uint8)
        if not 0 < len(jpeg) == length or (picture := cv2.imdecode(jpeg, cv2.IMREAD_COLOR)) is None:
            return
        yield timestamp, picture


def encode(frames: BinaryIO, path: str) -> bool:
    """Each picture is shown until the next one's time. Gives whether the clip is whole."""
    writer, written, first, last = cv2.VideoWriter(), 0, 0.0, None
    for timestamp, picture in read_frames(frames):
        if last is None:
            writer.open(path, cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"VP80"), RATE, picture.shape[1::-1])
            first, last = timestamp, picture
        shown = [last] * min(round(timestamp * RATE) - round(first * RATE) - written, MAX_HOLD)
        last = cv2.resize(picture, last.shape[1::-1])
        for repeat in (*shown, last):
            writer.write(repeat)
            written += 1
    writer.release()
    # OpenCV reports no failed write, so the file itself has to show that it is whole.
    return cv2.VideoCapture(path).get(cv2.CAP_PROP_FRAME_COUNT) >= written


if __name__ == "__main__":
    os.setpgid(0, 0)  # Ctrl-C is for the monitor, which then waits for its clips
    os.nice(int(sys.argv[2]))
    cv2.setNumThreads(1)
    sys.exit(not encode(sys.stdin.buffer, sys.argv[1]))
