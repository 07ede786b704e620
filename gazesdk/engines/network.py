"""A runner together with the crop that feeds it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from gazesdk import _core
from gazesdk.arrays import Tensor, Transform
from gazesdk.engines.record import Input, LevelFace, WholeFrame
from gazesdk.engines.runner import Runner
from gazesdk.engines.stopwatch import tally, timed

CROPS = "crops"  # the stage, for a stopwatch

_Crop = TypeVar("_Crop")


def cropper_for(spec: Input) -> _core.Cropper:
    """The crop that an engine is fed at run time, for training and calibration to use too."""
    # The networks that find faces were trained on plain bilinear crops, and their inputs are the largest.
    precise = not isinstance(spec.region, WholeFrame | LevelFace)
    picture = spec.width, spec.height, spec.color, spec.mean, spec.deviation, spec.fill, precise
    return _core.Cropper(*picture, spec.auto_exposure, spec.halves, spec.noise_floor)


class Network:
    def __init__(self, runner: Runner, name: str = "") -> None:
        self.record = runner.record
        self._runner, self._cropper = runner, cropper_for(runner.record.input)
        self._crop, self._on_crop = timed(self._cropper.crop, CROPS), tally(CROPS)
        self._run = timed(runner.run, f"network {name or runner.record.role}")

    def in_core(self) -> _core.Network:
        """For the core to fill and run, with no Python in between but the runner's own."""
        runner = self._runner
        return _core.Network(self._cropper, runner.inputs, dict(runner.outputs), self._run, self._on_crop)

    def run(
        self, frame: _core.Frame, crops: Sequence[Transform], pasts: Sequence[Tensor] = ()
    ) -> Iterator[dict[str, Tensor]]:
        """Yields the outputs for each crop. Read them before asking for the next: they are reused.

        A clip engine needs the past of each crop.
        """
        return self.run_filled(partial(self._crop, frame), crops, pasts)

    def run_filled(
        self, fill: Callable[[_Crop, Tensor], object], crops: Sequence[_Crop], pasts: Sequence[Tensor] = ()
    ) -> Iterator[dict[str, Tensor]]:
        """The same, for an input that is more than one crop: `fill` writes it into the tensor given."""
        slots = self._runner.inputs  # no view is kept: a GPU's runner must be the last to hold its memory
        for start in range(0, len(crops), len(slots)):
            batch = crops[start : start + len(slots)]
            for index, crop in enumerate(batch):
                fill(crop, slots[index])
                if pasts:
                    self._runner.past[index] = pasts[start + index]
            self._run(len(batch))
            for index in range(len(batch)):
                yield {name: tensor[index] for name, tensor in self._runner.outputs.items()}
