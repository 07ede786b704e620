"""Faces and small gaze models for the tests of export and of the back ends."""

from functools import cache

import cv2
import numpy as np
import torch
from torch import nn

from gazesdk_export import Description
from gazesdk_export.convert.description import completed, input_of
from gazesdk_export.convert.faces import collect_faces
from gazesdk_export.networks.binned import BinnedGazeNet
from gazesdk_export.networks.probing import fit_heads
from pictures import face_picture

SIDE = 64
SMALL = Description("gaze360", input_size=SIDE)
torch.set_num_threads(1)


def write_faces(folder, count=24):
    """The portrait, each time turned, lit and sometimes mirrored in another way."""
    folder.mkdir(exist_ok=True)
    random = np.random.default_rng(1)
    for number in range(count):
        turn = cv2.getRotationMatrix2D((128, 128), random.uniform(-20, 20), random.uniform(0.9, 1.2))
        picture = cv2.warpAffine(face_picture(), turn, (256, 256), borderMode=cv2.BORDER_REFLECT)
        picture = cv2.convertScaleAbs(picture[:, :: random.choice([1, -1])], alpha=random.uniform(0.7, 1.1))
        cv2.imwrite(str(folder / f"{number}.png"), picture)
    return folder


@cache
def faces_in(folder, count=24):
    return collect_faces(folder, input_of(completed(SMALL)), count)


def spread_labels(crops):
    """Angles from -40 to 40 that follow from the picture: its brightness at the left, and at the top."""
    sides = np.stack(
        [crops[..., :32].mean((1, 2, 3)) - crops[..., 32:].mean((1, 2, 3)), crops.mean((1, 2, 3))], 1
    )
    return 80 * (sides - sides.min(0)) / np.ptp(sides, axis=0) - 40


def fitted(backbone, crops, angles, bins=90, width=4, offset=-180):
    """Heads fitted to `angles`, on random filters whose batch normalisation has seen the crops."""
    network, crops = BinnedGazeNet(backbone, bins), torch.from_numpy(crops)
    with torch.no_grad():
        for norm in network.modules():
            if isinstance(norm, nn.BatchNorm2d):
                norm.momentum = 1.0
                norm.weight.uniform_(0.5, 1.0)
                norm.bias.uniform_(0.3, 0.8)
        network.train()(crops)
    fit_heads(network.eval(), crops, torch.from_numpy(np.array(angles)), width, offset)
    return network


class TinyBackbone(nn.Module):
    """One of each thing that the INT8 layouts treat apart: a pool, a depthwise layer and a shortcut."""

    channels = 16

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)

        def unit(inputs, kernel, groups=1):
            return nn.Sequential(
                nn.Conv2d(inputs, 16, kernel, 1, kernel // 2, groups=groups), nn.BatchNorm2d(16)
            )

        self.stem = nn.Sequential(unit(3, 3), nn.ReLU(), nn.MaxPool2d(2))
        self.branch = nn.Sequential(unit(16, 1), nn.ReLU(), unit(16, 3, groups=16), nn.ReLU(), unit(16, 1))
        self.last = nn.Sequential(unit(16, 3), nn.ReLU6())

    def forward(self, image):
        maps = self.stem(image)
        return self.last((self.branch(maps) + maps).relu())


@cache
def tiny_network(folder):
    crops = faces_in(folder).crops
    return fitted(TinyBackbone(), crops, spread_labels(crops))


def upstream_degrees(logits, width=4, offset=-180):
    """The decoding that L2CS-Net and MobileGaze publish, in plain NumPy."""
    weights = np.exp(np.asarray(logits, np.float64) - np.max(np.asarray(logits), axis=-1, keepdims=True))
    return width * (weights @ np.arange(weights.shape[-1])) / weights.sum(axis=-1) + offset


def torch_angles(network, crops, **bins):
    """Yaw and pitch in our convention, for a network whose first head is yaw toward the image's left."""
    with torch.no_grad():
        yaw, pitch = (upstream_degrees(logits.numpy(), **bins) for logits in network(torch.from_numpy(crops)))
    return np.stack([-yaw, pitch], axis=1)
