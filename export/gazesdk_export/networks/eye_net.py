"""The bundled network: gaze, pupils, openness and visibility from one grey band over both eyes."""

import math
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
# A network that is unsure answers nearer the middle: on filmed renders, pitch moves this much per true
# degree. The record widens the bins to make up for it, since a look down must not read short.
PITCH_SLOPE = 0.93

RECORD = Record(
    version=RECORD_VERSION,
    role="gaze",
    input=Input(EyeBand(WIDTH / EYE_DISTANCE), WIDTH, HEIGHT, "gray", (0, 0, 0), (1, 1, 1)),
    output=Bins(
        BinnedAxis("yaw", BINS, BIN_WIDTH, FIRST_BIN),
        BinnedAxis("pitch", BINS, BIN_WIDTH / PITCH_SLOPE, FIRST_BIN / PITCH_SLOPE),
    ),
    weights=Weights(
        "gazesdk, from FairFace (CC BY 4.0), renders of ICT-FaceKit (MIT), and Intel's and Google's "
        "Apache-2.0 networks and openpilot's (MIT) as teachers",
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
    log_sigma: Tensor  # [N], of degrees
    head: Tensor  # [N, 2] yaw and pitch; only there to teach the features about pose


def expected_gaze(outputs: EyeOutputs) -> Tensor:
    return torch.stack([outputs.yaw, outputs.pitch], dim=1).softmax(2) @ BIN_CENTRES


def halves_of(band: Tensor) -> Tensor:
    """A standardised picture of each half, the right one mirrored."""
    halves = torch.cat([band[..., : WIDTH // 2], band[..., WIDTH // 2 :].flip(3)], dim=1)
    return standardised(halves, 1, HEIGHT, WIDTH // 2)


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
        features = self.features(band)
        # bfloat16 would round the angles to a third of a degree.
        with torch.autocast(band.device.type, enabled=False):
            return self.read(features.float())

    def features(self, band: Tensor) -> Tensor:
        """A row for each half: what it shows, and what both show from its side."""
        own = self.trunk(halves_of(band))
        other = own.reshape(-1, 2, FEATURES).flip(1).reshape(-1, FEATURES)
        return torch.cat([own, self.pair(torch.cat([own, other], dim=1))], dim=1)

    def read(self, features: Tensor) -> EyeOutputs:
        """An affine map."""
        features = features.reshape(-1, 2, 2 * FEATURES)
        eyes = self.eye_head(features)
        plain, mirrored = self.gaze_head(features[..., FEATURES:]).unbind(1)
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
            log_sigma=math.log(USUAL_SIGMA) + total[:, -3] / 2,
            head=HEAD_REACH / 2 * torch.stack([plain[:, -2] - mirrored[:, -2], total[:, -1]], dim=1),
        )
