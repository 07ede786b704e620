"""Measures the time of `DriverMonitor.update`, and its memory over a long simulated drive.

python benchmarks/monitor_speed.py

It fails if the time is over its target.
"""

import gc
import sys
import time
from collections.abc import Iterator

import msgspec
import typer

import gazesdk
from gazesdk.cli.demo import DRIVE
from gazesdk.io import open_source

TARGET_MICROSECONDS = 50


def looped(results: list[gazesdk.Result], rate: float, start: float, end: float) -> Iterator[gazesdk.Result]:
    """The results over and over, with new timestamps."""
    length = results[-1].timestamp or 1.0
    for frame in range(round(start * rate), round(end * rate)):
        shown = results[int(frame / rate % length / length * len(results))]
        yield msgspec.structs.replace(shown, timestamp=frame / rate)


def blocks_after_each_hour(results: list[gazesdk.Result], hours: int, rate: float) -> list[int]:
    monitor, blocks = gazesdk.DriverMonitor(), []
    for hour in range(hours):
        for result in looped(results, rate, 3600 * hour, 3600 * (hour + 1)):
            monitor.update(result, 80.0)
        gc.collect()
        blocks.append(sys.getallocatedblocks())
    return blocks


def main(hours: int = 8, rate: float = 30) -> None:
    """Loops the demo's drive, which raises alerts in every pass."""
    tracker = gazesdk.Tracker()
    with open_source(DRIVE) as frames:
        results = [tracker.infer(frame.image, frame.timestamp) for frame in frames]
    started = time.process_time()
    blocks = blocks_after_each_hour(results, hours, rate)
    each = (time.process_time() - started) / (hours * 3600 * rate)
    print(f"update: {each * 1e6:.1f} µs of CPU time, the mean of {hours} h at {rate:g} frames a second")
    print("Python's allocated blocks after each hour, against the first:", *(n - blocks[0] for n in blocks))
    if each * 1e6 >= TARGET_MICROSECONDS:
        sys.exit(f"update is over its target of {TARGET_MICROSECONDS} µs")


if __name__ == "__main__":
    typer.run(main)
