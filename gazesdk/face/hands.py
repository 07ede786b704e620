"""Finds the hands around a head with Google's palm and hand networks, and tells what each is at."""

import cmath
import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazesdk import _core
from gazesdk.angles import direction_of
from gazesdk.arrays import Box, Tensor
from gazesdk.engines.loading import Loader
from gazesdk.face.boxes import centre, side
from gazesdk.face.detection import Detector, Window
from gazesdk.face.heads import EARS, head_box
from gazesdk.face.keypoints import Landmarks
from gazesdk.face.thumbnails import SIDE, correlation, thumbnail

Place = Literal["ear", "mouth", "eyes"]
Hand = NDArray[np.complex128]  # 21 points as x + iy

# In head sizes: the detector's window, the part of it that is watched for change, and how far below the
# head's middle both lie.
SPAN, WATCHED_SPAN, DROP = 2.8, 2.0, 0.4
MIN_PALM, MIN_PRESENCE, MAX_HANDS = 0.18, 0.5, 2
# Hands in infrared score as low as an ear or a headrest does, so weak detections are checked too. One that
# proves false is not checked again for so many seconds, while it scores and looks much the same.
FALSE_PALM_SECONDS, SURE_PALM, SAME_PALM = 6.0, 0.7, 0.7
LOST_SECONDS = 1.5
PALM_SPAN, PALM_LEAD = 2.6, 0.5  # from a palm to its hand's crop, as in MediaPipe's graph
HAND_SPAN = 1.7  # the same, from a hand's own points
WRIST, KNUCKLES, FINGERS = 0, [5, 9, 13, 17], np.r_[6:9, 10:13, 14:17, 18:21]
CHIN, MOUTH, EYES = 8, [62, 66], [68, 69]
IN_FRONT, BELOW_EAR = 0.14, 0.4  # in head sizes, and in the way from the eyes to the chin
ALONG_CHEEK = 0.14, 0.34  # head sizes from the ear
# From wrist to knuckles, in head sizes. Any other hand is much nearer or farther.
SMALLEST, LARGEST = 0.12, 0.9
# The detector often misses a hand that lies across a profile. So past this many degrees of turn, the hand
# network is also shown where a caller's hand would be: toward the chin from the ear, and lower by head sizes.
PROFILE, CALL_ALONG_JAW, CALL_DROP, CALL_SPAN, CALL_LEAN = 45.0, 0.6, 0.2, 1.6, 20.0
COVERS, TOUCHES = 0.13, 0.3  # head sizes from the nearest point of the hand


class FalsePalm(NamedTuple):
    """A detection in which the hand network saw no hand."""

    time: float
    thumbnail: Tensor


class Hands(NamedTuple):
    """What was last seen around one head."""

    time: float = -math.inf
    surroundings: Tensor | None = None
    hands: tuple[Hand, ...] = ()
    place: Place | None = None
    false_palms: tuple[FalsePalm, ...] = ()
    at_face: float = -math.inf  # when one last had a place

    def is_expected(self, now: float) -> bool:
        """The networks often lose a hand that is still there."""
        return self.place is not None or now - self.at_face < LOST_SECONDS


class HandReader:
    def __init__(self, loader: Loader) -> None:
        self._palms = Detector(loader.bundled("palm_detector", "detector"), MIN_PALM)
        self._network = loader.bundled("hand", "keypoints")

    def read(self, frame: _core.Frame, face: Landmarks, last: Hands, now: float) -> Hands:
        """A hand that is at the face is followed. Without one, the detector looks for any."""
        head = head_box(face.keypoints)
        hands = self._fitted(frame, [_around_hand(hand) for hand in last.hands if last.place])
        remembered = () if last.is_expected(now) else last.false_palms
        false_palms = [palm for palm in remembered if now - palm.time < FALSE_PALM_SECONDS]
        if not (place := place_of(hands, face)):
            hands = self._detected(frame, head, false_palms, now)
            place = place_of(hands, face)
        if not place and abs(face.pose.yaw) > PROFILE:
            guessed = self._fitted(frame, [_at_near_ear(face, side(head))])
            hands = self._fitted(frame, [_around_hand(hand) for hand in guessed])
            place = place_of(hands, face)
        return Hands(
            now, surroundings(frame, head), hands, place, tuple(false_palms), now if place else last.at_face
        )

    def _detected(
        self, frame: _core.Frame, head: Box, false_palms: list[FalsePalm], now: float
    ) -> tuple[Hand, ...]:
        """Adds to `false_palms`."""
        hands: list[Hand] = []
        window = _window(head)
        middle = complex(window.x, window.y)
        near = [
            palm for palm in self._palms.detect(frame, window) if abs(centre(palm.box) - middle) < side(head)
        ]
        for palm in near[:MAX_HANDS]:
            look = _thumbnail(frame, Window.around(palm.box, PALM_SPAN))
            if palm.score >= SURE_PALM or all(
                correlation(look, one.thumbnail) < SAME_PALM for one in false_palms
            ):
                if fitted := self._fitted(frame, [_around_palm(palm.box, palm.eye_slope)]):
                    hands += fitted
                else:
                    false_palms.append(FalsePalm(now, look))
        return tuple(hands)

    def _fitted(self, frame: _core.Frame, windows: list[Window]) -> tuple[Hand, ...]:
        size = self._network.record.input.width
        crops = [_core.turned_crop(x, y, span / size, degrees, size, size) for x, y, span, degrees in windows]
        return tuple(
            np.asarray((outputs["points"][:, :2] @ crop[:2, :2].T + crop[:2, 2]) @ [1, 1j], complex)
            for crop, outputs in zip(crops, self._network.run(frame, crops), strict=True)
            if outputs["presence"].item() >= MIN_PRESENCE
        )


def surroundings(frame: _core.Frame, head: Box) -> Tensor:
    return _thumbnail(frame, _window(head)._replace(side=WATCHED_SPAN * side(head)))


def _thumbnail(frame: _core.Frame, window: Window) -> Tensor:
    return thumbnail(frame, _core.turned_crop(window.x, window.y, window.side / SIDE, 0, SIDE, SIDE))


def place_of(hands: tuple[Hand, ...], face: Landmarks) -> Place | None:
    """The part of the face that a hand's fingers are nearest to, if the hand reaches it."""
    points, size = face.keypoints[:, :2] @ [1, 1j], side(head_box(face.keypoints))
    right, up, _ = size * direction_of(face.pose.yaw, face.pose.pitch)
    ahead, down = complex(right, -up), points[CHIN] - points[EYES].mean()
    # A hand covers a part from in front of it, and holds a phone lower than the ear, along the cheek.
    parts: list[tuple[Place, complex, float]] = [("mouth", points[MOUTH].mean() + IN_FRONT * ahead, COVERS)]
    parts += [("eyes", eye + IN_FRONT * ahead, COVERS) for eye in points[EYES]]
    parts += [
        ("ear", ear + along * ahead + BELOW_EAR * down, TOUCHES)
        for ear in points[EARS]
        for along in ALONG_CHEEK
    ]
    reached: list[tuple[float, Place]] = []
    for hand in hands:
        if SMALLEST <= abs(hand[KNUCKLES].mean() - hand[WRIST]) / size <= LARGEST:
            _, place, point, reach = min((abs(hand[FINGERS].mean() - part[1]), *part) for part in parts)
            if (gap := abs(hand - point).min() / size) <= reach:
                reached.append((gap, place))
    return min(reached)[1] if reached else None


def _window(head: Box) -> Window:
    middle = centre(head)
    return Window(middle.real, middle.imag + DROP * side(head), SPAN * side(head))


def _at_near_ear(face: Landmarks, size: float) -> Window:
    ear = min(face.keypoints[EARS], key=lambda point: point[2])
    x, y, _ = (ear + CALL_ALONG_JAW * (face.keypoints[CHIN] - ear)).tolist()
    return Window(x, y + CALL_DROP * size, CALL_SPAN * size, -math.copysign(CALL_LEAN, face.pose.yaw))


def _around_palm(palm: Box, bearing: float) -> Window:
    """`bearing` is from the wrist to the knuckles, which the hand network wants to point up."""
    middle = centre(palm) + cmath.rect(PALM_LEAD * side(palm), math.radians(bearing))
    return Window(middle.real, middle.imag, PALM_SPAN * side(palm), bearing + 90)


def _around_hand(hand: Hand) -> Window:
    middle, bearing = hand.mean(), math.degrees(cmath.phase(hand[KNUCKLES].mean() - hand[WRIST]))
    return Window(
        middle.real, middle.imag, 2 * HAND_SPAN * np.percentile(abs(hand - middle), 95), bearing + 90
    )
