"""Layers that several networks share."""

import torch
from torch import Tensor, nn

NOISE_FLOOR = 2.0  # levels; keeps a flat crop from being stretched into a pattern


class Pointwise(nn.Conv2d):
    """A 1x1 convolution with no bias. In training it takes its stride first: in float32 and channels-last,
    PyTorch's backward pass for a strided one with few channels writes past its buffer."""

    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__(inputs, outputs, 1, stride, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        if self.training and input.is_contiguous(memory_format=torch.channels_last):
            return nn.functional.conv2d(input[..., :: self.stride[0], :: self.stride[1]], self.weight)
        return super().forward(input)


def convolution(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def stem(outputs: int) -> nn.Sequential:
    """Goes to a quarter of the size at once: a second layer on large maps costs more than it gives."""
    return nn.Sequential(
        nn.Conv2d(1, outputs, 8, 4, 2, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)
    )


def dense(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs), nn.ReLU(inplace=True)]


def standardised(images: Tensor, *shape: int) -> Tensor:
    """Each channel at zero mean and unit deviation, so night and day look alike, as images of `shape`."""
    images = nn.functional.instance_norm(images, eps=NOISE_FLOOR**2).reshape(-1, *shape)
    return images.contiguous(memory_format=torch.channels_last)
