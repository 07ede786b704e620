"""The two networks that run on every frame, as plain stacks of convolutions for each back end."""

import copy
import itertools
from typing import Any, TypeVar

import torch
from msgspec.structs import replace
from torch import Tensor, nn

from gazesdk.engines.convnet import LAYERS_VERSION, Activation, Layer, Layers
from gazesdk_export.convert.to_convnet import layer_of
from gazesdk_export.networks import eye_net, keypoint_net
from gazesdk_export.networks.eye_net import FEATURES, SHUT_SHARPNESS, EyeNet
from gazesdk_export.networks.keypoint_net import KEYPOINTS, SIZE, KeypointNet
from gazesdk_export.networks.layers import NOISE_FLOOR

FOLD = 4  # the fast INT8 kernels read so many channels at a time

# The crop standardises for these, and mirrors the band's right half.
EYE_RECORD = replace(
    eye_net.RECORD, input=replace(eye_net.RECORD.input, halves=True, noise_floor=NOISE_FLOOR)
)
KEYPOINT_RECORD = replace(
    keypoint_net.RECORD, input=replace(keypoint_net.RECORD.input, noise_floor=NOISE_FLOOR)
)

_Module = TypeVar("_Module", bound=nn.Module)


def with_norms_folded(module: _Module) -> _Module:
    """A copy with each batch normalisation in the weights of the layer before."""
    module = copy.deepcopy(module).eval()
    for layers in module.modules():
        if isinstance(layers, nn.Sequential):
            for index, (layer, norm) in enumerate(itertools.pairwise(list(layers))):
                if isinstance(layer, nn.Linear) and isinstance(norm, nn.BatchNorm1d):
                    layers[index] = nn.utils.fuse_linear_bn_eval(layer, norm)
                elif isinstance(layer, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                    layers[index] = nn.utils.fuse_conv_bn_eval(layer, norm)
                else:
                    continue
                layers[index + 1] = nn.Identity()
    return module


def _linear(weight: Tensor, bias: Tensor) -> nn.Linear:
    layer = nn.Linear(*weight.shape[::-1])
    layer.weight.data, layer.bias.data = weight.detach().contiguous(), bias.detach().clone()
    return layer


def _convolution(weight: Tensor, bias: Tensor) -> nn.Conv2d:
    layer = nn.Conv2d(weight.shape[1], len(weight), (weight.shape[2], weight.shape[3]))
    layer.weight.data, layer.bias = weight.detach().contiguous(), nn.Parameter(bias.detach().clone())
    return layer


def _affine(answers: Tensor) -> nn.Linear:
    """The layer that gives these answers to each unit vector, and then to zero."""
    rows = answers.reshape(len(answers), -1)
    return _linear((rows[:-1] - rows[-1]).T, rows[-1])


def _layer(module: Any, activation: Activation = "none") -> Layer:
    steps = (module.stride[0], module.padding[0]) if isinstance(module, nn.Conv2d) else ()
    return layer_of(module.weight.detach().numpy(), module.bias.detach().numpy(), activation, *steps)


def _over_columns(layer: nn.Conv2d) -> nn.Conv2d:
    """The same for a grey picture whose columns are channels, FOLD at a time. Its outputs are folded too."""
    filters, _, rows, columns = layer.weight.shape
    stride, padding = layer.stride[0], int(layer.padding[0])
    weight = torch.zeros(FOLD // stride, filters, rows, 3 * FOLD)
    for index, start in enumerate(range(FOLD - padding, 2 * FOLD - padding, stride)):
        weight[index, ..., start : start + columns] = layer.weight[:, 0]
    folded = nn.Conv2d(FOLD, len(weight) * filters, (rows, 3), (stride, 1), (padding, 1))
    folded.weight.data = weight.detach().reshape(-1, rows, 3, FOLD).permute(0, 3, 1, 2).contiguous()
    assert layer.bias is not None and folded.bias is not None
    folded.bias.data = layer.bias.detach().repeat(len(weight))
    return folded


class _Trunk(nn.Module):
    """Convolutions and a dense layer. Its permutations cancel the ones by which INT8 puts channels last."""

    def __init__(self, trunk: nn.Sequential, height: int, width: int) -> None:
        super().__init__()
        layers = list(with_norms_folded(trunk).modules())
        first, *rest = (layer for layer in layers if isinstance(layer, nn.Conv2d))
        [dense] = (layer for layer in layers if isinstance(layer, nn.Linear))
        self.first, self.rest = _over_columns(first), nn.ModuleList(rest)
        self._plain = [first]  # for the core; in a list, it stays out of the graph's parameters
        maps = height // first.stride[0], width // first.stride[0]
        self._unfolded = *maps, first.out_channels
        for layer in rest:
            maps = -(-maps[0] // layer.stride[0]), -(-maps[1] // layer.stride[1])
        self.rest.append(_convolution(dense.weight.reshape(dense.out_features, -1, *maps), dense.bias))
        self.features = dense.out_features
        self._folded = height, width // FOLD, FOLD

    def forward(self, pictures: Tensor) -> Tensor:
        maps: Tensor = self.first(pictures.reshape(-1, *self._folded).permute(0, 3, 1, 2)).relu()
        if self.first.out_channels != self._unfolded[2]:
            maps = maps.permute(0, 2, 3, 1).reshape(-1, *self._unfolded).permute(0, 3, 1, 2)
        for layer in self.rest:
            maps = layer(maps).relu()
        return maps.permute(0, 2, 3, 1)

    def layers(self) -> list[Layer]:
        return [_layer(layer, "relu") for layer in (*self._plain, *self.rest)]


class EyeEngine(nn.Module):
    """An `EyeNet` as `EYE_RECORD` describes it. Its features are both halves' own, then both of the pair."""

    @torch.no_grad()
    def __init__(self, network: EyeNet) -> None:
        super().__init__()
        _, height, width = EYE_RECORD.input.shape
        self.trunk = _Trunk(network.trunk, height, width)
        pair = network.pair[0]
        assert isinstance(pair, nn.Linear)
        both = torch.cat([pair.weight, pair.weight.roll(FEATURES, 1)])
        self.pair = _convolution(both[..., None, None], pair.bias.repeat(2))
        basis = torch.eye(4 * FEATURES + 1, 4 * FEATURES)
        read = network.read(basis.reshape(-1, 2, 2, FEATURES).transpose(1, 2))
        self.yaw, self.pitch = (_affine(bins[2 * FEATURES :]) for bins in (read.yaw, read.pitch))
        # A regression hedges between shut and looking down. So the classifier closes the figure.
        gates = torch.stack([-SHUT_SHARPNESS * read.shut, read.visibility], dim=2)
        levels = torch.stack([read.openness, torch.ones_like(read.openness)], dim=2)
        parts = read.pupils, gates, levels, read.log_sigma[:, None]
        self.last = _affine(torch.cat([part.flatten(1) for part in parts], dim=1))

    def forward(self, halves: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        own = self.trunk(halves).reshape(-1, 1, 1, 2 * FEATURES)
        pair = self.pair(own.permute(0, 3, 1, 2)).relu().permute(0, 2, 3, 1).reshape(-1, 2 * FEATURES)
        own = own.reshape(-1, 2 * FEATURES)
        pupils, gates, levels, log_sigma = self.last(torch.cat([own, pair], dim=1)).split([4, 4, 4, 1], dim=1)
        state = levels.clamp(0, 1) * gates.sigmoid()
        eyes = torch.cat([pupils.reshape(-1, 2, 2), state.reshape(-1, 2, 2)], dim=2)
        return self.yaw(pair), self.pitch(pair), eyes, log_sigma.exp()

    def layers(self) -> Layers:
        """The pair's layer also hands on the halves' own features, for the heads to read."""
        own, pad = 2 * FEATURES, nn.functional.pad
        assert self.pair.bias is not None
        pair = _linear(
            torch.cat([torch.eye(own), self.pair.weight.flatten(1)]), pad(self.pair.bias, (own, 0))
        )
        heads = [_layer(_linear(pad(axis.weight, (own, 0)), axis.bias)) for axis in (self.yaw, self.pitch)]
        pupils, gates, levels = torch.arange(12).reshape(3, 2, 2).tolist()  # rows of the last layer, by eye
        parts: list[tuple[list[int], Activation]] = []
        for eye in (0, 1):
            parts += (pupils[eye], "none"), (levels[eye] + gates[eye], "gated")
        for rows, activation in (*parts, ([-1], "exp")):
            heads.append(_layer(_linear(self.last.weight[rows], self.last.bias[rows]), activation))
        return Layers(LAYERS_VERSION, [*self.trunk.layers(), _layer(pair, "relu")], heads)


class BandEngine(EyeEngine):
    """The same for a plain band, as `eye_net.RECORD` describes it. Export's checks need a plain picture."""

    def forward(self, band: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return super().forward(eye_net.halves_of(band))


class KeypointEngine(nn.Module):
    """A `KeypointNet` as `KEYPOINT_RECORD` describes it."""

    @torch.no_grad()
    def __init__(self, network: KeypointNet) -> None:
        super().__init__()
        self.trunk = _Trunk(network.trunk, SIZE, SIZE)
        size = self.trunk.features
        network = copy.deepcopy(network).eval()
        network.trunk.register_forward_hook(lambda *_: torch.eye(size + 1, size))
        self.keypoints, self.presence, self.mouth = map(_affine, network(torch.zeros(1, 1, SIZE, SIZE)))

    def forward(self, face: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.trunk(face).reshape(-1, self.trunk.features)
        return (
            self.keypoints(features).reshape(-1, KEYPOINTS, 3),
            self.presence(features),
            self.mouth(features),
        )

    def layers(self) -> Layers:
        heads = [_layer(head) for head in (self.keypoints, self.presence, self.mouth)]
        return Layers(LAYERS_VERSION, self.trunk.layers(), heads)
