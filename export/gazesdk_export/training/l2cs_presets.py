"""The settings of `gazesdk train l2cs`: the paper's for each of its data sets, and small ones for a CPU."""

import math
from dataclasses import dataclass, replace

from gazesdk.datasets.conventions import MPII_EYES
from gazesdk.engines.record import BinnedAxis, Bins, EyeBand, EyePatches, Input, Region
from gazesdk_export.convert.description import REGIONS
from gazesdk_export.networks.imagenet import DEVIATION, MEAN
from gazesdk_export.training.schedule import Schedule


@dataclass(frozen=True)
class Preset:
    region: Region
    size: tuple[int, int]  # width and height
    schedule: Schedule
    epochs: int | None = None  # in place of the schedule's steps
    depth: int = 50
    width: int = 64
    imagenet: bool = True
    bins: int = 90
    bin_width: float = 4
    alpha: float = 1
    batch: int = 64
    mixed: bool = False  # in the device's fastest precision
    augment: bool = False

    @property
    def input(self) -> Input:
        if isinstance(self.region, EyePatches):  # their pictures have no colour
            return Input(self.region, *self.size, "gray", (MEAN[1],) * 3, (DEVIATION[1],) * 3)
        return Input(self.region, *self.size, "rgb", MEAN, DEVIATION)

    @property
    def output(self) -> Bins:
        first = -self.bin_width * (self.bins - 1) / 2  # the middle of the first bin
        return Bins(*(BinnedAxis(name, self.bins, self.bin_width, first) for name in ("yaw", "pitch")))

    def schedule_for(self, examples: int) -> Schedule:
        steps = math.ceil(self.epochs * examples / self.batch) if self.epochs else self.schedule.steps
        return replace(self.schedule, steps=steps)


# The paper gives the optimiser, rate, epochs and batch. The size, bins, alpha and start are L2CS-Net's.
_ADAM = Schedule(0, learning_rate=1e-5, weight_decay=0, optimiser="adam", warm_up=0, decay="drops")
_PAPER = Preset(REGIONS["box"], (448, 448), _ADAM, epochs=50)
_SMALL = Preset(
    EyeBand(span=2.0),
    (96, 48),
    Schedule(1300, learning_rate=5e-3),
    depth=14,
    width=16,
    imagenet=False,
    alpha=0.02,
    mixed=True,
    augment=True,
)
# MPIIGaze's patches, of 60x36 pixels. A size is that of two, side by side above one more row.
_EYES = EyePatches(MPII_EYES.field, MPII_EYES.unit, equalise=True, either_eye=True)

PRESETS = {
    "small": _SMALL,
    "small-face": replace(_SMALL, region=REGIONS["box"], size=(96, 96)),
    "small-eyes": replace(_SMALL, region=_EYES, size=(120, 37)),
    "mpiifacegaze": replace(_PAPER, region=REGIONS["mpiifacegaze"], bins=28, bin_width=3),
    "mpiigaze": replace(_PAPER, region=_EYES, size=(480, 145), bins=28, bin_width=3),
    "gaze360": _PAPER,
    "xgaze": replace(_PAPER, region=REGIONS["xgaze"]),
    "gazecapture": _PAPER,
}
