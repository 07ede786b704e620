"""The checks of a camera's mounting. Each passes, or says what to change."""

import math
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from statistics import fmean, median
from typing import NamedTuple

import cv2
import numpy as np

from gazesdk.arrays import Box, Pixels
from gazesdk.driver.setup.survey import Sample, Survey, gaze_dwell, size_of
from gazesdk.driver.state import Cause
from gazesdk.result import Face
from gazesdk.tracking.tracker import Tracker


class Verdict(str, Enum):
    PASS = "pass"
    WEAK = "weak"  # it works, with little to spare
    FAIL = "FAIL"


class Check(NamedTuple):
    name: str
    verdict: Verdict
    words: str  # what was measured; unless it passes, also what to change


class Limits(NamedTuple):
    """More is better."""

    least: float
    good: float

    def judge(self, name: str, value: float, measured: str, advice: str) -> Check:
        if value >= self.good:
            return Check(name, Verdict.PASS, measured)
        return Check(name, Verdict.WEAK if value >= self.least else Verdict.FAIL, f"{measured}: {advice}")


FACE_PIXELS = Limits(64, 100)  # at 64, an open eye is about 4 pixels high
FACE_SHARE = 0.08  # of the frame's width: the least that the tracker searches for by default
MARGIN = Limits(0.05, 0.3)  # from the face to the nearest edge, in face sizes
LIGHT = Limits(64, 90)  # the grey level of the face's brightest tenth, which depends least on the skin
BURNT_LEVEL, UNBURNT = 250, Limits(0.6, 0.8)  # the share of the face below that level
SHARPNESS = Limits(0.5, 0.6)
FRAME_RATE = Limits(4.9, 14.5)
LEAST_IN_VIEW, EYES_SEEN = 0.5, Limits(0.5, 0.75)  # shares of the frames
# Degrees that are left before the road is too far from the camera for the eyes to be read.
MOST_ASIDE, MOST_DOWN, MOST_UP, SPARE_ANGLE = 50, 30, 40, Limits(0, 8)

FOCUS_SIDE = 96  # pixels, to which a face is scaled before its edges are measured
LEAST_EDGE = 0.02  # of the brightness; a weaker edge is noise
SMALLEST_FACE = 20  # pixels, searched for when no face is found
UPRIGHT_ROLL = 40  # degrees
TURN_WORDS = {90: "on its side", 180: "upside down", 270: "on its side"}


def check_mounting(survey: Survey, finder: Callable[..., Tracker], rotate: int) -> tuple[list[Check], bool]:
    """Gives the checks, less those that a fault would spoil, and whether the driver could be measured.

    `finder` makes a tracker for upright stills, and takes `min_face`. The frames have had the turn `rotate`.
    """
    if not survey.samples:
        problem = survey.outage.problem if survey.outage else "no picture"
        if survey.outage and survey.outage.cause == Cause.CAMERA_BLOCKED:
            return [Check("light", Verdict.FAIL, f"{problem}: take the lens cap off, or add a lamp")], False
        return [Check("picture", Verdict.FAIL, f"{problem}: check the camera's cable and power")], False
    rate = (len(survey.results) - 1) / (survey.seconds or 1)
    advice = "too slow for short closures. Set the camera to 15 or more, or to fewer pixels"
    checks = [FRAME_RATE.judge("frame rate", rate, f"{rate:.1f} frames a second", advice)]
    faces = list(survey.drivers.values())
    shown = [
        (image, survey.drivers[result].box) for image, result in survey.samples if result in survey.drivers
    ]
    seen = survey.followed / len(survey.results) if shown else 0.0
    is_seen = seen >= LEAST_IN_VIEW
    if is_seen and _size(shown).verdict is not Verdict.FAIL:
        samples, tracker = survey.samples, finder()
    else:  # the search for small faces is slow, so it gets fewer pictures
        samples, tracker = survey.samples[::3], finder(min_face=SMALLEST_FACE)
    if turn := _better_turn(samples, tracker):
        advice = f"turn the camera, or give --rotate {(rotate + turn) % 360} here and to the monitor"
        checks.append(Check("which way up", Verdict.FAIL, f"the picture is {TURN_WORDS[turn]}: {advice}"))
        return checks, False

    if not is_seen:
        checks += _why_unseen(samples, tracker)
        advice = "mend any fault above, seat the driver, and aim the camera at their face"
        return [*checks, Check("face found", Verdict.FAIL, f"in {seen:.0%} of the frames: {advice}")], False
    checks += [Check("which way up", Verdict.PASS, "upright"), *(picture := list(_picture_checks(shown)))]
    checks.append(_place(faces, survey.results[-1].frame_size))
    if all(check.verdict is not Verdict.FAIL for check in picture):
        checks += [_angle(faces), _eyes(faces)]
    return checks, True


def _better_turn(samples: Sequence[Sample], tracker: Tracker) -> int:
    """The networks find faces in a picture that is upside down too, but they are far less sure of them."""

    def certainty(image: Pixels) -> float:
        tracker.reset()
        upright = [face for face in tracker.infer(image).faces if abs(face.head.roll) < UPRIGHT_ROLL]
        return max((-math.log10(1 - face.score + 1e-6) for face in upright), default=0.0)

    by_turn = {
        turn: fmean(certainty(np.rot90(image, -turn // 90)) for image, _ in samples)
        for turn in (0, 90, 180, 270)
    }
    best = max(by_turn, key=lambda turn: by_turn[turn])
    return best if by_turn[best] > 1.25 * by_turn[0] + 0.5 else 0


def _why_unseen(samples: Sequence[Sample], tracker: Tracker) -> Iterator[Check]:
    """Searches harder, in brightened pictures. Without a face even then, the whole picture is judged."""
    found = []
    for image, _ in samples:
        tracker.reset()
        gain = 220 / max(np.percentile(_grey(image), 99), 8)
        if faces := tracker.infer(np.asarray(cv2.convertScaleAbs(image, alpha=max(gain, 1)), np.uint8)).faces:
            found.append((image, max(faces, key=lambda face: face.score).box))
    if 2 * len(found) >= len(samples):
        yield from _picture_checks(found)
        return
    greys = [_grey(image) for image, _ in samples]
    yield (light := _light(greys, "the picture"))
    if light.verdict is not Verdict.FAIL:
        yield _focus(greys, 4 * FOCUS_SIDE)


def _picture_checks(shown: Sequence[tuple[Pixels, Box]]) -> Iterator[Check]:
    crops = [_grey(_crop(image, box)) for image, box in shown]
    yield (size := _size(shown))
    yield (light := _light(crops, "the face"))
    if Verdict.FAIL not in (size.verdict, light.verdict):
        yield _focus(crops, FOCUS_SIDE)


def _size(shown: Sequence[tuple[Pixels, Box]]) -> Check:
    pixels, width = median(box[3] - box[1] for _, box in shown), shown[0][0].shape[1]
    limits = Limits(*(max(limit, FACE_SHARE * width) for limit in FACE_PIXELS))
    advice = (
        f"too small. Move the camera closer, or use a longer lens or more pixels, to reach {limits.good:.0f}"
    )
    return limits.judge("face size", pixels, f"{pixels:.0f} pixels high", advice)


def _light(greys: Sequence[Pixels], what: str) -> Check:
    level = median(float(np.percentile(grey, 90)) for grey in greys)
    unburnt = median(float((grey < BURNT_LEVEL).mean()) for grey in greys)
    if unburnt < UNBURNT.good:
        advice = "too bright. Shorten the exposure, or dim the lamp"
        return UNBURNT.judge("light", unburnt, f"{1 - unburnt:.0%} of {what} is burnt out", advice)
    advice = "too dark. Add an infrared lamp, raise the exposure, or keep bright windows out of the picture"
    return LIGHT.judge("light", level, f"{what} reaches {level:.0f} of 255", advice)


def _focus(greys: Sequence[Pixels], side: int) -> Check:
    value = median(_sharpness(grey, side) for grey in greys)
    advice = "blurred. Clean the lens, peel off any film, and focus it on the driver's face"
    return SHARPNESS.judge("focus", value, f"sharpness {value:.2f}", advice)


def _sharpness(grey: Pixels, side: int) -> float:
    """The strongest edges in a fine band of detail, over those an octave coarser. Blur tends to 0.3."""
    way = cv2.INTER_AREA if len(grey) > side else cv2.INTER_CUBIC
    scaled = cv2.resize(grey, (side, side), interpolation=way).astype(np.float32)
    inner = (slice(side // 8, -side // 8),) * 2
    blurs = np.array([cv2.GaussianBlur(scaled, (0, 0), sigma)[inner] for sigma in (0.6, 1.2, 2.4)])
    fine, coarse = np.percentile(np.abs(np.diff(blurs, axis=0)), 99, axis=(1, 2))
    return float(fine / coarse) if coarse > LEAST_EDGE * np.percentile(scaled, 90) else 0.0


def _place(faces: Sequence[Face], frame_size: tuple[int, int]) -> Check:
    x0, y0, x1, y1 = np.median([face.box for face in faces], axis=0).tolist()
    room = {"left": x0, "top": y0, "right": frame_size[0] - x1, "bottom": frame_size[1] - y1}
    edge = min(room, key=lambda edge: room[edge])
    margin = room[edge] / median(map(size_of, faces))
    advice = f"too near the edge. Aim the camera toward the picture's {edge}, or move it farther away"
    return MARGIN.judge("face place", margin, f"{max(margin, 0):.1f} faces from the {edge} edge", advice)


def _angle(faces: Sequence[Face]) -> Check:
    (yaw, pitch), _ = gaze_dwell(faces)
    spare, move = min(
        (MOST_ASIDE - abs(yaw), "more in front of the driver"),
        (MOST_DOWN + pitch, "lower"),
        (MOST_UP - pitch, "higher"),
    )
    measured = f"{abs(yaw):.0f}° aside and {abs(pitch):.0f}° {'above' if pitch > 0 else 'below'} the camera"
    return SPARE_ANGLE.judge("angle to the road", spare, measured, f"too steep. Mount the camera {move}")


def _eyes(faces: Sequence[Face]) -> Check:
    share = fmean(face.eyes.left is not None or face.eyes.right is not None for face in faces)
    advice = "hidden. Take sunglasses off, and move the camera clear of the wheel, the visor and glare"
    return EYES_SEEN.judge("eyes visible", share, f"in {share:.0%} of the frames", advice)


def _grey(image: Pixels) -> Pixels:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def _crop(image: Pixels, box: Box) -> Pixels:
    height, width = image.shape[:2]
    x0, y0, x1, y1 = np.clip(box, 0, [width - 1, height - 1] * 2).astype(int)
    return image[y0 : y1 + 1, x0 : x1 + 1]
