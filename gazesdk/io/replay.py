"""Reads the JSON Lines of `gazesdk track` back into results."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from gazesdk.errors import InputError, SourceError
from gazesdk.result import Result

LOG_SUFFIXES = (".jsonl", ".ndjson")


def read_results(path: Path) -> Iterator[Result]:
    """Streams the file, so a log of any length takes the same memory."""
    number = 0
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007 - the error names the line
                if line.strip():
                    yield Result.from_dict(msgspec.json.decode(line.lower()))
    except OSError as error:
        raise SourceError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise SourceError(f"{path} is not UTF-8 text: save it as that") from error
    except (msgspec.DecodeError, InputError) as error:
        raise SourceError(f"{path}, line {number}, is not a line of `gazesdk track`: {error}") from error
