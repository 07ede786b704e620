"""Decides which track a face belongs to, and whether a detection deserves a new one."""

import itertools
from collections.abc import Sequence

from gazesdk.face.boxes import FaceBoxes, area, centre, pair_up
from gazesdk.face.eyes import EyeReader
from gazesdk.face.locating import Locator
from gazesdk.face.location import Aspect, Location
from gazesdk.face.measuring import FaceState, Instant
from gazesdk.face.thumbnails import correlation
from gazesdk.tracking.config import Config
from gazesdk.tracking.detectors import Proposal
from gazesdk.tracking.track import State, Track

Found = dict[Track, Location]  # where each track is in this frame


class Associator:
    def __init__(self, config: Config, locator: Locator, eyes: EyeReader) -> None:
        self._config, self._locator, self._eyes = config, locator, eyes
        self._ids = itertools.count()

    def associate(
        self, at: Instant, proposals: list[Proposal], found: Found, missing: Sequence[Track]
    ) -> list[Proposal]:
        """Adds to `found`: faces before heads, known people before new, the largest first.

        Returns the faces that there was no room for.
        """
        config, taken, left_out = self._config, boxes_of(found), []
        proposals = [proposal for proposal in proposals if taken.lacks(proposal.face_box)]
        places = [(track.box, track) for track in missing]
        owners = pair_up([proposal.face_box for proposal in proposals], places, config.reach)
        ranks = [
            (one.is_head, index not in owners, -area(one.face_box)) for index, one in enumerate(proposals)
        ]
        for index in sorted(range(len(proposals)), key=ranks.__getitem__):
            proposal, owner = proposals[index], owners.get(index)
            (score, box, slope), is_head, _ = proposal
            if not taken.lacks(proposal.face_box):
                continue
            if not owner and not self.has_room(found):
                # No other network will vet it, so the detector must be sure.
                if not is_head and score >= config.min_confidence and taken.take(box):
                    left_out.append(proposal)
                continue
            location = self._locator.acquire(at.frame, at.lens, box, None if is_head else slope)
            if location is None or not taken.lacks(location.landmarks.box):
                continue
            # Several detectors may have seen one face, and it may be another of their boxes that was paired.
            free = (place for place in places if place[1] not in found)
            owner = pair_up([location.landmarks.box], free, config.reach).get(
                0, None if owner in found else owner
            )
            owner = owner if owner and self.is_same(owner, location) else None
            if state := self._vetted(at, proposal, location, owner):
                found[self.track_for(location, owner, state, 0 if is_head else score, at.now)] = location
                taken.take(location.landmarks.box)
        return left_out

    def track_for(
        self, location: Location, owner: Track | None, state: State, score: float, now: float
    ) -> Track:
        """The owner of a location that has just been examined, or a new track if it is someone else."""
        if owner is None or not self.is_same(owner, location):
            owner = Track(next(self._ids), now, FaceState(location), state)
        owner.examine(location, state, now, score)
        return owner

    def is_same(self, track: Track, location: Location) -> bool:
        thumbnails = location.anchor.thumbnail, track.face.location.anchor.thumbnail
        return not track.after_cut or correlation(*thumbnails) >= self._config.same_face

    def holds_up(self, track: Track, location: Location) -> bool:
        """A head whose face was never seen must stay as sure as at first, or a knee would last."""
        is_unproven = not track.was_confirmed and location.aspect is Aspect.HEAD
        return not is_unproven or self._is_sure(location, self._config.faceless_sigma)

    def _is_sure(self, location: Location, sigma: float) -> bool:
        head, config = location.head, self._config
        return head is not None and head.presence >= config.level(config.sure_head) and head.sigma <= sigma

    def has_room(self, found: Found) -> bool:
        return sum(track.state is not State.TENTATIVE for track in found) < self._config.max_faces

    def _vetted(
        self, at: Instant, proposal: Proposal, location: Location, owner: Track | None
    ) -> State | None:
        """The state that a detection earns, or None if it is not believed."""
        config, score, presence = self._config, proposal.detection.score, location.landmarks.presence
        has_head = self._is_sure(
            location, config.faceless_sigma if proposal.is_head else config.witness_sigma
        )
        has_face = location.aspect is not Aspect.HEAD and (
            not location.doubted or self._eyes.count(at.frame, location.landmarks) == 2
        )
        witnessed = has_head or (has_face and location.doubted)
        least = config.level(config.witnessed_detector if witnessed else config.sure_detector)
        is_likely = owner or score >= least or presence >= config.level(config.sure_mesh)
        if not is_likely or ((proposal.is_head or location.aspect is Aspect.HEAD) and not has_head):
            return None
        is_sure = (
            has_face or (has_head and not proposal.is_head) or (owner and owner.state is State.CONFIRMED)
        )
        return State.CONFIRMED if is_sure else State.TENTATIVE


def one_for_each_face(found: Found) -> Found:
    """Where one face hides another, both tracks settle on it. It is for the one that expected it there."""

    def claim(track: Track) -> tuple[bool, bool, float]:
        expected, location = track.motion.place if track.motion else centre(track.box), found[track]
        return (
            location.aspect is Aspect.HEAD,
            not track.measurement,
            abs(centre(location.landmarks.box) - expected),
        )

    taken = FaceBoxes()
    return {
        track: found[track] for track in sorted(found, key=claim) if taken.take(found[track].landmarks.box)
    }


def boxes_of(found: Found) -> FaceBoxes:
    return FaceBoxes((location.landmarks.box,) * 2 for location in found.values())
