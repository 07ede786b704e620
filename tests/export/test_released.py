"""Files that version 0.1.0 wrote. The engine has the checkpoint's network, a record and an export note."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from gazesdk import Tracker
from gazesdk.datasets import open_dataset
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.record import EyeBand, Weights
from gazesdk.engines.reference import EXPORT_KEY, gap_from_note, probes, read_note
from gazesdk_export import export_checkpoint
from gazesdk_export.networks.l2cs import l2cs_net
from gazesdk_export.training.job import Parent
from gazesdk_export.training.loop import Examples, Run, Schedule, Task, fit

RELEASED = Path(__file__).parents[1] / "data" / "released"
ENGINE, CHECKPOINT = RELEASED / "engine-1.onnx", RELEASED / "checkpoint-1.pt"


def test_an_engine_with_its_record_and_note(face):
    runner = OnnxRunner(ENGINE, 1)
    record, note = runner.record, read_note(runner, "it")
    assert (record.input.region, record.output.yaw.count) == (EyeBand(2), 10)
    assert record.weights == Weights("a test", "none") and not record.replaces_bundled
    assert EXPORT_KEY in runner.metadata and gap_from_note(runner, note).degrees < note.tolerance.degrees
    assert Tracker(ENGINE).infer(face).primary.gaze.source == "eyes"


def test_a_checkpoint_exports_the_engine_that_it_did(tmp_path):
    runner = OnnxRunner(export_checkpoint(CHECKPOINT, tmp_path / "again.onnx").path, 1)
    assert gap_from_note(runner, read_note(OnnxRunner(ENGINE, 1), "it")).share < 1e-4


def test_a_checkpoint_resumes(tmp_path):
    parent, model = Parent.read(CHECKPOINT, "l2cs"), l2cs_net("plain", 10, 2, 10)
    examples = Examples(4, lambda numbers, _: {"image": probes(parent.record.input, 4)[numbers]}, str)
    task = Task(examples, 2, lambda batch: {"yaw": model(batch["image"])[0].square()})
    run = Run(shutil.copy(CHECKPOINT, tmp_path / "a.pt"), settings={"block": "plain", "pictures": "new"})
    assert [report["step"] for report in fit(model, task, Schedule(4), run)] == [3, 4]
    torch.testing.assert_close(
        model.backbone.conv1.weight, parent.state["backbone.conv1.weight"], atol=1e-3, rtol=0
    )


def test_renders():
    data = open_dataset(RELEASED / "renders-1")
    first, [clip] = data[0], data.clips()
    assert (data.layout, len(clip), first.kind, first.split) == ("renders", 7, "head", "train")
    assert first.load().shape == (160, 160, 3) and np.isfinite(first.keypoints()).all()
    assert first.target == pytest.approx((-12.558, -25.206))
