"""Runs a model in memory as the runtime's CPU back end would, and times it."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import onnx

from gazesdk.arrays import Tensor
from gazesdk.engines.onnx import open_session

Outputs = dict[str, Tensor]
Forward = Callable[[Tensor], Outputs]  # for a batch of one crop


def forward_of(model: onnx.ModelProto) -> Forward:
    session = open_session(model.SerializeToString())
    image, names = session.get_inputs()[0].name, [output.name for output in session.get_outputs()]
    return lambda batch: dict(zip(names, session.run(names, {image: batch}), strict=True))


def run_each(forward: Forward, crops: Tensor) -> Outputs:
    results = [forward(np.ascontiguousarray(crop[None])) for crop in crops]
    return {name: np.concatenate([result[name] for result in results]) for name in results[0]}


def milliseconds(forwards: Sequence[Forward], crop: Tensor, rounds: int = 5) -> list[float]:
    """The median CPU time of each. They take turns, so that other load on the machine slows all alike."""
    times = np.zeros((rounds + 1, len(forwards)))
    for row in times:
        for index, forward in enumerate(forwards):
            start = time.process_time()
            forward(crop[None])
            row[index] = time.process_time() - start
    return [1000 * float(seconds) for seconds in np.median(times[1:], axis=0)]
