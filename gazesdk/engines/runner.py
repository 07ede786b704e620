"""The contract that every back end meets."""

from collections.abc import Mapping
from typing import Protocol

from gazesdk.arrays import Tensor
from gazesdk.engines.record import Record


class Runner(Protocol):
    """One loaded engine with buffers that are made once. One thread uses it at a time."""

    record: Record
    inputs: Tensor  # [largest batch, *record.input.shape]
    past: Tensor  # [largest batch, *record.input.past_shape]; empty unless the engine reads clips
    outputs: Mapping[str, Tensor]  # [largest batch, *shape] for each of `record.output_shapes`

    def run(self, count: int) -> None:
        """Runs the first `count` inputs. Their `outputs` hold until the next call."""
        ...
