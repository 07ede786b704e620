"""Decides which costly work a frame gets: keyframes, re-detections and searches, each in its turn."""

import itertools
import math
from collections.abc import Sequence
from operator import attrgetter

from gazesdk import _core
from gazesdk.arrays import Box
from gazesdk.face.boxes import centre, holds
from gazesdk.face.eyes import MIN_STATE_DISTANCE
from gazesdk.face.following import WIDE
from gazesdk.face.hands import surroundings
from gazesdk.face.heads import head_box
from gazesdk.face.location import Aspect
from gazesdk.face.measuring import Instant
from gazesdk.face.thumbnails import correlation
from gazesdk.tracking.association import Found
from gazesdk.tracking.change import has_changed, overview
from gazesdk.tracking.config import Config
from gazesdk.tracking.detectors import FAR_WORK, Tile
from gazesdk.tracking.track import Track

EPSILON = 1e-6  # thirty steps of a thirtieth must make a second


class Scheduler:
    """A budget that is not spent is not saved, so no frame pays for many."""

    def __init__(self, config: Config, tiles: list[Tile]) -> None:
        self._config, self._tiles, self._turns = config, tiles, itertools.count()
        sweep = sum(tile.work for tile in tiles) / config.sweep_seconds
        self._work_per_second = min(max(config.work_per_second, sweep), config.max_work_per_second)
        self._keyframes = self._work = 0.0  # what may still be spent; less than zero is a debt
        self._now = self._before = -math.inf
        self._tracks, self._in_full = 0, False
        self._idle_until = -math.inf  # no tile falls due before then, while the same faces are in view

    def start_frame(self, now: float, tracks: int) -> float:
        """Returns the seconds since the last frame."""
        config, seconds = self._config, now - self._now if self._now > -math.inf else 0.0
        self._now, self._before, self._tracks = now, self._now, tracks
        left = 1 - config.budget_per_face * tracks
        work = seconds * self._work_per_second * (left if left > config.least_budget else config.least_budget)
        keyframes = seconds * config.keyframes_per_second * tracks
        self._work = self._work + work if self._work < 0 else work
        self._keyframes = self._keyframes + keyframes if self._keyframes < 0 else keyframes
        return seconds

    def routine_keyframes(self, tracks: Sequence[Track]) -> list[Track]:
        due = []
        for track in tracks:
            if self._is_due(track, self._now - track.examined + EPSILON):
                due.append(track)
        chosen = self._longest_waiting(due, math.ceil(self._keyframes - EPSILON)) if due else due
        self._keyframes -= len(chosen)
        return chosen

    def urgent_keyframes(self, tracks: Sequence[Track]) -> list[Track]:
        return self._longest_waiting(tracks, math.ceil(self._config.urgent_share * self._tracks))

    def redetections(
        self, missing: Sequence[Track], keyframes: Sequence[Track], in_view: bool
    ) -> list[Track]:
        """Those whose keyframe has just failed, and some of the others."""
        since = self._now - (self._config.retry_seconds if in_view else 0)
        waiting = [
            track
            for track in missing
            if track not in keyframes and (track.measurement or track.examined <= since)
        ]
        return [track for track in missing if track in keyframes] + self.urgent_keyframes(waiting)

    def is_idle(self, alike: float) -> bool:
        """Whether `searches` would choose nothing, if nobody is missing."""
        self._in_full = False
        return alike >= self._config.same_scene and self._now + EPSILON < self._idle_until

    def wake(self) -> None:
        """For a frame in which someone may have come or gone."""
        self._idle_until = -math.inf

    def searches(
        self, at: Instant, found: Found, has_room: bool, is_busy: bool, was_lost: bool, alike: float
    ) -> list[Tile]:
        """All tiles for a new picture, or for news that the budget bears. Otherwise those that are due."""
        config = self._config
        is_new = alike < config.related_scene if config.min_face else not found
        self._in_full = self._before == -math.inf or (at.timestamp is None and is_new)
        news = was_lost or alike < (config.same_scene if has_room else config.related_scene)
        usual = config.room_seconds if found else config.empty_seconds
        waits = dict.fromkeys(self._tiles, usual if has_room else config.full_seconds)
        waits[self._tiles[0]] = usual
        if self._in_full or (news and not config.min_face and self._work >= -config.max_debt):
            chosen = self._tiles
            for tile in chosen:
                self._take_turn(tile)
        else:
            # A search that falls due with a keyframe waits one frame, so that no frame bears both.
            time = (self._before if is_busy else self._now) + EPSILON
            chosen = self._routine(at.frame, [t for t, wait in waits.items() if time >= t.turn + wait], found)
        for tile in chosen:
            tile.skips, tile.picture = 0, overview(at.frame, tile.window.box)
        if self._in_full:
            self.forgive()
        if found:
            self._idle_until = min(tile.turn + wait for tile, wait in waits.items())
        return chosen

    def wants_hands(self, frame: _core.Frame, track: Track) -> bool:
        config, hands, now = self._config, track.hands, self._now + EPSILON
        landmarks = track.face.location.landmarks
        if (
            now < track.surroundings_checked + config.hand_seconds
            or landmarks.eye_distance < MIN_STATE_DISTANCE
        ):
            return False
        track.surroundings_checked = self._now
        before, is_expected = hands.surroundings, hands.is_expected(now)
        alike = (
            -1 if before is None else correlation(surroundings(frame, head_box(landmarks.keypoints)), before)
        )
        return any(
            alike < least and (is_expected or now >= hands.time + seconds)
            for least, seconds in config.hand_turns
        )

    def persons(self, boxes: Sequence[Box]) -> Sequence[Box]:
        """Of a detector's boxes in which no head is known, one a frame."""
        return boxes if self._in_full or not boxes else [boxes[next(self._turns) % len(boxes)]]

    def forgive(self) -> None:
        """For a search that was worth its cost."""
        self._work = max(self._work, -FAR_WORK)

    def _is_due(self, track: Track, waited: float) -> bool:
        config, location, before = self._config, track.face.location, track.examined_anchor
        # A keyframe shows nothing new in an unchanged picture, or of a head that is turned away.
        if (
            waited < config.early_seconds
            or location.anchor is before
            or (location.aspect is Aspect.HEAD and not location.may_show_face)
        ):
            return False
        if location.doubted:
            return waited >= config.doubted_seconds
        if location.landmarks.mouth >= WIDE:
            return waited >= config.steady_seconds
        if not location.calm or waited >= config.steady_seconds or before is None:
            return True
        return (
            waited >= config.calm_seconds
            and correlation(location.anchor.thumbnail, before.thumbnail) < config.steady_face
        )

    def _routine(self, frame: _core.Frame, due: list[Tile], found: Found) -> list[Tile]:
        """Those that have waited longest, less those in which nothing has changed."""
        chosen = []
        for tile in sorted(due, key=attrgetter("turn"))[: self._config.tiles_per_frame]:
            if self._work <= 0:
                break
            self._take_turn(tile)  # also if it is skipped, or the other tiles would spend the saving
            if tile.skips >= self._config.max_skips or _has_changed(frame, tile, found):
                chosen.append(tile)
            else:
                tile.skips += 1
        return chosen

    def _take_turn(self, tile: Tile) -> None:
        tile.turn, self._work = self._now, self._work - tile.work

    def _longest_waiting(self, tracks: Sequence[Track], count: int) -> list[Track]:
        """They go to the back of the queue."""
        chosen = sorted(tracks, key=attrgetter("examined"))[: max(count, 0)]
        for track in chosen:
            track.examined = self._now
        return chosen


def _has_changed(frame: _core.Frame, tile: Tile, found: Found) -> bool:
    """Since its last search, apart from the heads that are followed."""
    window = tile.window.box
    heads = (one.anchor.head_box for one in found.values() if holds(window, centre(one.landmarks.box)))
    return tile.picture is None or has_changed(tile.picture, frame, window, heads)
