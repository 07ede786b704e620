"""ResNet (He et al. 2016), under the parameter names that torchvision and timm use."""

from collections.abc import Callable

from torch import Tensor, nn

from gazesdk_export.networks.layers import Pointwise

# Takes input channels, output channels and stride.
Spatial = Callable[[int, int, int], nn.Module]
# Takes the channels of a block's branch, which it weighs before the shortcut is added.
Attention = Callable[[int], nn.Module]

BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}
# For training on a CPU; timm has them under the same depths.
SHALLOW_BLOCKS = {10: (1, 1, 1, 1), 14: (1, 1, 1, 1), 26: (2, 2, 2, 2)}
BASIC_DEPTHS = (10, 18, 34)  # the others are made of bottlenecks


def plain_3x3(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)


def _shortcut(inputs: int, outputs: int, stride: int) -> nn.Module:
    if (inputs, stride) == (outputs, 1):
        return nn.Identity()
    return nn.Sequential(Pointwise(inputs, outputs, stride), nn.BatchNorm2d(outputs))


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, spatial: Spatial, attention: Attention) -> None:
        super().__init__()
        self.outputs = width
        self.conv1, self.bn1 = spatial(inputs, width, stride), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = spatial(width, width, 1), nn.BatchNorm2d(width)
        self.attention = attention(self.outputs)
        self.downsample = _shortcut(inputs, width, stride)

    def forward(self, maps: Tensor) -> Tensor:
        branch: Tensor = self.attention(self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_())))
        return branch.add_(self.downsample(maps)).relu_()


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, spatial: Spatial, attention: Attention) -> None:
        super().__init__()
        self.outputs = 4 * width
        self.conv1, self.bn1 = nn.Conv2d(inputs, width, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = spatial(width, width, stride), nn.BatchNorm2d(width)
        self.conv3, self.bn3 = nn.Conv2d(width, self.outputs, 1, bias=False), nn.BatchNorm2d(self.outputs)
        self.attention = attention(self.outputs)
        self.downsample = _shortcut(inputs, self.outputs, stride)

    def forward(self, maps: Tensor) -> Tensor:
        narrow = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_())).relu_()
        branch: Tensor = self.attention(self.bn3(self.conv3(narrow)))
        return branch.add_(self.downsample(maps)).relu_()


class ResNet(nn.Module):
    """Gives the last feature maps, `channels` deep. `spatial` makes every 3x3 convolution of the blocks."""

    def __init__(
        self, depth: int, spatial: Spatial = plain_3x3, attention: Attention = nn.Identity, width: int = 64
    ) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, width, 7, 2, 3, bias=False), nn.BatchNorm2d(width)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.channels = width
        self.stage_channels: list[int] = []
        kind = BasicBlock if depth in BASIC_DEPTHS else Bottleneck
        counts = (BLOCKS | SHALLOW_BLOCKS)[depth]
        stages = [nn.Sequential() for _ in counts]
        for number, (stage, count) in enumerate(zip(stages, counts, strict=True)):
            for index in range(count):
                block = kind(
                    self.channels, width << number, 2 if number and not index else 1, spatial, attention
                )
                stage.append(block)
                self.channels = block.outputs
            self.stage_channels.append(self.channels)
        self.layer1, self.layer2, self.layer3, self.layer4 = stages

    def stages(self, image: Tensor) -> list[Tensor]:
        """The maps at strides of 4, 8, 16 and 32 pixels, `stage_channels` deep."""
        maps = [self.maxpool(self.bn1(self.conv1(image)).relu_())]
        for stage in (self.layer1, self.layer2, self.layer3, self.layer4):
            maps.append(stage(maps[-1]))
        return maps[1:]

    def forward(self, image: Tensor) -> Tensor:
        return self.stages(image)[-1]
