"""The training loop: optimisers, schedule, progress and checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from gazesdk.errors import GazeError
from gazesdk.files import atomic_path

WARM_UP_STEPS = 50
DECAY_SHARE = 0.6  # of the steps, over which the rate falls to zero
REPORT_STEPS = 250

Losses = Callable[[np.random.Generator], dict[str, Tensor]]


@dataclass(frozen=True)
class Schedule:
    steps: int
    learning_rate: float = 3e-3
    weight_decay: float = 0.05
    seed: int = 0

    def rate_at(self, step: int) -> float:
        return self.learning_rate * min((step + 1) / WARM_UP_STEPS, 1, (1 - step / self.steps) / DECAY_SHARE)


def train(model: nn.Module, losses: Losses, schedule: Schedule, checkpoint: Path) -> None:
    """Minimises the sum of `losses`, which draws its batch from the generator that it is given.

    Each step has its own seed, so a run that resumes from `checkpoint` ends as an unbroken one would.
    """
    model.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    # Muon learns several times as much from a sample as Adam, which decides a run on a CPU. It takes only
    # matrices, and suits only those inside the network.
    hidden = [
        weight
        for name, weight in model.named_parameters()
        if weight.ndim > 1 and weight.shape[1] > 1 and "head" not in name
    ]
    matrices = [nn.Parameter(_as_matrix(weight.data)) for weight in hidden]
    others = [weight for weight in model.parameters() if all(weight is not other for other in hidden)]
    optimisers = [
        torch.optim.Muon(matrices, weight_decay=schedule.weight_decay, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, weight_decay=0, fused=True),
    ]
    recent: list[list[float]] = []
    for step in range(_resume(checkpoint, model, optimisers), schedule.steps):
        parts = losses(np.random.default_rng([schedule.seed, step]))
        total = torch.stack(list(parts.values())).sum()
        if not total.isfinite():
            raise GazeError(
                f"the loss is not finite at step {step}; {checkpoint} holds the last good weights"
            )
        model.zero_grad()
        total.backward()  # type: ignore[no-untyped-call]
        for matrix, weight in zip(matrices, hidden, strict=True):
            matrix.grad = None if weight.grad is None else _as_matrix(weight.grad)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = schedule.rate_at(step)
            optimiser.step()
        recent.append([part.item() for part in parts.values()])
        if (step + 1) % REPORT_STEPS == 0 or step + 1 == schedule.steps:
            means = (f"{name} {mean:.3f}" for name, mean in zip(parts, np.mean(recent, axis=0), strict=True))
            print(f"step {step + 1} of {schedule.steps}:", ", ".join(means), flush=True)
            recent.clear()
            states = [optimiser.state_dict() for optimiser in optimisers]
            with atomic_path(checkpoint) as partial:
                torch.save(
                    {"step": step + 1, "model_state_dict": model.state_dict(), "optimisers": states}, partial
                )
    model.eval()


def _as_matrix(weight: Tensor) -> Tensor:
    """A view of the same memory, with a row for each output."""
    return weight.movedim(1, -1).view(len(weight), -1)


def _resume(checkpoint: Path, model: nn.Module, optimisers: list[torch.optim.Optimizer]) -> int:
    if not checkpoint.exists():
        return 0
    saved = torch.load(checkpoint, weights_only=True)
    model.load_state_dict(saved["model_state_dict"])
    for optimiser, state in zip(optimisers, saved["optimisers"], strict=True):
        optimiser.load_state_dict(state)
    return int(saved["step"])
