"""How a network learns: the optimiser, and its rate at each step."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn

from gazesdk_export.training.muon import Muon

DECAY_SHARE = 0.6  # of the steps, over which a linear decay takes the rate to zero
FINE_TUNING_SHARE = 0.2  # of the usual rate; all of it would undo what the first weights know


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    seed: int = 0
    optimiser: Literal["muon", "adam", "adamw"] = "muon"
    warm_up: int = 50  # steps
    decay: Literal["linear", "drops"] = "linear"
    drops: tuple[float, ...] = ()  # shares of the steps at which the rate falls tenfold; with none it stays
    backbone_share: float = 1.0  # of the rate, for parameters with "backbone" in their names
    max_gradient: float | None = None  # the norm to which all gradients together are clipped

    def rate_at(self, step: int) -> float:
        done = step / self.steps
        if self.decay == "linear":
            left = (1 - done) / DECAY_SHARE
        else:
            left = 0.1 ** sum(done >= drop for drop in self.drops)
        return self.learning_rate * min((step + 1) / max(self.warm_up, 1), 1, left)


class Optimiser:
    """Updates a model, whose convolutions are laid out channels-last, as the schedule says."""

    def __init__(self, model: nn.Module, schedule: Schedule, scaler: torch.GradScaler) -> None:
        self._schedule, self._scaler = schedule, scaler
        named = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
        self.weights = list(named.values())
        # Muon learns several times as much from a sample as Adam, which decides a run on a CPU. It takes only
        # matrices, and suits only those inside the network.
        matrices = {
            name: nn.Parameter(_as_matrix(weight.data))
            for name, weight in named.items()
            if schedule.optimiser == "muon" and weight.ndim > 1 and weight.shape[1] > 1 and "head" not in name
        }
        self._views = [(matrix, named[name]) for name, matrix in matrices.items()]
        others = self._groups({name: weight for name, weight in named.items() if name not in matrices})
        decay = schedule.weight_decay
        self._parts: list[torch.optim.Optimizer] = []
        if matrices:
            self._parts.append(Muon(self._groups(matrices), decay))
        if others:
            adam = torch.optim.Adam if schedule.optimiser == "adam" else torch.optim.AdamW
            self._parts.append(adam(others, weight_decay=0 if matrices else decay, fused=True))

    def step(self, step: int) -> bool:
        """Uses the gradients up. False, with nothing changed, when they are not finite."""
        for matrix, weight in self._views:
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for part in self._parts:
            self._scaler.unscale_(part)
        norm = nn.utils.get_total_norm([weight.grad for weight in self.weights if weight.grad is not None])
        is_finite = bool(norm.isfinite())
        if is_finite:
            if self._schedule.max_gradient:
                nn.utils.clip_grads_with_norm_(self.weights, self._schedule.max_gradient, norm)
            for part in self._parts:
                for group in part.param_groups:
                    group["lr"] = group["share"] * self._schedule.rate_at(step)
                part.step()
        self._scaler.update()
        for weight in self.weights:
            weight.grad = None
        return is_finite

    def state(self) -> list[dict[str, object]]:
        return [*(part.state_dict() for part in self._parts), self._scaler.state_dict()]

    def restore(self, states: list[dict[str, object]]) -> None:
        for part, state in zip(self._parts, states[:-1], strict=True):
            part.load_state_dict(state)
        if states[-1]:  # empty unless that run was in fp16
            self._scaler.load_state_dict(states[-1])

    def _groups(self, named: dict[str, nn.Parameter]) -> list[dict[str, object]]:
        groups: dict[float, list[nn.Parameter]] = {}
        for name, weight in named.items():
            groups.setdefault(self._schedule.backbone_share if "backbone" in name else 1.0, []).append(weight)
        return [{"params": weights, "share": share} for share, weights in groups.items()]


def _as_matrix(weight: Tensor) -> Tensor:
    """A view of the same memory, with a row for each output."""
    return weight.movedim(1, -1).view(len(weight), -1)
