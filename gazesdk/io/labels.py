"""Reads label files, such as a folder's labels.csv: images, and where the person in each was looking."""

import csv
import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple, TypeVar

from gazesdk.errors import InputError
from gazesdk.files import read_lines

ANGLE_COLUMNS = ("gaze_yaw", "gaze_pitch")
HEAD_COLUMNS = ("head_yaw", "head_pitch")
SCREEN_COLUMNS = ("screen_x", "screen_y")
PERSON_COLUMNS = ("subject", "person")
RANGES = {"yaw": (-180, 180), "pitch": (-90, 90), "x": (-1, 2), "y": (-1, 2)}  # by a column's last word
LABEL_SUFFIXES = (".csv", ".tsv")
MAX_LINE = 2**16  # characters

Row = dict[str, str]
_Parsed = TypeVar("_Parsed")


class Label(NamedTuple):
    image: Path
    target: tuple[float, float]
    person: str  # empty when the file names none


def labels_file(folder: Path) -> Path:
    """`folder` may also be the CSV file itself."""
    return folder / "labels.csv" if folder.is_dir() else folder


def read_labels(folder: Path, columns: tuple[str, str] = ANGLE_COLUMNS) -> list[Label]:
    path = labels_file(folder)
    return list(read_rows(path, ("file", *columns), lambda row, _: label_of(path.parent, row, columns)))


def read_rows(path: Path, required: Sequence[str], parse: Callable[[Row, str], _Parsed]) -> Iterator[_Parsed]:
    """Calls `parse` with each row and its file and line. A ValueError in it is reported at that line."""
    first = next(filter(str.strip, read_lines(path, MAX_LINE)), "")
    # Spreadsheets that write decimal commas separate cells with semicolons.
    delimiter = max(",;\t", key=first.count)
    rows = csv.reader(read_lines(path, MAX_LINE), delimiter=delimiter, skipinitialspace=True)
    filled, count = (cells for cells in rows if any(map(str.strip, cells))), 0
    try:
        header = [name.strip().lower().replace(" ", "_") for name in next(filled, [])]
        for name in required:
            if header.count(name) != 1:
                raise ValueError(f"there must be one column named {name}, but the columns are {header}")
        spellings: dict[str, str] = {}
        for cells in filled:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(f"there are {len(cells)} cells for {len(header)} columns")
            row = dict(zip_longest(header, map(str.strip, cells[: len(header)]), fillvalue=""))
            # One person under two spellings would be trained on and held out at once.
            for name in filter(row.__contains__, PERSON_COLUMNS):
                person = " ".join(row[name].split())
                row[name] = spellings.setdefault(person.casefold(), person)
            yield parse(row, f"{path}, line {rows.line_num}")
            count += 1
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path}, line {rows.line_num}: {error}") from error
    if not count:
        raise InputError(f"{path} has no rows")


def word_lines(path: Path) -> Iterator[tuple[list[str], str]]:
    """The words of each line that has any, with its file and line."""
    for number, line in enumerate(read_lines(path, MAX_LINE), 1):
        if words := line.split():
            yield words, f"{path}, line {number}"


def label_of(folder: Path, row: Row, columns: tuple[str, str] = ANGLE_COLUMNS) -> Label:
    return Label(existing_image(folder, row.get("file", "")), pair_in(row, columns), person_in(row))


def pair_in(row: Row, columns: tuple[str, str]) -> tuple[float, float]:
    first, second = (number_in(row, name, *RANGES[name.rpartition("_")[2]]) for name in columns)
    return first, second


def person_in(row: Row) -> str:
    return next((row[name] for name in PERSON_COLUMNS if name in row), "")


def existing_image(folder: Path, name: str) -> Path:
    image = folder / name.replace("\\", "/")
    if not os.path.isfile(image):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        raise ValueError(f"there is no image {str(image)!r}")
    return image


def number_in(row: Row, name: str, low: float, high: float) -> float:
    cell = row.get(name, "")
    # A comma is a decimal one, unless it could mark thousands.
    if re.fullmatch(r"-?[1-9]\d?,\d{3}", cell) and low <= int(cell.replace(",", "")) <= high:
        raise ValueError(f"{name} {cell!r} is ambiguous: write it without a comma")
    try:
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise ValueError(f"{name} must be a number from {low} to {high}, not {cell!r}")
    return value


def index_in(row: Row, name: str, highest: int) -> int:
    """Digits only: a spreadsheet's 1,200 must not pass for 1. pandas writes 12.0 in a column with gaps."""
    digits = row.get(name, "").removesuffix(".0")
    if not (digits.isdecimal() and int(digits) <= highest):
        raise ValueError(f"{name} must be a whole number from 0 to {highest}, not {row.get(name, '')!r}")
    return int(digits)
