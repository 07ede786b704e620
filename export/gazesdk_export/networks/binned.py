"""The shape that L2CS-Net and MobileGaze share: a backbone, and a row of bins for each angle."""

from torch import Tensor, nn

from gazesdk_export.networks.mobilenet import MobileNetV2
from gazesdk_export.networks.mobileone import MobileOne
from gazesdk_export.networks.resnet import ResNet

Backbone = ResNet | MobileNetV2 | MobileOne


class BinnedGazeNet(nn.Module):
    """Which head is yaw depends on the training, so they are only numbered."""

    def __init__(self, backbone: Backbone, bins: int) -> None:
        super().__init__()
        self.backbone, self.bins = backbone, bins
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.heads = nn.ModuleList(nn.Linear(backbone.channels, bins) for _ in range(2))

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        features = self.pool(self.backbone(image)).flatten(1)
        return tuple(head(features) for head in self.heads)
