"""Each block against its paper's equations in NumPy, and each variant at the paper's full size."""

import numpy as np
import pytest
import safetensors.torch
import torch
from scipy.signal import correlate2d
from scipy.special import expit, softmax

from gazesdk import GazeError
from gazesdk.angles import angle_between
from gazesdk.engines.decoding import decode_batch
from gazesdk.engines.record import RECORD_VERSION, BinnedAxis, Record, Weights
from gazesdk_export.convert.graph import simplified
from gazesdk_export.convert.running import forward_of
from gazesdk_export.convert.tensorrt_rules import broken_rules
from gazesdk_export.convert.to_onnx import to_onnx
from gazesdk_export.networks.attention import Cbam, PyramidSqueeze, SqueezeExcitation
from gazesdk_export.networks.imagenet import start_from
from gazesdk_export.networks.l2cs import BLOCKS, binned_loss, expected_angle, l2cs_net
from gazesdk_export.networks.resnet import ResNet
from gazesdk_export.training.l2cs import losses
from gazesdk_export.training.l2cs_presets import PRESETS
from gazesdk_export.training.schedule import Optimiser


def run(block, channels):
    """Two examples, the block's answers, and its weights, made large enough for every gate to matter."""
    torch.manual_seed(0)
    for weight in block.double().parameters():
        weight.data.normal_(0, 0.4)
    maps = torch.randn(2, channels, 7, 6, dtype=torch.float64)
    weights = {name: value.numpy() for name, value in block.state_dict().items()}
    return maps.numpy(), block(maps).detach().numpy(), weights


def perceptron(weights, values):
    hidden = np.maximum(weights["excite.0.weight"] @ values + weights["excite.0.bias"], 0)
    return weights["excite.2.weight"] @ hidden + weights["excite.2.bias"]


def convolved(planes, kernels):
    return sum(correlate2d(plane, kernel, "same") for plane, kernel in zip(planes, kernels, strict=True))


def test_squeeze_and_excitation():
    examples, answers, weights = run(SqueezeExcitation(128), 128)
    assert weights["excite.0.weight"].shape == (8, 128)
    for maps, answer in zip(examples, answers, strict=True):
        scales = expit(perceptron(weights, maps.mean(axis=(1, 2))))
        np.testing.assert_allclose(answer, scales[:, None, None] * maps, atol=1e-9)


def test_cbam():
    examples, answers, weights = run(Cbam(32), 32)
    for maps, answer in zip(examples, answers, strict=True):
        channels = expit(
            perceptron(weights, maps.mean(axis=(1, 2))) + perceptron(weights, maps.max(axis=(1, 2)))
        )
        refined = channels[:, None, None] * maps
        summary = refined.mean(axis=0), refined.max(axis=0)
        places = expit(convolved(summary, weights["place.weight"][0]) + weights["place.bias"])
        np.testing.assert_allclose(answer, places * refined, atol=1e-9)


@pytest.mark.parametrize("stride", [1, 2])
def test_pyramid_squeeze_attention(stride):
    examples, answers, weights = run(PyramidSqueeze(64, 64, stride), 64)
    for maps, answer in zip(examples, answers, strict=True):
        pyramid = []
        for scale, (kernel, groups) in enumerate([(3, 2), (5, 4), (7, 8), (9, 16)]):  # equation 7
            filters = weights[f"scales.{scale}.weight"]
            assert filters.shape == (16, 64 // groups, kernel, kernel)  # equation 6
            inputs = np.split(maps, groups)
            planes = [convolved(inputs[number * groups // 16], own) for number, own in enumerate(filters)]
            pyramid.append(np.array(planes)[:, ::stride, ::stride])  # equation 8
        vectors = [expit(perceptron(weights, planes.mean(axis=(1, 2)))) for planes in pyramid]  # 10 and 11
        attention = softmax(vectors, axis=0)  # 12
        expected = np.concatenate(attention[:, :, None, None] * pyramid)  # 13 and 14
        np.testing.assert_allclose(answer, expected, atol=1e-9)


def test_the_loss_is_cross_entropy_plus_alpha_times_squared_error():
    logits = np.random.default_rng(0).normal(size=(4, 28)).astype(np.float32)
    degrees, bins = np.float32([-42, -0.1, 0.1, 41.9]), [0, 13, 14, 27]  # bins of 3 degrees from -42
    chances = softmax(logits, axis=1)
    expected = -np.log(chances[range(4), bins]) + 0.5 * (chances @ np.arange(-40.5, 42, 3) - degrees) ** 2
    axis = PRESETS["mpiifacegaze"].output.yaw
    found = binned_loss(torch.from_numpy(logits), torch.from_numpy(degrees), axis, 0.5)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


def test_a_label_that_is_no_number_spoils_its_own_loss_alone():
    found = binned_loss(torch.zeros(2, 5), torch.tensor([1, torch.nan]), BinnedAxis("yaw", 5, 1, -2), 1)
    assert found.isfinite().tolist() == [True, False]


def test_the_blocks_stand_where_their_papers_put_them():
    with torch.device("meta"):
        backbones = {block: l2cs_net(block, 50, 64, 90).backbone for block in BLOCKS}
    millions = {
        block: (sum(map(torch.numel, net.parameters())) + 2_049_000) / 1e6 for block, net in backbones.items()
    }
    # With ImageNet's head, as published for ResNet-50, SE-ResNet-50 and CBAM.
    assert [round(millions[block], 2) for block in ("plain", "se", "cbam")] == [25.56, 28.09, 28.09]
    assert sum(isinstance(layer, PyramidSqueeze) for layer in backbones["psa"].modules()) == 16
    assert not any(
        value.shape[2:] == (3, 3)
        for name, value in backbones["psa"].named_parameters()
        if "scales" not in name
    )


ABLATIONS = [block for block in BLOCKS if block != "psa"]


@pytest.mark.parametrize(
    ("block", "width"),
    [
        ("psa", 64),
        *((block, 16) for block in ABLATIONS),
        *(pytest.param(block, 64, marks=pytest.mark.slow) for block in ABLATIONS),
    ],
)
def test_a_variant_takes_a_step_exports_and_matches_pytorch(block, width):
    torch.manual_seed(0)
    preset = PRESETS["gaze360"]
    assert (preset.depth, preset.width, preset.size) == (50, 64, (448, 448))
    model = l2cs_net(block, preset.depth, width, preset.bins).to(memory_format=torch.channels_last)
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1  # so that one step leaves statistics that keep the signal alive
    batch = {"image": torch.randn(1, *preset.input.shape), "angles": torch.tensor([[30.0, -10]])}
    optimiser = Optimiser(model, preset.schedule_for(64), torch.GradScaler("cpu", enabled=False))
    first = model.backbone.conv1.weight.detach().clone()
    sum(losses(model, preset, batch).values()).sum().backward()
    assert all(weight.grad is not None for weight in model.parameters())
    assert optimiser.step(0)
    assert (model.backbone.conv1.weight - first).abs().max().item() == pytest.approx(
        1e-5, rel=0.01
    )  # Adam's first

    for head in model.heads:
        head.weight.data *= 10  # flat bins would answer zero, whatever the features
    graph = simplified(
        to_onnx(model, Record(RECORD_VERSION, "gaze", preset.input, preset.output, Weights("", "")))
    )
    assert broken_rules(graph) == []
    with torch.no_grad():
        expected = [expected_angle(logits, preset.output.yaw).item() for logits in model(batch["image"])]
    [found] = decode_batch(preset.output, forward_of(graph)(batch["image"].numpy()))
    assert angle_between(expected, (0, 0)) > 5
    assert angle_between(found, expected) < 0.05


def test_a_plain_resnets_weights_fill_all_but_the_new_blocks(tmp_path):
    plain, path = ResNet(14, width=16), tmp_path / "model.safetensors"
    safetensors.torch.save_file({**plain.state_dict(), "fc.weight": torch.zeros(3, 512)}, path)
    backbone = l2cs_net("psa", 14, 16, 90).backbone
    start_from(backbone, path)
    assert torch.equal(backbone.layer4[0].conv3.weight, plain.layer4[0].conv3.weight)
    with pytest.raises(GazeError, match=r"conv1\.weight has another shape"):
        start_from(ResNet(14, width=32), path)
    with pytest.raises(GazeError, match="it has 4 blocks, not 8"):
        start_from(ResNet(26, width=16), path)
