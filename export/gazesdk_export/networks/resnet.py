"""ResNet (He et al. 2016), under the parameter names that torchvision and timm use."""

from collections.abc import Callable

from torch import Tensor, nn

# Takes input channels, output channels and stride.
Spatial = Callable[[int, int, int], nn.Module]

BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}


def plain_3x3(inputs: int, outputs: int, stride: int) -> nn.Module:
    return nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)


def _shortcut(inputs: int, outputs: int, stride: int) -> nn.Module:
    if (inputs, stride) == (outputs, 1):
        return nn.Identity()
    return nn.Sequential(nn.Conv2d(inputs, outputs, 1, stride, bias=False), nn.BatchNorm2d(outputs))


class BasicBlock(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, spatial: Spatial) -> None:
        super().__init__()
        self.outputs = width
        self.conv1, self.bn1 = spatial(inputs, width, stride), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = spatial(width, width, 1), nn.BatchNorm2d(width)
        self.downsample = _shortcut(inputs, width, stride)

    def forward(self, maps: Tensor) -> Tensor:
        branch: Tensor = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_()))
        return branch.add_(self.downsample(maps)).relu_()


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, spatial: Spatial) -> None:
        super().__init__()
        self.outputs = 4 * width
        self.conv1, self.bn1 = nn.Conv2d(inputs, width, 1, bias=False), nn.BatchNorm2d(width)
        self.conv2, self.bn2 = spatial(width, width, stride), nn.BatchNorm2d(width)
        self.conv3, self.bn3 = nn.Conv2d(width, self.outputs, 1, bias=False), nn.BatchNorm2d(self.outputs)
        self.downsample = _shortcut(inputs, self.outputs, stride)

    def forward(self, maps: Tensor) -> Tensor:
        narrow = self.bn2(self.conv2(self.bn1(self.conv1(maps)).relu_())).relu_()
        branch: Tensor = self.bn3(self.conv3(narrow))
        return branch.add_(self.downsample(maps)).relu_()


class ResNet(nn.Module):
    """Gives the last feature maps, `channels` deep. `spatial` makes every 3x3 convolution of the blocks."""

    def __init__(self, depth: int, spatial: Spatial = plain_3x3) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(3, 64, 7, 2, 3, bias=False), nn.BatchNorm2d(64)
        self.maxpool = nn.MaxPool2d(3, 2, 1)
        self.channels = 64
        stages = [nn.Sequential() for _ in BLOCKS[depth]]
        for number, (stage, count) in enumerate(zip(stages, BLOCKS[depth], strict=True)):
            for index in range(count):
                shape = self.channels, 64 << number, 2 if number and not index else 1
                block = BasicBlock(*shape, spatial) if depth < 50 else Bottleneck(*shape, spatial)
                stage.append(block)
                self.channels = block.outputs
        self.layer1, self.layer2, self.layer3, self.layer4 = stages

    def forward(self, image: Tensor) -> Tensor:
        maps: Tensor = self.maxpool(self.bn1(self.conv1(image)).relu_())
        for stage in (self.layer1, self.layer2, self.layer3, self.layer4):
            maps = stage(maps)
        return maps
