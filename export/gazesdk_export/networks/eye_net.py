"""The bundled network: gaze, pupils, openness and visibility from one grey band over both eyes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from gazesdk.engines.record import RECORD_VERSION, BinnedAxis, Bins, EyeBand, Input, Record, Weights
from gazesdk_export.networks.layers import convolution, dense, standardised

WIDTH, HEIGHT, EYE_DISTANCE = 128, 40, 72  # pixels
BINS, BIN_WIDTH = 60, 3.0
FIRST_BIN = -BIN_WIDTH * (BINS - 1) / 2
BIN_CENTRES = FIRST_BIN + BIN_WIDTH * torch.arange(BINS)
FEATURES = 128
PUPIL_REACH, HEAD_REACH, USUAL_SIGMA = 10.0, 30.0, 5.0  # bring the last layers' outputs near unit size
SHUT_SHARPNESS = 2.0

RECORD = Record(
    version=RECORD_VERSION,
    role="gaze",
    input=Input(EyeBand(WIDTH / EYE_DISTANCE), WIDTH, HEIGHT, "gray", (0, 0, 0), (1, 1, 1)),
    output=Bins(*(BinnedAxis(name, BINS, BIN_WIDTH, FIRST_BIN) for name in ("yaw", "pitch"))),
    weights=Weights(
        "gazesdk, from FairFace (CC BY 4.0), renders of ICT-FaceKit (MIT), and Intel's and Google's "
        "Apache-2.0 networks as teachers",
        "Apache-2.0",
    ),
    eye_state=True,
)


class EyeOutputs(NamedTuple):
    yaw: Tensor  # [N, BINS] logits
    pitch: Tensor
    pupils: Tensor  # [N, 2, 2] crop pixels, the image's left eye first
    openness: Tensor  # [N, 2], not yet clamped
    shut: Tensor  # [N, 2] logits
    visibility: Tensor  # [N, 2] logits
    sigma: Tensor  # [N] degrees
    head: Tensor  # [N, 2] yaw and pitch; only there to teach the features about pose


def expected_gaze(outputs: EyeOutputs) -> Tensor:
    return torch.stack([outputs.yaw, outputs.pitch], dim=1).softmax(2) @ BIN_CENTRES


class EyeNet(nn.Module):
    """One trunk reads both halves of the band, the right one mirrored.

    So every sample teaches it twice, and mirroring the band negates yaw exactly.
    """

    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            convolution(1, 16, stride=2, kernel=5),
            convolution(16, 32, stride=2),
            convolution(32, 32),
            convolution(32, 64, stride=2),
            convolution(64, 64),
            convolution(64, 64, stride=2),
            nn.Flatten(),
            *dense(64 * 3 * 4, FEATURES),
        )
        self.pair = nn.Sequential(nn.Linear(2 * FEATURES, FEATURES), nn.ReLU(inplace=True))
        self.eye_head = nn.Linear(2 * FEATURES, 5)
        self.gaze_head = nn.Linear(FEATURES, 2 * BINS + 3)

    def forward(self, band: Tensor) -> EyeOutputs:
        return self.read(self.features(band))

    def features(self, band: Tensor) -> Tensor:
        halves = torch.cat([band[..., : WIDTH // 2], band[..., WIDTH // 2 :].flip(3)], dim=1)
        features: Tensor = self.trunk(standardised(halves.reshape(-1, 1, HEIGHT, WIDTH // 2)))
        return features.reshape(-1, 2, FEATURES)

    def read(self, own: Tensor) -> EyeOutputs:
        both = self.pair(torch.cat([own, own.flip(1)], dim=2))
        # bfloat16 would round the angles to a third of a degree.
        with torch.autocast(own.device.type, enabled=False):
            eyes = self.eye_head(torch.cat([own, both], dim=2).float())
            plain, mirrored = self.gaze_head(both.float()).unbind(1)
        total = plain + mirrored
        toward_middle = eyes.new_tensor([[PUPIL_REACH, PUPIL_REACH], [-PUPIL_REACH, PUPIL_REACH]])
        at_rest = eyes.new_tensor([[(WIDTH + side * EYE_DISTANCE) / 2, HEIGHT / 2] for side in (-1, 1)])
        return EyeOutputs(
            yaw=plain[:, :BINS] + mirrored[:, :BINS].flip(1),
            pitch=total[:, BINS : 2 * BINS],
            pupils=at_rest + eyes[..., :2] * toward_middle,
            openness=eyes[..., 2],
            shut=eyes[..., 4],
            visibility=eyes[..., 3],
            sigma=USUAL_SIGMA * (total[:, -3] / 2).exp(),
            head=HEAD_REACH / 2 * torch.stack([plain[:, -2] - mirrored[:, -2], total[:, -1]], dim=1),
        )


class EyeEngine(nn.Module):
    """An `EyeNet` with the outputs that `RECORD` describes, in its order."""

    def __init__(self, network: EyeNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, band: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        outputs: EyeOutputs = self.network(band)
        # A regression hedges between shut and looking down. The classifier decides, and closes the figure.
        openness = outputs.openness.clamp(0, 1) * (-SHUT_SHARPNESS * outputs.shut).sigmoid()
        state = torch.stack([openness, outputs.visibility.sigmoid()], dim=2)
        return outputs.yaw, outputs.pitch, torch.cat([outputs.pupils, state], dim=2), outputs.sigma[:, None]
