"""Trains the two networks that run on every frame: the eye network and the keypoint network."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import torch

from gazesdk.arrays import Tensor
from gazesdk_export.data.bands import Bands, read_renders
from gazesdk_export.data.face_crops import FaceCrops
from gazesdk_export.data.real_bands import read_clutter, read_faces
from gazesdk_export.data.redirect import Lookers
from gazesdk_export.networks.eye_net import EyeNet
from gazesdk_export.networks.keypoint_net import KeypointNet
from gazesdk_export.training.bundling import CALIBRATION_CROPS
from gazesdk_export.training.eye_losses import Recipe, batch_losses, drawn_batch
from gazesdk_export.training.keypoint_losses import keypoint_losses
from gazesdk_export.training.loop import Schedule, train

SETTLING_BATCHES = 150


def train_eyes(
    renders: Path, faces: Path, rounds: Sequence[tuple[Schedule, Recipe]], work: Path
) -> tuple[EyeNet, Tensor]:
    """The network, and crops to calibrate it on. Each round goes on from the last, and relabels with it."""
    torch.manual_seed(0)
    model, rendered, clutter = EyeNet(), read_renders(renders), read_clutter(faces)
    for number, (schedule, recipe) in enumerate(rounds):
        real, lookers = read_faces(faces, model if number else None)
        crops = _eye_round(
            model, (rendered, real, clutter), lookers, schedule, recipe, work / f"eyes-{number}.pt"
        )
    return model, crops


def _eye_round(
    model: EyeNet,
    sources: tuple[Bands, Bands, Bands],
    lookers: Lookers,
    schedule: Schedule,
    recipe: Recipe,
    checkpoint: Path,
) -> Tensor:
    draw = partial(drawn_batch, sources, lookers, recipe)
    train(model, lambda rng: batch_losses(model, recipe, *draw(rng)), schedule, checkpoint)
    rng = np.random.default_rng(schedule.seed)
    batches = [draw(rng)[0] for _ in range(SETTLING_BATCHES)]
    # The statistics that training leaves are those of its last few batches, which move pitch by a degree.
    torch.optim.swa_utils.update_bn(map(torch.from_numpy, batches), model)
    return np.stack([crop for batch in batches for crop in batch][:CALIBRATION_CROPS])


def train_keypoints(faces: Path, turned: Path, schedule: Schedule, work: Path) -> KeypointNet:
    torch.manual_seed(0)
    crops = FaceCrops.read(faces, turned)
    sample = crops.batch(CALIBRATION_CROPS, np.random.default_rng(0))
    model = KeypointNet(torch.from_numpy(sample.keypoints).mean(0))
    train(model, partial(keypoint_losses, model, crops), schedule, work / "keypoints.pt")
    return model
