"""Finds the videos in a file joined with `cat`. Of most formats, FFmpeg would read only the first."""

import mmap
from pathlib import Path
from typing import BinaryIO

MATROSKA = bytes.fromhex("1a45dfa3")
# What a file of the format starts with, and at which offset.
MARKS = {
    "asf": (bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c"), 0),
    "avi": (b"AVI LIST", 8),
    "flv": (b"\0\0\0\x09\0\0\0\0\x12", 5),
    "matroska": (MATROSKA, 0),  # one that was streamed states no size
}


def next_by_sizes(path: Path, start: int) -> int | None:
    """Where a file follows the MP4 or Matroska file at `start`, by the sizes of its outermost parts."""
    with path.open("rb") as file:
        at, end = start, file.seek(0, 2)
        first = _header(file, start)
        is_matroska = first.startswith(MATROSKA)
        mark = slice(0, 4) if is_matroska else slice(4, 8)
        if not is_matroska and first[mark] != b"ftyp":
            return None
        while (size := (_element_size if is_matroska else _box_size)(_header(file, at))) >= 8:
            if (at := at + size) >= end:
                break
            if _header(file, at)[mark] == first[mark]:
                return at
    return None


def next_by_mark(path: Path, form: str, after: int) -> int | None:
    """The same for other formats, given where the first one's last packet ends."""
    if form not in MARKS:
        return None
    mark, offset = MARKS[form]
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = content.find(mark, after)
    return None if found < 0 else found - offset


def _header(file: BinaryIO, at: int) -> bytes:
    file.seek(at)
    return file.read(16).ljust(16, b"\0")


def _box_size(header: bytes) -> int:
    size = int.from_bytes(header[:4], "big")
    return int.from_bytes(header[8:], "big") if size == 1 else size


def _element_size(header: bytes) -> int:
    """After a name of four bytes, the size's leading zeros tell its own length."""
    length = 9 - header[4].bit_length()
    return 4 + length + int.from_bytes(header[4 : 4 + length], "big") % 2 ** (7 * length) if header[4] else 0
