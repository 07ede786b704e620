"""The vehicle's speed during a recording: a constant, or a CSV file of time and speed."""

import os
from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path

from gazesdk import checks
from gazesdk.io.labels import Row, number_in, read_rows
from gazesdk.io.replay import MAX_SECONDS

MAX_KMH = 500
TIME_COLUMNS, SPEED_COLUMNS = ("time", "timestamp", "seconds"), ("speed", "speed_kmh")


@dataclass(frozen=True)
class RecordedSpeed:
    """Each speed holds from its time until the next. It is unknown before the first."""

    times: tuple[float, ...] = ()
    speeds: tuple[float | None, ...] = ()
    file: Path | None = None

    def at(self, timestamp: float) -> float | None:
        """In km/h, for `DriverMonitor.update`."""
        index = bisect_right(self.times, timestamp)
        return self.speeds[index - 1] if index else None

    def slowest(self, start: float, end: float) -> float:
        """Between two times. Unknown counts as fast."""
        first, last = bisect_right(self.times, start), bisect_right(self.times, end)
        return min(
            (abs(speed) for speed in self.speeds[max(first - 1, 0) : last] if speed is not None),
            default=MAX_KMH,
        )


def read_speed(given: float | str | os.PathLike[str] | None, folder: Path = Path()) -> RecordedSpeed:
    """`given` is km/h, as a number or as text, or a CSV's path from `folder`. None is unknown throughout."""
    if given is None:
        return RecordedSpeed()
    if isinstance(given, str | os.PathLike):
        try:
            given = float(os.fspath(given))
        except ValueError:
            return _read_table(folder / str(given))
    return RecordedSpeed((-MAX_SECONDS,), (checks.number(given, "the speed in km/h", -MAX_KMH, MAX_KMH),))


def _read_table(path: Path) -> RecordedSpeed:
    times: list[float] = []

    def parse(row: Row, _: str) -> float | None:
        time = number_in(row, _column(row, TIME_COLUMNS), -int(MAX_SECONDS), int(MAX_SECONDS))
        if times and time < times[-1]:
            raise ValueError(f"the time goes back from {times[-1]:g} to {time:g}")
        times.append(time)
        column = _column(row, SPEED_COLUMNS)
        return number_in(row, column, -MAX_KMH, MAX_KMH) if row[column] else None

    speeds = tuple(read_rows(path, (), parse))
    return RecordedSpeed(tuple(times), speeds, path)


def _column(row: Row, names: tuple[str, ...]) -> str:
    found = [name for name in names if name in row]
    if len(found) != 1:
        raise ValueError(f"there must be one value under {' or '.join(names)}, but the row has {list(row)}")
    return found[0]
