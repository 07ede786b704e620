"""Reads a folder's labels.csv: images, and where the person in each was looking."""

import csv
import io
import math
from pathlib import Path
from typing import NamedTuple

from gazesdk.errors import InputError
from gazesdk.files import read_text

ANGLE_COLUMNS = ("gaze_yaw", "gaze_pitch")
SCREEN_COLUMNS = ("screen_x", "screen_y")
PERSON_COLUMNS = ("subject", "person")
RANGES = {"gaze_yaw": (-180, 180), "gaze_pitch": (-90, 90), "screen_x": (-1, 2), "screen_y": (-1, 2)}


class Label(NamedTuple):
    image: Path
    target: tuple[float, float]
    person: str  # empty when the file names none


def labels_file(folder: Path) -> Path:
    """`folder` may also be the CSV file itself."""
    return folder / "labels.csv" if folder.is_dir() else folder


def read_labels(folder: Path, columns: tuple[str, str] = ANGLE_COLUMNS) -> list[Label]:
    path = labels_file(folder)
    text = read_text(path).lstrip()
    # Spreadsheets that write decimal commas separate cells with semicolons.
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    labels = []
    try:
        header = [name.strip().lower().replace(" ", "_") for name in next(rows, [])]
        for name in ("file", *columns):
            if header.count(name) != 1:
                raise ValueError(f"there must be one column named {name}, but the columns are {header}")
        for cells in rows:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(f"there are {len(cells)} cells for {len(header)} columns")
            if any(map(str.strip, cells)):
                labels.append(
                    _label(path.parent, dict(zip(header, map(str.strip, cells), strict=False)), columns)
                )
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}") from error
    if not labels:
        raise InputError(f"{path} has no rows")
    return labels


def _label(folder: Path, row: dict[str, str], columns: tuple[str, str]) -> Label:
    image = folder / row.get("file", "").replace("\\", "/")
    if not image.is_file():
        raise ValueError(f"there is no image {image}")
    first, second = (_number(name, row.get(name, "")) for name in columns)
    return Label(image, (first, second), next((row[name] for name in PERSON_COLUMNS if name in row), ""))


def _number(name: str, cell: str) -> float:
    try:
        # No value here reaches the thousands, so a comma can only be a decimal one.
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    low, high = RANGES[name]
    if not low <= value <= high:
        raise ValueError(f"{name} must be a number from {low} to {high}, not {cell!r}")
    return value
