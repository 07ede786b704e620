"""Follows faces from frame to frame and keeps their ids."""

import itertools
import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Tensor, Transform
from gazesdk.face.detection import Detection, Window
from gazesdk.face.following import Follower
from gazesdk.face.keypoints import Fit, MeshFitter
from gazesdk.face.search import MAX_PASSES, Search, area, same_face
from gazesdk.face.steadying import Steadier

MEMORY_SECONDS = 1.0  # a face that comes back within this keeps its id
NEWCOMER_SECONDS = 0.25  # between searches while there is room for another face
CROWD_SECONDS = 1.0  # between searches while there is none; they only update `skipped`
MAX_RETURN_DISTANCE = 1.0  # in face sizes, from where a face was lost
MERGED_OVERLAP = 0.5  # two tracks this close are on one face

# Likeness to the frame before. Below the first, someone may have come in. Below the second it may be a cut,
# and a track goes on only if its own face is still alike.
SAME_SCENE, RELATED_SCENE, SAME_FACE = 0.9, 0.7, 0.75
THUMBNAIL_SIDE = 12
FLAT = 0.5  # a thumbnail whose levels deviate less than this has no pattern

_THUMBNAILS = _core.Cropper(THUMBNAIL_SIDE, THUMBNAIL_SIDE, "gray")
_UNTURNED = np.eye(3)


@dataclass(eq=False)
class Track:
    id: int
    since: float
    seen: float
    fit: Fit
    box: Box
    score: float
    picture: Tensor
    proven: bool  # more than the detector has vouched for it since it was last lost
    doubted: bool = False
    steadier: Steadier = field(default_factory=Steadier)


class Tracks:
    """Its clock, `now`, is in seconds and only schedules work."""

    def __init__(
        self,
        search: Search,
        fitter: MeshFitter,
        follower: Follower,
        sees_eyes: Callable[[_core.Frame, Fit], bool],
        max_faces: int,
        min_confidence: float,
    ) -> None:
        self._search, self._fitter, self._follower, self._sees_eyes = search, fitter, follower, sees_eyes
        self._max_faces, self._min_confidence = max_faces, min_confidence
        self._ids = itertools.count()
        self.clear()

    def clear(self) -> None:
        self.visible: list[Track] = []
        self._lost: list[Track] = []
        self._scene: Tensor | None = None
        self._searched = self._now = -math.inf
        self._left_out = deque([0], maxlen=MAX_PASSES)  # by each of the latest passes

    @property
    def skipped(self) -> int:
        return max(self._left_out) if len(self.visible) == self._max_faces else 0

    def follow(self, frame: _core.Frame, lens: _core.Lens, now: float, is_video: bool) -> None:
        followed = self.visible
        scene_changed = self._begin(frame, now) < SAME_SCENE
        present = [track for track in followed if track.fit.presence >= self._min_confidence]
        self._keep_following(frame, lens, present, scene_changed)
        if self._lost:
            looks = (self._search.close_look(frame, t.box, t.fit.pose.eye_slope) for t in self._lost)
            self._admit(frame, lens, itertools.chain.from_iterable(looks))

        pause = NEWCOMER_SECONDS if self._has_room() else CROWD_SECONDS
        if scene_changed or len(self.visible) < len(followed) or not (self.visible or is_video):
            self._left_out.extend([self._admit(frame, lens, self._search.everywhere(frame))] * MAX_PASSES)
            self._searched = now
        elif not self.visible or now - self._searched >= pause:
            self._left_out.append(self._admit(frame, lens, self._search.in_turn(frame)))
            self._searched = now

    def take_boxes(self, frame: _core.Frame, lens: _core.Lens, now: float, boxes: Sequence[Box]) -> None:
        """The caller's faces, in the caller's order, in place of any search."""
        self._begin(frame, now)
        owners = self._owners(boxes)
        by_claim = sorted(
            range(len(boxes)),
            key=lambda i: _seniority(owners[i]) if i in owners else (math.inf, -area(boxes[i])),
        )
        chosen = sorted(by_claim[: self._max_faces])
        fits = self._fitter.fit(frame, lens, [self._fitter.crop_around(boxes[index]) for index in chosen])
        for index, fit in zip(chosen, fits, strict=True):
            if fit:
                self._see(frame, owners.get(index), fit, boxes[index], fit.presence, proven=True)
        self._left_out.extend([len(boxes) - len(chosen)] * MAX_PASSES)

    def _begin(self, frame: _core.Frame, now: float) -> float:
        """Counts every track as lost until it is seen again. Returns the likeness to the frame before."""
        scene = _thumbnail(frame, _UNTURNED, frame.width, frame.height)
        alike = 0.0 if self._scene is None else _core.likeness(scene, self._scene, FLAT)
        remembered = [track for track in self._lost if now - track.seen <= MEMORY_SECONDS]
        for track in remembered:
            track.proven = False
        self._lost = self.visible + sorted(remembered, key=_seniority)[: self._max_faces]
        self.visible, self._scene, self._now = [], scene, now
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
        self.visible.sort(key=_seniority)

    def _admit(self, frame: _core.Frame, lens: _core.Lens, detections: Iterable[Detection]) -> int:
        """Gives found faces to lost tracks, then to new ones, largest first. Returns how many had no room."""
        taken = [track.box for track in self.visible]

        def is_new(face: Detection) -> bool:
            return not any(same_face(face.box, box) for box in taken)

        found = list(filter(is_new, detections))
        owners, left_out = self._owners([face.box for face in found]), 0
        for index in sorted(range(len(found)), key=lambda i: (i not in owners, -area(found[i].box))):
            face, owner = found[index], owners.get(index)
            if not is_new(face):
                continue
            if not owner and not self._has_room():
                left_out += 1
                taken.append(face.box)
                continue
            [fit] = self._fitter.fit(frame, lens, [self._fitter.crop_around(face.box, face.eye_slope)])
            if fit is None or self._is_taken(fit.box):
                continue
            # The mesh doubts masked and far-turned faces, and the detector fires on the odd hand or shirt.
            # A new face needs the word of the mesh, of the eye network, or of a detector that is very sure.
            present = fit.presence >= self._min_confidence
            proven = present or self._sees_eyes(frame, fit)
            if proven or owner or face.score >= (1 + self._min_confidence) / 2:
                box = fit.box if present else face.box
                self._see(frame, owner, fit, box, max(face.score, fit.presence), proven)
                taken.append(box)
        # A face that comes back takes its place again from whoever came meanwhile.
        self.visible.sort(key=lambda track: (not track.proven, _seniority(track)))
        left_out += len(self.visible[self._max_faces :])
        self.visible = sorted(self.visible[: self._max_faces], key=_seniority)
        return left_out

    def _has_room(self) -> bool:
        return sum(track.proven for track in self.visible) < self._max_faces

    def _owners(self, boxes: Sequence[Box]) -> dict[int, Track]:
        """Pairs boxes with lost tracks, nearest first."""
        pairs = [(_separation(box, t.box), index, t) for index, box in enumerate(boxes) for t in self._lost]
        owners: dict[int, Track] = {}
        for separation, index, track in sorted(pairs, key=lambda pair: pair[0]):
            if separation <= MAX_RETURN_DISTANCE and index not in owners and track not in owners.values():
                owners[index] = track
        return owners

    def _is_taken(self, box: Box) -> bool:
        return any(_core.overlap(box, track.fit.box) > MERGED_OVERLAP for track in self.visible)

    def _see(
        self, frame: _core.Frame, track: Track | None, fit: Fit, box: Box, score: float, proven: bool
    ) -> None:
        picture = _thumbnail(frame, fit.crop, self._fitter.size, self._fitter.size)
        if track:
            self._lost.remove(track)
        if track is None or (track.doubted and _core.likeness(picture, track.picture, FLAT) < SAME_FACE):
            track = Track(next(self._ids), self._now, self._now, fit, box, score, picture, proven)
        else:
            track.seen, track.fit, track.box, track.score = self._now, fit, box, score
            track.picture, track.doubted, track.proven = picture, False, track.proven or proven
        self.visible.append(track)

    def primary(self) -> Track | None:
        return min(self.visible, key=_seniority, default=None)


def _seniority(track: Track) -> tuple[float, float]:
    return track.since, -area(track.box)


def _separation(first: Box, second: Box) -> float:
    """How far apart two boxes are in place and in size, in sizes of the smaller."""
    one, other = Window.around(first), Window.around(second)
    return math.dist(one[:3], other[:3]) / max(min(one.side, other.side), 1)


def _thumbnail(frame: _core.Frame, crop: Transform, width: int, height: int) -> Tensor:
    """What `crop` shows in its `width` by `height` pixels."""
    picture = np.empty((1, THUMBNAIL_SIDE, THUMBNAIL_SIDE), np.float32)
    _THUMBNAILS.crop(frame, crop * (width / THUMBNAIL_SIDE, height / THUMBNAIL_SIDE, 1), picture)
    return picture
