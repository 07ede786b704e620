"""RSP-MCGaze's losses (Eq. 14 to 18), as means over clips and frames, and sums over clues and stages."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from gazesdk_export.networks.mcgaze import Estimate

GAZE_WEIGHT, TEMPORAL_WEIGHT = 6.0, 1.0
# The paper leaves these out. They are MCGaze's.
FOCAL_WEIGHT, L1_WEIGHT, GIOU_WEIGHT = 2.0, 5.0, 2.0
FOCAL_ALPHA, FOCAL_GAMMA = 0.25, 2.0


class Targets(NamedTuple):
    """For [clips, frames]."""

    gaze: Tensor  # unit vectors
    present: Tensor  # 1 for each clue that is in view, else 0
    boxes: Tensor  # each clue's x0, y0, x1, y1 as shares of the picture; any box where it is not in view


def arccos_loss(found: Tensor, wanted: Tensor) -> Tensor:
    """Radians. The arccos itself has an infinite slope at a right answer, and this form has not."""
    wanted = wanted.expand_as(found)
    return torch.atan2(torch.linalg.cross(found, wanted).norm(dim=-1), (found * wanted).sum(dim=-1))


def focal_loss(logits: Tensor, present: Tensor) -> Tensor:
    entropy = nn.functional.binary_cross_entropy_with_logits(logits, present, reduction="none")
    balance = FOCAL_ALPHA * present + (1 - FOCAL_ALPHA) * (1 - present)
    return balance * (logits.sigmoid() - present).abs().pow(FOCAL_GAMMA) * entropy


def corners_of(boxes: Tensor) -> Tensor:
    """From middles and sizes."""
    return torch.cat([boxes[..., :2] - boxes[..., 2:] / 2, boxes[..., :2] + boxes[..., 2:] / 2], dim=-1)


def iou(found: Tensor, wanted: Tensor) -> Tensor:
    shared, union, _ = _areas(found, wanted)
    return shared / (union + 1e-9)


def giou_loss(found: Tensor, wanted: Tensor) -> Tensor:
    shared, union, hull = _areas(found, wanted)
    return 2 - shared / (union + 1e-9) - union / (hull + 1e-9)


def temporal_loss(gazes: Tensor) -> Tensor:
    """For each frame between two others."""
    return (2 * gazes[:, 1:-1] - gazes[:, :-2] - gazes[:, 2:]).abs().sum(dim=-1)


def mcgaze_losses(
    estimates: Sequence[Estimate], targets: Targets, anchor_share: float = 1.0
) -> dict[str, Tensor]:
    """The weighted terms, whose sum is Eq. 18. `anchor_share` scales the three that make up Eq. 15."""
    presence, boxes, fused, by_clue = map(
        torch.stack, zip(*((one.presence, one.boxes, *one.gazes) for one in estimates), strict=True)
    )
    corners = corners_of(boxes)
    angles = arccos_loss(fused, targets.gaze) + arccos_loss(by_clue, targets.gaze[:, :, None]).sum(dim=-1)
    terms = {
        "focal": anchor_share * FOCAL_WEIGHT * focal_loss(presence, targets.present.expand_as(presence)),
        "l1": anchor_share * L1_WEIGHT * (corners - targets.boxes).abs().sum(dim=-1) * targets.present,
        "giou": anchor_share * GIOU_WEIGHT * giou_loss(corners, targets.boxes) * targets.present,
        "gaze": GAZE_WEIGHT * angles,
        "temporal": TEMPORAL_WEIGHT * temporal_loss(fused.flatten(0, 1)),
    }
    return {name: term.sum() / targets.gaze.shape[:2].numel() for name, term in terms.items()}


def _areas(found: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """What two boxes share, their union, and their hull."""
    low, high = torch.minimum(found, wanted), torch.maximum(found, wanted)
    shared, hull = _area(high[..., :2], low[..., 2:]), _area(low[..., :2], high[..., 2:])
    own = _area(found[..., :2], found[..., 2:]) + _area(wanted[..., :2], wanted[..., 2:])
    return shared, own - shared, hull


def _area(first: Tensor, last: Tensor) -> Tensor:
    return (last - first).clamp(min=0).prod(dim=-1)
