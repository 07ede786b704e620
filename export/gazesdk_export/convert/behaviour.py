"""Checks a description by what the model does on faces: no weight says which head is yaw, or which way."""

import math

from gazesdk.arrays import Vector
from gazesdk.engines.record import Angles, Bins, Output
from gazesdk.errors import InputError

MIN_FACES = 8
MIN_SPREAD = 3.0  # degrees of real gaze, below which a slope is all noise
SLOPES = (0.35, 2.0)  # wide, as two sound networks differ a good deal
MAX_OFFSET = 20.0  # degrees
CLEAR_LEAD = 0.25  # by which pitch must be more negated than yaw for the two to count as swapped


def check_behaviour(
    spec: Output, plain: Vector, mirrored: Vector, bundled: Vector, other_head: str
) -> list[str]:
    """Takes yaw and pitch for each face. Returns its findings, or raises when they are implausible."""
    if len(plain) < MIN_FACES:
        return [
            f"Axis, sign and slope are not checked: that takes {MIN_FACES} faces, and there are {len(plain)}"
        ]
    negated, kept = (plain - mirrored) / 2, (plain + mirrored) / 2
    negated_power = (negated**2).mean(axis=0)
    yaw_share, pitch_share = negated_power / (negated_power + kept.var(axis=0) + MIN_SPREAD**2)
    if pitch_share > yaw_share + CLEAR_LEAD:
        cure = (
            f"give --yaw-head {other_head}"
            if isinstance(spec, Bins | Angles)
            else "the vector must start with x"
        )
        raise _implausible(
            "mirroring a face negates the model's pitch, not its yaw, so the two are swapped", cure
        )

    # With its mirror image, each face gives a yaw that is free of any offset.
    pairs = {
        "yaw": (bundled[:, 0], negated[:, 0]),
        "pitch": (bundled[:, 1] - bundled[:, 1].mean(), kept[:, 1] - kept[:, 1].mean()),
    }
    findings = [_check_slope(spec, axis, *pair) for axis, pair in pairs.items()]
    for axis, offset in zip(pairs, (kept[:, 0].mean(), (kept - bundled)[:, 1].mean()), strict=True):
        if abs(offset) > MAX_OFFSET:
            flag = "--bin-offset" if isinstance(spec, Bins) else "the signs"
            raise _implausible(f"the model's {axis} is off by {offset:+.0f}° on average", f"check {flag}")
    return findings


def _check_slope(spec: Output, axis: str, bundled: Vector, model: Vector) -> str:
    power = float(bundled @ bundled)
    if power < len(bundled) * MIN_SPREAD**2:
        return f"The sign and slope of {axis} are not checked: these faces hardly vary in it"
    slope = float(bundled @ model) / power
    doubt = 2 * math.sqrt(float(((model - slope * bundled) ** 2).sum()) / (len(model) - 2) / power)
    finding = f"the model's {axis} moves {slope:.2f}° ± {doubt:.2f} for each degree of the bundled engine's"
    if slope + doubt < 0 and slope < -SLOPES[0] / 2:
        raise _implausible(f"{finding}, so its sign is wrong", f"reverse --{axis}-sign")
    if slope + doubt < SLOPES[0] or slope - doubt > SLOPES[1]:
        flag = "--bin-width" if isinstance(spec, Bins) else "--output"
        raise _implausible(finding, f"check {flag}, --region, --input-size and the scaling")
    verdict = "Checked" if slope > doubt else "Too noisy to confirm the sign"
    return f"{verdict}: {finding}"


def _implausible(finding: str, cure: str) -> InputError:
    return InputError(f"{finding}: {cure} (or pass --no-check, if the description is right)")
