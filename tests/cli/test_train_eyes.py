"""`gazesdk train eyes`."""

import re

import cv2
import numpy as np
import onnx
import pytest

from gazesdk import Tracker
from gazesdk.angles import angle_between
from gazesdk.datasets import open_dataset
from gazesdk.engines.loading import Loader, bundled_file
from gazesdk_export.convert.eye_graph import EyeGraph
from gazesdk_export.convert.tensorrt_rules import broken_rules
from gazesdk_export.training.eye_moments import bundled_moments
from network_runs import assert_runs_in_core
from pictures import PORTRAITS, face_picture, portrait, still, write_video

SHIFT = np.array([5, -7])  # as from a camera that is not where its labels take it to be
OPEN_EYED = [one for one in open_dataset(PORTRAITS) if not re.search("shut|wink", one.file)]


def labelled(folder, labels=lambda sample: sample.target + SHIFT, people="abc", held_out=""):
    rows = ["file,gaze_yaw,gaze_pitch,split"]
    for sample in filter(lambda one: one.person in people, OPEN_EYED):
        yaw, pitch = labels(sample)
        rows.append(f"{sample.file},{yaw},{pitch},{'val' if sample.person in held_out else ''}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def figures(said):
    return tuple(map(float, re.search(r"(\S+)° before, (\S+)° after", said).groups()))


def test_the_gaze_is_fitted_and_the_rest_is_kept(cli, tmp_path):
    engine = tmp_path / "mine.onnx"
    status, _, said = cli("train", "eyes", labelled(tmp_path), "--start-from", "bundled", "-o", engine)
    before, after = figures(said)
    assert status == 0 and after < 0.8 * before
    assert Loader().runner(engine, "gaze").record.replaces_bundled
    assert_runs_in_core(engine)
    trackers, errors = (Tracker(), Tracker(engine)), []
    for sample in open_dataset(PORTRAITS).take(np.arange(11)):
        bundled, tuned = (still(tracker, sample.load()) for tracker in trackers)
        assert (tuned.eyes, tuned.gaze.sigma) == (bundled.eyes, bundled.gaze.sigma)
        errors.append(
            [angle_between((f.gaze.yaw, f.gaze.pitch), sample.target + SHIFT) for f in (bundled, tuned)]
        )
    assert np.divide(*np.mean(errors, axis=0)) > 1.5
    bundled, tuned = (still(tracker, face_picture()).gaze for tracker in trackers)
    assert angle_between((bundled.yaw, bundled.pitch), (tuned.yaw, tuned.pitch)) < 3  # a stranger

    labelled(tmp_path, lambda sample: sample.target + 2 * SHIFT)
    status, _, said = cli("train", "eyes", tmp_path, "--start-from", engine, "-o", tmp_path / "again.onnx")
    assert status == 0 and figures(said)[0] < 2 * np.hypot(*SHIFT) - 3
    assert_runs_in_core(tmp_path / "again.onnx")


def test_the_printed_errors_are_those_of_eval_on_the_validation_split(cli, tmp_path):
    data, engine = (
        labelled(tmp_path, lambda one: one.target + 2 * SHIFT, held_out="c"),
        tmp_path / "mine.onnx",
    )
    said = cli("train", "eyes", data, "-o", engine)[2]
    assert "raise --max-drift" in said and "on 9 pictures" in said
    for options, printed in zip([(), ("--engine", engine)], figures(said), strict=True):
        scored = cli("eval", data, "--split", "val", "--json", *options)[1]
        assert float(re.search(r'"mean": ([\d.]+)', scored)[1]) == pytest.approx(printed, abs=0.02)


def test_a_video_is_labelled_by_spans_for_a_gpu(cli, tmp_path):
    shots = {"left": (-30, 0), "ahead": (0, 0), "right": (30, 0), "up": (0, 20)}
    write_video(tmp_path / "me.avi", [portrait("a", shot) for shot in shots for _ in range(2)], rate=2)
    rows = [
        f"me.avi,{n - 0.1 * bool(n)},{n + 0.9},{y + 6},{p - 6}" for n, (y, p) in enumerate(shots.values())
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["file,start,end,gaze_yaw,gaze_pitch", *rows[::-1]]))
    status, _, said = cli("train", "eyes", tmp_path, "-o", tmp_path / "mine.onnx")
    assert status == 0 and "8 of 8 pictures" in said
    assert not broken_rules(onnx.load(tmp_path / "mine.onnx"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"labels": lambda s: s.target + SHIFT * (-1 if s.person == "c" else 1), "held_out": "c"},
            "no lower",
        ),
        ({"labels": lambda sample: (-sample.yaw, sample.pitch), "people": "a"}, "gaze_yaw runs against"),
        ({"labels": lambda sample: np.radians(sample.target), "people": "a"}, "in degrees"),
    ],
)
def test_nothing_worse_is_written(cli, tmp_path, options, message):
    (engine := tmp_path / "mine.onnx").write_text("an earlier engine")
    status, _, said = cli("train", "eyes", labelled(tmp_path, **options), "-o", engine, "--quiet")
    assert status == 1 and message in said and said.count("\n") == 1
    assert engine.read_text() == "an earlier engine"


def test_what_it_cannot_learn_from_is_named(cli, tmp_path):
    cv2.imwrite(str(tmp_path / "wall.png"), np.zeros((64, 64), np.uint8))
    (tmp_path / "labels.csv").write_text("file,gaze_yaw,gaze_pitch\nwall.png,0,0")
    command = "train", "eyes", tmp_path, "-o", tmp_path / "mine.onnx"
    assert "only 0 of 1 pictures" in cli(*command)[2]
    assert "no picture with open eyes" in cli(*command, "--min-found", 0)[2]
    assert "is not an eye network" in cli(*command, "--start-from", bundled_file("keypoints.onnx"))[2]
    assert "does not exist" in cli(*command, "--start-from", tmp_path / "gone.onnx")[2]


def test_an_eye_networks_checkpoint_can_be_the_start(cli, tmp_path):
    torch = pytest.importorskip("torch")
    from gazesdk_export.networks.eye_net import EyeNet

    torch.manual_seed(0)
    network = EyeNet()
    network.eye_head.bias.data[2:] = torch.tensor([5.0, 5, -5])  # it sees open eyes, whatever the picture
    network.gaze_head.weight.data *= 0
    torch.save({"model_state_dict": network.state_dict()}, tmp_path / "eyes.pt")
    data, engine = (
        labelled(tmp_path, lambda sample: np.add(sample.target, (40, 0)), "a"),
        tmp_path / "mine.onnx",
    )
    assert cli("train", "eyes", data, "--start-from", tmp_path / "eyes.pt", "-o", engine)[0] == 0
    assert not Loader().runner(engine, "gaze").record.replaces_bundled
    assert still(Tracker(engine), portrait("a", "ahead")).gaze.yaw == pytest.approx(40, abs=10)


@pytest.mark.parametrize("name", ["eyes.onnx", "eyes.int8.onnx"])
def test_the_moments_are_those_of_the_bundled_network(name):
    moments = bundled_moments(EyeGraph(bundled_file(name)).digest)
    assert moments is not None, "run gazesdk_export.training.eye_moments again"
    assert moments[-1, -1] == pytest.approx(1, abs=0.01)  # the mean square of the constant feature
