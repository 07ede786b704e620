"""Labels that name frames of a video, by number or by time."""

import math
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from gazesdk.arrays import Pixels, Vector
from gazesdk.errors import InputError
from gazesdk.io.labels import Row, index_in, number_in
from gazesdk.io.sources import open_source

MAX_MISS = 0.5  # seconds from a label's time to the nearest frame


class Timelines:
    """Reads each video once, for its frames' times."""

    def __init__(self) -> None:
        self._times: dict[Path, Vector] = {}

    def frames_in(self, video: Path, row: Row) -> range:
        """Those that the row labels: all from `start` to `end`, the nearest to `time`, or one `frame`."""
        if not any(map(row.get, ("start", "end", "time", "frame"))):
            raise ValueError(f"{video.name} is no image: for a video, give start and end, time or frame")
        if video not in self._times:
            with open_source(video) as frames:
                self._times[video] = np.array([frame.timestamp for frame in frames], np.float64)
        times = self._times[video]
        if row.get("start") or row.get("end"):
            start, end = (number_in(row, name, 0, math.inf) for name in ("start", "end"))
            if not (chosen := range(*np.searchsorted(times, [start, end]).tolist())):
                raise ValueError(f"{video.name} has no frame from {start:g} to {end:g} s")
            return chosen
        if row.get("time"):
            misses = np.abs(times - number_in(row, "time", 0, math.inf))
            if not misses.min() <= MAX_MISS:
                raise ValueError(
                    f"{video.name} has no frame at {row['time']} s: it ends at {times[-1]:.1f} s"
                )
            number = int(misses.argmin())
        else:
            number = index_in(row, "frame", len(times) - 1)
        return range(number, number + 1)


def read_frames(video: str, numbers: Iterable[int]) -> Iterator[Pixels]:
    """One pass serves numbers that do not fall."""
    with ExitStack() as stack:
        frame = None
        for number in numbers:
            if frame is None or number < frame.number:
                stack.close()
                frames = iter(stack.enter_context(open_source(Path(video))))
                frame = next(frames, None)
            while frame and frame.number < number:
                frame = next(frames, None)
            if frame is None:
                raise InputError(f"{video} has no frame {number}")
            yield frame.image
