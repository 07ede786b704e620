"""What the head network and the head detector are trained to lower."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from torch.nn.functional import normalize

from gazesdk_export.data.head_scenes import Stage
from gazesdk_export.networks.head_net import STRIDE, HeadDetector, HeadNet

CROPS, SCENES = 128, 48  # in a batch
WITHIN_SIGMA = 0.68
# An anchor answers for a head whose middle is within this share of its size, and is free up to the second.
NEAR, FAR = 0.2, 0.45


def head_losses(model: HeadNet, stage: Stage, rng: np.random.Generator) -> dict[str, Tensor]:
    image, present, box, axes, tolerance, hand = map(torch.from_numpy, stage.crops(CROPS, rng))
    logit, seen_box, seen_axes, sigma, seen_hand = model(image)
    # A distance, not its square, so that a head which could face two ways is given one of them.
    apart = (seen_axes - axes).norm(dim=2)
    apart = torch.maximum(apart - tolerance.deg2rad()[:, None], apart / 4)
    error = (normalize(seen_axes[:, 0].detach()) * axes[:, 0]).sum(1).clamp(-1, 0.9999).acos().rad2deg()
    short = error.log() - sigma[:, 0].log()
    return {
        "presence": 0.6 * cross_entropy(logit[:, 0], present, reduction="none"),
        "forward": present * apart[:, 0],
        "up": 0.35 * present * apart[:, 1],
        "box": present * ((seen_box - box).abs() / box[:, 2:]).sum(1),
        "sigma": 0.15 * present * torch.maximum(WITHIN_SIGMA * short, (WITHIN_SIGMA - 1) * short),
        "hand": 0.3 * present * cross_entropy(seen_hand, hand, reduction="none").sum(1),
    }


def detector_losses(model: HeadDetector, stage: Stage, rng: np.random.Generator) -> dict[str, Tensor]:
    steps = np.arange(STRIDE / 2, model.side, STRIDE)
    anchors = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    images, targets = [], np.zeros((SCENES, len(anchors), 5), np.float32)  # x, y, size, is a head, is free
    targets[..., 2] = 1
    for row in targets:
        image, heads = stage.scene(model.side, rng)
        images.append(image)
        for x, y, size in heads:
            offsets = [x, y] - anchors
            apart = np.linalg.norm(offsets, axis=1)
            near = apart < max(NEAR * size, 0.75 * STRIDE)
            row[near, :2], row[near, 2:4] = offsets[near], (size, 1 / near.sum())
            row[apart < max(FAR * size, 1.25 * STRIDE), 4] = 1
    wanted = torch.from_numpy(targets)
    offsets_seen, logits = model(torch.from_numpy(np.array(images, np.float32)))
    share, is_head = wanted[..., 3], (wanted[..., 3] > 0).float()
    weight = share + 0.35 * (1 - wanted[..., 4])  # each head counts once, however many anchors it has
    heads_in_all = share.sum().clamp(min=1)
    slips = ((offsets_seen[..., :3] - wanted[..., :3]).abs() / wanted[..., 2:3]).sum(2)
    return {
        "presence": (weight * cross_entropy(logits, is_head, reduction="none")).sum() / heads_in_all,
        "box": 1.5 * (share * slips).sum() / heads_in_all,
    }
