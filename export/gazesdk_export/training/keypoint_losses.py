"""What the keypoint network is trained to minimise."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazesdk_export.data.face_crops import FaceCrops
from gazesdk_export.networks.keypoint_net import KeypointNet
from gazesdk_export.training.precision import cpu_autocast

BATCH = 128
MAX_ERROR = 2.2  # crop pixels, by the mean over the keypoints; past this Face Mesh should take over
EYES, UPPER_LIP, LOWER_LIP = slice(68, 70), 62, 66


def keypoint_losses(model: KeypointNet, faces: FaceCrops, rng: np.random.Generator) -> dict[str, Tensor]:
    crops, targets, mouths, present = map(torch.from_numpy, faces.batch(BATCH, rng))
    with cpu_autocast():
        keypoints, confidence, mouth = model(crops)
    misses = keypoints - targets
    errors = misses.norm(dim=2)
    right = present & (errors.detach().mean(1) < MAX_ERROR)
    return {
        "keypoints": errors[present].mean(),
        # The eyes place the gaze network's crop.
        "eyes": 0.5 * errors[present, EYES].mean(),
        "lips": 0.3 * (misses[present, UPPER_LIP] - misses[present, LOWER_LIP]).norm(dim=1).mean(),
        "mouth": 7 * functional.smooth_l1_loss(mouth[present, 0], mouths[present], beta=0.05),
        "confidence": 0.5 * functional.binary_cross_entropy_with_logits(confidence[:, 0], right.float()),
    }
