import io
import os
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from rich.console import Console
from torch import nn

from gazesdk import GazeError
from gazesdk.errors import InputError
from gazesdk_export.training.batches import training_batches
from gazesdk_export.training.loop import Examples, Run, Schedule, Task, fit, joined
from gazesdk_export.training.muon import Muon
from gazesdk_export.training.schedule import Optimiser
from gazesdk_export.training.team import Team
from ports import free_port

PICTURES = np.random.default_rng(0).standard_normal((50, 2, 3, 3), np.float32)
SCHEDULE = Schedule(30, learning_rate=0.08, warm_up=2)


class Killed(BaseException):
    pass


def load(numbers, rng):
    pictures = PICTURES[numbers]
    return {
        "image": pictures + 0.01 * rng.standard_normal(pictures.shape, np.float32),
        "sum": pictures.sum((1, 2, 3)),
    }


EXAMPLES = Examples(50, load, lambda number: f"labels.csv, line {number + 2}")


def trained(checkpoint, schedule=SCHEDULE, examples=EXAMPLES, spoil=lambda step, errors: errors, **options):
    """A network with all that has state: batch statistics, dropout, and both of Muon's kinds of weight."""
    torch.manual_seed(0)
    layers = nn.Conv2d(2, 8, 3), nn.BatchNorm2d(8), nn.Flatten(), nn.Dropout(0.05), nn.Linear(8, 1)
    model, steps = nn.Sequential(*layers), iter(range(1000))

    def errors(batch):
        return {"error": (model(batch["image"])[:, 0].float() - batch["sum"]) ** 2}

    task = Task(
        examples, 8, lambda batch: {"error": spoil(next(steps), errors(batch)["error"])}, EXAMPLES, errors
    )
    history = fit(
        model,
        task,
        schedule,
        Run(checkpoint, report_steps=10, console=Console(file=io.StringIO()), **options),
    )
    return model, history


def killed_at_25(step, errors):
    if step == 25:
        raise Killed
    return errors


@pytest.mark.parametrize(
    ("optimiser", "mixed", "workers"), [("muon", "bf16", 0), ("adam", "off", 2), ("adamw", "fp16", 0)]
)
def test_a_killed_run_resumes_bit_for_bit(tmp_path, optimiser, mixed, workers):
    schedule = replace(SCHEDULE, optimiser=optimiser)
    unbroken, history = trained(tmp_path / "unbroken.pt", schedule, mixed=mixed)
    assert history[-1]["held-out error"] < 0.6 * history[0]["held-out error"]
    with pytest.raises(Killed):
        trained(tmp_path / "broken.pt", schedule, spoil=killed_at_25, mixed=mixed)
    # It would be killed again if it began from the start.
    resumed, again = trained(
        tmp_path / "broken.pt", schedule, spoil=killed_at_25, mixed=mixed, workers=workers
    )
    torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), atol=0, rtol=0)
    assert again == history
    assert trained(tmp_path / "other.pt", replace(schedule, seed=1), mixed=mixed)[1] != history


def test_a_finished_run_can_be_given_more_steps_in_another_precision(tmp_path):
    _, short = trained(tmp_path / "a.pt", replace(SCHEDULE, steps=10), mixed="bf16")
    _, longer = trained(tmp_path / "a.pt", mixed="fp16")
    assert longer[:1] == short and [report["step"] for report in longer] == [10, 20, 30]
    assert longer[-1]["held-out error"] < 0.6 * short[-1]["held-out error"]
    with pytest.raises(GazeError, match="steps was 30 and is now 20"):
        trained(tmp_path / "a.pt", replace(SCHEDULE, steps=20))


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs PyTorch 2.9, for its Muon")
@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_steps_as_pytorchs_does(shape):
    torch.manual_seed(0)
    start = torch.randn(shape)
    ours, theirs = nn.Parameter(start.clone()), nn.Parameter(start.clone())
    optimisers = [
        Muon([{"params": [ours], "lr": 0.05}], 0.1),
        torch.optim.Muon([theirs], 0.05, 0.1, adjust_lr_fn="match_rms_adamw"),
    ]
    for _ in range(3):
        ours.grad = theirs.grad = torch.randn(shape)
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - start).norm()


def test_validation_is_the_mean_over_every_example_and_is_drawn(tmp_path):
    model, history = trained(tmp_path / "a.pt", curves=tmp_path / "a.png")
    errors = (model(torch.from_numpy(PICTURES))[:, 0].detach().numpy() - PICTURES.sum((1, 2, 3))) ** 2
    assert history[-1]["held-out error"] == pytest.approx(errors.mean(), rel=0.02)  # less the loader's noise
    assert [report["step"] for report in history] == [10, 20, 30]
    assert cv2.imread(str(tmp_path / "a.png")).shape[1] == 800  # two panels


def test_an_epoch_shows_each_example_once_however_many_processes_share_it():
    def numbers(rank, size):
        batches = training_batches(EXAMPLES, 10, range(10), 0, Team(torch.device("cpu"), rank, size), 0)
        return np.array([batch.numbers for batch in batches])

    alone = numbers(0, 1)
    first, second = alone.reshape(2, 50)
    assert sorted(first) == sorted(second) == list(range(50)) and list(first) != list(second)
    np.testing.assert_array_equal(np.sort(np.hstack([numbers(0, 2), numbers(1, 2)])), np.sort(alone))
    with pytest.raises(GazeError, match="10 cannot be shared evenly among 3"):
        numbers(0, 3)


@pytest.mark.parametrize("name", ["image", "sum"])
def test_a_bad_example_is_named_and_the_checkpoint_survives(tmp_path, name):
    seen = []

    def bad_load(numbers, rng):
        arrays = load(numbers, rng)
        seen.append(numbers)
        if len(seen) == 15:
            arrays[name][3] = np.nan
        return arrays

    with pytest.raises(GazeError) as raised:
        trained(tmp_path / "a.pt", examples=replace(EXAMPLES, load=bad_load))
    assert str(raised.value) == (
        f"the loss (error) is not finite at step 14, on labels.csv, line {seen[14][3] + 2}; "
        f"{tmp_path / 'a.pt'} holds the last good weights, of step 10"
    )
    assert trained(tmp_path / "a.pt")[1] == trained(tmp_path / "b.pt")[1]


def test_a_finite_loss_with_no_finite_gradient_stops_too(tmp_path):
    with pytest.raises(GazeError, match=r"gradient is not finite at step 0, on labels\.csv, line"):
        trained(tmp_path / "a.pt", spoil=lambda step, errors: (0 * errors).sqrt())
    assert not (tmp_path / "a.pt").exists()


def test_a_workers_error_stays_one_line(tmp_path):
    def missing(numbers, rng):
        raise InputError("labels.csv, line 7: cannot read a.jpg")

    with pytest.raises(GazeError) as raised:
        trained(tmp_path / "a.pt", examples=replace(EXAMPLES, load=missing), workers=1)
    assert str(raised.value) == "labels.csv, line 7: cannot read a.jpg"


def test_a_checkpoint_of_other_settings_or_kind_is_refused_and_kept(tmp_path):
    path = tmp_path / "a.pt"
    trained(path, settings={"block": "se"})
    whole, saved = path.read_bytes(), torch.load(path, weights_only=True)
    with pytest.raises(GazeError, match="block was se and is now psa"):
        trained(path, replace(SCHEDULE, steps=40), settings={"block": "psa"})
    assert path.read_bytes() == whole
    for content, message in [
        (saved | {"gazesdk_training": 2}, "of version 2, and this gazesdk reads version 1"),
        (saved["model_state_dict"], "not a checkpoint of gazesdk train"),
        (saved | {"about": Path("an object")}, "more than plain values"),
    ]:
        torch.save(content, path)
        with pytest.raises(GazeError, match=message):
            trained(path, settings={"block": "se"})
    path.write_bytes(whole[:500])
    with pytest.raises(GazeError, match="damaged"):
        trained(path)
    with pytest.raises(GazeError, match="cannot write"):
        trained(tmp_path / "no folder" / "a.pt", spoil=None)  # before the first step


def test_rates_drop_and_the_backbone_takes_its_share():
    schedule = Schedule(
        100, 1, 0, optimiser="adamw", warm_up=4, decay="drops", drops=(0.5, 0.9), backbone_share=0.1
    )
    assert [schedule.rate_at(step) for step in (0, 3, 49, 50, 90)] == pytest.approx([0.25, 1, 1, 0.1, 0.01])
    model = nn.ParameterDict({"backbone": torch.zeros(1), "rest": torch.zeros(1)})
    optimiser = Optimiser(model, schedule, torch.GradScaler("cpu", enabled=False))
    sum(model.values()).backward()
    optimiser.step(50)
    assert [model[name].item() for name in ("backbone", "rest")] == pytest.approx([-0.01, -0.1])


def test_asking_for_a_gpu_that_is_not_there(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    with pytest.raises(GazeError, match="needs a GPU for each process"), joined("cuda"):
        pass


def fitted_plane(team, checkpoint, bad=None):
    def plain_load(numbers, rng):
        sums = np.where(np.equal(numbers, bad), np.nan, PICTURES[numbers].sum((1, 2, 3)))
        return {"image": PICTURES[numbers], "sum": sums.astype(np.float32)}

    torch.manual_seed(team.rank)  # the leader's weights must prevail
    model, examples = nn.Conv2d(2, 1, 3), replace(EXAMPLES, count=49, load=plain_load)
    task = Task(
        examples, 8, lambda batch: {"error": (model(batch["image"]).flatten() - batch["sum"]) ** 2}, examples
    )
    history = fit(model, task, SCHEDULE, Run(checkpoint, team, console=Console(quiet=True)))
    return {"weight": model.weight.data, **history[-1]}


def one_of_two(rank, folder, port):
    os.environ.update(
        RANK=str(rank),
        WORLD_SIZE="2",
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT=str(port),
        GLOO_SOCKET_IFNAME="lo",
    )
    torch.set_num_threads(1)  # a pool does not survive the fork
    with joined("cpu") as team:
        torch.save(fitted_plane(team, folder / f"disk {rank}.pt"), folder / f"result {rank}.pt")
        # Only the leader has a checkpoint, as on separate machines.
        torch.save(fitted_plane(team, folder / f"disk {rank}.pt", bad=7), folder / f"resumed {rank}.pt")
        with pytest.raises(GazeError, match=r"not finite at step \d, on labels\.csv, line 9$"):
            fitted_plane(team, folder / "bad.pt", bad=7)


def test_two_processes_learn_what_one_does_and_both_name_a_bad_example(tmp_path):
    alone = fitted_plane(Team(torch.device("cpu")), tmp_path / "alone.pt")
    torch.multiprocessing.start_processes(one_of_two, (tmp_path, free_port()), 2, start_method="fork")
    assert not (tmp_path / "disk 1.pt").exists()
    for name in ("result 0", "result 1", "resumed 0", "resumed 1"):
        torch.testing.assert_close(torch.load(tmp_path / f"{name}.pt"), alone, rtol=1e-4, atol=1e-5)
