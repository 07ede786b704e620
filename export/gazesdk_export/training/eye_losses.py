"""What the eye network is trained to minimise."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazesdk.arrays import Tensor as Floats
from gazesdk_export.data.augment import augmented
from gazesdk_export.data.bands import Bands, joined
from gazesdk_export.data.nuisances import add_nuisances
from gazesdk_export.data.redirect import Lookers
from gazesdk_export.networks.eye_net import BIN_CENTRES, EyeNet, EyeOutputs, expected_gaze
from gazesdk_export.training.precision import cpu_autocast

# For renders, real faces, clutter and redirected faces. Photos come with blur and compression of their own.
HARSHNESS = (0.6, 0.55, 0.4, 0.4)
TWICE = 8  # real faces that a batch holds twice, filmed differently, to be read alike
SOFT_BIN_DEGREES = 3.0
SIGMA_SHARE = 0.68
UNSEEN_ERROR = 4.5  # degrees; what the network and its labels get wrong alike, training cannot show
# Eyes between these teach the classifier nothing: a slit looks the same whichever it is called.
SHUT_OPENNESS, OPEN_OPENNESS = 0.2, 0.55
# Between these mean levels, a crop goes from `dark_shut_weight` to `shut_weight`. In the dark most doubt is
# noise, and dark skin gets there first: to settle it as shut would give those drivers the false alarms.
DARK, LIT = 15.0, 45.0


class Recipe(NamedTuple):
    counts: tuple[int, int, int, int] = (56, 48, 2, 22)  # in a batch, of each of those four
    shut_weight: float = 6.0  # one eye in four is shut, and missing one costs more than a false blink
    dark_shut_weight: float = 1.0
    lens_weight: float = 2.5  # a dark lens that passes for an open eye would hide a sleeper
    steadiness: float = 0.06  # more of it steadies the gaze, and shortens its slope
    # Of the gaze that is read in those who may not look into the lens, the share that their labels keep.
    # Keeping it teaches small changes of pitch. Dropping it teaches that the shape of a lid is no gaze.
    doubt_kept: float = 1.0


def drawn_batch(
    sources: tuple[Bands, Bands, Bands], lookers: Lookers, recipe: Recipe, rng: np.random.Generator
) -> tuple[Floats, Bands]:
    rows = [rng.integers(len(bands.image), size=n) for bands, n in zip(sources, recipe.counts, strict=False)]
    rows[1][TWICE : 2 * TWICE] = rows[1][:TWICE]
    drawn = [bands.take(own) for bands, own in zip(sources, rows, strict=True)]
    drawn.append(lookers.drawn(recipe.counts[-1], recipe.doubt_kept, rng))
    bands = joined(drawn)
    add_nuisances(bands, sources[2].image, recipe.lens_weight, rng)
    return augmented(bands, np.repeat(HARSHNESS, recipe.counts), rng)


def batch_losses(model: EyeNet, recipe: Recipe, crops: Floats, targets: Bands) -> dict[str, Tensor]:
    with cpu_autocast():
        outputs = model(torch.from_numpy(crops))
    light = np.interp(crops.mean(axis=(2, 3)), (DARK, LIT), (0, 1)).astype(np.float32)
    return eye_losses(outputs, targets, recipe, torch.from_numpy(light))


def eye_losses(outputs: EyeOutputs, targets: Bands, recipe: Recipe, light: Tensor) -> dict[str, Tensor]:
    """`light` is 0 for each crop that is dark, and 1 for each that is lit."""
    _, gaze, gaze_weight, head, pupils, least, most, visible, visible_weight = map(torch.from_numpy, targets)
    logits = torch.stack([outputs.yaw, outputs.pitch], dim=1)
    soft_bins = (-0.5 * ((BIN_CENTRES - gaze[..., None]) / SOFT_BIN_DEGREES) ** 2).softmax(2)
    bins = -(soft_bins * logits.log_softmax(2)).sum((1, 2))
    angles = expected_gaze(outputs)
    error = (angles - gaze).norm(dim=1)
    # The pinball loss is least where SIGMA_SHARE of the errors lie below sigma.
    excess = (error.detach() ** 2 + UNSEEN_ERROR**2).log() / 2 - outputs.log_sigma
    pinball = torch.maximum(SIGMA_SHARE * excess, (SIGMA_SHARE - 1) * excess)
    # Openness is clamped when it is read, so nothing is lost past 0 or 1.
    outside = (least - outputs.openness).relu() * (least > 0) + (outputs.openness - most).relu() * (most < 1)
    shut_weight = recipe.dark_shut_weight + light * (recipe.shut_weight - recipe.dark_shut_weight)
    is_shut, is_open = most <= SHUT_OPENNESS, least >= OPEN_OPENNESS
    shut = functional.binary_cross_entropy_with_logits(
        outputs.shut, is_shut.float(), shut_weight * is_shut + is_open
    )
    visibility = functional.binary_cross_entropy_with_logits(outputs.visibility, visible, visible_weight)
    twice = slice(recipe.counts[0], recipe.counts[0] + 2 * TWICE)
    first, second = (angles - gaze)[twice].chunk(2)  # less the label, which turns with each crop
    readable = (least[twice].amax(1) > 0).reshape(2, TWICE).all(0)
    return {
        "steadiness": recipe.steadiness * (readable * (first - second).norm(dim=1)).mean(),
        "bins": 0.3 * (gaze_weight * bins).mean(),
        "gaze": 0.35 * (gaze_weight * error).mean(),
        "sigma": 0.5 * ((gaze_weight > 0) * pinball).mean(),
        "head": 0.03 * (visible.amax(1) * (outputs.head - head).norm(dim=1)).mean(),
        "pupils": 0.3 * (visible * (outputs.pupils - pupils).norm(dim=2)).mean(),
        "openness": 3 * outside.mean(),
        "shut": 1.5 * shut,
        "visibility": 1.5 * visibility,
    }
