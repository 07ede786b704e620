import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import get_args

import cv2
import pytest
import torch

from gazesdk import Tracker
from gazesdk.cli.train.l2cs import PresetName
from gazesdk.datasets import open_dataset
from gazesdk_export.training.l2cs import least_sigma
from gazesdk_export.training.l2cs_presets import PRESETS
from pictures import PORTRAITS, portrait, still
from ports import free_port


@pytest.fixture(autouse=True)
def cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("GAZESDK_CACHE", str(tmp_path_factory.getbasetemp() / "l2cs cache"))


def test_from_a_labelled_folder_to_a_quantised_engine_in_the_tracker(cli, tmp_path):
    engine, small = tmp_path / "gaze.onnx", tmp_path / "int8.onnx"
    training = "train", "l2cs", PORTRAITS, "-o", engine, "--batch", 8, "--steps", 90, "--hold-out", "c"
    status, _, said = cli(*training)
    assert status == 0 and "Training on 20 samples and validating on 10" in said
    assert engine.with_suffix(".curves.png").is_file()
    exporting = "export", engine.with_suffix(".pt"), "-o", small, "--images", PORTRAITS, "--precision", "int8"
    assert cli(*exporting, "--faces", 12, "--budget", 10, "--no-check")[0] == 0
    for path in (engine, small):
        tracker = Tracker(path)
        left, right, up, down = (
            still(tracker, portrait("a", shot)).gaze for shot in ("left", "right", "up", "down")
        )
        assert right.yaw - left.yaw > 20 and up.pitch - down.pitch > 10

    status, _, said = cli(*training, "--block", "se")
    assert status == 1 and "block was psa and is now se" in said


def cut_from_portraits(folder, kind, box):
    """Person c is in the validation split."""
    rows = ["file,gaze_yaw,gaze_pitch,split,kind"]
    for sample in open_dataset(PORTRAITS):
        name, (x0, y0, x1, y1) = Path(sample.file).name, box
        cv2.imwrite(str(folder / name), sample.load()[y0:y1, x0:x1])
        rows.append(f"{name},{sample.yaw},{sample.pitch},{'val' if name[0] == 'c' else 'train'},{kind}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


@pytest.mark.parametrize(
    ("preset", "kind", "box"),
    [("small-face", "face", (60, 60, 230, 260)), ("small-eyes", "eye", (90, 115, 140, 145))],
)
def test_training_and_eval_cut_alike_and_sigma_is_measured(cli, tmp_path, preset, kind, box):
    data, engine = cut_from_portraits(tmp_path, kind, box), tmp_path / "gaze.onnx"
    options = "--preset", preset, "--block", "plain", "--depth", 10, "--mixed", "off", "--batch", 4
    status, _, said = cli(
        "train", "l2cs", data, "-o", engine, *options, "--steps", 25, "--learning-rate", 0.02
    )
    assert status == 0, said
    scored = json.loads(cli("eval", data, "--engine", engine, "--split", "val", "--json")[1])
    assert scored["mean"] == pytest.approx(float(re.search(r"held-out error (\S+),", said)[1]), abs=0.01)
    assert scored["direct"] == 10 and scored["within_sigma"] >= 0.7
    assert still(Tracker(engine), portrait("a", "ahead")).gaze.source == "eyes"


def test_sigma_is_raised_only_as_far_as_the_errors_need():
    errors = torch.arange(1.0, 102)
    assert least_sigma(errors, 0 * errors) == 69 and least_sigma(errors, errors + 1) == 0
    spread = torch.where(errors > 81, 200, 0)
    assert (errors <= spread.clamp(min=least_sigma(errors, spread))).float().mean() == pytest.approx(
        0.68, abs=0.01
    )


def test_a_run_is_fine_tuned_and_refuses_to_resume_on_other_pictures(cli, tmp_path):
    data, first = cut_from_portraits(tmp_path, "face", (60, 60, 230, 260)), tmp_path / "first.onnx"
    options = "--preset", "small-face", "--block", "plain", "--depth", 10, "--licence", "research only"
    training = "train", "l2cs", data, "--batch", 2, "--steps", 2, "-o"
    assert cli(*training, first, *options)[0] == 0
    tuning = *training, tmp_path / "tuned.onnx", "--start-from", first.with_suffix(".pt"), "--seed", 1
    assert "is not the network of these options" in cli(*tuning, "--block", "se")[2]
    assert cli(*tuning)[0] == 0  # the network's options come from the checkpoint
    before, after = (torch.load(tmp_path / name) for name in ("first.pt", "tuned.pt"))
    weights = [saved["model_state_dict"]["backbone.conv1.weight"] for saved in (before, after)]
    assert 0 < (weights[0] - weights[1]).abs().max() < 0.01
    assert "research only" in after["about"]["record"]

    shutil.copy(data / "a_left.jpg", data / "a_right.jpg")
    status, _, said = cli(*training, first, *options)
    assert status == 1 and "pictures was" in said


def test_too_few_faces_stop_the_run_until_the_pictures_are_padded(cli, tmp_path):
    data = cut_from_portraits(tmp_path, "frame", (75, 100, 215, 165))
    training = (
        "train",
        "l2cs",
        data,
        "-o",
        tmp_path / "gaze.onnx",
        "--steps",
        1,
        "--block",
        "plain",
        "--depth",
        10,
    )
    status, _, said = cli(*training)
    assert status == 1 and "give --pad" in said and not (tmp_path / "gaze.pt").exists()
    assert cli(*training, "--pad", 80, 130, 60, 60, "--min-confidence", 0.3)[0] == 0


def test_the_presets_are_the_papers():
    assert list(PRESETS) == list(get_args(PresetName))
    for name in ("mpiifacegaze", "mpiigaze", "gaze360", "xgaze", "gazecapture"):
        schedule = PRESETS[name].schedule_for(6400)
        assert (schedule.optimiser, schedule.steps, PRESETS[name].batch) == ("adam", 50 * 100, 64)
        assert schedule.rate_at(0) == schedule.rate_at(4999) == 1e-5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "gaze.pt"], "must end in .onnx"),
        (["-o", "gaze.onnx", "--checkpoint", "gaze.curves.png"], "another output"),
        (["-o", "nowhere/gaze.onnx", "--checkpoint", "gaze.pt", "--steps", 10**6], "cannot write"),
        (["-o", "gaze.onnx", "--depth", 19], "--depth must be one of"),
        (["-o", "gaze.onnx", "--alpha", "nan"], "--alpha"),
        (["-o", "gaze.onnx", "--weights", PORTRAITS / "labels.csv"], "labels.csv"),
    ],
)
def test_bad_options_get_one_line(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, _, said = cli("train", "l2cs", PORTRAITS, "--quiet", *arguments)
    assert status == 1 and message in said and said.count("\n") == 1
    assert not list(tmp_path.iterdir())


def torchrun(out):
    port = free_port()
    launcher = f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}"
    training = "--block plain --depth 10 --steps 20 --batch 4 --report-steps 4 --device cpu"
    command = [sys.executable, *launcher.split(), "-m", "gazesdk", "train", "l2cs", PORTRAITS, "-o", out]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return subprocess.Popen([*command, *training.split()], env=environment, stderr=subprocess.PIPE, text=True)


def test_two_processes_train_and_resume(tmp_path):
    whole, broken = tmp_path / "whole.onnx", tmp_path / "broken.onnx"
    with torchrun(whole) as first:
        next(line for line in first.stderr if line.startswith("step 4 "))
        os.link(whole.with_suffix(".pt"), broken.with_suffix(".pt"))  # all that a kill would leave now
        said = first.stderr.read()
    assert first.returncode == 0 and said.count("Wrote") == 1, said
    with torchrun(broken) as second:
        said = second.stderr.read()
    assert second.returncode == 0 and re.search(r"Resuming from step \d+ .*\nstep \d+ of 20", said), said
    resumed, unbroken = (torch.load(out.with_suffix(".pt"), weights_only=True) for out in (broken, whole))
    torch.testing.assert_close(resumed["model_state_dict"], unbroken["model_state_dict"], atol=0, rtol=0)
    assert resumed["history"] == unbroken["history"]
    assert still(Tracker(broken), portrait("a", "ahead")).gaze.source == "eyes"
