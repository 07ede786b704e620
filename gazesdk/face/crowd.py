"""Follows many small faces under a moving camera, with about the same work on every frame."""

import math
from collections.abc import Sequence

import numpy as np

from gazesdk import _core
from gazesdk.arrays import Box, Transform
from gazesdk.face.boxes import Nearby, centre, side
from gazesdk.face.course import Course
from gazesdk.face.detection import Detection
from gazesdk.face.following import CHECK_SECONDS
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.motion import CameraMotion
from gazesdk.face.sweep import Sweep
from gazesdk.face.track import Track, seniority
from gazesdk.face.tracks import RELATED_SCENE, Senses, Tracks

# Likeness to a face's last picture: to go by the match, to pick a lost face up again, and to rule out a cut.
MATCHED, RECOGNISED, UNMISTAKEN = 0.6, 0.75, 0.9
CROSSING_SPEED = 0.5  # face sizes a second between two that touch; slower ones are standing side by side
# Of all faces: how many that the small network is unsure of jump the queue in a frame, and how many lost ones
# are sought.
EXAMINED_SHARE = 0.05
# A new face needs one of these, as shares of the way from min_confidence to 1.
SURE_DETECTORS, SURE_MESH = 0.4, 0.96
# Less is asked of the detectors when two eyes are seen, or when the face is seen from this many degrees
# above, where the mesh doubts true ones.
STEEP, LIKELY_DETECTORS = 30.0, 0.2

_STILL = np.eye(3)


class Crowd(Tracks):
    return_distance = 1.5

    def __init__(self, senses: Senses, max_faces: int, min_confidence: float, sweep: Sweep) -> None:
        super().__init__(senses, max_faces, min_confidence)
        self._sweep = sweep

    def clear(self) -> None:
        super().clear()
        self._camera: CameraMotion | None = None
        self._courses: dict[Track, Course] = {}
        self._checks_due = 0.0
        self._without_room: list[tuple[float, complex]] = []  # each face's round of the sweep, and its place

    def follow(
        self, frame: _core.Frame, lens: _core.Lens, now: float, is_video: bool, turn: Transform | None = None
    ) -> None:
        is_first = self._camera is None
        if self._camera is None:
            self._camera = CameraMotion(frame.width, frame.height)
            self._sweep.start(frame)
            self._without_room = []
        seconds, followed = 0.0 if is_first else now - self._now, set(self.visible)
        motion = self._camera.measure(frame, turn)
        related = motion is not None or turn is not None or self._camera.likeness >= RELATED_SCENE
        if motion is None:
            motion = _STILL if turn is None else turn
        alike = {t: self._expect(frame, lens, t, motion, seconds) for t in (*self.visible, *self._lost)}
        # Against a plain backdrop the people are all of the picture, and their moving is no cut.
        related = related or 2 * sum(alike[track] >= UNMISTAKEN for track in followed) >= max(
            len(followed), 1
        )
        is_cut = self._begin(frame, now, related) < RELATED_SCENE

        crossing = self._crossing()
        doubtful = self._measure(frame, lens, followed, alike, seconds)
        self._look_again(frame, lens, doubtful)
        self._search_on(frame, lens, in_full=is_first or (is_cut and not is_video))

        for track in self.visible:
            if track in self._courses:
                self._courses[track].correct(frame, track.box, track in crossing)
        self._courses = {track: self._course(frame, track) for track in (*self.visible, *self._lost)}

    def take_boxes(self, frame: _core.Frame, lens: _core.Lens, now: float, boxes: Sequence[Box]) -> None:
        super().take_boxes(frame, lens, now, boxes)
        self._camera, self._courses = None, {}  # both have missed this frame

    def _course(self, frame: _core.Frame, track: Track) -> Course:
        if track not in self._courses:
            self._courses[track] = Course(frame, track.box, track.seen)
        return self._courses[track]

    def _expect(
        self, frame: _core.Frame, lens: _core.Lens, track: Track, motion: Transform, seconds: float
    ) -> float:
        """Moves a track to where its face should now be. Returns how much that place looks like it."""
        course = self._course(frame, track)
        factor = course.advance(motion, seconds)
        place, alike = course.find(frame)
        self._carry(track, lens, place if alike >= MATCHED else course.place, factor)
        return alike

    def _crossing(self) -> set[Track]:
        nearby = Nearby((track.box, track) for track in self._lost)
        return {
            track
            for track in self._lost
            for other in nearby.touching(track.box)
            if abs(self._courses[track].velocity - self._courses[other].velocity)
            > CROSSING_SPEED * side(track.box)
        }

    def _measure(
        self,
        frame: _core.Frame,
        lens: _core.Lens,
        followed: set[Track],
        alike: dict[Track, float],
        seconds: float,
    ) -> list[Track]:
        """Sees each face by the cheapest means that will do. Returns those that need the detector now."""
        tracks = [track for track in self._lost if track in followed or alike[track] >= RECOGNISED]
        meshed = [track for track in tracks if track.fit.presence >= self._min_confidence]
        guesses = dict(zip(meshed, self._follower.guess(frame, lens, [t.fit for t in meshed]), strict=True))
        fits = {track: guess.fit for track, guess in guesses.items() if guess.fit}

        # Faces take turns at a steady rate, or all that were found together would fall due together.
        due, self._checks_due = divmod(self._checks_due + len(followed) * min(seconds / CHECK_SECONDS, 1), 1)
        unsure = [track for track in tracks if track in followed and track not in fits]
        examined = self._longest_waiting(unsure, self._allowance())
        queue = [track for track in tracks if track in followed and track not in examined]
        examined += self._longest_waiting(queue, int(due))
        for track in unsure:
            if alike[track] >= MATCHED:
                fits[track] = track.fit  # until its turn, it moves with its picture
        for track in examined:
            fits.pop(track, None)
            if track in guesses:
                [fit] = self._follower.check(frame, lens, [track.fit], [guesses[track]], self._now)
                if fit and fit.presence >= self._min_confidence:
                    fits[track] = fit

        # Where one face hides another, it belongs to the track that was on it, and was expected there.
        def claim(track: Track) -> tuple[bool, float]:
            return track not in followed, abs(centre(fits[track].box) - self._courses[track].place)

        for track in sorted(fits, key=claim):
            fit = fits[track]
            if len(self.visible) < self._max_faces and not self._is_taken(fit.box):
                if fit is track.fit:
                    self._see(frame, track, fit, track.box, track.score, track.proven)
                else:
                    self._see(frame, track, fit, fit.box, fit.presence, proven=True)
        self.visible.sort(key=seniority)
        return [track for track in examined if track not in fits]

    def _look_again(self, frame: _core.Frame, lens: _core.Lens, doubtful: list[Track]) -> None:
        def is_in_view(track: Track) -> bool:
            place = self._courses[track].place
            return 0 <= place.real < frame.width and 0 <= place.imag < frame.height

        others = [track for track in self._lost if self._courses[track].examined < self._now]
        tracks = doubtful + self._longest_waiting(list(filter(is_in_view, others)), self._allowance())
        for track in self._lost:
            self._carry(track, lens, self._courses[track].place, 1)  # its match was some other thing
        self._look_closely(frame, lens, tracks)

    def _search_on(self, frame: _core.Frame, lens: _core.Lens, in_full: bool) -> None:
        hints = self._sweep.search(frame, in_full, len(self.visible), self._taken().lacks)
        found = sorted(hints, key=lambda face: -face.score)
        if not self._has_room():  # no mesh will vet them
            found = [face for face in found if face.score >= self._min_confidence]
        left_out, now = self._admit(frame, lens, found), self._sweep.rounds
        # Tiles overlap, and each comes round again: a face counts once, for one sweep from when it was seen.
        self._without_room = [
            (seen, place)
            for seen, place in self._without_room
            if not in_full
            and now - seen <= 1
            and all(abs(place - centre(box)) > side(box) for box in left_out)
        ] + [(now, centre(box)) for box in left_out]
        self._count_left_out(len(self._without_room))

    def _believes(self, face: Detection, fit: Landmarks, proven: bool) -> bool:
        """A sweep has a hundred times as many places to err in, so it asks for more than a likely face."""
        least, span = self._min_confidence, 1 - self._min_confidence
        by_eyes = proven and fit.presence < least
        sure = LIKELY_DETECTORS if by_eyes or fit.pose.pitch < -STEEP else SURE_DETECTORS
        return face.score >= least + sure * span or fit.presence >= least + SURE_MESH * span

    def _is_taken(self, box: Box) -> bool:
        """Stricter: the mesh can settle on a part of a face that is coming out from behind another."""
        return not self._meshes.lacks(box)

    def _allowance(self) -> int:
        return math.ceil(EXAMINED_SHARE * len(self._courses))

    def _longest_waiting(self, tracks: list[Track], count: int) -> list[Track]:
        """Those whose turn it is. They go to the back of the queue."""
        chosen = sorted(tracks, key=lambda track: self._courses[track].examined)[:count]
        for track in chosen:
            self._courses[track].examined = self._now
        return chosen
