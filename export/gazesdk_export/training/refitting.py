"""Fits the eye network's gaze layers again on its own frozen features, which takes seconds.

Training asks many things of real faces, and leaves them reading a downward gaze short. This takes that out.
"""

import copy
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from gazesdk_export.data.augment import augmented
from gazesdk_export.data.bands import Bands
from gazesdk_export.data.real_bands import Opinion, read_labelled
from gazesdk_export.networks.eye_net import HEIGHT, WIDTH, EyeNet, expected_gaze

BATCH = 256
RENDERS, HARSHNESS = 40_000, 0.5
STEPS, LEARNING_RATE = 600, 2e-3
FACES_WEIGHT = 0.5


class Refitter:
    def __init__(self, model: EyeNet, renders: Bands, faces_file: Path) -> None:
        self._model, self._faces_file = model.eval(), faces_file
        with np.load(faces_file) as faces:
            bands = torch.from_numpy(faces["image"])
        top, left = (bands.shape[1] - HEIGHT) // 2, (bands.shape[2] - WIDTH) // 2
        self._faces = self._features(bands[:, None, top : top + HEIGHT, left : left + WIDTH])
        rows = np.flatnonzero(renders.gaze_weight)[:RENDERS]
        harshness = np.full(len(rows), HARSHNESS, np.float32)
        crops, targets = augmented(renders.take(rows), harshness, np.random.default_rng(0))
        self._renders = self._features(torch.from_numpy(crops)), torch.from_numpy(targets.gaze), 1.0

    def opinion(self) -> Opinion:
        """On the real faces. Its gaze is from layers that have unlearnt the teacher's errors."""
        unschooled = self._refitted([self._renders])
        with torch.no_grad():
            outputs = self._model.read(self._faces)
            return Opinion(
                gaze=expected_gaze(unschooled.read(self._faces)).numpy(),
                visible=outputs.visibility.amax(1).sigmoid().numpy(),
                shut=outputs.shut.mean(1).sigmoid().numpy(),
            )

    def final(self) -> EyeNet:
        """A copy fitted to the renders, and to real faces as the teacher and the opinion see them."""
        labelled = read_labelled(self._faces_file, self.opinion()).bands
        trusted = torch.from_numpy(labelled.gaze_weight > 0)
        faces = self._faces[trusted], torch.from_numpy(labelled.gaze)[trusted], FACES_WEIGHT
        return self._refitted([self._renders, faces])

    def _features(self, crops: Tensor) -> Tensor:
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            return torch.cat(
                [self._model.features(part.float()) for part in torch.split(crops, BATCH)]
            ).float()

    def _refitted(self, sources: list[tuple[Tensor, Tensor, float]]) -> EyeNet:
        """Each source is features, their gaze, and a weight. The other outputs are held where they were."""
        model, rng = copy.deepcopy(self._model), np.random.default_rng(0)
        layers = torch.nn.ModuleList([model.pair, model.gaze_head, model.eye_head])
        optimiser = torch.optim.AdamW(layers.parameters(), LEARNING_RATE)
        schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, STEPS)
        for _ in range(STEPS):
            optimiser.zero_grad()
            for features, gaze, weight in sources:
                batch = torch.from_numpy(rng.integers(len(gaze), size=BATCH))
                _loss(model, self._model, features[batch], gaze[batch], weight).backward()  # type: ignore[no-untyped-call]
            optimiser.step()
            schedule.step()
        return model


def _loss(model: EyeNet, original: EyeNet, features: Tensor, gaze: Tensor, weight: float) -> Tensor:
    with torch.no_grad():
        before = original.read(features)
    after = model.read(features)
    held = ("pupils", "openness", "shut", "visibility", "sigma")
    drift = torch.stack([(getattr(after, name) - getattr(before, name)).square().mean() for name in held])
    loss: Tensor = weight * (expected_gaze(after) - gaze).norm(dim=1).mean() + drift.sum()
    return loss
