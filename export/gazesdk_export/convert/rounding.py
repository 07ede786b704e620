"""Rounds a convolution's weights so that its outputs move least, which the nearest values do not achieve.

Each weight's rounding error is made up for by the weights not yet rounded, going by how their inputs vary
together (Frantar et al. 2023, "GPTQ"). The bias takes the mean of what is left.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from onnx import NodeProto

from gazesdk.arrays import Tensor, Vector
from gazesdk_export.convert.graph import attribute

MAX_BLOCK = 576  # weights that make up for each other; the cost grows with its square
SMALL_FILTER, SCALES_TRIED = 64, 128
POSITIONS = 784  # at most, from each crop
DAMPING = 0.0003  # of the mean variance; keeps a weight from leaning on inputs that hardly varied


class Patches:
    """The mean and covariance of the patches that a convolution sees, in blocks of its weights."""

    def __init__(self, convolution: NodeProto, weights: Tensor) -> None:
        self._weights = weights
        self._groups = attribute(convolution, "group", 1)
        self._dilations = attribute(convolution, "dilations", [1, 1])
        self._strides = attribute(convolution, "strides", [1, 1])
        self._pads = attribute(convolution, "pads", [0, 0, 0, 0])
        size = weights[0].size
        self._block = max(block for block in range(1, MAX_BLOCK + 1) if size % block == 0)
        self._random = np.random.default_rng(0)
        self._count = 0
        self._sums = np.zeros((self._groups, size // self._block, self._block, 1))
        self._products = np.zeros((*self._sums.shape[:3], self._block))

    def add(self, images: Tensor) -> None:
        top, left, bottom, right = self._pads
        padded = np.pad(images, ((0, 0), (0, 0), (top, bottom), (left, right))) if any(self._pads) else images
        kernel, dilations = self._weights.shape[2:], self._dilations
        spans = [dilation * (side - 1) + 1 for side, dilation in zip(kernel, dilations, strict=True)]
        # A map smaller than the kernel happens only with padding that is left to the back end.
        lacking = [(0, max(span - side, 0)) for span, side in zip(spans, padded.shape[2:], strict=True)]
        windows = sliding_window_view(np.pad(padded, [(0, 0), (0, 0), *lacking]), spans, axis=(2, 3))
        windows = windows[:, :, :: self._strides[0], :: self._strides[1], :: dilations[0], :: dilations[1]]
        places = windows.transpose(1, 4, 5, 0, 2, 3)  # the patch, then where it is
        total = math.prod(places.shape[3:])
        chosen = np.sort(self._random.choice(total, min(total, POSITIONS), replace=False))
        image, row, column = np.unravel_index(chosen, places.shape[3:])
        blocks = (
            places[..., image, row, column].reshape(*self._sums.shape[:3], -1).astype(np.float64, order="C")
        )
        self._count += len(chosen)
        self._sums += blocks.sum(axis=3, keepdims=True)
        self._products += blocks @ blocks.swapaxes(2, 3)

    def rounded(self, least_scales: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The weights in whole steps, each filter's scale, and the mean shift of each filter's output."""
        means = self._sums / self._count
        covariance = self._products / self._count - means @ means.swapaxes(2, 3)
        variance = np.diagonal(covariance, axis1=2, axis2=3).mean(axis=2)[..., None, None]
        covariance += (DAMPING * variance + 1e-9 * (means**2).max() + 1e-20) * np.eye(self._block)
        # The inputs that vary least come last, as nothing is left to make up for the last weights.
        order = np.argsort(-np.diagonal(covariance, axis1=2, axis2=3))[..., None]
        covariance = np.take_along_axis(np.take_along_axis(covariance, order, 2), order.swapaxes(2, 3), 3)
        filters = self._weights.reshape(self._groups, -1, *self._sums.shape[1:3]).transpose(0, 2, 3, 1)
        weights = np.take_along_axis(filters, order, 2)  # group, block, weight, filter

        # A small filter has few weights to make up for anything, but some scale happens to suit them all.
        stretches = np.linspace(
            1, 1.5, SCALES_TRIED if self._weights[0].size <= SMALL_FILTER else 1, dtype=np.float32
        )
        scales = least_scales.reshape(self._groups, 1, 1, -1, 1) * stretches
        exact = (weights[..., None] / scales).reshape(*weights.shape[:3], -1)
        steps = _round_in_turn(exact, covariance)
        weighted = covariance @ steps
        fit = ((weighted * exact).sum(axis=(1, 2)) + 1e-30) / ((weighted * steps).sum(axis=(1, 2)) + 1e-30)
        # The scale need not be a round number, so it takes up whatever error lies along the filter.
        fit = fit.clip(0.9, 1.1)[:, None, None]
        scales = scales.reshape(fit.shape)
        errors = (steps * fit - exact) * scales
        costs = (errors * (covariance @ errors)).sum(axis=(1, 2), keepdims=True)
        first = np.arange(0, costs.shape[3], len(stretches))
        best = first + costs.reshape(*costs.shape[:3], -1, len(stretches)).argmin(axis=4)
        steps, scales, errors = (
            np.take_along_axis(tried, best, 3) for tried in (steps, scales * fit, errors)
        )

        shift = (errors * np.take_along_axis(means, order, 2)).sum(axis=(1, 2))
        steps = np.take_along_axis(steps, order.argsort(axis=2), 2).transpose(0, 3, 1, 2)
        return (
            steps.reshape(self._weights.shape),
            scales.ravel().astype(np.float32),
            shift.ravel().astype(np.float32),
        )


def _round_in_turn(exact: Tensor, covariance: Vector) -> Tensor:
    # Factorised from the last weight to the first, so that row j says what earlier errors ask of weight j.
    upper = np.linalg.cholesky(covariance[..., ::-1, ::-1])[..., ::-1, ::-1]
    pull = (
        (upper / np.diagonal(upper, axis1=2, axis2=3)[..., None, :])
        .swapaxes(2, 3)
        .astype(np.float32, order="C")
    )
    steps, errors = np.zeros((2, *exact.shape), np.float32)
    for j in range(exact.shape[2]):
        wanted = exact[:, :, j] + (pull[:, :, j : j + 1, :j] @ errors[:, :, :j])[:, :, 0]
        steps[:, :, j] = np.rint(wanted).clip(-127, 127)
        errors[:, :, j] = exact[:, :, j] - steps[:, :, j]
    return np.asarray(steps)
