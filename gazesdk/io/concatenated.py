"""Finds the videos in a file joined with `cat`. Of most formats, FFmpeg would read only the first."""

import mmap
from pathlib import Path

# What a file of the format starts with, and at which offset. FFmpeg reads on through Matroska by itself.
MARKS = {
    "avi": (b"AVI LIST", 8),
    "flv": (b"\0\0\0\x09\0\0\0\0\x12", 5),
    "asf": (bytes.fromhex("3026b2758e66cf11a6d900aa0062ce6c"), 0),
}


def next_mp4(path: Path, start: int) -> int | None:
    """Where another MP4 file starts, if the one at `start` has one after it. It walks the outermost boxes."""
    with path.open("rb") as file:
        at, end = start, file.seek(0, 2)
        while at < end:
            file.seek(at)
            box = file.read(16)
            if (box[4:8] == b"ftyp") != (at == start):
                return None if at == start else at
            size = int.from_bytes(box[:4], "big")
            if (size := int.from_bytes(box[8:], "big") if size == 1 else size) < 8:
                break
            at += size
    return None


def next_marked(path: Path, form: str, after: int) -> int | None:
    """The same for other formats, given where the first one's last packet ends."""
    if form not in MARKS:
        return None
    mark, offset = MARKS[form]
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        found = content.find(mark, after)
    return None if found < 0 else found - offset
