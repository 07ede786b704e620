"""Follows faces from frame to frame and keeps their ids."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Tensor, Transform
from gazesdk.face.boxes import FaceBoxes, area, centre, pair_up
from gazesdk.face.detection import Detection
from gazesdk.face.following import Follower
from gazesdk.face.keypoints import FOREHEAD, Landmarks, MeshFitter
from gazesdk.face.motion import FLAT, moved, similarity
from gazesdk.face.search import MAX_OWED, Search
from gazesdk.face.track import Track, seniority

MEMORY_SECONDS = 1.0  # a face that comes back within this keeps its id
RETRY_SECONDS = 0.09  # between looks for a lost face while others are in view
# The searches' work a second, in passes of the near detector: with nobody in view, and with room for
# another face. With no room they only update `skipped`, and one pass runs each second.
EMPTY_PACE, NEWCOMER_PACE = 18.0, 4.0
MERGED_OVERLAP = 0.5  # two tracks this close are on one face

# Likeness to the frame before. Below the first, someone may have come in. Below the second it may be a cut,
# and a track goes on only if its own face is still alike.
SAME_SCENE, RELATED_SCENE, SAME_FACE = 0.9, 0.7, 0.75
THUMBNAIL_SIDE, FACE_SPAN = 12, 1.5

_THUMBNAILS = _core.Cropper(THUMBNAIL_SIDE, THUMBNAIL_SIDE, "gray")


class Senses(NamedTuple):
    search: Search
    fitter: MeshFitter
    follower: Follower
    sees_eyes: Callable[[_core.Frame, Landmarks], bool]


class Tracks:
    """Its clock, `now`, is in seconds and only schedules work."""

    return_distance = 1.0  # in face sizes, from where a face was lost

    def __init__(self, senses: Senses, max_faces: int, min_confidence: float) -> None:
        self._search, self._fitter, self._follower, self._sees_eyes = senses
        self._max_faces, self._min_confidence = max_faces, min_confidence
        self._ids = itertools.count()
        self.clear()

    def clear(self) -> None:
        self.visible: list[Track] = []
        self._lost: dict[Track, None] = {}  # a set that keeps its order
        self._meshes = FaceBoxes()  # of the visible tracks
        self._scene: Tensor | None = None
        self._retried = self._now = -math.inf
        self._search.rest(math.inf)
        self._waited = False
        self._left_out = {0: 0}  # by each pass, when it last ran

    @property
    def skipped(self) -> int:
        return max(self._left_out.values()) if len(self.visible) == self._max_faces else 0

    def follow(
        self, frame: _core.Frame, lens: _core.Lens, now: float, is_video: bool, turn: Transform | None = None
    ) -> None:
        """`turn` takes the last frame's pixels to this one's, when a gimbal tells."""
        followed, seconds = self.visible, now - self._now
        alike = self._begin(frame, now, related=turn is not None)
        if turn is not None:
            for track in self._lost:
                self._carry(track, lens, *moved(turn, centre(track.box)))
        present = [track for track in followed if track.fit.presence >= self._min_confidence]
        self._keep_following(frame, lens, present, alike < SAME_SCENE)
        if len(present) < len(followed) and alike >= SAME_SCENE:
            self._keep_doubted(frame, lens, [track for track in followed if track not in present])
        if self._lost and (not self.visible or now - self._retried >= RETRY_SECONDS):
            self._retried = now
            self._look_closely(frame, lens, self._lost)
        elif self._lost:
            self._look_closely(frame, lens, [track for track in followed if track in self._lost])

        has_room = self._has_room()
        if has_room:
            self._search.rest(seconds * (NEWCOMER_PACE if self.visible else EMPTY_PACE))
        else:
            self._search.rest(seconds, most=1)
        is_news = alike < (SAME_SCENE if has_room else RELATED_SCENE) or len(self.visible) < len(followed)
        if (is_news and self._search.owed <= MAX_OWED) or not (self.visible or is_video):
            left_out = self._admit(frame, lens, self._search.everywhere(frame))
            self._count_left_out(len(left_out), len(self._search.passes(frame)))
        elif not self._search.owed and not self._waits_for_mesh():
            number, found = self._search.in_turn(frame, counting=not has_room)
            self._left_out[number] = len(self._admit(frame, lens, found))

    def _waits_for_mesh(self) -> bool:
        """A search that falls due with a check waits one frame, so that no frame bears both."""
        checks = (track.fit.check for track in self.visible)
        self._waited = not self._waited and any(not check or check.time == self._now for check in checks)
        return self._waited

    def take_boxes(self, frame: _core.Frame, lens: _core.Lens, now: float, boxes: Sequence[Box]) -> None:
        """The caller's faces, in the caller's order, in place of any search."""
        self._begin(frame, now)
        owners = self._owners(boxes)
        by_claim = sorted(
            range(len(boxes)),
            key=lambda i: seniority(owners[i]) if i in owners else (math.inf, -area(boxes[i])),
        )
        chosen = sorted(by_claim[: self._max_faces])
        fits = self._fitter.fit(frame, lens, [self._fitter.crop_around(boxes[index]) for index in chosen])
        for index, fit in zip(chosen, fits, strict=True):
            if fit:
                self._see(frame, owners.get(index), fit, boxes[index], fit.presence, proven=True)
        self._count_left_out(len(boxes) - len(chosen))

    def _count_left_out(self, in_whole_frame: int, passes: int = 1) -> None:
        self._left_out = dict.fromkeys(range(passes), in_whole_frame)

    def _begin(self, frame: _core.Frame, now: float, related: bool = False) -> float:
        """Counts every track as lost until it is seen again. Returns the likeness to the frame before.

        `related` says that it is known to be no cut.
        """
        scene = _THUMBNAILS.cut(frame, _squeezing(frame.width, frame.height))
        alike = 0.0 if self._scene is None else _core.likeness(scene, self._scene, FLAT)
        alike = max(alike, RELATED_SCENE) if related else alike
        remembered = [track for track in self._lost if now - track.seen <= MEMORY_SECONDS]
        for track in remembered:
            track.proven = False
        self._lost = dict.fromkeys(self.visible + sorted(remembered, key=seniority)[: self._max_faces])
        self.visible, self._meshes, self._scene, self._now = [], FaceBoxes(), scene, now
        if alike < RELATED_SCENE:
            for track in self._lost:
                track.doubted = True
        return alike

    def _keep_following(
        self, frame: _core.Frame, lens: _core.Lens, tracks: list[Track], check_all: bool
    ) -> None:
        fits = self._follower.follow(frame, lens, [track.fit for track in tracks], self._now, check_all)
        present = [
            (track, fit)
            for track, fit in zip(tracks, fits, strict=True)
            if fit and fit.presence >= self._min_confidence
        ]
        # Where one face hides another, both meshes settle on it. It belongs to the track that moved less.
        present.sort(key=lambda pair: -_core.overlap(pair[0].box, pair[1].box))
        for track, fit in present:
            if not self._is_taken(fit.box):
                self._see(frame, track, fit, fit.box, fit.presence, proven=True)
        self.visible.sort(key=seniority)

    def _keep_doubted(self, frame: _core.Frame, lens: _core.Lens, tracks: list[Track]) -> None:
        """Between the detector's looks, for as long as each face stays like its last picture."""
        tracks = [track for track in tracks if track.fit.check and self._now < track.fit.check.due]
        guesses = self._follower.guess(frame, lens, [track.fit for track in tracks])
        for track, (*_, fit) in zip(tracks, guesses, strict=True):
            if not fit or self._is_taken(fit.box):
                continue
            if _core.likeness(_picture(frame, fit), track.picture, FLAT) >= SAME_FACE:
                step, (x0, y0, x1, y1) = centre(fit.box) - centre(track.fit.box), track.box
                box = x0 + step.real, y0 + step.imag, x1 + step.real, y1 + step.imag
                self._see(frame, track, fit, box, track.score, track.proven)
        self.visible.sort(key=seniority)

    def _carry(self, track: Track, lens: _core.Lens, place: complex, factor: complex) -> None:
        """Moves a track's middle to `place`, turned and scaled by `factor`, without looking."""
        last, (x0, y0, x1, y1) = track.fit, track.box
        keypoints = _core.place_keypoints(
            last.keypoints, similarity(factor, place - factor * centre(track.box))
        )
        track.fit = self._fitter.measure(keypoints, last.presence, lens, last.check) or last
        across, down = abs(factor) * (x1 - x0) / 2, abs(factor) * (y1 - y0) / 2
        track.box = place.real - across, place.imag - down, place.real + across, place.imag + down

    def _look_closely(self, frame: _core.Frame, lens: _core.Lens, tracks: Iterable[Track]) -> None:
        looks = (self._search.close_look(frame, track.box, track.fit.pose.eye_slope) for track in tracks)
        self._admit(frame, lens, itertools.chain.from_iterable(looks))

    def _admit(self, frame: _core.Frame, lens: _core.Lens, detections: Iterable[Detection]) -> list[Box]:
        """Gives found faces to lost tracks, then to new ones, largest first. Returns those with no room."""
        if not (found := list(detections)):
            return []
        taken, left_out = self._taken(), []
        found = [face for face in found if taken.lacks(face.box)]
        owners = self._owners([face.box for face in found])
        for index in sorted(range(len(found)), key=lambda i: (i not in owners, -area(found[i].box))):
            face, owner = found[index], owners.get(index)
            if not taken.lacks(face.box):
                continue
            if not owner and not self._has_room():
                left_out.append(face.box)
                taken.add(face.box, face.box)
                continue
            [fit] = self._fitter.fit(frame, lens, [self._fitter.crop_around(face.box, face.eye_slope)])
            if fit is None or self._is_taken(fit.box):
                continue
            present = fit.presence >= self._min_confidence
            proven = present or (owner is not None and owner.proven) or self._sees_eyes(frame, fit)
            if owner or self._believes(face, fit, proven):
                box = fit.box if present else face.box
                fit = fit if present else self._follower.adopt(frame, lens, fit, self._now)
                self._see(frame, owner, fit, box, max(face.score, fit.presence), proven)
                taken.add(box, box)
        # A face that comes back takes its place again from whoever came meanwhile.
        self.visible.sort(key=lambda track: (not track.proven, seniority(track)))
        if crowded_out := self.visible[self._max_faces :]:
            left_out += [track.box for track in crowded_out]
            self._meshes = FaceBoxes(
                (track.fit.box, track.fit.box) for track in self.visible[: self._max_faces]
            )
        self.visible = sorted(self.visible[: self._max_faces], key=seniority)
        return left_out

    def _believes(self, face: Detection, fit: Landmarks, proven: bool) -> bool:
        """The mesh doubts masked and far-turned faces, and the detector fires on the odd hand or shirt.

        A new face needs the word of the mesh, of the eye network, or of a detector that is very sure.
        """
        return proven or face.score >= (1 + self._min_confidence) / 2

    def _has_room(self) -> bool:
        return len(self.visible) < self._max_faces or sum(t.proven for t in self.visible) < self._max_faces

    def _owners(self, boxes: Sequence[Box]) -> dict[int, Track]:
        return pair_up(boxes, ((track.box, track) for track in self._lost), self.return_distance)

    def _taken(self) -> FaceBoxes:
        return FaceBoxes((track.box, track.box) for track in self.visible)

    def _is_taken(self, box: Box) -> bool:
        return any(_core.overlap(box, other) > MERGED_OVERLAP for other in self._meshes.touching(box))

    def _see(
        self, frame: _core.Frame, track: Track | None, fit: Landmarks, box: Box, score: float, proven: bool
    ) -> None:
        picture = _picture(frame, fit)
        if track:
            del self._lost[track]
        if track is None or (track.doubted and _core.likeness(picture, track.picture, FLAT) < SAME_FACE):
            track = Track(next(self._ids), self._now, self._now, fit, box, score, picture, proven)
        else:
            track.seen, track.fit, track.box, track.score = self._now, fit, box, score
            track.picture, track.doubted, track.proven = picture, False, track.proven or proven
        self.visible.append(track)
        self._meshes.add(fit.box, fit.box)

    def primary(self) -> Track | None:
        return min(self.visible, key=seniority, default=None)


def _picture(frame: _core.Frame, fit: Landmarks) -> Tensor:
    return _THUMBNAILS.cut(frame, _core.face_crop(fit.keypoints, THUMBNAIL_SIDE, FACE_SPAN, FOREHEAD))


@lru_cache(maxsize=8)
def _squeezing(width: int, height: int) -> Transform:
    """From a thumbnail to the whole frame."""
    return np.diag([width / THUMBNAIL_SIDE, height / THUMBNAIL_SIDE, 1])
