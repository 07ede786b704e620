"""What the last round's eye network makes of real faces: pseudo-labels, which err unlike the teacher's."""

import torch

from gazesdk.arrays import Pixels, Tensor
from gazesdk_export.networks.eye_net import HEIGHT, PITCH_SLOPE, WIDTH, EyeNet, expected_gaze

BATCH = 256


@torch.no_grad()
def network_gaze(model: EyeNet, bands: Pixels) -> Tensor:
    """Yaw and pitch for each stored band."""
    top, left = (bands.shape[1] - HEIGHT) // 2, (bands.shape[2] - WIDTH) // 2
    middles = torch.from_numpy(bands[:, None, top : top + HEIGHT, left : left + WIDTH])
    gaze = torch.cat([expected_gaze(model(batch.float())) for batch in torch.split(middles, BATCH)])
    return (gaze / torch.tensor([1, PITCH_SLOPE])).numpy()
