"""Reads an events.csv: the recordings, and what happens in each."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gazesdk.io.labels import Row, number_in, read_rows
from gazesdk.io.replay import MAX_SECONDS

EVENTS = ("eyes_closed", "away", "yawn", "phone", "unseen", "ignore")
PER_RECORDING = ("driver_side", "speed")  # optional columns


class Label(NamedTuple):
    start: float
    end: float
    event: str
    line: str  # its file and line, for messages

    @property
    def seconds(self) -> float:
        return self.end - self.start


@dataclass
class Recording:
    name: str  # as the file gives it
    path: Path
    labels: list[Label] = field(default_factory=list)  # in order of time
    options: dict[str, tuple[str, str]] = field(default_factory=dict)  # by column: the cell, and its line


def read_recordings(path: Path) -> list[Recording]:
    """Files are found from the folder of `path`."""
    recordings: dict[Path, Recording] = {}

    def parse(row: Row, line: str) -> None:
        source = path.parent / row["file"].replace("\\", "/")
        if not row["file"] or not os.path.exists(source):  # noqa: PTH110 - Path.exists raises on a long name
            raise ValueError(f"there is no recording {str(source)!r}" if row["file"] else "file is empty")
        recording = recordings.setdefault(source.resolve(), Recording(row["file"], source.resolve()))
        for column in PER_RECORDING:
            if cell := row.get(column):
                earlier, _ = recording.options.setdefault(column, (cell, line))
                if earlier.lower() != cell.lower():
                    raise ValueError(f"{column} is {cell!r} here, but {earlier!r} above for the same file")
        if label := _label_in(row, line):
            recording.labels.append(label)

    for _ in read_rows(path, ("file", "event", "start", "end"), parse):
        pass
    for recording in recordings.values():
        recording.labels = _merged(recording.labels)
    return list(recordings.values())


def _label_in(row: Row, line: str) -> Label | None:
    event = "_".join(row["event"].lower().split())
    if not event and not row["start"] and not row["end"]:
        return None
    if event not in EVENTS:
        raise ValueError(f"event must be one of {', '.join(EVENTS)}, or empty with no times, not {event!r}")
    start, end = (number_in(row, name, 0, int(MAX_SECONDS)) for name in ("start", "end"))
    if end <= start:
        raise ValueError(f"end ({end:g}) must be after start ({start:g})")
    return Label(start, end, event, line)


def _merged(labels: list[Label]) -> list[Label]:
    """Rows of one event that touch or overlap are one event."""
    by_event: dict[str, list[Label]] = {}
    for label in sorted(labels):
        same = by_event.setdefault(label.event, [])
        if same and label.start <= same[-1].end:
            same[-1] = same[-1]._replace(end=max(same[-1].end, label.end))
        else:
            same.append(label)
    return sorted(label for same in by_event.values() for label in same)
