"""The long-distance paper's classifier of 12 viewing sectors."""

from itertools import pairwise
from typing import Literal

from torch import Tensor, nn

from gazesdk.engines.record import RECORD_VERSION, Input, NoseCentred, Record, Sectors, Weights
from gazesdk.face.sectors import KEYPOINTS, SECTORS

Features = Literal["distances", "xy"]
ROWS = {"distances": 1, "xy": 2}
HIDDEN = (140, *[280] * 8)


def sector_record(features: Features, weights: Weights) -> Record:
    spec = Input(NoseCentred(features), KEYPOINTS, ROWS[features], "gray", (0, 0, 0), (1, 1, 1))
    return Record(RECORD_VERSION, "sectors", spec, Sectors(), weights)


def dense_layers(*widths: int) -> nn.Sequential:
    """With ReLU between them."""
    layers = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())]
    return nn.Sequential(*layers[:-1])


def linear_layers(layers: nn.Sequential) -> list[nn.Linear]:
    return [layer for layer in layers if isinstance(layer, nn.Linear)]


class SectorNet(nn.Module):
    """Gives logits. The paper's softmax is in the losses, as it does not change which sector wins."""

    def __init__(self, features: Features) -> None:
        super().__init__()
        self.layers = dense_layers(ROWS[features] * KEYPOINTS, *HIDDEN, SECTORS)
        for layer in linear_layers(self.layers):
            # With PyTorch's own start, little of the input comes through nine layers.
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
            nn.init.zeros_(layer.bias)

    def forward(self, keypoints: Tensor) -> Tensor:
        logits: Tensor = self.layers(keypoints.flatten(1))
        return logits
