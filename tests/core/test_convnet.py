"""The core's convolutions against NumPy's, at each width of vector."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from gazesdk import _core


def layer(rng, outputs, rows, columns, inputs, stride=1, padding=0, activation="none"):
    weights = np.float32(rng.normal(0, (rows * columns * inputs) ** -0.5, (outputs, rows, columns, inputs)))
    bfloat16 = np.uint16(weights.view(np.uint32) >> 16)
    return bfloat16, np.float32(rng.normal(0, 0.3, outputs)), stride, padding, activation


def convolved(maps, bfloat16, bias, stride, padding, activation):
    weights = (np.uint32(bfloat16) << 16).view(np.float32).astype(float)
    maps = maps if weights.shape[3] == maps.shape[3] else maps.reshape(1, 1, 1, -1)
    padded = np.pad(maps, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    windows = sliding_window_view(padded, weights.shape[1:3], (1, 2))[:, ::stride, ::stride]
    sums = np.einsum("nyxirc,orci->nyxo", windows, weights) + bias
    if activation == "gated":
        values, gates = np.split(sums, 2, axis=3)
        return values.clip(0, 1) / (1 + np.exp(-gates))
    if activation == "binned":
        *logits, width, first = sums.ravel()
        return np.average(first + width * np.arange(len(logits)), weights=np.exp(logits))
    return {"none": sums, "relu": sums.clip(0), "exp": np.exp(sums)}[activation]


@pytest.mark.parametrize("lanes", [4, 8, 16])
@pytest.mark.parametrize("seed", range(8))
def test_any_stack_gives_what_numpy_does(seed, lanes):
    rng = np.random.default_rng(seed)
    planes = rng.integers((1, 6, 6), (3, 12, 12)).tolist()
    picture = np.float32(rng.normal(size=planes))
    trunk, maps = [], picture[..., None]
    for _ in range(rng.integers(1, 4)):
        outputs, stride = int(rng.choice([3, 8, 16, 21, 32, 40])), int(rng.integers(1, 3))
        rows, columns = (int(rng.integers(1, min(side, 5) + 1)) for side in maps.shape[1:3])
        shape = outputs, rows, columns, maps.shape[3], stride, int(rng.integers(rows))
        trunk.append(layer(rng, *shape, rng.choice(["relu", "none"])))
        maps = convolved(maps, *trunk[-1])
    kinds = (1, "exp"), (37, "none"), (6, "gated"), (16, "relu"), (9, "binned")
    heads = [layer(rng, outputs, 1, 1, maps.size, activation=kind) for outputs, kind in kinds]
    expected = np.concatenate([convolved(maps, *head).ravel() for head in heads])

    network = _core.ConvNet(planes, trunk, heads, lanes)
    for given in (1e6 * picture, picture):  # nothing of one run is left in the next
        network.inputs[:] = given
        network(1)
    np.testing.assert_allclose(network.answers, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("first", "head", "rule"),
    [
        ((4, 3, 3, 2), (2, 1, 1, 16), "does not fit"),
        ((4, 5, 5, 1), (2, 1, 1, 4), "does not fit"),
        ((4, 3, 3, 1, 0), (2, 1, 1, 16), "out of range"),
        ((4, 3, 3, 1, 1, 3), (2, 1, 1, 16), "out of range"),
        ((4, 3, 3, 1), (2, 1, 1, 4), "dense"),
        ((4, 3, 3, 1, 1, 0, "exp"), (2, 1, 1, 16), "ReLU"),
        ((4, 3, 3, 1), (3, 1, 1, 16, 1, 0, "gated"), "a gate for each"),
        ((4, 3, 3, 1), (2, 1, 1, 16, 1, 0, "binned"), "needs a bin"),
        ((4, 3, 3, 1), (2, 1, 1, 16, 1, 0, "tanh"), "unknown activation"),
    ],
)
def test_layers_that_do_not_fit_are_refused(first, head, rule):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=rule):
        _core.ConvNet((1, 4, 4), [layer(rng, *first)], [layer(rng, *head)])
