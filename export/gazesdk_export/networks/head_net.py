"""The two small networks that see whole heads, from any side: one measures a head, and one finds them."""

import torch
from torch import Tensor, nn

from gazesdk.engines.record import (
    RECORD_VERSION,
    Anchors,
    HeadBox,
    HeadPose,
    Input,
    Record,
    Weights,
    WholeFrame,
)
from gazesdk_export.networks.layers import NOISE_FLOOR, convolution, dense

SIZE, SPAN = 64, 1.6
WINDOW, STRIDE = 192, 8  # the detector's input, and its anchors' spacing
FILL = 110  # the level outside the frame
REACH = 8.0  # pixels; brings the last layers' outputs near unit size
USUAL_SIGMA, USUAL_HEAD = 15.0, 40.0

_WEIGHTS = Weights(
    "gazesdk, from VALID (MIT), FairFace (CC BY 4.0) and Pointing'04, with Google's Face Mesh as teacher",
    "Apache-2.0",
)
_SCALING = (0, 0, 0), (1, 1, 1), FILL
RECORD = Record(
    RECORD_VERSION, "head", Input(HeadBox(SPAN), SIZE, SIZE, "bgr", *_SCALING), HeadPose(), _WEIGHTS
)
DETECTOR_RECORD = Record(
    RECORD_VERSION,
    "detector",
    Input(WholeFrame(), WINDOW, WINDOW, "bgr", *_SCALING),
    Anchors(((WINDOW // STRIDE, 1),)),
    _WEIGHTS,
)


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = convolution(channels, channels)[:2]

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.layer(features))


def _stem(outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(3, outputs, 6, 4, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU())


def _levelled(images: Tensor) -> Tensor:
    """The channels are standardised together, so that colour survives."""
    centred = images - images.mean((1, 2, 3), keepdim=True)
    scale = ((centred * centred).mean((1, 2, 3), keepdim=True) + NOISE_FLOOR**2).rsqrt()
    return (centred * scale).contiguous(memory_format=torch.channels_last)


class HeadNet(nn.Module):
    """Gives the tensors of `HeadPose`. In training it also says where a hand is, as a side task."""

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            _stem(32),
            _Residual(32),
            convolution(32, 64, stride=2),
            _Residual(64),
            _Residual(64),
            convolution(64, 96, stride=2),
            _Residual(96),
            _Residual(96),
            nn.Flatten(),
            *dense(96 * 4 * 4, 160),
        )
        self.head = nn.Linear(160, 14)

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        out = self.head(self.trunk(_levelled(image)))
        box = torch.cat([SIZE / 2 + REACH * out[:, 1:3], SIZE / SPAN * (out[:, 3:4] / 4).exp()], dim=1)
        pose = out[:, :1], box, out[:, 4:10].reshape(-1, 2, 3), USUAL_SIGMA * out[:, 10:11].exp()
        return (*pose, out[:, 11:]) if self.training else pose


class HeadDetector(nn.Module):
    """Gives BlazeFace's `offsets` and `logits`, with no keypoints. `side` is that of its input."""

    def __init__(self, side: int = WINDOW) -> None:
        super().__init__()
        self.side = side
        self.fine = nn.Sequential(_stem(16), convolution(16, 32, stride=2), _Residual(32))
        self.middle = nn.Sequential(convolution(32, 48, stride=2), _Residual(48), _Residual(48))
        self.coarse = nn.Sequential(
            convolution(48, 80, stride=2), _Residual(80), convolution(80, 48, kernel=1)
        )
        self.merged = nn.Sequential(_Residual(48), convolution(48, 32, kernel=1))
        self.last = _Residual(32)
        self.head = nn.Conv2d(32, 4, 1)

    def forward(self, image: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.fine(_levelled(image))
        middle = self.middle(fine)
        merged = self.merged(middle + nn.functional.interpolate(self.coarse(middle), scale_factor=2))
        out = self.head(self.last(fine + nn.functional.interpolate(merged, scale_factor=2)))
        out = out.permute(0, 2, 3, 1).reshape(-1, (self.side // STRIDE) ** 2, 4)
        side = USUAL_HEAD * (out[..., 3:] / 2).exp()
        box = torch.cat([REACH * out[..., 1:3], side, side], dim=2)
        return torch.cat([box] + [0 * box] * 3, dim=2), out[..., 0] - 4
