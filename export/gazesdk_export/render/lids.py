"""How one person's lids are shaped, and how they follow the gaze and shut."""

from dataclasses import dataclass
from math import asin, radians, sin

import numpy as np

from .arrays import Array, Rng, bell, clipped_normal, ramp, unit
from .eyeball import Eyeball
from .pose import angles
from .rig import EyeRig

# The lid margins slide on an arc of this radius about the eye's centre.
MARGIN_ARC_MM = 12.6
NARROWEST_OPEN_MM = 3.0
SHUT_OVERLAP_MM = 0.25
# How far ICT-FaceKit's shapes move the middle of a margin.
BLINK_TRAVEL_MM, WIDE_TRAVEL_MM, LOOK_DOWN_TRAVEL_MM = 8.3, 3.1, 2.0


@dataclass(frozen=True)
class LidTraits:
    upper_mm: float  # the margins' heights above the pupil's centre, looking straight ahead
    lower_mm: float
    upper_gain: float  # degrees that each margin follows per degree of gaze pitch
    lower_gain: float
    hood: float
    fullness: float
    epicanthus: float
    tilt: float
    width: float


def sample_lid_traits(rng: Rng) -> LidTraits:
    folded = rng.random() < 0.3
    return LidTraits(
        upper_mm=clipped_normal(rng, 3.0 if folded else 3.8, 0.75, 1.5, 5.5),
        lower_mm=clipped_normal(rng, -5.2 if folded else -5.6, 0.55, -7, -3.8),
        upper_gain=rng.uniform(0.66, 0.92),
        lower_gain=rng.uniform(0.27, 0.46),
        hood=rng.uniform(0.2, 1) if folded else rng.random() ** 2.5,
        fullness=rng.uniform(0.4, 1) if folded else rng.uniform(-0.2, 0.4),
        epicanthus=rng.uniform(0.3, 1) if folded else 0.0,
        tilt=rng.normal(0.04 if folded else 0, 0.04),
        width=rng.normal(1.0 if folded else 1.04, 0.03),
    )


def margin_heights(traits: LidTraits, pitch: float) -> tuple[float, float]:
    """Heights of the relaxed upper and lower margins over the eye's centre, at this eye-in-head pitch."""
    follow = radians(pitch) * (0.8 if pitch > 0 else 1)
    upper = MARGIN_ARC_MM * sin(asin(traits.upper_mm / MARGIN_ARC_MM) + follow * traits.upper_gain)
    lower = MARGIN_ARC_MM * sin(asin(traits.lower_mm / MARGIN_ARC_MM) + follow * traits.lower_gain)
    return max(upper, lower + NARROWEST_OPEN_MM), lower


def _height(margin: Array, x: Array) -> Array:
    order = np.argsort(margin[:, 0])
    return np.asarray(np.interp(x, margin[order, 0], margin[order, 1]))


def _gap(points: Array, rig: EyeRig, x: Array) -> Array:
    return np.asarray(_height(points[rig.upper_margin], x) - _height(points[rig.lower_margin], x))


def _reshape(points: Array, rig: EyeRig, centre: Array, traits: LidTraits) -> None:
    across = points[:, 0] - centre[0]
    near = bell(np.maximum(rig.distance, 0), 7)
    points[:, 0] += across * (traits.width - 1) * near * np.where(across * rig.outward < 0, 1.6, 0.4)
    points[:, 1] += across * rig.outward * traits.tilt * near
    points[:, 2] += 2.6 * traits.fullness * rig.upper * bell(rig.distance - 7, 5) * bell(across, 16)
    fold = traits.epicanthus * rig.upper * bell(across * rig.outward + 10.5, 4) * bell(rig.distance - 1.5, 4)
    points += fold[:, None] * (0.9 * rig.outward, -1.2, 1.6)


def pose_lids(
    points: Array, rig: EyeRig, ball: Eyeball, traits: LidTraits, closure: float, lift: tuple[float, float]
) -> tuple[Array, float]:
    """The eye region's vertices, and how far the upper lid has unfolded (0 to 1).

    `closure` is the share of the relaxed gap that is shut. `lift` raises the upper and the lower margin
    by so many millimetres, for a stare or a squint.
    """
    points = points.astype(np.float64)
    _reshape(points, rig, ball.centre, traits)
    yaw, pitch = angles(ball.axes[:, 2])
    upper, lower = margin_heights(traits, pitch)
    lower += lift[1] + closure * (0.6 * (traits.lower_mm - lower) + 0.5)
    upper = max(upper + lift[0], lower + NARROWEST_OPEN_MM)
    middle = ball.centre[:1]
    lower_now = _height(points[rig.lower_margin], middle)[0] - ball.centre[1]
    points += rig.shapes["eyeLookDown"] * (lower_now - lower) / LOOK_DOWN_TRAVEL_MM
    drop = _height(points[rig.upper_margin], middle)[0] - ball.centre[1] - upper
    points += rig.shapes["eyeBlink"] * max(drop, 0) / BLINK_TRAVEL_MM
    points += rig.shapes["eyeWide"] * max(-drop, 0) / WIDE_TRAVEL_MM

    # The upper lid's peak drifts toward the cornea under it.
    follows = rig.upper * bell(np.maximum(rig.distance, 0), 4)
    across = points[:, 0] - middle
    points[:, 1] += follows * sin(radians(yaw)) * 0.22 * across * bell(across, 8)

    relaxed, travel = points.copy(), closure * (upper - lower)
    points += rig.shapes["eyeBlink"] * travel / BLINK_TRAVEL_MM
    # The blink shape shuts only the average face: correct what is left, column by column.
    wanted = np.maximum(_gap(relaxed, rig, points[:, 0]), 0) * (1 - closure) - SHUT_OVERLAP_MM * closure
    points[:, 1] += follows * (wanted - _gap(points, rig, points[:, 0]))

    unfolded = float(np.clip((drop + travel) / BLINK_TRAVEL_MM, 0, 1))
    hood = traits.hood * (1 - 0.7 * unfolded) * rig.upper * bell(rig.distance - 5.5, 2.8) * bell(across, 16)
    points += hood[:, None] * (0, -2.2, 1.4)

    clearance = 0.35 + 1.0 * ramp(rig.distance, 0, 1.5)
    draped = np.maximum(points[:, 2], ball.front(points, clearance))
    points[:, 2] = np.where(rig.distance >= 0, draped, points[:, 2])
    points[rig.rim] = ball.centre + unit(points[rig.rim] - ball.centre) * (ball.radius - 0.3)
    return points.astype(np.float32), unfolded
