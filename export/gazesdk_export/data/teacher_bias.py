"""Takes the bias out of the teacher's gaze, with no measuring set.

Many people in portraits look into the lens, where the true gaze is zero. They show as a tight cluster among
the teacher's answers, and where that cluster lies is the teacher's bias.
"""

import numpy as np
from numpy.typing import NDArray

from gazesdk.arrays import Tensor, Vector
from gazesdk.errors import InputError

MIN_FACES = 20
ROUNDS = 60
FIRST_SPREAD = 5.0  # degrees


def unbiased_gaze(gaze: Tensor, head: Tensor, trusted: NDArray[np.bool_]) -> Tensor:
    return np.asarray(gaze - _mixture(gaze, head, trusted)[0], np.float32)


def chance_at_lens(gaze: Tensor, head: Tensor, trusted: NDArray[np.bool_]) -> Vector:
    """For each face, that it belongs to the cluster."""
    return _mixture(gaze, head, trusted)[1]


def _mixture(gaze: Tensor, head: Tensor, trusted: NDArray[np.bool_]) -> tuple[Vector, Vector]:
    """Fits two linear models by EM, for those who look into the lens and for the rest.

    Returns, for each face, what the first model expects and the chance that it holds.
    """
    if trusted.sum() < MIN_FACES:
        raise InputError(
            f"only {trusted.sum()} faces have a usable gaze label: give more, or train for longer"
        )
    causes, seen = np.column_stack([np.ones(len(gaze)), head]), gaze[trusted].astype(np.float64)
    at_lens = np.exp(-0.5 * ((seen / FIRST_SPREAD) ** 2).sum(axis=1))
    for _ in range(ROUNDS):
        bias, near = _weighted_fit(causes[trusted], seen, at_lens)
        _, elsewhere = _weighted_fit(causes[trusted], seen, 1 - at_lens)
        at_lens = near / (near + elsewhere)
    chances = np.zeros(len(gaze))
    chances[trusted] = at_lens
    return causes @ bias, chances


def _weighted_fit(causes: Vector, gaze: Vector, weights: Vector) -> tuple[Vector, Vector]:
    """The coefficients, and the fitted model's share of the density at each face."""
    root = np.sqrt(weights)[:, None]
    coefficients = np.asarray(np.linalg.lstsq(causes * root, gaze * root, rcond=None)[0], np.float64)
    squares = (gaze - causes @ coefficients) ** 2
    variance = np.average(squares, axis=0, weights=weights)
    return coefficients, weights.mean() * np.exp(-0.5 * (squares / variance).sum(axis=1)) / np.sqrt(
        variance.prod()
    )
