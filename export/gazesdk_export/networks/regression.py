"""Networks that give pitch and yaw directly, under the parameter names of ptgaze's and ETH-XGaze's files."""

from collections import OrderedDict

import torch
from torch import Tensor, nn

from gazesdk_export.networks.resnet import ResNet, plain_3x3


class PooledResNet(ResNet):
    """A classifier's shape, with two outputs."""

    def __init__(self, depth: int) -> None:
        super().__init__(depth)
        self.fc = nn.Linear(self.channels, 2)

    def forward(self, image: Tensor) -> Tensor:
        angles: Tensor = self.fc(super().forward(image).mean((2, 3)))
        return angles


class SpatialWeights(nn.Module):
    """Three stages of ResNet-18, whose 14x14 cells are weighed by a map that they give themselves."""

    def __init__(self) -> None:
        super().__init__()
        self.feature_extractor = ResNet(18)
        self.feature_extractor.layer4 = nn.Sequential()
        channels = self.feature_extractor.stage_channels[2]
        self.conv, self.fc = nn.Conv2d(channels, 1, 1), nn.Linear(channels * 14 * 14, 2)

    def forward(self, image: Tensor) -> Tensor:
        maps = self.feature_extractor(image)
        angles: Tensor = self.fc((maps * self.conv(maps).relu()).flatten(1))
        return angles


class _PreActivation(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.bn1, self.conv1 = nn.BatchNorm2d(inputs), plain_3x3(inputs, outputs, stride)
        self.bn2, self.conv2 = nn.BatchNorm2d(outputs), plain_3x3(outputs, outputs, 1)
        projection = nn.Conv2d(inputs, outputs, 1, stride, bias=False) if stride > 1 else nn.Identity()
        self.shortcut = nn.Sequential(OrderedDict(conv=projection))

    def forward(self, maps: Tensor) -> Tensor:
        active = self.bn1(maps).relu()
        total: Tensor = self.shortcut(active) + self.conv2(self.bn2(self.conv1(active)).relu())
        return total


class EyeAndPose(nn.Module):
    """A pre-activation ResNet-8 on one grey eye. The head's two angles join its features."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = plain_3x3(1, 16, 1)
        self.stage1, self.stage2, self.stage3 = (
            nn.Sequential(OrderedDict(block1=_PreActivation(*pair)))
            for pair in ((16, 16), (16, 32), (32, 64))
        )
        self.bn, self.fc = nn.BatchNorm2d(64), nn.Linear(64 + 2, 2)

    def forward(self, eye: Tensor, head: Tensor) -> Tensor:
        maps = self.bn(self.stage3(self.stage2(self.stage1(self.conv(eye))))).relu()
        angles: Tensor = self.fc(torch.cat([maps.mean((2, 3)), head], dim=1))
        return angles
