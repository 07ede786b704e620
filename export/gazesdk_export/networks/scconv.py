"""SCConv (Li, Wen and He 2023), a 3x3 convolution's stand-in. Equations are numbered as in RSP-MCGaze."""

import torch
from torch import Tensor, nn

from gazesdk_export.networks.layers import Pointwise

NORM_GROUPS = 4
# The gate opens across this many deviations to each side of its threshold. With a step, one rounding error
# flips a value, that flips more in the next block, and no two back ends agree.
GATE_EDGE = 0.25
SQUEEZE = 2  # each half of the channels is squeezed by this
FILTER_GROUPS = 2


class SpatialReconstruction(nn.Module):
    """Parts informative values from redundant ones (Eq. 1), and adds the two across the channels (Eq. 2)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(NORM_GROUPS, channels)

    def forward(self, maps: Tensor) -> Tensor:
        # hardsigmoid rises from -3 to 3. Factors folded into the normalisation save passes over the maps.
        steepness = self.norm.num_channels * 3 / GATE_EDGE
        factors = self.norm.weight / self.norm.weight.sum() * steepness
        steep = nn.functional.group_norm(
            maps, NORM_GROUPS, self.norm.weight * factors, self.norm.bias * factors
        )
        # Weights above a half become 1 in W1 and 0 in W2. The others stay as they are in both.
        informative = maps * nn.functional.hardsigmoid(steep)
        redundant = (maps - informative) * (steep / steepness).sigmoid()
        first, second = redundant.chunk(2, dim=1)
        return informative + redundant + torch.cat([second, first], dim=1)


class ChannelReconstruction(nn.Module):
    """Splits the channels, transforms one half richly and the other cheaply, and fuses them (Eq. 3 to 7)."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        half, narrow = inputs // 2, inputs // 2 // SQUEEZE
        self.squeeze_upper = nn.Conv2d(half, narrow, 1, bias=False)
        self.squeeze_lower = Pointwise(half, narrow, stride)
        self.grouped = nn.Conv2d(narrow, outputs, 3, stride, 1, groups=FILTER_GROUPS, bias=False)
        self.pointwise_upper = Pointwise(narrow, outputs, stride)
        self.pointwise_lower = nn.Conv2d(narrow, outputs - narrow, 1, bias=False)

    def forward(self, maps: Tensor) -> Tensor:
        upper, lower = maps.chunk(2, dim=1)
        upper, lower = self.squeeze_upper(upper), self.squeeze_lower(lower)
        rich = self.grouped(upper) + self.pointwise_upper(upper)
        cheap = torch.cat([self.pointwise_lower(lower), lower], dim=1)
        # A softmax over two is the sigmoid of their difference.
        apart = rich - cheap
        fused: Tensor = cheap + apart * apart.mean((2, 3), keepdim=True).sigmoid()
        return fused


def scconv(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Sequential(SpatialReconstruction(inputs), ChannelReconstruction(inputs, outputs, stride))
