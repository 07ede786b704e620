"""MobileNetV2 (Sandler et al. 2018) as MobileGaze builds it, under the same parameter names."""

from torch import Tensor, nn

# Output channels, blocks, and the first block's stride.
STAGES = ((16, 1, 1), (24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 3, 2), (320, 1, 1))
EXPANSION = 6
# Before each activation, where torchvision has 1e-5. No checkpoint records it, and it changes the angles.
EPSILON = 1e-3


def _unit(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs, eps=EPSILON), nn.ReLU6(inplace=True))


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, expands: bool) -> None:
        super().__init__()
        wide = inputs * EXPANSION if expands else inputs
        self._has_shortcut = (inputs, stride) == (outputs, 1)
        self.conv = nn.Sequential(
            *([_unit(inputs, wide, 1)] if expands else []),
            _unit(wide, wide, 3, stride, groups=wide),
            nn.Conv2d(wide, outputs, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )

    def forward(self, maps: Tensor) -> Tensor:
        branch: Tensor = self.conv(maps)
        return maps + branch if self._has_shortcut else branch


class MobileNetV2(nn.Module):
    """Gives the last feature maps, `channels` deep."""

    channels = 1280

    def __init__(self) -> None:
        super().__init__()
        inputs = 32
        self.features = nn.Sequential(_unit(3, inputs, 3, 2))
        for number, (outputs, count, stride) in enumerate(STAGES):
            for index in range(count):
                self.features.append(_Block(inputs, outputs, 1 if index else stride, expands=number > 0))
                inputs = outputs
        self.features.append(_unit(inputs, self.channels, 1))

    def forward(self, image: Tensor) -> Tensor:
        maps: Tensor = self.features(image)
        return maps
