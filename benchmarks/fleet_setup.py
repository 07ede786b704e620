"""What `gazesdk setup` says of recordings, as they are and with each fault added.

python benchmarks/fleet_setup.py CLIP...
"""

import argparse
from collections.abc import Callable
from functools import cache
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np

import gazesdk
from gazesdk.arrays import Pixels
from gazesdk.driver import Settings
from gazesdk.driver.setup.cab import examine
from gazesdk.driver.setup.mounting import Verdict
from gazesdk.driver.setup.survey import Survey
from gazesdk.io import open_source
from gazesdk.io.feed import Sighting


def shrunk(image: Pixels) -> Pixels:
    """As from six times as far."""
    small = cv2.resize(image, None, fx=1 / 6, fy=1 / 6, interpolation=cv2.INTER_AREA)
    frame, (height, width) = np.full_like(image, 90), small.shape[:2]
    frame[2 * height : 3 * height, 3 * width : 4 * width] = small
    return frame


# Each with the check that must fail.
FAULTS: dict[str, Callable[[Pixels], Pixels]] = {
    "none": lambda image: image,
    "light": lambda image: image // 5,
    "face size": shrunk,
    "focus": lambda image: np.asarray(cv2.stackBlur(image, (25, 25)), np.uint8),  # a sigma of 5 pixels
    "which way up": lambda image: image[::-1, ::-1],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    parser.add_argument("--seconds", type=float, default=5)
    given = parser.parse_args()
    finder, tracker, right = cache(gazesdk.Tracker), gazesdk.Tracker(), dict.fromkeys(FAULTS, 0)
    for clip in given.clips:
        with open_source(clip) as source:
            frames = list(takewhile(lambda frame: (frame.timestamp or 0) < given.seconds, source))
        line = f"{clip.name:32}"
        for fault, spoil in FAULTS.items():
            tracker.reset()
            spoilt = (frame._replace(image=spoil(frame.image)) for frame in frames)
            seen = (Sighting(tracker.infer(frame.image, frame.timestamp), frame) for frame in spoilt)
            _, checks = examine(Survey.take(seen, given.seconds), Settings(), finder, 0)
            failed = [check.name for check in checks if check.verdict is Verdict.FAIL]
            right[fault] += fault in failed or (fault == "none" and not failed)
            line += f" | {', '.join(failed) or 'pass'}"
        print(line, flush=True)
    print(f"of {len(given.clips)}, right for each fault: {right}")


if __name__ == "__main__":
    main()
