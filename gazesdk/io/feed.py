"""Gives the monitor results from a camera, a video or a log of `gazesdk track`. It needs OpenCV."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from gazesdk.errors import InputError, SourceError
from gazesdk.io import Frame, open_source
from gazesdk.io.replay import LOG_SUFFIXES, read_results
from gazesdk.io.sources import is_address, is_device
from gazesdk.io.watchdog import POLL_SECONDS, SILENT, Outage, Watchdog
from gazesdk.passwords import redact
from gazesdk.result import Result
from gazesdk.tracking.tracker import Tracker

MAX_OUTAGES = 3000  # in one gap of a recording; its alert then simply lasts until the next frame


class Sighting(NamedTuple):
    result: Result
    frame: Frame | None  # upright, as the result is; None in a replay


class Feed:
    """Iterate over it once. `stack` frees the source."""

    def __init__(
        self,
        stack: ExitStack,
        source: str | Sequence[str],
        make_tracker: Callable[[], Tracker],
        **reading: Any,
    ) -> None:
        """`source` and `reading` are as for `open_source`."""
        self.is_replay, self.live = False, False
        self.files: list[Path] = []
        self.frame_count: int | None = None
        self.rate: float | None = None
        if isinstance(source, str) and not is_address(source) and Path(source).suffix.lower() in LOG_SUFFIXES:
            if reading:
                raise InputError(
                    f"{source} holds no pictures, so the options for reading them cannot be used"
                )
            self.is_replay, self.name, self.files = True, source, [Path(source)]
            self._sightings: Iterator[Sighting | Outage] = (
                Sighting(r, None) for r in read_results(Path(source))
            )
            return
        tracker, open_it = make_tracker(), partial(open_source, source, **reading)
        frames: Iterable[Frame | Outage]
        try:
            opened = open_it()
        except SourceError as error:
            # Nobody reads a service's errors. Its missing camera must be an alert, as it is later on.
            if not ("NOTIFY_SOCKET" in os.environ and isinstance(source, str) and is_device(source)):
                raise
            logging.getLogger("gazesdk").warning("gazesdk: %s; waiting for it", error)
            self.name, self.live = redact(source), True
            frames = stack.enter_context(Watchdog(None, open_it))
        else:
            self.name, self.files, self.live = opened.name, list(opened.files), opened.live
            self.frame_count, self.rate = opened.frame_count, opened.frames_per_second
            frames = (
                stack.enter_context(Watchdog(opened, open_it)) if self.live else stack.enter_context(opened)
            )
        self._sightings = (
            frame if isinstance(frame, Outage) else _sighting(tracker, frame) for frame in frames
        )

    def __iter__(self) -> Iterator[Sighting | Outage]:
        last = None
        for sighting in self._sightings:
            if isinstance(sighting, Sighting) and not self.live:
                now = sighting.result.timestamp
                if now is None:
                    raise SourceError(
                        f"{self.name} has no timestamps: the monitor needs a video or a camera, or --fps "
                        "for a bare stream or a folder of frames"
                    )
                # A hole in a recording is an outage, as it was when it was made.
                missed = 0 if last is None else min(int((now - last) / POLL_SECONDS), MAX_OUTAGES)
                for count in range(1, missed):
                    yield Outage((last or 0.0) + count * POLL_SECONDS, SILENT)
                last = now
            yield sighting


def _sighting(tracker: Tracker, frame: Frame) -> Sighting:
    result = tracker.infer(frame.image, frame.timestamp)
    return Sighting(result, frame._replace(image=tracker.frame_format.upright(frame.image)))
