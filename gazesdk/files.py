"""Reads text, and writes files so that a crash or a slip of the hand loses nothing."""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from gazesdk.errors import GazeError, InputError, OutputError

TABLE_MB = 256
SMALL_FILE_MB = 1  # settings and calibrations, whose parsers are slow
MAX_STEM_BYTES = 150  # leaves room for marks and suffixes within a file name's 255


class CutShort(GazeError):
    """Raised inside `atomic_path`, it keeps what was written, under a name that shows it to be unfinished."""

    def __init__(self, cause: GazeError | None = None) -> None:
        super().__init__(cause or "stopped before the end")
        self.cause = cause
        self.kept: list[Path] = []


def read_text(path: Path, most_mb: int = TABLE_MB) -> str:
    """A UTF-8 file, with or without a byte-order mark."""
    with _opened_text(path) as file:
        if os.fstat(file.fileno()).st_size > most_mb * 2**20:
            raise InputError(f"{path} is over {most_mb} MB")
        return file.read()


def read_lines(path: Path, longest: int) -> Iterator[str]:
    """The same a line at a time, for a file of any length."""
    with _opened_text(path) as file:
        while line := file.readline(longest):
            if len(line) == longest:
                raise InputError(f"{path} has a line of over {longest} characters")
            yield line


@contextmanager
def _opened_text(path: Path) -> Iterator[TextIO]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as that") from error


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only if the block ends without an error.

    It keeps the suffix, from which many writers take the format. It is hidden, so that what a kill leaves
    behind is no match for *.jsonl, and no part of a folder of images.
    """
    path = path.resolve()  # through a link, not over it
    if path.exists() and not path.is_file():
        raise OutputError(f"cannot write {path}: it is not a plain file")
    stem, ending = short_stem(path), secrets.token_hex(3) + path.suffix
    partial = path.with_name(f".{stem}.partial-{ending}")
    try:
        partial.touch(exist_ok=False)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if path.exists():
            with suppress(OSError):  # a memory card has no permissions to keep
                shutil.copymode(path, partial)
        partial.replace(path)
    except CutShort as stop:
        stop.kept.append(partial.replace(path.with_name(f"{stem}.stopped-{ending}")))
        raise
    except OSError as error:
        if isinstance(error, BrokenPipeError) or str(error.filename or partial) != str(partial):
            raise  # another file's, which only passes through the block
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def short_stem(path: Path) -> str:
    """For naming other files after this one: valid UTF-8, and not hidden."""
    return os.fsencode(path.stem)[:MAX_STEM_BYTES].decode(errors="ignore").lstrip(".")


@contextmanager
def despite_full_disk() -> Iterator[None]:
    """Drops a write that finds no room, or whose pipe or terminal is gone. Any other error is raised."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EPIPE, errno.EIO):
            raise


def refuse_overwriting(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Raises when an output is one of the inputs, or another output, under any name."""
    taken = {_identity(path): "an input" for path in inputs if path}
    for path in filter(None, outputs):
        identity = _identity(path)
        if identity in taken:
            raise OutputError(f"cannot write {path}: it is also {taken[identity]}")
        taken[identity] = "another output"


def _identity(path: Path) -> tuple[int, int] | Path:
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return status.st_dev, status.st_ino
