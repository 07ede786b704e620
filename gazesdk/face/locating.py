"""Locates a face from frame to frame.

Our small keypoint network follows it. At a keyframe Face Mesh corrects that network, and the head network
checks Face Mesh, which would settle on an ear as readily as on a face.
"""

import math

from msgspec.structs import replace

from gazesdk import _core
from gazesdk.angles import direction_of
from gazesdk.arrays import Box, Transform
from gazesdk.engines.loading import Loader
from gazesdk.face.boxes import side
from gazesdk.face.eyes import EyeReader
from gazesdk.face.following import Follower
from gazesdk.face.heads import head_around
from gazesdk.face.keypoints import Landmarks, MeshFitter
from gazesdk.face.location import Anchor, Aspect, Keyframe, Location
from gazesdk.face.thumbnails import correlation, face_thumbnail
from gazesdk.face.whole_head import HOPELESS, HeadReader, WholeHead

# Correlations between a face's thumbnails. One that is as it was when vouched for needs no new look at its
# head.
UNCHANGED, AS_VOUCHED, SAME_FACE = 0.998, 0.8, 0.75
HEAD_PRESENCE = 0.8
RESIZED = 1.6  # a head so many times larger or smaller than expected is some other thing
# Face Mesh is wrong if it is off by so many degrees, and by so many of the head network's sigmas.
CONTRADICTION, CONTRADICTION_SIGMAS = 35.0, 2.5
REVERSED = -0.3  # the cosine between the two networks' lines through the eyes, as the picture shows them
READ_ONCE_SIGMA = 15.0  # degrees; a surer reading gains next to nothing from a second
SURE_SIGMA = 18.0  # degrees; two eyes where the mesh put them outweigh a head that is read less well
VAGUE_SIGMA = 36.0  # the same for one eye, as a turned face shows, if the mesh is sure too

_WELL_FACING = math.cos(math.radians(48))  # nearer to a profile, a small change can make it one


class Locator:
    def __init__(self, loader: Loader, eyes: EyeReader, min_presence: float) -> None:
        self._min_presence = min_presence
        self._follower = Follower(loader.bundled("keypoints", "keypoints"), min_presence)
        self._fitter = MeshFitter(loader.bundled("face_mesh", "keypoints"), min_presence)
        self._heads, self._eyes = HeadReader(loader.bundled("head", "head")), eyes

    def follow(self, frame: _core.Frame, lens: _core.Lens, last: Location) -> Location | None:
        """By the small networks alone. None asks for a keyframe."""
        anchor, keyframe = last.anchor, last.keyframe
        if keyframe:
            found, calm, similarity = self._follower.follow(frame, lens, anchor, keyframe)
        else:
            found, calm, similarity = None, False, _similarity(frame, anchor)
        # Face Mesh cannot vouch for a face that it doubts, so that one must go on looking like itself.
        if last.doubted and similarity < SAME_FACE:
            found = None
        held = anchor if similarity >= UNCHANGED else None
        if last.aspect is Aspect.FACE:
            return (
                replace(last, landmarks=found.landmarks, anchor=held or found, calm=calm) if found else None
            )
        head = last.head
        # An unsure head gets one more look once it holds still, from the box that it then has.
        if not (held and head and (head.sigma <= READ_ONCE_SIGMA or head.box != anchor.head)):
            head = self._head(frame, anchor.head_box)
        if head and head.faces_camera and last.aspect is Aspect.HEAD and not last.may_show_face:
            return None  # it has just turned back
        if head and (found is None or _contradicts(head, found.landmarks)):
            return self._by_head(frame, lens, head, held)
        return self._by_face(frame, found.landmarks, head, keyframe, held) if found else None

    def keyframe(self, frame: _core.Frame, lens: _core.Lens, last: Location) -> Location | None:
        """By every network but the detectors."""
        anchor, fit = last.anchor, None
        if last.aspect is not Aspect.HEAD and not last.doubted:
            fit = self._meshed(frame, lens, anchor.landmarks)
        held = anchor if _similarity(frame, anchor) >= UNCHANGED else None
        if fit and last.vouched is not None:
            anchor = held or _anchor(frame, fit)
            if correlation(anchor.thumbnail, last.vouched) >= AS_VOUCHED:
                fit, keyframe = self._follower.corrected(frame, lens, fit, last.keyframe, held)
                calm = bool(keyframe and keyframe.agreed)
                return replace(last, landmarks=fit, anchor=anchor, keyframe=keyframe, calm=calm)
        return self._checked(frame, lens, fit, last.anchor.head_box, last.keyframe, held)

    def acquire(
        self, frame: _core.Frame, lens: _core.Lens, box: Box, eye_slope: float | None
    ) -> Location | None:
        """The face in a box, even one that Face Mesh doubts. With no `eye_slope`, the box is a head's."""
        if eye_slope is None:
            return self._checked(frame, lens, None, box)
        [fit] = self._fitter.fit(frame, lens, [self._fitter.crop_around(box, eye_slope)])
        return self._checked(frame, lens, fit, head_around(box))

    def moved(self, last: Location, lens: _core.Lens, motion: Transform) -> Location:
        """Carried along with the picture, without a look."""
        before = last.landmarks
        keypoints = _core.place_keypoints(before.keypoints, motion)
        landmarks = self._fitter.measure(keypoints, before.presence, lens, before.mouth) or before
        return replace(last, landmarks=landmarks, anchor=Anchor(landmarks, last.anchor.thumbnail, None))

    def _checked(
        self,
        frame: _core.Frame,
        lens: _core.Lens,
        fit: Landmarks | None,
        box: Box,
        last: Keyframe | None = None,
        held: Anchor | None = None,
    ) -> Location | None:
        """Face Mesh's fit if the head in the box bears it out, else what that head shows."""
        head = self._head(frame, box, at_keyframe=True)
        if fit and head:  # the eye network settles any dispute
            is_wrong, is_doubted = _contradicts(head, fit), fit.presence < self._min_presence
            eyes = self._eyes.count(frame, fit) if is_wrong or is_doubted or not head.faces_camera else None
            has_one_eye = eyes == 1 and is_wrong and not is_doubted
            if (eyes == 2 and head.sigma > SURE_SIGMA) or (has_one_eye and head.sigma > VAGUE_SIGMA):
                # But eyes look much the same upside down, so the mesh is shown the head's view too.
                other = self._refitted(frame, lens, head) if is_wrong else None
                if other and other.presence > fit.presence:
                    fit, last, held = other, None, None
                else:
                    head = None
            elif is_wrong and eyes and head.facing >= _WELL_FACING and not _is_upside_down(head, fit):
                head = None  # it shows no ear for the mesh to settle on, so long hair has misled it
            elif is_wrong or (is_doubted and not eyes):
                fit = None
        if head and not fit:
            if (fit := self._refitted(frame, lens, head)) is None:
                return self._by_head(frame, lens, head, held)
            last = held = None
        if fit is None:
            return None
        fit, keyframe = self._follower.corrected(frame, lens, fit, last, held)
        return self._by_face(frame, fit, head, keyframe, held)

    def _meshed(self, frame: _core.Frame, lens: _core.Lens, near: Landmarks) -> Landmarks | None:
        """Face Mesh's fit, unless it doubts it."""
        [fit] = self._fitter.fit(frame, lens, [self._fitter.crop_for(near)])
        return fit if fit and fit.presence >= self._min_presence else None

    def _refitted(self, frame: _core.Frame, lens: _core.Lens, head: WholeHead) -> Landmarks | None:
        """Face Mesh's fit from where a head puts its face, if the two then agree.

        An unsure head can lead the mesh anywhere, so then a clear eye must bear them out.
        """
        placed = self._fitter.mean_face(head.box, head.rotation, lens) if head.faces_camera else None
        fit = self._meshed(frame, lens, placed) if placed else None
        if fit is None or _contradicts(head, fit):
            return None
        return fit if head.sigma <= SURE_SIGMA or self._eyes.read(frame, [fit])[0].is_clear else None

    def _head(self, frame: _core.Frame, box: Box, at_keyframe: bool = False) -> WholeHead | None:
        head = self._heads.read(frame, box)
        may_overrule = head.facing < _WELL_FACING or head.sigma > SURE_SIGMA
        if head.presence >= HOPELESS and (may_overrule if at_keyframe else head.sigma > READ_ONCE_SIGMA):
            head = self._heads.read_twice(frame, head)
        fits = 1 / RESIZED <= side(head.box) / side(box) <= RESIZED
        return head if fits and head.presence >= HEAD_PRESENCE else None

    def _by_face(
        self,
        frame: _core.Frame,
        fit: Landmarks,
        head: WholeHead | None,
        keyframe: Keyframe | None,
        held: Anchor | None,
    ) -> Location:
        turned = head if head and not head.faces_camera else None
        aspect, calm = Aspect.PROFILE if turned else Aspect.FACE, bool(keyframe and keyframe.agreed)
        anchor = held or _anchor(frame, fit, turned)
        vouched = anchor.thumbnail if head and head.facing >= _WELL_FACING else None
        return Location(aspect, fit, anchor, head, keyframe, calm, fit.presence < self._min_presence, vouched)

    def _by_head(
        self, frame: _core.Frame, lens: _core.Lens, head: WholeHead, held: Anchor | None
    ) -> Location | None:
        landmarks = self._fitter.mean_face(head.box, head.rotation, lens)
        if landmarks is None:
            return None
        return Location(Aspect.HEAD, landmarks, held or _anchor(frame, landmarks, head), head, None)


def _contradicts(head: WholeHead, fit: Landmarks) -> bool:
    limit = math.radians(min(max(CONTRADICTION, CONTRADICTION_SIGMAS * head.sigma), 180))
    cosine = direction_of(fit.pose.yaw, fit.pose.pitch) @ head.rotation[:, 2]
    return _is_upside_down(head, fit) or bool(cosine < math.cos(limit))


def _is_upside_down(head: WholeHead, fit: Landmarks) -> bool:
    (left_x, left_y, _), slope = head.rotation[:, 0].tolist(), math.radians(fit.pose.eye_slope)
    return bool(left_x * math.cos(slope) - left_y * math.sin(slope) < REVERSED)


def _anchor(frame: _core.Frame, landmarks: Landmarks, head: WholeHead | None = None) -> Anchor:
    return Anchor(landmarks, face_thumbnail(frame, landmarks), head and head.box)


def _similarity(frame: _core.Frame, anchor: Anchor) -> float:
    """Between the picture under an anchor now, and when it was placed."""
    return correlation(face_thumbnail(frame, anchor.landmarks), anchor.thumbnail)
