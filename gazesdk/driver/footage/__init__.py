"""Keeps a still and a clip of each warning or critical alert. It needs OpenCV."""

import logging
import math
import os
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from msgspec.structs import replace

from gazesdk.arrays import Pixels
from gazesdk.driver.events import Event
from gazesdk.driver.footage.encoder import RATE
from gazesdk.driver.footage.folder import Folder
from gazesdk.driver.footage.privacy import Cabin, Occupants, blurred
from gazesdk.driver.output import Output
from gazesdk.driver.overlay import LEVEL_COLORS
from gazesdk.driver.settings import Evidence
from gazesdk.driver.state import Alert, DriverState, Level
from gazesdk.errors import GazeError
from gazesdk.io.drawing import draw_label
from gazesdk.result import Result

LOG = logging.getLogger("gazesdk")

BEFORE_SECONDS = AFTER_SECONDS = 5.0
LONGEST_ALERT_SECONDS = 30.0  # `drowsy` can last for an hour
SHARING_SECONDS = 60.0  # a later alert gets a clip of its own
CLIP_SIDE, STILL_SIDE = 640, 1920  # the longer side, at most
JPEG_QUALITY = 85
WAITING_FRAMES, WAITING_JPEGS = 2, 30 * RATE  # for a busy CPU, and for a slow disk


@dataclass
class _Clip:
    name: str
    began: float
    due: dict[str | None, float] = field(default_factory=dict)  # until when each alert is filmed, by its id


class _Shot(NamedTuple):
    timestamp: float
    image: Pixels | None
    occupants: Occupants | None  # None leaves the picture sharp
    alert: Alert | None


class EvidenceRecorder:
    """Call `update` for every frame. Leaving its `with` block finishes the clips.

    Args:
        folder: where the files go. It is made if need be.
        settings: the `[evidence]` table.
        live: never make the caller wait; a clip loses frames instead. False suits a recording.
        fail: is told, from another thread, of each file that cannot be written.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        settings: Evidence | None = None,
        live: bool = True,
        fail: Callable[[GazeError], None] = LOG.warning,
    ) -> None:
        settings = settings or Evidence()
        self._folder = Folder(Path(folder), settings.quota_mb * 2**20, live, fail)
        self._cabin = Cabin() if settings.blur_passengers else None
        self._clips: list[_Clip] = []
        self._last_seen: _Shot | None = None
        self._last_slot = -math.inf
        self._compressing = Output(f"evidence in {folder}", fail, WAITING_FRAMES if live else None)
        self._writing = Output(f"evidence in {folder}", fail, WAITING_JPEGS if live else None)
        # These belong to the thread that compresses.
        self._recent: deque[tuple[float, bytes]] = deque(maxlen=round(BEFORE_SECONDS * RATE) + 1)
        self._filming: tuple[str, ...] = ()
        self._shape: tuple[int, ...] | None = None
        self._synced_at = -math.inf

    def __enter__(self) -> "EvidenceRecorder":
        return self

    def __exit__(self, *exception: object) -> None:
        self._compressing.submit(partial(self._route, ()), droppable=False)
        self._compressing.close()
        self._writing.close()
        if not self._folder.close():
            LOG.warning("not every clip in %s is encoded yet: the next run finishes them", self._folder.path)

    def update(
        self, image: Pixels | None, result: Result | None, state: DriverState, events: Sequence[Event]
    ) -> list[Event]:
        """Gives the events back, with the names of their `still` and `clip`.

        `image` is the BGR or grey frame of the result, upright, or None without one. Another thread reads
        it, so draw only on a copy.
        """
        now = state.timestamp
        occupants = self._cabin.update(result, state) if self._cabin and result else None
        alert = state.alerts[0] if state.alerts else None
        shot = _Shot(now, None if result is None else image, occupants, alert)
        if shot.image is not None:
            self._last_seen = shot
        self._clips = [clip for clip in self._clips if now <= max(clip.due.values())]
        noted = [self._note(event, now) for event in events]
        if (slot := round(now * RATE)) != self._last_slot:
            self._last_slot = slot
            self._compressing.submit(partial(self._film, shot, tuple(clip.name for clip in self._clips)))
        return noted

    def _note(self, event: Event, now: float) -> Event:
        if event.event == "end":
            for clip in self._clips:
                if event.start_id in clip.due:
                    clip.due[event.start_id] = min(clip.due[event.start_id], now + AFTER_SECONDS)
            return event
        if event.kind.level < Level.WARNING or self._last_seen is None:
            return event
        if not self._clips or now - self._clips[-1].began > SHARING_SECONDS:
            self._clips.append(_Clip(f"{event.id}.webm", now))
        self._clips[-1].due[event.id] = now + LONGEST_ALERT_SECONDS + AFTER_SECONDS
        still, names = f"{event.id}.jpg", tuple(clip.name for clip in self._clips)
        self._compressing.submit(partial(self._photograph, self._last_seen, still), droppable=False)
        self._compressing.submit(partial(self._route, names), droppable=False)
        return replace(event, still=still, clip=names[-1])

    def _photograph(self, shot: _Shot, name: str) -> None:
        jpeg = _jpeg(self._picture(shot, STILL_SIDE))
        self._writing.submit(partial(self._folder.keep_still, name, jpeg), droppable=False)

    def _film(self, shot: _Shot, clips: tuple[str, ...]) -> None:
        self._route(clips)
        if shot.image is not None:
            picture = self._picture(shot, CLIP_SIDE)
        elif self._shape:
            picture = np.zeros(self._shape, np.uint8)  # the last picture must not pass for a live one
        else:
            return
        self._shape = picture.shape
        if shot.alert:
            draw_label(picture, shot.alert.kind.words, 6, 0, 13, LEVEL_COLORS[shot.alert.level])
        frame = shot.timestamp, _jpeg(picture)
        self._recent.append(frame)
        while self._recent[0][0] < shot.timestamp - BEFORE_SECONDS - 1 / RATE:
            self._recent.popleft()
        for clip in clips:
            self._writing.submit(partial(self._folder.keep_frames, clip, [frame]))
        if clips and shot.timestamp >= self._synced_at + 1:
            self._synced_at = shot.timestamp
            self._writing.submit(self._folder.sync)

    def _route(self, clips: tuple[str, ...]) -> None:
        """Finishes the clips that are no longer named, and begins new ones with the last few seconds."""
        for clip in self._filming:
            if clip not in clips:
                self._writing.submit(partial(self._folder.finish_clip, clip), droppable=False)
        for clip in clips:
            if clip not in self._filming:
                self._writing.submit(partial(self._folder.keep_frames, clip, list(self._recent)))
        self._filming = clips

    @staticmethod
    def _picture(shot: _Shot, side: int) -> Pixels:
        """A new array in BGR. Its sides are even, as video needs."""
        assert shot.image is not None
        height, width = shot.image.shape[:2]
        scale = min(side / max(height, width), 1)
        size = max(2 * round(width * scale / 2), 2), max(2 * round(height * scale / 2), 2)
        picture = np.asarray(cv2.resize(shot.image, size), np.uint8)
        if picture.ndim == 2:
            picture = np.asarray(cv2.cvtColor(picture, cv2.COLOR_GRAY2BGR), np.uint8)
        return picture if shot.occupants is None else blurred(picture, shot.occupants, scale)


def _jpeg(picture: Pixels) -> bytes:
    return cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()
