"""FPSA-L2CSNet and the three variants that it is compared with: one network, and a choice of block."""

from typing import Literal

import torch
from torch import Tensor, nn

from gazesdk.engines.record import BinnedAxis
from gazesdk_export.networks.attention import Cbam, PyramidSqueeze, SqueezeExcitation
from gazesdk_export.networks.binned import BinnedGazeNet
from gazesdk_export.networks.resnet import Attention, ResNet, Spatial, plain_3x3

Block = Literal["plain", "se", "cbam", "psa"]

BLOCKS: dict[Block, tuple[Spatial, Attention]] = {
    "plain": (plain_3x3, nn.Identity),
    "se": (plain_3x3, SqueezeExcitation),
    "cbam": (plain_3x3, Cbam),
    "psa": (PyramidSqueeze, nn.Identity),
}


class BothEyes(BinnedGazeNet):
    """Reads each of two grey eye patches, the first mirrored, and averages their logits.

    Its bins must lie evenly about zero.
    """

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        first, second = image[:, :, :-1].chunk(2, dim=3)
        eyes = torch.cat([first.flip(3), second], dim=1).reshape(-1, 1, *map(int, first.shape[2:]))
        yaw, pitch = (
            rows.reshape(-1, 2, self.bins) for rows in super().forward(torch.cat([eyes] * 3, dim=1))
        )
        return (yaw[:, 0].flip(1) + yaw[:, 1]) / 2, pitch.mean(dim=1)


def l2cs_net(block: Block, depth: int, width: int, bins: int, both_eyes: bool = False) -> BinnedGazeNet:
    """Its first head is yaw."""
    return (BothEyes if both_eyes else BinnedGazeNet)(ResNet(depth, *BLOCKS[block], width), bins)


def expected_angle(logits: Tensor, axis: BinnedAxis) -> Tensor:
    degrees = axis.offset + axis.width * torch.arange(axis.count, device=logits.device)
    return (logits.float().softmax(1) * degrees).sum(1)


def binned_loss(logits: Tensor, degrees: Tensor, axis: BinnedAxis, alpha: float) -> Tensor:
    """Equation 17 for one angle of each example: cross-entropy, plus alpha times the squared error."""
    # A label that is not a number must reach the loss, where it is reported, and not the indexing.
    nearest = ((degrees - axis.offset) / axis.width).nan_to_num().round().clamp(0, axis.count - 1).long()
    entropy = nn.functional.cross_entropy(logits.float(), nearest, reduction="none")
    return entropy + alpha * (expected_angle(logits, axis) - degrees) ** 2
