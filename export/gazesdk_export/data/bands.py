"""Eye bands with their training targets, and the exact ones that the renderer gives."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazesdk.arrays import Pixels, Tensor
from gazesdk.errors import InputError

MIN_IRIS_IN_VIEW = 0.05  # with less, the gaze label of a render cannot be read from its picture
CLEARLY_OPEN_MM = 4.0  # an open eye that looks far down can show less, and then looks shut
# With the head this far down and so little eyeball in view, open lids and shut ones look the same.
FROM_ABOVE_DEGREES, SLIT_MM = -42.0, 1.5


class Bands(NamedTuple):
    """Pairs give the eye on the image's left first. A weight of zero means that the target is unknown."""

    image: Pixels  # [N, 72, 176]
    gaze: Tensor  # [N, 2] yaw and pitch
    gaze_weight: Tensor  # [N]
    head: Tensor  # [N, 2]
    pupils: Tensor  # [N, 2, 2]
    least_openness: Tensor  # [N, 2]; any answer between the least and the most is right
    most_openness: Tensor
    visible: Tensor  # [N, 2]
    visible_weight: Tensor  # [N, 2]

    def take(self, rows: NDArray[np.intp]) -> "Bands":
        return Bands(*(column[rows] for column in self))  # type: ignore[arg-type]


def joined(parts: list[Bands]) -> Bands:
    return Bands(*map(np.concatenate, zip(*parts, strict=True)))


def read_renders(folder: Path) -> Bands:
    shards = sorted(folder.glob("shard_?????.npz"))
    if not shards:
        raise InputError(f"{folder} holds no shards: make them with python -m gazesdk_export.render")
    return joined([_read_shard(path) for path in shards])


def _read_shard(path: Path) -> Bands:
    with np.load(path) as shard:
        openness, aperture, head = shard["openness"], shard["aperture_mm"], shard["head"]
        visible = shard["visible"] * ((head[:, 1:2] > FROM_ABOVE_DEGREES) | (aperture > SLIT_MM))
        hidden = visible < 0.4
        readable = ((shard["iris_visible"] > MIN_IRIS_IN_VIEW) & ~hidden).any(axis=1)
        return Bands(
            image=shard["image"],
            gaze=shard["gaze"],
            gaze_weight=readable.astype(np.float32),
            head=head[:, :2],
            pupils=shard["pupils"],
            least_openness=np.where(hidden, 0, np.minimum(openness, aperture / CLEARLY_OPEN_MM)),
            most_openness=np.where(hidden, 1, openness),
            visible=np.clip((visible - 0.25) / 0.3, 0, 1),
            visible_weight=np.ones_like(visible),
        )
