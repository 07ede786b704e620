"""Fits a binned network's heads in closed form, which makes a gaze model of any backbone in seconds."""

import torch
from torch import Tensor

from gazesdk_export.networks.binned import BinnedGazeNet

PEAK_WIDTH = 8.0  # degrees: the deviation of the bell that the bins form


@torch.no_grad()
def fit_heads(
    network: BinnedGazeNet, crops: Tensor, angles: Tensor, width: float, offset: float, ridge: float = 0.1
) -> Tensor:
    """Ridge regression from the features to `angles`, a column for each head. Returns the fitted angles."""
    features = torch.cat([network.pool(network.backbone(crop[None])).flatten(1) for crop in crops]).double()
    mean, angles = features.mean(0), angles.double()
    gram = (features - mean) @ (features - mean).T
    gram += ridge * gram.diagonal().mean() * torch.eye(len(gram))
    slopes = (features - mean).T @ torch.linalg.solve(gram, angles - angles.mean(0))
    intercepts = angles.mean(0) - mean @ slopes
    # A bell around the angle a has the logits (a * bin - bin^2 / 2) / deviation^2, which are linear in a.
    bins = offset + width * torch.arange(network.bins, dtype=torch.float64)
    for head, slope, intercept in zip(network.heads, slopes.T, intercepts, strict=True):
        logits = {"weight": torch.outer(bins, slope), "bias": intercept * bins - bins**2 / 2}
        head.load_state_dict({name: values / PEAK_WIDTH**2 for name, values in logits.items()})
    fitted: Tensor = features @ slopes + intercepts
    return fitted
