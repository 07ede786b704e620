"""Trains the paper's sector classifier, with its choice of loss and optimiser."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazesdk.errors import InputError
from gazesdk.face.sector_classifier import MIN_TURN
from gazesdk.face.sectors import SECTORS, bearing_along, sector_at, sector_inputs
from gazesdk_export.data.sector_samples import Sample, mirrored
from gazesdk_export.networks.sector_net import Features, SectorNet
from gazesdk_export.training.plain_loop import absorb_scaling, minimise
from gazesdk_export.training.schedule import FINE_TUNING_SHARE, Schedule

Loss = Literal["cross_entropy", "hinge"]
Optimiser = Literal["adam", "adamax", "nadam"]
OPTIMISERS = {"adam": torch.optim.Adam, "adamax": torch.optim.Adamax, "nadam": torch.optim.NAdam}
BATCH = 128
LEARNING_RATE = 1e-3  # Keras's default for all three
HELD_OUT_SHARE = 0.2


@dataclass(frozen=True)
class Recipe:
    features: Features = "xy"
    loss: Loss = "cross_entropy"
    optimiser: Optimiser = "adam"
    steps: int = 3000
    seed: int = 0


class Examples(NamedTuple):
    inputs: Tensor
    sectors: Tensor


def examples_of(samples: Sequence[Sample], features: Features, mirror: bool = False) -> Examples:
    """Those with a face and a sector. `mirror` adds each one's reflection."""
    inputs, sectors = [], []
    for sample in samples:
        if sample.keypoints is None or sample.direction[2] > math.cos(math.radians(MIN_TURN)):
            continue
        x, y, _ = sample.direction
        for keypoints, right in [(sample.keypoints, x), (mirrored(sample.keypoints), -x)][: 1 + mirror]:
            if (rows := sector_inputs(keypoints, features)) is not None:
                inputs.append(rows)
                sectors.append(sector_at(bearing_along(right, y)))
    if not inputs:
        raise InputError(f"none of {len(samples)} samples has a face that looks away from the camera")
    return Examples(torch.from_numpy(np.stack(inputs)), torch.tensor(sectors))


def split(samples: Sequence[Sample], seed: int) -> tuple[list[Sample], list[Sample]]:
    """To train on, and to measure on. No group lies on both sides."""
    groups = sorted({sample.group for sample in samples})
    if len(groups) < 2:
        raise InputError("some samples must be held out: give two subjects, two stills or a longer video")
    count = math.ceil(HELD_OUT_SHARE * len(groups))
    held_out = {groups[index] for index in np.random.default_rng(seed).permutation(len(groups))[:count]}
    return [s for s in samples if s.group not in held_out], [s for s in samples if s.group in held_out]


def categorical_hinge(logits: Tensor, sectors: Tensor) -> Tensor:
    """Keras's, on the softmax as in the paper: the true sector is to lead the best other one by 1."""
    chances, true = logits.softmax(1), functional.one_hot(sectors, SECTORS)
    return (((1 - true) * chances).amax(1) - (true * chances).sum(1) + 1).clamp(min=0).mean()


def train_sectors(examples: Examples, recipe: Recipe, start: SectorNet | None = None) -> SectorNet:
    torch.manual_seed(recipe.seed)
    model = start or SectorNet(recipe.features)
    loss = categorical_hinge if recipe.loss == "hinge" else functional.cross_entropy
    # The faces differ little beside what they share. The network learns from that difference, and its first
    # layer takes the step in afterward.
    mean = examples.inputs.mean(0)
    spread = (examples.inputs - mean).std().clamp(min=1e-3)
    inputs = (examples.inputs - mean) / spread
    if start:  # the reverse of that step
        absorb_scaling(model.layers, -mean.flatten() / spread, torch.eye(mean.numel()) * spread)

    def batch_loss(rng: np.random.Generator) -> Tensor:
        chosen = torch.from_numpy(rng.integers(len(inputs), size=BATCH))
        return loss(model(inputs[chosen]), examples.sectors[chosen])

    optimiser = OPTIMISERS[recipe.optimiser](model.parameters())
    minimise(
        batch_loss,
        optimiser,
        Schedule(recipe.steps, LEARNING_RATE * (FINE_TUNING_SHARE if start else 1), seed=recipe.seed),
    )
    absorb_scaling(model.layers, mean.flatten(), torch.eye(mean.numel()) / spread)
    return model.eval()
