"""The evidence folder: stills, clips, the frames of clips that are not yet encoded, and the quota."""

import fcntl
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from gazesdk.driver.events import ID_PATTERN
from gazesdk.driver.footage import encoder
from gazesdk.driver.output import Output
from gazesdk.errors import GazeError, OutputError
from gazesdk.files import atomic_path, despite_full_disk
from gazesdk.io.pictures import require_room

# Nothing else in the folder is ever removed.
OURS = re.compile(rf"\.?({ID_PATTERN})(\.partial-[0-9a-f]+)?(\.jpg|\.webm|{re.escape(encoder.SUFFIX)})")
NICENESS = 19
GRACE_SECONDS, CLOSING_SECONDS = 2.0, 9.0  # systemd allows 20 in all
MAX_WAITING_CLIPS = 10_000
ABANDONED_SECONDS = 600  # an unfinished file that is older was left by a crash


class _Postponed(Exception):
    """The monitor is stopping, and leaves the clip to the next run."""


class Folder:
    """A clip's frames go to the disk as they come, so they take no memory and outlast a power cut."""

    def __init__(self, path: Path, quota_bytes: float, live: bool, fail: Callable[[GazeError], None]) -> None:
        try:
            with despite_full_disk():
                path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"cannot make the folder {path}: {error.strerror}") from error
        if path.exists() and not os.access(path, os.W_OK):
            raise OutputError(f"cannot write in the folder {path}: permission denied")
        self.path, self._quota_bytes, self._live = path, quota_bytes, live
        self._filming: dict[str, BinaryIO] = {}
        self._own: set[str] = set()  # the trips of this run
        self._encoding = Output(f"a clip in {path}", fail, MAX_WAITING_CLIPS)
        self._process: subprocess.Popen[bytes] | None = None
        self._yielding, self._abandoned = live, False  # while a driver is watched, the watch comes first
        self._encoding.submit(self._encode_leftovers)

    def keep_still(self, name: str, jpeg: bytes) -> None:
        self._own.add(_trip_of(name))
        self._make_room(name)
        with atomic_path(self.path / name) as partial_path:
            partial_path.write_bytes(jpeg)
        self._prune()

    def keep_frames(self, clip: str, frames: Iterable[tuple[float, bytes]]) -> None:
        if clip not in self._filming:
            self._make_room(clip)
            self._filming[clip] = file = frames_path(self.path / clip).open("ab", buffering=0)
            fcntl.flock(file, fcntl.LOCK_EX)  # or another run would take it for a leftover
        for timestamp, jpeg in frames:
            self._filming[clip].write(encoder.HEADER.pack(timestamp, len(jpeg)) + jpeg)

    def sync(self) -> None:
        for file in self._filming.values():
            os.fsync(file.fileno())

    def finish_clip(self, clip: str) -> None:
        if file := self._filming.pop(clip, None):
            file.close()
            self._encoding.submit(partial(self._encode, self.path / clip))

    def close(self) -> bool:
        """Whether every clip is encoded. A live run waits only so long, and the next finishes the rest."""
        yielding, self._yielding = self._yielding and self._process, False
        if yielding and not self._encoding.close(GRACE_SECONDS):
            yielding.kill()  # it starts again at full priority, which a process cannot take back
        if not self._encoding.close(CLOSING_SECONDS if self._live else None):
            self._abandoned = True
            if self._process:
                self._process.kill()
            self._encoding.close(1)
        return not self._abandoned

    def _make_room(self, name: str) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        self._prune()
        require_room(self.path / name)

    def _encode_leftovers(self) -> None:
        for frames in sorted(self.path.glob(f".*{encoder.SUFFIX}")):
            if found := OURS.fullmatch(frames.name):
                self._encode(self.path / f"{found[1]}.webm")

    def _encode(self, clip: Path) -> None:
        frames = frames_path(clip)
        # Gone by the quota, or in the hands of another run.
        with suppress(FileNotFoundError, BlockingIOError, _Postponed), frames.open("rb") as file:
            if self._abandoned or not os.fstat(file.fileno()).st_size:
                return
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            try:
                if next(encoder.read_frames(file), None):
                    self._run_encoder(frames, clip)
                frames.unlink()
            finally:
                self._prune()

    def _run_encoder(self, frames: Path, clip: Path) -> None:
        with atomic_path(clip) as partial_path:
            while True:
                yielding = self._yielding
                command = [sys.executable, encoder.__file__, str(partial_path), str(NICENESS * yielding)]
                with frames.open("rb") as file:
                    self._process = subprocess.Popen(command, stdin=file, stderr=subprocess.DEVNULL)
                if not self._process.wait():
                    return
                if self._abandoned:
                    raise _Postponed
                if yielding == self._yielding:
                    raise OutputError(
                        f"cannot write {clip}: the disk is full, or neither PyAV nor OpenCV can encode VP8"
                    )

    def _prune(self) -> None:
        used, removable = 0, []
        for path in self.path.iterdir():
            if found := OURS.fullmatch(path.name):
                with suppress(FileNotFoundError):
                    status = path.stat()
                    used += status.st_size
                    if not found[2] or time.time() - status.st_mtime > ABANDONED_SECONDS:
                        # This run's are the newest, even on a unit whose clock has started again.
                        is_own = _trip_of(found[1]) in self._own
                        removable.append((is_own, status.st_mtime, status.st_size, path))
        for _, _, size, path in sorted(removable):
            if used > self._quota_bytes:
                path.unlink(missing_ok=True)
                used -= size


def frames_path(clip: Path) -> Path:
    return clip.with_name(f".{clip.stem}{encoder.SUFFIX}")


def _trip_of(name: str) -> str:
    return name.partition("-")[0]
