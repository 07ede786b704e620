"""Checks that a graph can run every batch that a TensorRT plan would be built for."""

import numpy as np
import onnx

from gazesdk.engines.building import MAX_BATCH
from gazesdk.engines.onnx import open_session
from gazesdk.engines.record import Record
from gazesdk.engines.reference import probes

TOLERANCE = 1e-3  # of a tensor's largest value


def runs_batches(model: onnx.ModelProto, record: Record) -> bool:
    """A module may bake in its batch of one, and then fail on more, or mix the faces up."""
    session, crops = open_session(model.SerializeToString(), batch=None), probes(record.input, MAX_BATCH)
    names = [value.name for value in session.get_inputs()]
    fed = dict(zip(names, [crops, np.zeros((MAX_BATCH, *record.input.past_shape), np.float32)], strict=False))

    def run(start: int, stop: int) -> list[np.ndarray]:
        return list(session.run(None, {name: tensor[start:stop] for name, tensor in fed.items()}))

    alone = [np.concatenate(rows) for rows in zip(*(run(n, n + 1) for n in range(MAX_BATCH)), strict=True)]
    try:
        batches = {count: run(0, count) for count in range(2, MAX_BATCH + 1)}
    except Exception:  # ONNX Runtime's errors share no narrower base
        return False
    return all(
        found.shape == expected[:count].shape
        and np.allclose(found, expected[:count], 0, TOLERANCE * np.abs(expected).max(), equal_nan=True)
        for count, outputs in batches.items()
        for found, expected in zip(outputs, alone, strict=True)
    )


def takes_batches(model: onnx.ModelProto) -> bool:
    return not model.graph.input[0].type.tensor_type.shape.dim[0].dim_value


def fix_batch(model: onnx.ModelProto) -> None:
    """To one, in place. A plan is then built for one face at a time."""
    for value in (*model.graph.input, *model.graph.output):
        value.type.tensor_type.shape.dim[0].dim_value = 1
