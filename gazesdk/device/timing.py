"""Measures a tracker's time per stage and its memory."""

import resource
import sys
import time
from collections.abc import Callable, Iterable
from itertools import islice

import msgspec
import numpy as np

from gazesdk.engines.stopwatch import stopwatch
from gazesdk.errors import SourceError
from gazesdk.io.source import Frame
from gazesdk.tracking.tracker import Tracker

REST, WHOLE = "the rest", "whole frame"
CAMERA_RATE = 30


class Stage(msgspec.Struct, frozen=True):
    frames: int  # those in which it ran; the percentiles are of these
    mean_ms: float  # over all frames, so that the stages add up to the whole
    p50_ms: float
    p95_ms: float
    p99_ms: float
    max_ms: float


class Timings(msgspec.Struct, frozen=True):
    frame_size: tuple[int, int]
    frames: int
    frames_with_face: int
    frames_per_second: float  # of `infer` alone
    load_seconds: float
    loaded_memory_mb: float  # the whole process's peak, once the networks are loaded
    peak_memory_mb: float
    stages: dict[str, Stage]
    paced: Stage | None = None  # CPU time of whole frames that come at a camera's pace


def measure(
    make_tracker: Callable[[], Tracker], frames: Iterable[Frame], count: int, stills: bool
) -> Timings:
    """Times up to `count` frames by the wall clock, which also sees a GPU. Decoding is left out."""
    rows: list[dict[str, float]] = []
    with_face = 0
    with stopwatch() as spent:
        started = time.perf_counter()
        tracker = make_tracker()
        load_seconds, loaded_memory = time.perf_counter() - started, _peak_megabytes()
        for frame in islice(frames, count):
            if not rows:
                tracker.infer(frame.image)  # a network's first run sets up its buffers
            if stills or not rows:
                tracker.reset()
            spent.clear()
            started = time.perf_counter()
            result = tracker.infer(frame.image, frame.timestamp)
            whole = time.perf_counter() - started
            rows.append(spent | {REST: whole - sum(spent.values()), WHOLE: whole})
            with_face += bool(result.faces)
    if not rows:
        raise SourceError("the source holds no frames")
    names = [*sorted({name for row in rows for name in row} - {REST, WHOLE}), REST, WHOLE]
    stages = {name: _stage([row[name] for row in rows if name in row], len(rows)) for name in names}
    rate = round(1000 / stages[WHOLE].mean_ms, 1)
    loading = round(load_seconds, 3), loaded_memory
    return Timings(result.frame_size, len(rows), with_face, rate, *loading, _peak_megabytes(), stages)


def measure_paced(tracker: Tracker, frames: Iterable[Frame], count: int, stills: bool) -> Stage | None:
    """The CPU time that a device's power follows. Between a camera's frames, the caches go cold."""
    seconds: list[float] = []
    due = 0.0
    for frame in islice(frames, count):
        if stills:
            tracker.reset()
        time.sleep(max(due - time.monotonic(), 0))
        due, started = time.monotonic() + 1 / CAMERA_RATE, time.process_time()
        tracker.infer(frame.image, frame.timestamp)
        seconds.append(time.process_time() - started)
    return _stage(seconds, len(seconds)) if seconds else None


def _stage(seconds: list[float], frames: int) -> Stage:
    figures = sum(seconds) / frames, *np.percentile(seconds, [50, 95, 99, 100])
    return Stage(len(seconds), *(round(1000 * float(figure), 4) for figure in figures))


def _peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6, 1)
