"""The Muon optimiser. PyTorch has its own only from 2.9, and that one always works in bfloat16."""

import math
from typing import Any

import torch
from torch import Tensor

from gazesdk_export.training.precision import has_bfloat16

MOMENTUM = 0.95
NEWTON_SCHULZ, ROUNDS = (3.4445, -4.775, 2.0315), 5
ADAMW_SIZE = 0.2  # the usual root mean square of AdamW's update, so that the two can share a rate


class Muon(torch.optim.Optimizer):
    """Nesterov momentum on matrices, with each update's singular values brought close to 1."""

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for matrix in group["params"]:
                if matrix.grad is not None:
                    momentum = self.state[matrix].setdefault("momentum_buffer", torch.zeros_like(matrix))
                    update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
                    rate = group["lr"] * ADAMW_SIZE * math.sqrt(max(matrix.shape))
                    matrix.mul_(1 - group["lr"] * group["weight_decay"]).sub_(_evened(update), alpha=rate)


def _evened(update: Tensor) -> Tensor:
    if update.shape[0] > update.shape[1]:
        return _evened(update.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    rows: Tensor = update / update.norm().clamp(min=1e-7)
    rows = rows.bfloat16() if has_bfloat16(update.device) else rows
    for _ in range(ROUNDS):
        gram = rows @ rows.T
        rows = torch.addmm(rows, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), rows, beta=linear)
    return rows
