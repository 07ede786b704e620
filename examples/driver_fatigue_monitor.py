"""A driver-fatigue monitor to copy and change.

python examples/driver_fatigue_monitor.py 0 --driver-side image_right
python examples/driver_fatigue_monitor.py drive.mp4
"""

import argparse
import sys
from contextlib import suppress

import gazesdk
from gazesdk.driver.events import Event, Events
from gazesdk.io import open_source
from gazesdk.io.watchdog import Outage, Watchdog


def act_on(event: Event) -> None:
    """Drive your buzzer, seat or display from here. Decide by `kind` and `cause`; `reason` is for people."""
    print(
        f"{event.timestamp:8.1f} s  {event.event:<5}  {event.kind} ({event.level}): {event.reason}",
        flush=True,
    )


def watch(address: str, driver_side: str | None) -> None:
    tracker, monitor = gazesdk.Tracker(hands=True), gazesdk.DriverMonitor(driver_side)
    source = open_source(address)
    events = Events(live=source.live)
    # The watchdog reopens a camera that drops out or freezes, and reports the time without a picture.
    with Watchdog(source, lambda: open_source(address)) if source.live else source as frames:
        for frame in frames:
            if isinstance(frame, Outage):
                state = monitor.update(
                    None, timestamp=frame.timestamp, problem=frame.problem, cause=frame.cause
                )
            else:
                # Pass the vehicle's speed if you have it. Unknown counts as driving.
                state = monitor.update(tracker.infer(frame.image, frame.timestamp), speed_kmh=None)
            for event in events.update(state):
                act_on(event)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Warn of a sleepy or distracted driver.")
    parser.add_argument("source", nargs="?", default="0", help="a camera index, a stream address or a video")
    parser.add_argument("--driver-side", help="image_left, image_right or centre")
    arguments = parser.parse_args()
    try:
        with suppress(KeyboardInterrupt):
            watch(arguments.source, arguments.driver_side)
    except gazesdk.GazeError as error:
        sys.exit(str(error))
