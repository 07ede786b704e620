"""The small network that follows a face between Face Mesh's checks."""

import torch
from torch import Tensor, nn

from gazesdk.engines.record import RECORD_VERSION, Input, LevelFace, Points, Record, Weights
from gazesdk_export.networks.layers import convolution, dense, standardised, stem

SIZE, SPAN = 64, 1.3
KEYPOINTS = 70
FEATURES = 160
REACH = 4.0  # pixels; brings the last layer's outputs near unit size

RECORD = Record(
    version=RECORD_VERSION,
    role="keypoints",
    input=Input(LevelFace(SPAN), SIZE, SIZE, "gray", (0, 0, 0), (1, 1, 1)),
    output=Points(),
    weights=Weights(
        "gazesdk, from FairFace (CC BY 4.0) and Pointing'04, with Google's face meshes as teachers",
        "Apache-2.0",
    ),
)


class KeypointNet(nn.Module):
    """Gives 70x3 keypoints in the crop's pixels, the logit of their being right, and the mouth's openness."""

    mean_face: Tensor

    def __init__(self, mean_face: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean_face", mean_face)
        self.trunk = nn.Sequential(
            stem(32),
            convolution(32, 64, stride=2),
            convolution(64, 64),
            convolution(64, 96, stride=2),
            convolution(96, 96),
            nn.Flatten(),
            *dense(96 * 4 * 4, FEATURES),
        )
        self.head = nn.Linear(FEATURES, 3 * KEYPOINTS + 2)

    def forward(self, face: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self.trunk(standardised(face, 1, SIZE, SIZE))
        with torch.autocast(face.device.type, enabled=False):  # bfloat16 would round to a quarter of a pixel
            outputs = self.head(features.float())
        presence, mouth, shifts = outputs.split([1, 1, 3 * KEYPOINTS], dim=1)
        return self.mean_face + REACH * shifts.reshape(-1, KEYPOINTS, 3), presence, mouth
