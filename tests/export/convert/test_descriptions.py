"""Any module, with a description of what it returns; and the checks of such a description."""

import math

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper
from torch import nn

import gazesdk
from gazesdk.engines.record import BinnedAxis, Bins
from gazesdk_export import Description, Settings, export
from gazesdk_export.convert.behaviour import check_behaviour
from gazesdk_export.convert.tensorrt_rules import broken_rules

YAW, PITCH = math.radians(20), math.radians(-10)
X, Y, Z = math.cos(PITCH) * math.sin(YAW), math.sin(PITCH), math.cos(PITCH) * math.cos(YAW)


class Constant(nn.Module):
    def __init__(self, values, arrange=lambda row: row):
        super().__init__()
        self.layer, self.arrange = nn.Linear(3, len(values)), arrange
        self.layer.load_state_dict({"weight": torch.zeros(len(values), 3), "bias": torch.tensor(values)})

    def forward(self, image):
        return self.arrange(self.layer(image.mean((2, 3))))


@pytest.mark.parametrize(
    ("module", "facts"),
    [
        (Constant([20.0, -10.0]), {"output": "degrees"}),
        (Constant([PITCH, -YAW]), {"preset": "xgaze", "region": "box"}),
        (
            Constant([10.0, 20.0], lambda r: {"p": r[:, 0], "y": r[:, 1]}),
            {"output": "degrees", "yaw_head": "y", "pitch_sign": -1},
        ),
        (Constant([-3 * X, 3 * Y, -3 * Z]), {"yaw_sign": -1, "z_sign": -1}),
        (
            Constant([0.0, 0, 0, 50, 50, 0], lambda r: r.split([4, 2], 1)),
            {"bin_width": 10, "bin_offset": -10},
        ),
    ],
    ids=["degrees", "radians", "dict", "vector", "bins"],
)
def test_each_kind_of_output_reaches_tracker_in_our_convention(tmp_path, face, module, facts):
    export(module.train(), tmp_path / "a.onnx", Description(input_size=(16, 24), **facts))
    gaze = gazesdk.Tracker(tmp_path / "a.onnx").infer(face).primary.gaze
    assert (gaze.yaw, gaze.pitch) == pytest.approx((20, -10), abs=1e-3)
    assert module.training


@pytest.mark.parametrize(
    ("values", "facts", "message"),
    [
        ([0.0, 0.0], {}, "say what they are with --output"),
        ([0.0, 0.0], {"output": "vector"}, "needs 3 values"),
        ([0.0, 0.0], {"output": "degrees", "yaw_sign": 2}, "1 or -1"),
        ([0.0, 0.0], {"output": "degrees", "yaw_head": 2}, "--yaw-head must be one of"),
        ([0.0, 0.0], {"output": "degrees", "deviation": (0, 1, 1)}, "not usable.*deviation"),
        ([0.0, 0.0], {"output": "degrees", "color": "gray"}, r"fails on an input of \[1, 1, 16, 16\]"),
        ([0.0, 0.0], {"preset": "other"}, "--preset must be one of"),
        ([0.0, math.nan], {"output": "degrees"}, "NaN"),
        ([0.0, 0.0, 0.0], {}, "NaN"),
    ],
)
def test_a_bad_description_or_model_is_named(tmp_path, values, facts, message):
    with pytest.raises(gazesdk.GazeError, match=message):
        export(Constant(values), tmp_path / "a.onnx", Description(input_size=16, **facts))
    assert list(tmp_path.iterdir()) == []


def test_an_operator_that_tensorrt_lacks_is_found_at_export(tmp_path):
    module = Constant([1.0, 2, 3, 5], lambda row: torch.stack([row.reshape(-1, 2, 2).det(), row[:, 0]], 1))
    with pytest.raises(gazesdk.GazeError, match=r"Det .* is not a supported operator"):
        export(
            module,
            tmp_path / "a.onnx",
            Description(input_size=16, output="degrees"),
            Settings(target="tensorrt"),
        )


@pytest.mark.parametrize(
    ("scale", "zero", "message"),
    [
        (0.1, np.int8(0), None),
        (0.1, np.uint8(0), "must be int8"),
        (0.1, np.int8(3), "zero point of 0"),
        (-0.1, np.int8(0), "positive"),
        ([0.1, 0.2], np.zeros(2, np.int8), "only for weights"),
    ],
)
def test_the_quantiser_rules(scale, zero, message):
    nodes = [
        helper.make_node("QuantizeLinear", ["x", "s", "z"], ["q"]),
        helper.make_node("DequantizeLinear", ["q", "s", "z"], ["d"]),
        helper.make_node("Relu", ["d"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, 2]) for name in "xy")
    constants = [
        numpy_helper.from_array(np.array(scale, np.float32), "s"),
        numpy_helper.from_array(np.array(zero), "z"),
    ]
    graph = helper.make_graph(nodes, "g", [x], [y], constants)
    broken = broken_rules(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)]))
    assert message in broken[0] if message else not broken


@pytest.mark.parametrize(
    ("misread", "spread", "message"),
    [
        (lambda angles: 0.8 * angles + [7, -3], 12, "^Checked"),
        (lambda angles: angles, 0.5, "not checked"),
        (lambda angles: angles[:, ::-1], 12, "swapped: give --yaw-head other"),
        (lambda angles: angles * [-1, 1], 12, "reverse --yaw-sign"),
        (lambda angles: angles * [1, -1], 12, "reverse --pitch-sign"),
        (lambda angles: angles * 3, 12, "check --bin-width"),
        (lambda angles: angles * 0.1, 12, "check --bin-width"),
        (lambda angles: angles + 42, 12, "check --bin-offset"),
    ],
)
def test_behaviour_tells_each_mistake_apart(misread, spread, message):
    random = np.random.default_rng(0)
    truth = random.normal([0, -8], spread, (40, 2))
    plain, mirrored = (misread(truth * sign) + random.normal(0, 2, truth.shape) for sign in ([1, 1], [-1, 1]))
    spec = Bins(BinnedAxis("yaw", 90, 4, -180), BinnedAxis("pitch", 90, 4, -180))
    if "--" in message:
        with pytest.raises(gazesdk.InputError, match=message):
            check_behaviour(spec, plain, mirrored, truth, "other")
    else:
        findings = check_behaviour(spec, plain, mirrored, truth, "other")
        assert [message.strip("^") in finding for finding in findings] == [True, True]
