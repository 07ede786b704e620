"""Follows everyone in a stream and keeps their ids. `MultiTracker.update` is the path of a frame."""

import math
from collections.abc import Sequence

from msgspec import Struct

from gazesdk.arrays import Box, Transform
from gazesdk.engines.loading import Loader
from gazesdk.engines.network import Network
from gazesdk.face.boxes import area, centre, holds, pair_up
from gazesdk.face.eyes import EyeReader
from gazesdk.face.gaze_engines import gaze_engine
from gazesdk.face.hands import HandReader
from gazesdk.face.locating import Locator
from gazesdk.face.location import Aspect
from gazesdk.face.measuring import FaceState, Instant, Measurement, Measurer
from gazesdk.tracking.association import Associator, Found, boxes_of, one_for_each_face
from gazesdk.tracking.config import Config
from gazesdk.tracking.detectors import Detectors, Proposal, Tile
from gazesdk.tracking.prediction import Predictor
from gazesdk.tracking.scheduler import Scheduler
from gazesdk.tracking.track import State, Track, seniority


class _Seen(Struct):
    """What is known of the tracks in one frame, before any detector has run."""

    found: Found
    faceless: Found  # heads that face this way yet gave no face; they count unless a detector finds one
    measured: dict[FaceState, Measurement]
    missing: list[Track]
    keyframes: list[Track]


class MultiTracker:
    def __init__(self, config: Config, loader: Loader, engine: Network | None = None) -> None:
        """`engine` is a user's gaze engine. `reset` must come before the first frame."""
        self._config, self._detectors = config, Detectors(loader, config)
        own_eyes, engine = (engine, None) if engine and engine.record.replaces_bundled else (None, engine)
        eyes = EyeReader(own_eyes or loader.bundled("eyes", "gaze"))
        self._locator = Locator(loader, eyes, config.min_confidence)
        self._measurer = Measurer(self._locator, eyes, gaze_engine(engine) if engine else None)
        self._associator = Associator(config, self._locator, eyes)
        self._hands = HandReader(loader) if config.hands else None

    def reset(self, width: int, height: int) -> None:
        """Forgets every track, and prepares for frames of this size."""
        self.visible: list[Track] = []
        self.primary: Track | None = None
        self.skipped = 0
        self._lost: list[Track] = []
        self._left_out: dict[Box, Tile | None] = {}  # faces with no room, and the tile that last saw each
        self._predictor = Predictor(self._config, self._locator, width, height)
        self._scheduler = Scheduler(self._config, self._detectors.tiles(width, height))

    def update(self, at: Instant, turn: Transform | None = None, persons: Sequence[Box] = ()) -> None:
        """`turn` is the gimbal's, and `persons` are an object detector's boxes."""
        alike = self._predict(at, turn)
        seen = self._measure(at, alike)
        regions, tiles = self._schedule(at, seen, alike)
        if not (seen.missing or seen.keyframes or self._lost or tiles or persons or self.skipped):
            self._update_visible(at, self.visible, seen.measured)  # most frames: everyone was followed
            return
        proposals = self._detect(at, seen, regions, tiles, persons)
        left_out = self._associate(at, seen, proposals)
        left_out += self._update(at, seen.found, seen.measured)
        self._count_skipped(tiles, left_out)

    def update_with_boxes(self, at: Instant, boxes: Sequence[Box]) -> None:
        """The caller's faces, in the caller's order, in place of any search."""
        self._predict(at, None)
        config, found = self._config, {}
        owners = pair_up(boxes, ((track.box, track) for track in self.visible + self._lost), config.reach)
        claims = [
            seniority(owners[i]) if i in owners else (math.inf, -area(box)) for i, box in enumerate(boxes)
        ]
        for index in sorted(sorted(range(len(boxes)), key=claims.__getitem__)[: config.max_faces]):
            if location := self._locator.acquire(at.frame, at.lens, boxes[index], 0.0):
                track = self._associator.track_for(location, owners.get(index), State.CONFIRMED, 0, at.now)
                found[track], track.face.given = location, boxes[index]
        self._update(at, found, {})
        self.visible, self.skipped = list(found), max(len(boxes) - config.max_faces, 0)
        self._left_out.clear()

    def _predict(self, at: Instant, turn: Transform | None) -> float:
        """Returns how alike this frame and the last are."""
        if self._lost:
            for track in self._lost:
                track.lose(at.now, self._config.memory_seconds)
            self._lost = [track for track in self._lost if track.state is not State.REMOVED]
        tracks = self.visible + self._lost
        alike = self._predictor.predict(at, tracks, self._scheduler.start_frame(at.now, len(tracks)), turn)
        for track in tracks:
            track.face.given = None
            track.after_cut |= alike < self._config.related_scene
        return alike

    def _measure(self, at: Instant, alike: float) -> _Seen:
        """With the small networks, or by a keyframe for those who are due one or cannot be followed."""
        config, scheduler, holds_up = self._config, self._scheduler, self._associator.holds_up
        followed = self.visible
        if self._lost:
            followed = followed + [track for track in self._lost if track.match >= config.same_face]
        keyframes = scheduler.routine_keyframes(self.visible) if alike >= config.same_scene else followed
        measured = self._measurer.measure(at, [track.face for track in followed if track not in keyframes])
        found, faceless, unsure = Found(), Found(), []
        for track in followed:
            if measurement := measured.get(track.face):
                if holds_up(track, measurement.location):
                    found[track] = measurement.location
            elif track.measurement and track not in keyframes:
                unsure.append(track)
        if unsure:
            keyframes = keyframes + scheduler.urgent_keyframes(unsure)
            for track in unsure:  # until its turn, each moves with its template
                moved = track.face.location
                if track not in keyframes and track.match >= config.matched and holds_up(track, moved):
                    found[track] = moved
        for track in keyframes:
            location = self._locator.keyframe(at.frame, at.lens, track.face.location)
            if location and self._associator.is_same(track, location) and holds_up(track, location):
                stays = location.aspect is Aspect.HEAD and track.state is not State.CONFIRMED
                track.examine(location, State.TENTATIVE if stays else State.CONFIRMED, at.now)
                (faceless if location.may_show_face else found)[track] = location
        if len(found) > 1:
            found = one_for_each_face(found)
        known = self.visible + self._lost
        missing = [track for track in known if track not in found] if len(found) < len(known) else []
        return _Seen(found, faceless, measured, missing, keyframes)

    def _schedule(self, at: Instant, seen: _Seen, alike: float) -> tuple[list[Track], list[Tile]]:
        """The tracks to detect again, and the tiles to search."""
        found, faceless, missing, keyframes = seen.found, seen.faceless, seen.missing, seen.keyframes
        if not missing and self._scheduler.is_idle(alike):
            return [], []
        everyone = found | faceless
        regions = self._scheduler.redetections(missing, keyframes, bool(found)) if missing else []
        was_lost = any(t.measurement and t not in faceless and not t.face.location.doubted for t in missing)
        has_room = self._associator.has_room(everyone)
        return regions, self._scheduler.searches(at, everyone, has_room, bool(keyframes), was_lost, alike)

    def _detect(
        self, at: Instant, seen: _Seen, regions: list[Track], tiles: list[Tile], persons: Sequence[Box]
    ) -> list[Proposal]:
        detectors, proposals = self._detectors, []
        for track in regions:
            last = track.face.location
            proposals += detectors.redetect(at.frame, track.box, last.landmarks.pose.eye_slope)
            if last.aspect is not Aspect.FACE and not track.measurement:
                proposals.append(Proposal.of_head(last.anchor.head_box))
        for tile in tiles:
            proposals += detectors.search(at.frame, tile, boxes_of(seen.found))
        if persons and self._associator.has_room(seen.found):
            heads = [centre(location.landmarks.box) for location in seen.found.values()]
            for box in self._scheduler.persons(
                [box for box in persons if not any(holds(box, head) for head in heads)]
            ):
                proposals += detectors.head_of(at.frame, box)
        return proposals

    def _associate(self, at: Instant, seen: _Seen, proposals: list[Proposal]) -> list[Proposal]:
        """Completes `seen.found`. Returns the faces that there was no room for."""
        found, before = seen.found, len(seen.found)
        left_out = self._associator.associate(at, proposals, found, seen.missing) if proposals else []
        if len(found) > before:
            self._scheduler.forgive()
        if seen.faceless:
            taken = boxes_of(found)
            found |= {
                t: head
                for t, head in seen.faceless.items()
                if t not in found and taken.take(head.landmarks.box)
            }
        return left_out

    def _update(self, at: Instant, found: Found, measured: dict[FaceState, Measurement]) -> list[Proposal]:
        """Returns the faces that had to give way: one that comes back takes its place from a newcomer."""
        config, known = self._config, self.visible + self._lost
        ranked = sorted(found, key=lambda track: (track.state is State.TENTATIVE, seniority(track)))
        kept = ranked[: config.max_faces]
        if unread := {track.face: found[track] for track in kept if track.face not in measured}:
            measured = measured | self._measurer.read(at, unread)
        in_view = set(kept)
        self._lost = sorted((t for t in known if t not in in_view), key=seniority)[: 2 * config.max_faces]
        for track in self._lost:
            track.lose(at.now, config.memory_seconds)
        self._update_visible(at, kept, measured)
        self._scheduler.wake()
        return [Proposal.of_face(found[track].landmarks.box) for track in ranked[config.max_faces :]]

    def _update_visible(
        self, at: Instant, tracks: list[Track], measured: dict[FaceState, Measurement]
    ) -> None:
        for track in tracks:
            track.update(measured[track.face], at.now)
            if self._hands and self._scheduler.wants_hands(at.frame, track):
                track.hands = self._hands.read(at.frame, track.face.location.landmarks, track.hands, at.now)
        self.visible = sorted(tracks, key=seniority) if len(tracks) > 1 else tracks
        self.primary = self.visible[0] if tracks else None
        if self._config.compensates_motion:
            self._predictor.correct(at, self.visible + self._lost)

    def _count_skipped(self, searched: list[Tile], left_out: list[Proposal]) -> None:
        """Tiles overlap and take turns, so a face counts until the last one that saw it looks again."""
        if searched or left_out:
            earlier = {box: tile for box, tile in self._left_out.items() if tile and tile not in searched}
            windows, boxes = [tile.window.box for tile in searched], [one.face_box for one in left_out]
            again = ((box, box) for box in earlier if any(holds(window, centre(box)) for window in windows))
            for box in pair_up(boxes, again, self._config.skipped_reach).values():
                del earlier[box]
            self._left_out = earlier | {one.face_box: one.tile for one in left_out}
        self.skipped = len(self._left_out) if len(self.visible) == self._config.max_faces else 0
