"""What an export measured."""

from pathlib import Path
from typing import NamedTuple

from rich import box
from rich.table import Table

from gazesdk.engines.record import Record


class Row(NamedTuple):
    name: str
    size: int  # bytes
    milliseconds: float  # CPU time for one crop
    mean_error: float  # degrees from the original
    worst_error: float


class Report(NamedTuple):
    path: Path
    record: Record
    rows: list[Row]  # the original, the float graph, and any reduced one; the last is what was written
    tested_on: str
    reduced_layers: list[str]
    float_layers: list[str]


def table_of(rows: list[Row]) -> Table:
    table = Table("Model", box=box.SIMPLE_HEAD, show_edge=False)
    for heading in ("Size", "CPU time", "Mean difference", "Worst"):
        table.add_column(heading, justify="right")
    for index, row in enumerate(rows):
        errors = [f"{error:.3f}°" if index else "" for error in (row.mean_error, row.worst_error)]
        table.add_row(row.name, f"{row.size / 1e6:.1f} MB", f"{row.milliseconds:.2f} ms", *errors)
    return table
