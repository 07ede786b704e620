"""RSP-MCGaze as an engine: at the paper's size, as a stream, and in each precision."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn

import gazesdk
from engines.gpu_double import VERSIONS, Machine
from gazesdk.angles import direction_of
from gazesdk.engines.loading import Loader
from gazesdk.engines.record import Weights
from gazesdk.engines.reference import probes, run_all
from gazesdk_export import Settings, export, import_onnx
from gazesdk_export.convert.running import forward_of, run_each
from gazesdk_export.convert.tensorrt_rules import broken_rules
from gazesdk_export.convert.to_onnx import to_onnx
from gazesdk_export.networks.clue_queries import CluePerceptrons
from gazesdk_export.networks.mcgaze import MCGaze, MCGazeEngine
from gazesdk_export.training.mcgaze_losses import Targets, arccos_loss, mcgaze_losses
from gazesdk_export.training.mcgaze_presets import PRESETS
from pictures import PORTRAITS

WEIGHTS = Weights("a test", "none")
PAPERS = PRESETS["gaze360-faces"].design
TINY = replace(PRESETS["small"].design, side=32, frames=3, stages=2)
torch.set_num_threads(1)


def stepped(design, pictures):
    """After one training step on a clip. Its heads start lively, so that its answers follow the pictures."""
    torch.manual_seed(0)
    network = MCGaze(design)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
        if isinstance(module, CluePerceptrons):
            module.weights[-1].data *= 10
    shape = 1, len(pictures), 3
    targets = Targets(
        torch.ones(shape), torch.ones(shape), torch.tensor([0.2, 0.3, 0.7, 0.6]).expand(*shape, 4)
    )
    sum(mcgaze_losses(network(torch.tensor(pictures)[None]), targets).values()).backward()
    for name, weight in network.named_parameters():
        # The finest levels are read only by boxes that have shrunk.
        assert weight.grad.isfinite().all() and (weight.grad.any() or "pyramid" in name), name
    torch.optim.SGD(network.parameters(), 1e-7).step()
    return network.eval()


@torch.no_grad()
def last_gaze(network, clip):
    return network(torch.tensor(clip)[None])[-1].gazes.fused[0, -1]


def degrees(found, expected):
    return arccos_loss(torch.as_tensor(found).float(), torch.as_tensor(expected).float()).rad2deg().item()


@pytest.mark.parametrize(
    "design",
    [
        pytest.param(PAPERS, id="the paper's"),
        pytest.param(replace(TINY, side=96, scconv=False), id="tiny, without SCConv"),
        pytest.param(replace(PAPERS, scconv=False), id="without SCConv", marks=pytest.mark.slow),
    ],
)
def test_it_learns_exports_and_matches_pytorch(design):
    assert (PAPERS.side, PAPERS.depth, PAPERS.channels, PAPERS.stages, PAPERS.frames) == (448, 50, 256, 4, 7)
    pictures = probes(design.input, 2)
    network = stepped(design, pictures[:1])
    model = to_onnx(MCGazeEngine(network), design.record(WEIGHTS))
    assert broken_rules(model) == []
    first, second = run_each(forward_of(model), pictures, design.frames)["vector"]
    assert degrees(second, last_gaze(network, pictures)) < 0.05 < 0.5 < degrees(first, second)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    network = stepped(TINY, probes(TINY.input, 16))
    path = tmp_path_factory.mktemp("mcgaze") / "tiny.onnx"
    return network, export(MCGazeEngine(network), path, TINY.record(WEIGHTS)).path


def test_streaming_in_the_tracker_equals_running_each_whole_clip(tiny):
    network, path = tiny
    spec, tracker = TINY.input, gazesdk.Tracker(path)
    # Frames of the crop's size, with the box that makes each its own crop.
    box = 0, 0, 32, 32
    scaling = np.reshape([spec.mean, spec.deviation], (2, 3, 1, 1))
    noise = np.random.default_rng(0).normal(0, 12, (6, 3, 32, 32))
    levels = np.rint(probes(spec, 1) * scaling[1] + scaling[0] + noise).clip(0, 255)
    pictures = np.float32((levels - scaling[0]) / scaling[1])
    for number, frame in enumerate(np.uint8(levels)[:, ::-1].transpose(0, 2, 3, 1)):
        gaze = tracker.infer(frame, boxes=[box]).primary.gaze
        found, clip = direction_of(gaze.yaw, gaze.pitch), pictures[max(number - 2, 0) : number + 1]
        assert degrees(found, last_gaze(network, clip)) < 0.01
        assert number == 0 or degrees(found, last_gaze(network, clip[1:])) > 0.05


def test_a_plans_probes_are_one_clip(tiny):
    network, path = tiny
    pictures = probes(TINY.input)
    found = run_all(Loader().runner(path, "gaze"), pictures)["vector"]
    assert degrees(found[-1], last_gaze(network, pictures[-3:])) < 0.01


@pytest.mark.parametrize("precision", ["fp16", "int8"])
def test_it_is_reduced_and_built_for_tensorrt(tiny, precision, tmp_path, monkeypatch, cli):
    settings = Settings(precision, "tensorrt", PORTRAITS, faces=12, budget=90, check=False)
    report = import_onnx(tiny[1], tmp_path / "gaze.onnx", settings=settings)
    assert report.float_layers == [] and 0 < report.rows[-1].mean_error < {"fp16": 1, "int8": 20}[precision]
    gpu = Machine(monkeypatch, VERSIONS[0])
    assert cli("build", report.path)[0] == 0 and gpu.faults == []
