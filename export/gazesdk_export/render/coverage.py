"""How head pose, gaze and expression are distributed over the training set."""

import numpy as np

from .arrays import Array, Rng, clipped_normal
from .head import Expression
from .pose import angles, direction, rotation

HEAD_LIMITS = (60, 55, 15)
# A camera on the mirror or the pillar sees the head from above and from one side.
CABIN_SHARE, CABIN_VIEW, CABIN_SPREADS = 0.2, (22, -24, 0), (22, 15, 8)
GAZE_YAW_LIMIT, GAZE_PITCH_RANGE = 70, (-60, 40)
EYE_YAW_LIMIT, EYE_PITCH_RANGE = 42, (-47, 30)
NEAR_CAMERA_SHARE = 0.3
SHUT_SHARE, PARTLY_SHUT_SHARE, WINK_SHARE = 0.15, 0.12, 0.02


def sample_head(rng: Rng) -> Array:
    middles, spreads = np.zeros(3), (14, 11, 6) if rng.random() < 0.5 else (36, 23, 8)
    if rng.random() < CABIN_SHARE:
        middles, spreads = np.multiply(CABIN_VIEW, (rng.choice((-1, 1)), 1, 1)), CABIN_SPREADS
    ranges = zip(middles, spreads, HEAD_LIMITS, strict=True)
    return rotation(*(clipped_normal(rng, middle, spread, -top, top) for middle, spread, top in ranges))


def _within(vector: Array, yaw_limit: float, pitch_range: tuple[float, float], rounded: bool) -> bool:
    yaw, pitch = angles(vector)
    reach = (abs(yaw) / yaw_limit, pitch / pitch_range[pitch > 0])
    return bool(reach[0] ** 3 + reach[1] ** 3 <= 1 if rounded else max(reach) <= 1)


def sample_gaze(rng: Rng, head: Array) -> Array:
    """A unit vector in the head frame that an eye can reach and that lies in the labelled range."""
    while True:
        if rng.random() < NEAR_CAMERA_SHARE:
            gaze = direction(rng.normal(0, 13), rng.normal(-2, 12)) @ head
        else:
            gaze = direction(rng.normal(0, 25), rng.normal(-7, 24))
        reachable = _within(gaze, EYE_YAW_LIMIT, EYE_PITCH_RANGE, rounded=True)
        if reachable and _within(head @ gaze, GAZE_YAW_LIMIT, GAZE_PITCH_RANGE, rounded=False):
            return np.asarray(gaze)


def _closure(rng: Rng) -> tuple[float, float]:
    draw = rng.random()
    if draw < SHUT_SHARE:
        return 1.0, 1.0
    if draw < SHUT_SHARE + PARTLY_SHUT_SHARE:
        left, right = np.clip(rng.uniform(0.1, 0.95) + rng.normal(0, 0.04, 2), 0, 1)
        return float(left), float(right)
    if draw < SHUT_SHARE + PARTLY_SHUT_SHARE + WINK_SHARE:
        other = rng.uniform(0, 0.3)
        return (1.0, other) if rng.random() < 0.5 else (other, 1.0)
    return 0.0, 0.0


def sample_expression(rng: Rng, gaze: Array) -> Expression:
    upper, lower = rng.normal(0, 0.25), rng.normal(0, 0.15)
    mood, amount = rng.choice(["calm", "smile", "frown", "surprise"], p=[0.6, 0.2, 0.12, 0.08]), rng.random()
    shapes = {}
    if mood == "smile":
        shapes = {"cheekRaiser": 0.7 * amount, "mouthSmile": amount}
        upper, lower = upper - 0.6 * amount, lower + 2.1 * amount
    elif mood == "frown":
        shapes = {"browDown": amount, "eyeSquint": 0.5 * amount}
        upper, lower = upper - 0.6 * amount, lower + 0.8 * amount
    elif mood == "surprise":
        shapes = {"browInnerUp": 0.8 * amount, "browOuterUp": 0.8 * amount}
        upper += 1.3 * amount
    return Expression(
        gaze,
        target_mm=1 / rng.uniform(1 / 5000, 1 / 400),
        closure=_closure(rng),
        lift=(upper, lower),
        pupil_mm=rng.triangular(0.9, 1.6, 3.4),
        shapes=shapes,
    )
