"""What the eye network is trained to minimise."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from gazesdk_export.data.augment import augmented
from gazesdk_export.data.bands import Bands, joined
from gazesdk_export.networks.eye_net import BIN_WIDTH, BINS, FIRST_BIN, EyeNet, EyeOutputs

# Of renders, real faces and clutter. Photos come with blur and compression of their own.
BATCH_COUNTS = (70, 55, 3)
HARSHNESS = (0.7, 0.5, 0.4)
SOFT_BIN_DEGREES = 3.0
SIGMA_SHARE = 0.68
# Eyes between these teach the classifier nothing: a slit looks the same whichever it is called.
SHUT_OPENNESS, OPEN_OPENNESS = 0.2, 0.55
SHUT_WEIGHT = 4.0  # one eye in five is shut, and the two kinds should count alike
_CENTRES = FIRST_BIN + BIN_WIDTH * torch.arange(BINS)


def batch_losses(
    model: EyeNet, sources: tuple[Bands, Bands, Bands], rng: np.random.Generator
) -> dict[str, Tensor]:
    drawn = [
        bands.take(rng.integers(len(bands.image), size=count))
        for bands, count in zip(sources, BATCH_COUNTS, strict=True)
    ]
    crops, targets = augmented(joined(drawn), np.repeat(HARSHNESS, BATCH_COUNTS), rng)
    with torch.autocast("cpu", torch.bfloat16):
        outputs = model(torch.from_numpy(crops))
    return eye_losses(outputs, targets)


def expected_gaze(outputs: EyeOutputs) -> Tensor:
    return torch.stack([outputs.yaw, outputs.pitch], dim=1).softmax(2) @ _CENTRES


def eye_losses(outputs: EyeOutputs, targets: Bands) -> dict[str, Tensor]:
    _, gaze, gaze_weight, head, pupils, least, most, visible, visible_weight = map(torch.from_numpy, targets)
    logits = torch.stack([outputs.yaw, outputs.pitch], dim=1)
    soft_bins = (-0.5 * ((_CENTRES - gaze[..., None]) / SOFT_BIN_DEGREES) ** 2).softmax(2)
    bins = -(soft_bins * logits.log_softmax(2)).sum((1, 2))
    error = (expected_gaze(outputs) - gaze).norm(dim=1)
    # The pinball loss is least where SIGMA_SHARE of the errors lie below sigma.
    excess = (error.detach() + 0.1).log() - outputs.sigma.log()
    pinball = torch.maximum(SIGMA_SHARE * excess, (SIGMA_SHARE - 1) * excess)
    # Openness is clamped when it is read, so nothing is lost past 0 or 1.
    outside = (least - outputs.openness).relu() * (least > 0) + (outputs.openness - most).relu() * (most < 1)
    is_shut, is_open = most <= SHUT_OPENNESS, least >= OPEN_OPENNESS
    shut = functional.binary_cross_entropy_with_logits(
        outputs.shut, is_shut.float(), SHUT_WEIGHT * is_shut + is_open
    )
    visibility = functional.binary_cross_entropy_with_logits(outputs.visibility, visible, visible_weight)
    return {
        "bins": 0.3 * (gaze_weight * bins).mean(),
        "gaze": 0.25 * (gaze_weight * error).mean(),
        "sigma": 0.5 * ((gaze_weight > 0) * pinball).mean(),
        "head": 0.03 * (visible.amax(1) * (outputs.head - head).norm(dim=1)).mean(),
        "pupils": 0.3 * (visible * (outputs.pupils - pupils).norm(dim=2)).mean(),
        "openness": 3 * outside.mean(),
        "shut": 1.5 * shut,
        "visibility": 1.5 * visibility,
    }
