from typing import get_args

import pytest
import torch

from gazesdk import Tracker
from gazesdk.cli.train.mcgaze import PresetName
from gazesdk.engines.loading import Loader
from gazesdk_export.training.mcgaze_presets import PRESETS
from pictures import PORTRAITS, portrait, still, turned


def test_from_stills_to_an_engine_and_a_checkpoint_that_exports_the_same(cli, tmp_path):
    engine, again = tmp_path / "gaze.onnx", tmp_path / "again.onnx"
    options = "--batch", 8, "--steps", 3, "--mixed", "off", "--hold-out", "c", "--cache", tmp_path
    training = "train", "mcgaze", PORTRAITS, "-o", engine, *options
    status, _, said = cli(*training)  # SCConv's strided 1x1 layers once corrupted the heap in float32
    assert all(f"held-out {clue} IoU 0." in said for clue in ("head", "face", "eyes"))
    assert status == 0 and "Training on 20 samples and validating on 10" in said
    assert cli("export", engine.with_suffix(".pt"), "-o", again)[0] == 0
    first, second = (Loader().runner(path, "gaze").record for path in (engine, again))
    assert first == second and first.sigmas.face > 0 and first.sigmas.faceless is None
    gazes = [still(Tracker(path), portrait("a", "head_left")).gaze for path in (engine, again)]
    assert gazes[0].source == "eyes" and gazes[0].yaw == pytest.approx(gazes[1].yaw, abs=0.01)
    behind = still(Tracker(engine, people=True), turned("yaw_150"))  # the engine answers, with no boxes given
    assert behind.gaze.sigma == 111 and abs(behind.gaze.yaw) < 60 < abs(behind.head.yaw)

    status, _, said = cli(*training, "--no-scconv")
    assert status == 1 and "scconv was True and is now False" in said
    tuning = "train", "mcgaze", PORTRAITS, "-o", tmp_path / "tuned.onnx", *options
    assert cli(*tuning, "--start-from", engine.with_suffix(".pt"), "--learning-rate", 0)[0] == 0
    before, after = (torch.load(tmp_path / name)["model_state_dict"] for name in ("gaze.pt", "tuned.pt"))
    assert before["backbone.conv1.weight"].equal(after["backbone.conv1.weight"])


def test_the_presets_are_the_papers():
    assert set(PRESETS) == set(get_args(PresetName))
    for name, side, batch in (("gaze360-faces", 448, 8), ("gaze360", 224, 32)):
        preset, schedule = PRESETS[name], PRESETS[name].schedule
        assert (preset.design.side, preset.batch) == (side, batch)
        assert (schedule.optimiser, schedule.steps) == ("adamw", 13_000)
        assert (schedule.rate_at(11_999), schedule.rate_at(12_000)) == pytest.approx((1e-4, 1e-5))
