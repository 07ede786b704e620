"""Makes the bundled viewing network."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from gazesdk import Tracker, _core
from gazesdk.angles import direction_of
from gazesdk.arrays import Tensor
from gazesdk.face.viewing import OUTLINE, WEIGHTS_VERSION
from gazesdk.files import atomic_path
from gazesdk_export.data.sector_samples import Sample, mirrored, read_samples
from gazesdk_export.data.viewers import render_viewers
from gazesdk_export.networks.sector_net import dense_layers, linear_layers
from gazesdk_export.training.loop import Schedule
from gazesdk_export.training.plain_loop import absorb_scaling, minimise

HIDDEN = 48
SCHEDULE = Schedule(steps=4000, learning_rate=5e-3, weight_decay=0.3)
BATCH = (96, 128, 64)  # from Pointing'04, the renders and FairFace
ROLL = 0.1  # radians; the deviation by which a face and its label are turned together
NOISE_FLOOR = 1e-4  # of the largest variance; whitening raises nothing fainter
MAX_ANGLE = 60  # of Pointing'04's nominal yaw and pitch
FAIRFACE_SAMPLES = 12_000
# The scales at which pictures are tracked. 0.287 and 0.33 leave faces of 32 pixels.
POINTING_SCALES, RENDER_SCALES = (1, 0.287, 0.25), (1, 0.33)
RENDERS = {"wide": (1800, 1, (1.0, 80.0)), "middle": (1800, 5, (20.0, 70.0))}  # count, seed and turns


class Shapes(NamedTuple):
    """With x + iy for each point and direction, so that a product turns them."""

    points: torch.Tensor
    across: torch.Tensor
    toward: torch.Tensor

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> "Shapes":
        seen = [(sample.keypoints, sample.direction) for sample in samples if sample.keypoints is not None]
        seen += [(mirrored(keypoints), direction * (-1, 1, 1)) for keypoints, direction in seen]
        points = torch.from_numpy(np.stack([_core.head_shape(keypoints) for keypoints, _ in seen]))
        x, y, z = torch.from_numpy(np.stack([direction for _, direction in seen])).float().T
        return cls(torch.view_as_complex(points), torch.complex(x, y), z)


def fit_viewing(
    sets: Sequence[Sequence[Sample]],
    schedule: Schedule = SCHEDULE,
    move: Callable[[torch.Tensor], torch.Tensor] = torch.clone,
    hidden: int = HIDDEN,
) -> list[Tensor]:
    """The layers of a `ViewingNet`, from the three sets of `BATCH`. `move` alters each shape."""
    torch.manual_seed(schedule.seed)
    groups = [Shapes.of(samples) for samples in sets]
    inputs = torch.view_as_real(move(torch.cat([group.points for group in groups]))).flatten(1)
    mean, (variances, axes) = inputs.mean(0), torch.linalg.eigh(inputs.T.cov())
    whitening = axes / (variances + NOISE_FLOOR * variances.max()).sqrt() / 3
    model = dense_layers(2 * OUTLINE, hidden, hidden, 3)

    def loss(rng: np.random.Generator) -> torch.Tensor:
        picks = [
            rng.integers(len(group.points), size=size) for group, size in zip(groups, BATCH, strict=True)
        ]
        points, across, toward = (
            torch.cat([part[pick] for part, pick in zip(parts, picks, strict=True)])
            for parts in zip(*groups, strict=True)
        )
        turns = torch.exp(1j * ROLL * torch.randn(len(points)))
        found = model((torch.view_as_real(move(points) * turns[:, None]).flatten(1) - mean) @ whitening)
        # The picture's y points down and the direction's up, so they turn opposite ways.
        wanted = torch.column_stack([torch.view_as_real(across * turns.conj()), toward])
        misses: torch.Tensor = (nn.functional.normalize(found) - wanted).norm(dim=1)
        return misses.mean()

    minimise(
        loss, torch.optim.AdamW(model.parameters(), weight_decay=schedule.weight_decay, fused=True), schedule
    )
    absorb_scaling(model, mean, whitening)
    return [torch.vstack([layer.weight.T, layer.bias]).detach().numpy() for layer in linear_layers(model)]


def tracked(folder: Path, scale: float, max_angle: float = 180, min_face: int = 32) -> list[Sample]:
    return read_samples(folder, Tracker(min_face=None if scale == 1 else min_face), scale, max_angle)


def rendered(
    facekit: Path, folder: Path, count: int, seed: int, turns: tuple[float, float], glance: float = 0
) -> Path:
    """A finished set is kept."""
    if not (folder / "labels.csv").exists():
        render_viewers(facekit, folder, count, seed, turns, glance)
    return folder


def training_sets(pointing: Path, facekit: Path, renders: Path, faces: Path) -> list[list[Sample]]:
    folders = [rendered(facekit, renders / name, *recipe) for name, recipe in RENDERS.items()]
    return [
        [sample for scale in POINTING_SCALES for sample in tracked(pointing, scale, MAX_ANGLE)],
        [sample for folder in folders for scale in RENDER_SCALES for sample in tracked(folder, scale)],
        fairface_samples(faces),
    ]


def fairface_samples(faces: Path) -> list[Sample]:
    """Labelled with the mesh's own pose. Without them, ten people would decide what any real face means."""
    with np.load(faces) as labelled:
        keypoints, head = labelled["keypoints"][:FAIRFACE_SAMPLES, :, :2], labelled["head"]
    across, down = (keypoints[:, 69] - keypoints[:, 68]).T
    slopes = np.degrees(np.arctan2(down, across))  # the file's poses are those of the levelled face
    return [
        Sample("", direction_of(*_core.upright_angles(yaw, pitch, slope)), points)
        for points, (yaw, pitch, _), slope in zip(keypoints, head, slopes, strict=False)
    ]


def write_viewing(layers: list[Tensor], out: Path) -> None:
    with atomic_path(out) as partial:
        np.savez(partial, *layers, version=WEIGHTS_VERSION)
