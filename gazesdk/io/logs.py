"""Writes results as JSON Lines or CSV."""

import csv
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec

from gazesdk.errors import OutputError
from gazesdk.files import atomic_path
from gazesdk.io.source import Frame
from gazesdk.result import Result

STANDARD_OUTPUT = Path("-")
FRAME_COLUMNS = ("version", "frame", "file", "timestamp", "skipped")
FACE_COLUMNS = (
    *("id", "primary", "score", "reliable", "x0", "y0", "x1", "y1", "head_yaw", "head_pitch", "head_roll"),
    *("gaze_yaw", "gaze_pitch", "gaze_sigma", "gaze_source", "vector_x", "vector_y", "vector_z"),
    *("origin_x", "origin_y", "origin_z", "eyes_left", "eyes_right", "eyes_closed", "mouth"),
    *("sector", "viewing_yaw", "viewing_pitch", "head_source", "hand"),
)
FORMULA_STARTS = tuple("=+-@\t\r")  # a spreadsheet would run a cell that begins with one
FILE_BATCH = 32  # frames; each costs far more alone, since the networks empty the caches in between

Line = dict[str, Any]


@contextmanager
def open_log(path: Path) -> Iterator[Callable[[Frame, Result], None]]:
    """Yields a function that adds one frame. The suffix picks the format; "-" is JSON Lines on stdout."""
    suffix = ".jsonl" if path == STANDARD_OUTPUT else path.suffix.lower()
    if suffix not in (".jsonl", ".ndjson", ".csv"):
        raise OutputError(f"cannot tell the format of {path}: end its name in .jsonl or .csv")
    encode = _csv_rows if suffix == ".csv" else _json_line
    with ExitStack() as stack:
        stream: IO[bytes] = sys.stdout.buffer
        if path != STANDARD_OUTPUT:
            stream = stack.enter_context(stack.enter_context(atomic_path(path)).open("wb"))
        if suffix == ".csv":
            stream.write(",".join(FRAME_COLUMNS + FACE_COLUMNS).encode() + b"\r\n")

        waiting: list[tuple[int, Path | None, Result]] = []
        batch = 1 if path == STANDARD_OUTPUT else FILE_BATCH

        def flush() -> None:
            encoded = b"".join(encode(_line(*entry)) for entry in waiting)
            waiting.clear()
            try:
                stream.write(encoded)
                stream.flush()
            except OSError as error:
                name = "standard output" if path == STANDARD_OUTPUT else path
                raise OutputError(f"cannot write {name}: {error.strerror}") from error

        def write(frame: Frame, result: Result) -> None:
            waiting.append((frame.number, frame.path, result))
            if len(waiting) == batch:
                flush()

        stack.callback(flush)
        yield write


def _line(number: int, path: Path | None, result: Result) -> Line:
    # A name in another encoding than UTF-8 has no exact place in a text file.
    file = {"file": path.name.encode(errors="replace").decode()} if path else {}
    return {"frame": number, **file, **result.to_dict()}


def _json_line(line: Line) -> bytes:
    return msgspec.json.encode(line) + b"\n"


def _csv_rows(line: Line) -> bytes:
    """A row for each face, or one with empty face columns when there is none."""
    if line.get("file", "").startswith(FORMULA_STARTS):
        line["file"] = f"./{line['file']}"
    text = io.StringIO()
    rows = csv.DictWriter(text, FRAME_COLUMNS + FACE_COLUMNS, extrasaction="ignore")
    for cells in [_face_cells(face, line["primary"]) for face in line["faces"]] or [{"primary": None}]:
        rows.writerow(line | cells)
    return text.getvalue().encode()


def _face_cells(face: Line, primary: int) -> Line:
    cells = face | {"primary": face["id"] == primary}
    for part in ("head", "gaze", "eyes", "viewing"):
        cells |= {f"{part}_{name}": value for name, value in (face[part] or {}).items()}
    for name in ("vector", "origin"):
        cells.update(zip((f"{name}_{axis}" for axis in "xyz"), face["gaze"][name], strict=True))
    cells.update(zip(("x0", "y0", "x1", "y1"), face["box"], strict=True))
    return cells
