"""Reads text, and writes files so that a crash or a slip of the hand loses nothing."""

import errno
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gazesdk.errors import InputError, OutputError

MAX_TEXT_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    """A UTF-8 file, with or without a byte-order mark."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path} is over {MAX_TEXT_BYTES // 2**20} MB")
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as that") from error


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yields a path to write to, which takes the place of `path` only if the block ends without an error.

    It keeps the suffix, from which many writers take the format.
    """
    path = path.resolve()  # through a link, not over it
    if path.exists() and not path.is_file():
        raise OutputError(f"cannot write {path}: it is not a plain file")
    partial = path.with_name(f"{path.stem}.partial-{secrets.token_hex(3)}{path.suffix}")
    try:
        partial.touch(exist_ok=False)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror}") from error
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        partial.replace(path)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def despite_full_disk() -> Iterator[None]:
    """Drops a write that finds no room. Any other error is raised."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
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
