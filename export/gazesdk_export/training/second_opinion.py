"""Has a first round's network look over the real faces, to catch what the teachers got wrong."""

from pathlib import Path

import numpy as np
import torch

from gazesdk_export.data.real_bands import Opinion
from gazesdk_export.networks.eye_net import HEIGHT, WIDTH, EyeNet

BATCH = 256


def second_opinion(model: EyeNet, faces_file: Path) -> Opinion:
    with np.load(faces_file) as faces:
        bands = torch.from_numpy(faces["image"])
    top, left = (bands.shape[1] - HEIGHT) // 2, (bands.shape[2] - WIDTH) // 2
    crops = bands[:, None, top : top + HEIGHT, left : left + WIDTH]
    with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
        outputs = [model.eval()(batch.float()) for batch in crops.split(BATCH)]
    return Opinion(
        visible=torch.cat([batch.visibility.amax(1) for batch in outputs]).sigmoid().numpy(),
        shut=torch.cat([batch.shut.mean(1) for batch in outputs]).sigmoid().numpy(),
    )
