"""MobileOne (Vasu et al. 2023), under the parameter names of its published checkpoints."""

from collections import OrderedDict
from typing import NamedTuple

import torch
from torch import Tensor, nn

BLOCKS = (2, 8, 10, 1)
GATED_BLOCKS = (0, 0, 5, 1)  # the last so many of each stage, in a gated size


class Size(NamedTuple):
    widths: tuple[int, int, int, int]
    branches: int = 1
    gated: bool = False


SIZES = {
    "S0": Size((48, 128, 256, 1024), branches=4),
    "S1": Size((96, 192, 512, 1280)),
    "S2": Size((96, 256, 640, 2048)),
    "S3": Size((128, 320, 768, 2048)),
    "S4": Size((192, 448, 896, 2048), gated=True),
}


class _Shape(NamedTuple):
    inputs: int
    outputs: int
    kernel: int
    stride: int = 1
    groups: int = 1

    def convolution(self, bias: bool) -> nn.Conv2d:
        return nn.Conv2d(*self[:4], padding=self.kernel // 2, groups=self.groups, bias=bias)

    def branch(self) -> nn.Sequential:
        return nn.Sequential(OrderedDict(conv=self.convolution(bias=False), bn=nn.BatchNorm2d(self.outputs)))


class _Gate(nn.Module):
    """Squeeze and excitation."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.reduce, self.expand = (
            nn.Conv2d(channels, channels // 16, 1),
            nn.Conv2d(channels // 16, channels, 1),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps * torch.sigmoid(self.expand(self.reduce(maps.mean((2, 3), keepdim=True)).relu()))


class _Block(nn.Module):
    """Parallel branches for training, or with `branches=0` the one convolution that they add up to."""

    def __init__(self, shape: _Shape, branches: int, gated: bool = False) -> None:
        super().__init__()
        self._shape = shape
        self.se = _Gate(shape.outputs) if gated else nn.Identity()
        self.reparam_conv = None if branches else shape.convolution(bias=True)
        self.rbr_conv = nn.ModuleList(shape.branch() for _ in range(branches))
        self.rbr_scale = shape._replace(kernel=1).branch() if branches and shape.kernel > 1 else None
        keeps_shape = (shape.inputs, shape.stride) == (shape.outputs, 1)
        self.rbr_skip = nn.BatchNorm2d(shape.inputs) if branches and keeps_shape else None

    def forward(self, maps: Tensor) -> Tensor:
        parts = self.reparam_conv, self.rbr_scale, self.rbr_skip, *self.rbr_conv
        first, *others = (part(maps) for part in parts if part is not None)
        return torch.relu_(self.se(sum(others, first)))

    @torch.no_grad()
    def fuse(self) -> None:
        if self.reparam_conv is not None:
            return
        self.reparam_conv = fused = self._shape.convolution(bias=True)
        branches = [*self.rbr_conv, *filter(None, [self.rbr_scale])]
        terms = [(branch.get_parameter("conv.weight"), branch.get_submodule("bn")) for branch in branches]
        if self.rbr_skip:
            identity = torch.eye(fused.weight.shape[1]).repeat(self._shape.groups, 1)[..., None, None]
            terms.append((nn.Parameter(identity), self.rbr_skip))
        weights, biases = [], []
        for kernel, norm in terms:
            assert isinstance(norm, nn.BatchNorm2d)
            gain = norm.weight / (norm.get_buffer("running_var") + norm.eps).sqrt()
            margin = (self._shape.kernel - kernel.shape[-1]) // 2
            weights.append(nn.functional.pad(kernel * gain[:, None, None, None], [margin] * 4))
            biases.append(norm.bias - gain * norm.get_buffer("running_mean"))
        fused.load_state_dict({"weight": sum(weights), "bias": sum(biases)})
        self.rbr_conv, self.rbr_scale, self.rbr_skip = nn.ModuleList(), None, None


class MobileOne(nn.Sequential):
    """Gives the last feature maps, `channels` deep."""

    def __init__(self, size: str, fused: bool) -> None:
        super().__init__()
        widths, branches, gated = SIZES[size]
        self.channels = min(widths[0], 64)
        self.stage0 = _Block(_Shape(3, self.channels, 3, 2), 0 if fused else 1)
        branches = 0 if fused else branches
        for number, (width, count, gates) in enumerate(zip(widths, BLOCKS, GATED_BLOCKS, strict=True), 1):
            stage = nn.Sequential()
            for index in range(count):
                inputs, has_gate = self.channels, gated and index >= count - gates
                stage.append(_Block(_Shape(inputs, inputs, 3, 1 if index else 2, inputs), branches, has_gate))
                stage.append(_Block(_Shape(inputs, width, 1), branches, has_gate))
                self.channels = width
            self.add_module(f"stage{number}", stage)

    def fuse(self) -> None:
        """Gives the same outputs as in evaluation mode, from one convolution a block."""
        for block in [module for module in self.modules() if isinstance(module, _Block)]:
            block.fuse()
