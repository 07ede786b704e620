"""The one training loop, for the bundled networks and the papers'.

`train` takes a function that draws its own batch. `fit` takes a `Task`, and adds epochs, loading in worker
processes, validation, and the file and line behind a loss that is not finite:

    with joined(device) as team:                      # team.py; one process, or torchrun's
        torch.manual_seed(schedule.seed)
        model = Network()
        task = Task(
            Examples(count, load, origin),            # batches.py; load(numbers, rng) -> {"image": ..., ...}
            batch=64,
            losses=lambda batch: {"gaze": ...},       # one value per example, or one for the batch
            held_out=Examples(...),
            measure=lambda batch: {"error": ...},     # any number of values, to be averaged
        )
        fit(model, task, schedule, Run(checkpoint, team, settings={"preset": ..., "data": ...}))
        if team.leads:
            ...                                       # write the engine: the model is on the CPU

`losses` and `measure` run under the run's autocast, on tensors that are on the model's device: call
`.float()` on the network's outputs. Every step seeds NumPy's generator and PyTorch's anew from the seed, the
step and the process, so a run that resumes ends bit for bit as an unbroken one would, with any `workers`.

splits.py holds out people, data/gaze_crops.py cuts the examples, and l2cs.py puts it all together.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from gazesdk.errors import GazeError
from gazesdk_export.training.batches import Batch, Examples, Tensors, every_batch, training_batches
from gazesdk_export.training.checkpoint import (
    VERSION,
    Checkpoint,
    Figures,
    require_writable,
    resumable,
    write_checkpoint,
)
from gazesdk_export.training.precision import Mixed
from gazesdk_export.training.schedule import Optimiser, Schedule
from gazesdk_export.training.team import Team, joined

__all__ = ["Examples", "Run", "Schedule", "Task", "fit", "joined", "measure_all", "train"]

REPORT_STEPS = 250
MAX_NAMED = 8  # examples, in one message


@dataclass(frozen=True)
class Task:
    examples: Examples
    batch: int  # of all processes together
    losses: Callable[[Tensors], Tensors]
    held_out: Examples | None = None
    measure: Callable[[Tensors], Tensors] | None = None  # without it, the losses


@dataclass(frozen=True)
class Run:
    checkpoint: Path
    team: Team = field(default_factory=lambda: Team(torch.device("cpu")))
    mixed: Mixed = "off"
    workers: int = 0
    report_steps: int | None = None  # from one checkpoint to the next
    curves: Path | None = None
    # Plain values that decide what is learnt, beside the schedule. A checkpoint with others is refused.
    settings: Mapping[str, object] = field(default_factory=dict)
    about: Mapping[str, object] = field(default_factory=dict)  # plain values, kept for `gazesdk export`
    console: Console = field(default_factory=lambda: Console(markup=False, highlight=False, soft_wrap=True))

    def say(self, line: str) -> None:
        if self.team.leads:
            self.console.print(line)


def train(
    model: nn.Module, losses: Callable[[np.random.Generator], Tensors], schedule: Schedule, checkpoint: Path
) -> None:
    """Minimises the sum of `losses`, which draws its batch from the generator that it is given."""
    with joined("cpu") as team:

        def steps(numbers: range) -> Iterator[_Step]:
            for step in numbers:
                yield _Step(partial(losses, np.random.default_rng([schedule.seed, step, team.rank])))

        _Loop(model, schedule, Run(checkpoint, team), {}).go(steps, lambda first, last: {})


def fit(model: nn.Module, task: Task, schedule: Schedule, run: Run) -> list[Figures]:
    """Minimises the sum of the task's losses, and returns each report's figures."""
    team, examples = run.team, task.examples
    loop = _Loop(model, schedule, run, {"batch": task.batch, "examples": examples.count})

    def steps(numbers: range) -> Iterator[_Step]:
        for batch in training_batches(examples, task.batch, numbers, schedule.seed, team, run.workers):
            yield _Step(partial(task.losses, batch.tensors), partial(_culprits, examples, batch))

    def validate(first: int, last: int) -> Figures:
        """At most once an epoch, so that it costs little beside the training."""
        same_epoch = first * task.batch // examples.count == last * task.batch // examples.count
        if task.held_out is None or (same_epoch and last < schedule.steps):
            return {}
        # Each figure's sum, and the count of its values.
        sums: dict[str, Tensor] = defaultdict(lambda: torch.zeros(2, device=team.device))
        # With fewer examples than processes, some would have nothing to add.
        sharing = team if task.held_out.count >= team.size else Team(team.device)
        for batch in every_batch(task.held_out, task.batch, sharing, run.workers):
            for name, values in (task.measure or task.losses)(batch.tensors).items():
                each = values if values.ndim else values.expand(len(batch.numbers))
                sums[name] += sums[name].new_tensor([each.float().sum(), each.numel()])
        totals = {name: sharing.total(pair).tolist() for name, pair in sums.items()}
        return {f"held-out {name}": total / count for name, (total, count) in totals.items() if count}

    return loop.go(steps, validate)


@torch.no_grad()
def measure_all(model: nn.Module, task: Task, run: Run) -> Tensors:
    """Every value of each held-out figure, by this process alone and in float."""
    assert task.held_out and task.measure
    model.to(run.team.device)
    batches = every_batch(task.held_out, task.batch, Team(run.team.device), run.workers)
    parts = [task.measure(batch.tensors) for batch in batches]
    model.cpu()
    return {name: torch.cat([part[name].flatten().cpu() for part in parts]) for name in parts[0]}


class _Step(NamedTuple):
    losses: Callable[[], Tensors]
    culprits: Callable[[Tensors], str] = lambda losses: ""


class _Loop:
    def __init__(self, model: nn.Module, schedule: Schedule, run: Run, more: Mapping[str, object]) -> None:
        self._model, self._schedule, self._run = model, schedule, run
        model.to(run.team.device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
        self._scaler = torch.GradScaler(run.team.device.type, enabled=run.mixed == "fp16")
        self._optimiser = Optimiser(model, schedule, self._scaler)
        shapes = repr([(name, tuple(value.shape)) for name, value in model.state_dict().items()])
        layers = hashlib.sha256(shapes.encode()).hexdigest()[:8]
        self._settings = {**run.settings, **more, **asdict(schedule), "layers": layers}
        self._history: list[Figures] = []
        self._saved_step = 0

    def go(
        self, steps: Callable[[range], Iterator[_Step]], validate: Callable[[int, int], Figures]
    ) -> list[Figures]:
        run, last = self._run, self._schedule.steps
        self._resume()
        numbers = range(self._saved_step, last)
        recent: list[Figures] = []
        hidden = not (run.team.leads and run.console.is_terminal)
        bar = track(numbers, "Training", console=run.console, transient=True, disable=hidden)
        for number, step in zip(bar, steps(numbers), strict=True):
            recent.append(self._learn(number, step))
            done = number + 1
            if done % (run.report_steps or REPORT_STEPS) == 0 or done == last:
                means = {name: float(np.mean([each[name] for each in recent])) for name in recent[0]}
                self._report(done, means, validate)
                recent.clear()
        if not numbers:  # the run had ended, so no report has drawn them
            self._draw()
        self._model.cpu().eval()
        return self._history

    def _resume(self) -> None:
        run = self._run
        saved = resumable(run.checkpoint, self._settings, run.team)
        if saved:
            self._model.load_state_dict(saved["model_state_dict"])
            self._optimiser.restore(saved["optimiser"])
            self._history, self._saved_step = saved["history"], saved["step"]
            self._run.say(f"Resuming from step {self._saved_step} of {run.checkpoint}")
            return
        run.team.follow_leader(self._model.state_dict().values())
        if run.team.leads:
            require_writable(run.checkpoint)

    def _learn(self, number: int, step: _Step) -> Figures:
        team = self._run.team
        torch.manual_seed(
            np.random.SeedSequence([self._schedule.seed, number, team.rank]).generate_state(1)[0]
        )
        with self._autocast():
            losses = step.losses()
        means = torch.stack([values.float().mean() for values in losses.values()])
        shared = team.total(means.detach().clone()) / team.size
        if not shared.isfinite().all():
            own = "" if means.isfinite().all() else step.culprits(losses)
            names = ", ".join(name for name, mean in zip(losses, shared, strict=True) if not mean.isfinite())
            raise self._failure(f"the loss ({names}) is not finite at step {number}", own)
        self._scaler.scale(means.sum()).backward()  # type: ignore[no-untyped-call]
        team.average_gradients(self._optimiser.weights)
        # In fp16 an overflow is how the scaler finds its scale, and that step is skipped.
        if not self._optimiser.step(number) and not self._scaler.is_enabled():
            raise self._failure(f"the gradient is not finite at step {number}", step.culprits({}))
        return dict(zip(losses, shared.tolist(), strict=True))

    def _report(self, done: int, means: Figures, validate: Callable[[int, int], Figures]) -> None:
        self._run.team.follow_leader(self._model.buffers())
        if not all(value.isfinite().all() for value in self._model.state_dict().values()):
            raise self._failure(f"the weights are not finite at step {done}", "")
        self._model.eval()
        with torch.no_grad(), self._autocast():
            figures = means | validate(self._saved_step, done)
        self._model.train()
        self._history.append({"step": done, **figures})
        self._save(done)
        self._draw()
        listed = ", ".join(f"{name} {value:.3f}" for name, value in figures.items())
        self._run.say(f"step {done} of {self._schedule.steps}: {listed}")

    def _save(self, step: int) -> None:
        if self._run.team.leads:
            checkpoint = Checkpoint(
                gazesdk_training=VERSION,
                settings=self._settings,
                about=dict(self._run.about),
                step=step,
                history=self._history,
                model_state_dict=self._model.state_dict(),
                optimiser=self._optimiser.state(),
            )
            write_checkpoint(self._run.checkpoint, checkpoint)
        self._saved_step = step

    def _draw(self) -> None:
        if self._run.curves and self._run.team.leads and self._history:
            from gazesdk_export.training.curves import draw_curves  # Matplotlib is slow to import

            draw_curves(self._history, self._run.curves)

    def _autocast(self) -> torch.autocast:
        kind = torch.float16 if self._run.mixed == "fp16" else torch.bfloat16
        return torch.autocast(self._run.team.device.type, kind, enabled=self._run.mixed != "off")

    def _failure(self, what: str, culprits: str) -> GazeError:
        named = self._run.team.first_given(culprits.encode(errors="replace")).decode()
        kept = f"; {self._run.checkpoint} holds the last good weights, of step {self._saved_step}"
        return GazeError(what + named + (kept if self._saved_step else ""))


def _culprits(examples: Examples, batch: Batch, losses: Tensors) -> str:
    """Bad inputs come first: batch normalisation spreads their fault to every example's loss."""
    count = len(batch.numbers)
    numbers = batch.numbers
    for tensors in (batch.tensors, losses):
        rows = [values.reshape(count, -1) for values in tensors.values() if values.shape[:1] == (count,)]
        bad = [row for row in range(count) if not all(values[row].isfinite().all() for values in rows)]
        if bad:
            numbers = [batch.numbers[row] for row in bad]
            break
    origins = list(dict.fromkeys(map(examples.origin, numbers)))
    more = f" and {len(origins) - MAX_NAMED} more" if origins[MAX_NAMED:] else ""
    return f", on {'; '.join(origins[:MAX_NAMED])}{more}"
