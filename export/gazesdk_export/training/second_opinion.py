"""Has an earlier round's network look over the real faces, to catch what the teachers got wrong."""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gazesdk_export.data.augment import augmented
from gazesdk_export.data.bands import Bands
from gazesdk_export.data.real_bands import Opinion
from gazesdk_export.networks.eye_net import HEIGHT, WIDTH, EyeNet, expected_gaze

BATCH = 256
RENDERS, HARSHNESS = 40_000, 0.5
STEPS, LEARNING_RATE = 500, 2e-3


def second_opinion(model: EyeNet, renders: Bands, faces_file: Path) -> Opinion:
    with np.load(faces_file) as faces:
        bands = torch.from_numpy(faces["image"])
    top, left = (bands.shape[1] - HEIGHT) // 2, (bands.shape[2] - WIDTH) // 2
    features = _features(model.eval(), bands[:, None, top : top + HEIGHT, left : left + WIDTH])
    unschooled = _refitted_to_renders(model, renders)
    with torch.no_grad():
        outputs = model.read(features)
        return Opinion(
            gaze=expected_gaze(unschooled.read(features)).numpy(),
            visible=outputs.visibility.amax(1).sigmoid().numpy(),
            shut=outputs.shut.mean(1).sigmoid().numpy(),
        )


def _features(model: EyeNet, crops: Tensor) -> Tensor:
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        return torch.cat([model.features(batch.float()) for batch in crops.split(BATCH)]).float()


def _refitted_to_renders(model: EyeNet, renders: Bands) -> EyeNet:
    """A copy whose gaze layers have unlearnt the teacher's errors."""
    rng = np.random.default_rng(0)
    rows = np.flatnonzero(renders.gaze_weight)[:RENDERS]
    crops, targets = augmented(renders.take(rows), np.full(len(rows), HARSHNESS, np.float32), rng)
    features, gaze = _features(model, torch.from_numpy(crops)), torch.from_numpy(targets.gaze)
    model = copy.deepcopy(model)
    optimiser = torch.optim.AdamW([*model.pair.parameters(), *model.gaze_head.parameters()], LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, STEPS)
    for batch in torch.from_numpy(rng.integers(len(rows), size=(STEPS, BATCH))):
        optimiser.zero_grad()
        (expected_gaze(model.read(features[batch])) - gaze[batch]).norm(dim=1).mean().backward()
        optimiser.step()
        schedule.step()
    return model
