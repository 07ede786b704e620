"""Each upstream layout, from the file to the angles."""

import os

import numpy as np
import pytest
import safetensors.torch
import torch

from engines.small_models import SIDE, faces_in, fitted, spread_labels, torch_angles, write_faces
from gazesdk import GazeError
from gazesdk.angles import angle_between
from gazesdk.engines.decoding import decode_batch
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.reference import run_all
from gazesdk_export import Description, Settings, export_checkpoint
from gazesdk_export.convert.checkpoints import recognise
from gazesdk_export.networks.binned import BinnedGazeNet
from gazesdk_export.networks.eye_net import RECORD, EyeNet
from gazesdk_export.networks.mobilenet import MobileNetV2
from gazesdk_export.networks.mobileone import MobileOne
from gazesdk_export.networks.resnet import ResNet

L2CS, MOBILEGAZE = ("fc_yaw_gaze", "fc_pitch_gaze"), ("fc_yaw", "fc_pitch")


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return write_faces(tmp_path_factory.mktemp("faces"), 12)


def save(network, heads, path, prefix="", wrapper=None):
    """As upstream does. `heads` names the horizontal head, then the vertical one."""
    state = dict(network.backbone.state_dict())
    for name, head in zip(heads, network.heads, strict=True):
        state |= {f"{name}.{key}": value for key, value in head.state_dict().items()}
    if heads[0] in L2CS:
        state["fc_finetune.weight"] = torch.zeros(3, network.backbone.channels + 3)
    state = {prefix + key: value for key, value in state.items()}
    if path.suffix == ".safetensors":
        safetensors.torch.save_file(state, path)
    else:
        torch.save({"epoch": 3, wrapper: state} if wrapper else state, path)
    return path


def engine_angles(path, crops):
    runner = OnnxRunner(path, 1)
    return decode_batch(runner.record.output, run_all(runner, crops))


@pytest.mark.parametrize(
    ("make", "heads", "name", "saving", "bins"),
    [
        (lambda: ResNet(18), L2CS, "a.pkl", {"prefix": "module."}, (28, 3, -42)),
        (lambda: ResNet(50), L2CS[::-1], "a.pkl", {}, (90, 4, -180)),
        (lambda: ResNet(18), MOBILEGAZE[::-1], "a.pt", {"wrapper": "model_state_dict"}, (90, 4, -180)),
        (MobileNetV2, MOBILEGAZE, "a.safetensors", {}, (90, 4, -180)),
        (lambda: MobileOne("S0", fused=False), MOBILEGAZE, "a.pt", {}, (90, 4, -180)),
        (lambda: MobileOne("S0", fused=True), MOBILEGAZE[::-1], "a.pt", {}, (90, 4, -180)),
    ],
    ids=[
        "l2cs-18-mpii",
        "l2cs-50-swapped",
        "resnet-swapped",
        "mobilenet",
        "mobileone",
        "mobileone-fused-swapped",
    ],
)
def test_each_layout_matches_pytorch(images, tmp_path, make, heads, name, saving, bins):
    torch.manual_seed(0)
    crops, backbone = faces_in(images).crops, make()
    if isinstance(backbone, MobileOne) and backbone.stage0.reparam_conv:
        # With no batch normalisation to keep them alive, random filters would give every face one answer.
        backbone = fitted(MobileOne("S0", fused=False), crops, spread_labels(crops)).backbone
        backbone.fuse()
    network = fitted(backbone, crops, spread_labels(crops), *bins)
    path = save(network, heads, tmp_path / name, **saving)
    swapped = heads[0] if "pitch" in heads[0] else None
    export_checkpoint(path, tmp_path / "a.onnx", Description(input_size=SIDE, yaw_head=swapped))
    expected = torch_angles(network, crops, width=bins[1], offset=bins[2])
    assert expected.std(axis=0).min() > 10
    assert angle_between(engine_angles(tmp_path / "a.onnx", crops), expected).max() < 0.01


def test_swapped_heads_and_signs_are_caught_on_real_faces(shared, tmp_path):
    torch.manual_seed(0)
    images = shared / "data/fairface/images"
    crops, bundled = faces_in(images, 48)
    both = np.concatenate([crops, crops[..., ::-1]]), np.concatenate([bundled * [-1, 1], bundled])
    path = save(fitted(ResNet(18), *both), MOBILEGAZE[::-1], tmp_path / "old.pt")

    def run(**facts):
        return export_checkpoint(
            path,
            tmp_path / "a.onnx",
            Description(input_size=SIDE, **facts),
            Settings(images=images, faces=48),
        )

    with pytest.raises(GazeError, match="swapped: give --yaw-head fc_pitch"):
        run()
    with pytest.raises(GazeError, match="reverse --yaw-sign"):
        run(yaw_head="fc_pitch", yaw_sign=1)
    assert not (tmp_path / "a.onnx").exists()
    assert run(yaw_head="fc_pitch").rows[-1].worst_error < 0.01


@pytest.mark.parametrize("name", ["eyes.safetensors", "training.pt"])
def test_our_own_checkpoints_need_no_description(images, tmp_path, name):
    state, path = EyeNet().state_dict(), tmp_path / name
    safetensors.torch.save_file(state, path) if "eyes" in name else torch.save(
        {"model_state_dict": state}, path
    )
    precision = "int8" if "eyes" in name else "fp16"
    report = export_checkpoint(
        path, tmp_path / "a.onnx", settings=Settings(precision, "tensorrt", images, check=False)
    )
    assert OnnxRunner(report.path, 1).record == RECORD
    assert report.rows[1].worst_error < 0.01 and report.reduced_layers
    with pytest.raises(GazeError, match="leave out --preset"):
        export_checkpoint(path, tmp_path / "a.onnx", Description("l2cs"))


def test_case_19_a_preset_for_other_bins_names_both(tmp_path):
    path = save(BinnedGazeNet(MobileNetV2(), 90), MOBILEGAZE, tmp_path / "a.pt")
    with pytest.raises(GazeError, match="has 90 bins, but the preset mpiifacegaze is for 28"):
        export_checkpoint(path, tmp_path / "a.onnx", Description("mpiifacegaze", input_size=SIDE))


def test_a_near_miss_names_the_tensors_that_differ(tmp_path):
    network = BinnedGazeNet(MobileNetV2(), 90)
    network.backbone.features[0][0] = torch.nn.Conv2d(1, 32, 3, bias=False)
    with pytest.raises(
        GazeError, match=r"MobileNetV2, 1 differ: features.0.0.weight is \[32, 1, 3, 3\], not"
    ):
        recognise(save(network, MOBILEGAZE, tmp_path / "a.pt"))


def test_code_in_a_checkpoint_is_never_run(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    torch.save({"weight": Trap()}, tmp_path / "a.pkl")
    with pytest.raises(GazeError, match="never loads code"):
        recognise(tmp_path / "a.pkl")
    assert not (tmp_path / "ran").exists()
