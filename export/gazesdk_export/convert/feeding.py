"""What a model is given from an engine's one input: all of it, or eye patches and the head's pose."""

import math
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazesdk import checks
from gazesdk.arrays import Tensor
from gazesdk.engines.record import EyePatches, Input
from gazesdk.errors import InputError
from gazesdk_export.convert.description import Description

# For each run of the model, the eyes that it takes (0 is the image's left), and whether it is mirrored.
EYES: dict[str, list[tuple[tuple[int, ...], bool]]] = {
    "left,right": [((0, 1), False)],
    "right,left": [((1, 0), False)],
    "mirror-left": [((0,), True), ((1,), False)],
    "mirror-right": [((0,), False), ((1,), True)],
}


class Feed(NamedTuple):
    """One of the model's inputs: these rows and columns of the engine's, times `factors` for the pose."""

    rows: NDArray[np.int64]
    columns: NDArray[np.int64]
    factors: Tensor | None = None

    def of(self, batch: Tensor) -> Tensor:
        part = np.ascontiguousarray(batch[:, :, self.rows][..., self.columns])
        return part if self.factors is None else part[:, 0, 0] * self.factors


class Pass(NamedTuple):
    """One run of the model. With no `feeds`, it takes the engine's input as it is."""

    feeds: list[Feed]
    mirrored: bool = False

    def inputs(self, batch: Tensor) -> list[Tensor]:
        return [feed.of(batch) for feed in self.feeds] or [batch]


def passes_for(known: Description, spec: Input) -> list[Pass]:
    if not isinstance(spec.region, EyePatches):
        if known.eyes or known.head_pose:
            raise InputError("--eyes and --head-pose need a --region of eye patches")
        return [Pass([])]
    columns = np.arange(spec.width).reshape(2, -1)
    passes = []
    for eyes, mirrored in EYES[checks.choice(known.eyes or "left,right", "--eyes", tuple(EYES))]:
        feeds = [Feed(np.arange(spec.height - 1), columns[eye, :: -1 if mirrored else 1]) for eye in eyes]
        passes.append(Pass([*feeds, *_pose(known, spec, mirrored)], mirrored))
    return passes


def _pose(known: Description, spec: Input, mirrored: bool) -> list[Feed]:
    text = (known.head_pose or "none").lower().replace(" ", "")
    if text == "none":
        return []
    if not (parts := re.fullmatch(r"(degrees|radians):(-?(yaw|pitch|roll)(,-?(yaw|pitch|roll)){0,2})", text)):
        raise InputError(f"--head-pose must be like radians:pitch,-yaw, or none, not {known.head_pose!r}")
    unit, terms = math.radians(1) if parts[1] == "radians" else 1, parts[2].split(",")
    columns = [1 if "pitch" in term else spec.width - 1 if mirrored else 0 for term in terms]
    # The patches are rolled with the head, so they show no roll.
    factors = [0 if "roll" in term else -unit if "-" in term else unit for term in terms]
    return [Feed(np.array([spec.height - 1]), np.array(columns), np.array(factors, np.float32))]
