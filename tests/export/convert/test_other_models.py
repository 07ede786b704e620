"""Other people's files and modules. Each answer is compared with one worked out apart from the exporter."""

import math
import os

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors.torch
import torch
from torch import nn

from gazesdk import GazeError, Tracker, _core
from gazesdk.angles import angle_between
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.reference import probes
from gazesdk.face.patches import packed
from gazesdk.face.regions import cut, gaze_crop
from gazesdk.tracking.stills import FaceFinder
from gazesdk_export import Description, Settings, export, export_checkpoint, import_onnx
from gazesdk_export.convert.checkpoints import recognise
from gazesdk_export.convert.description import completed, input_of
from gazesdk_export.networks.regression import EyeAndPose, PooledResNet, SpatialWeights
from pictures import portrait, still

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
DEGREES = {"input_size": 16, "output": "degrees"}


class Small(nn.Module):
    """Its gaze comes after two other outputs."""

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.trunk = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Dropout())
        self.gaze, self.points = nn.Linear(4, 2), nn.Linear(4, 10)

    def forward(self, image):
        features = self.trunk(image).mean((2, 3))
        return {"points": self.points(features), "blink": features[:, :1], "gaze": 30 * self.gaze(features)}


class Arranged(nn.Module):
    def __init__(self, arrange):
        super().__init__()
        self.small, self.arrange = Small(), arrange

    def forward(self, image):
        return self.arrange(*self.small(image).values())


def answers_as_small(engine):
    runner = OnnxRunner(engine, 1)
    runner.inputs[:] = probes(runner.record.input, 1)
    expected = Small().eval()(torch.tensor(runner.inputs))["gaze"].detach()
    runner.run(1)
    return np.allclose(runner.outputs["angles"], expected, atol=1e-3)


@pytest.mark.parametrize(
    ("arrange", "named"),
    [
        (lambda points, blink, gaze: {"eye_gaze": gaze, "pose": points[:, :2]}, None),
        (lambda points, blink, gaze: (points, None, [blink, gaze]), None),
        (lambda points, blink, gaze: (points[:, :2], gaze), "1"),
        (lambda points, blink, gaze: torch.cat([points, gaze], 1), "0[10:12]"),
    ],
    ids=["by name", "by size", "by number", "a slice"],
)
def test_the_gaze_is_picked_from_more_outputs(tmp_path, arrange, named):
    export(Arranged(arrange), tmp_path / "a.onnx", Description(**DEGREES, gaze_output=named))
    assert answers_as_small(tmp_path / "a.onnx")


@pytest.mark.parametrize(
    ("arrange", "facts", "message"),
    [
        (lambda points, blink, gaze: (points[:, :2], gaze), DEGREES, "0 of 2, 1 of 2: .* --gaze-output"),
        (lambda points, blink, gaze: (gaze, blink), {"input_size": 16}, "--gaze-output"),  # not a vector
        (lambda points, blink, gaze: gaze, DEGREES | {"gaze_output": "0[1:3]"}, "is not among"),
    ],
)
def test_an_unclear_gaze_is_never_guessed(tmp_path, arrange, facts, message):
    with pytest.raises(GazeError, match=message):
        export(Arranged(arrange), tmp_path / "a.onnx", Description(**facts))


def test_import_leaves_out_the_other_outputs_and_their_layers(tmp_path):
    module, example = Arranged(lambda *outputs: outputs).eval(), (torch.zeros(1, 3, 16, 16),)
    torch.onnx.export(module, example, tmp_path / "in.onnx", output_names=["a", "b", "c"], dynamo=False)
    import_onnx(tmp_path / "in.onnx", tmp_path / "a.onnx", Description(output="degrees"))
    assert answers_as_small(tmp_path / "a.onnx")
    assert [node.op_type for node in onnx.load(tmp_path / "a.onnx").graph.node].count("Gemm") == 1


def test_a_whole_file_is_never_called_truncated(cli, tmp_path):
    graph = '<ir_version: 8, opset_import: ["" : 17, "mine" : 1]> g (float[1,3,8,8] x) => (float[1,2] y)'
    onnx.save(onnx.parser.parse_model(graph + "{ y = mine.Gaze(x) }"), tmp_path / "custom.onnx")
    np.savez(tmp_path / "weights.npz", a=[1])
    for command, name, message in [
        ("import", "custom.onnx", "Gaze"),
        ("export", "weights.npz", "not a checkpoint"),
    ]:
        status, _, error = cli(command, tmp_path / name, "-o", tmp_path / "a.onnx")
        assert status == 1 and message in error and "truncated" not in error.replace(str(tmp_path), "")


@pytest.mark.parametrize("kind", ["scripted", "traced", "exported"])
def test_a_program_is_loaded_only_when_trusted(cli, tmp_path, kind):
    module, example, path = Small().eval(), (torch.zeros(1, 3, 16, 16),), tmp_path / "model.pt"
    if kind == "exported":
        with path.open("wb") as file:
            torch.export.save(torch.export.export(module, example), file)
    else:
        (
            torch.jit.script(module) if kind == "scripted" else torch.jit.trace(module, example, strict=False)
        ).save(path)
    command = "export", path, "-o", tmp_path / "a.onnx", "--output", "degrees"
    status, _, error = cli(*command)
    assert status == 1 and "--trust-code" in error and "truncated" not in error
    assert "use gazesdk export" in cli("import", *command[1:])[2]
    assert cli(*command, "--trust-code", *["--input-size", 16] * (kind != "exported"))[0] == 0
    assert answers_as_small(tmp_path / "a.onnx")


@pytest.mark.parametrize(
    ("arrange", "batch"),
    [
        (lambda points, blink, gaze: gaze, "batch"),
        (lambda points, blink, gaze: gaze.view(1, 2), 1),
        (lambda points, blink, gaze: gaze.mean(0).expand_as(gaze), 1),
    ],
    ids=["free", "baked in", "mixes the faces"],
)
def test_an_engine_promises_only_the_batches_that_it_can_run(tmp_path, arrange, batch):
    export(Arranged(arrange), tmp_path / "a.onnx", Description(**DEGREES), Settings(target="tensorrt"))
    assert onnxruntime.InferenceSession(tmp_path / "a.onnx").get_inputs()[0].shape[0] == batch
    assert answers_as_small(tmp_path / "a.onnx")


def as_xgaze_saves_it(state):
    names = {
        key: key.replace("fc.", "gaze_fc.0.") if "fc." in key else f"gaze_network.module.{key}"
        for key in state
    }
    unused = {"gaze_network.module.fc.weight": torch.zeros(1000, 512)}
    return {"epoch": 24, "model_state": {names[key]: value for key, value in state.items()} | unused}


def as_lightning_saves_it(state):
    return {
        "state_dict": {f"model.{key}": value for key, value in state.items()} | {"loss.weight": torch.ones(2)}
    }


@pytest.mark.parametrize(
    ("make", "wrap", "preset"),
    [
        (lambda: PooledResNet(18), lambda state: {"model": state}, "xgaze"),
        (lambda: PooledResNet(18), as_xgaze_saves_it, "xgaze"),
        (SpatialWeights, lambda state: {"model": state}, "ptgaze-faces"),
        (EyeAndPose, as_lightning_saves_it, "mpiigaze-eyes"),
    ],
)
def test_ptgazes_and_xgazes_state_dicts(tmp_path, make, wrap, preset):
    state = make().state_dict()
    torch.save(wrap(state), tmp_path / "a.pth.tar")
    found = recognise(tmp_path / "a.pth.tar")
    assert found.preset == preset
    torch.testing.assert_close(found.module.state_dict(), state)


def test_two_networks_in_one_file_need_a_prefix(tmp_path):
    states = {name: EyeAndPose().state_dict() for name in ("net", "ema")}
    both = {f"{name}.{key}": value for name, state in states.items() for key, value in state.items()}
    safetensors.torch.save_file(both, tmp_path / "a.bin")
    with pytest.raises(GazeError, match="choose one with --prefix"):
        recognise(tmp_path / "a.bin")
    assert recognise(tmp_path / "a.bin", prefix="ema").module.fc.weight.equal(states["ema"]["fc.weight"])


def test_a_trusted_checkpoint_gives_its_tensors_and_runs_nothing(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    extras = {"hyper_parameters": Description("xgaze"), "best": np.float64(1), "callbacks": {Trap(): Trap()}}
    torch.save(as_lightning_saves_it(EyeAndPose().state_dict()) | extras, tmp_path / "a.ckpt")
    torch.save(EyeAndPose(), tmp_path / "whole.pt")
    for name, trust_code, message in [
        ("a.ckpt", False, "--trust-code"),
        ("whole.pt", True, "pickled object"),
    ]:
        with pytest.raises(GazeError, match=message):
            export_checkpoint(tmp_path / name, tmp_path / "a.onnx", trust_code=trust_code)
    export_checkpoint(tmp_path / "a.ckpt", tmp_path / "a.onnx", trust_code=True)
    assert not (tmp_path / "ran").exists()


def eye_by_opencv(grey, face, corners, millimetres):
    """Near the camera's axis, the normalised view is a turned and scaled crop."""
    left, right = face.keypoints[68:]
    scale = np.linalg.norm(right - left) / 63 * millimetres / 60
    x, y = face.keypoints[corners, :2].mean(axis=0) - 0.5
    turn = cv2.getRotationMatrix2D((x, y), math.degrees(math.atan2(*(right - left)[1::-1])), 1 / scale)
    turn[:, 2] += 29.5 - x, 17.5 - y
    return cv2.equalizeHist(cv2.warpAffine(grey, turn, (60, 36)))


def test_eye_patches_are_cut_as_mpiigaze_cuts_them():
    grey = cv2.cvtColor(portrait("a", "head_left"), cv2.COLOR_BGR2GRAY)
    frame, spec = _core.Frame(grey), input_of(completed(Description("mpiigaze-eyes")))
    [face] = FaceFinder().find(frame)
    [tensor] = cut(spec, frame, gaze_crop(spec, face))
    expected = np.hstack([eye_by_opencv(grey, face, corners, 37.5) for corners in ([36, 39], [42, 45])])
    assert np.corrcoef(tensor[:-1].ravel(), expected.ravel())[0, 1] > 0.95
    yaw, pitch = face.pose.yaw, face.pose.pitch
    np.testing.assert_allclose(tensor[-1, [0, 1, -2, -1]], [yaw, pitch, pitch, -yaw], atol=2)
    patch = grey[100:136, 90:150]
    equalised = packed(spec, [np.float32(patch[None] / 255)] * 2, (0, 0))[0, :-1, :60]
    np.testing.assert_allclose(255 * equalised, cv2.equalizeHist(patch), atol=1.01)


class OneEye(nn.Module):
    """As MPIIGaze has it: pitch, then yaw to the left. It adds how much brighter the patch's left is."""

    def forward(self, eye, head):
        lean = (eye[..., :30] - eye[..., 30:]).mean((1, 2, 3))
        return head + torch.stack([0 * lean, lean], 1)


class TwoEyes(nn.Module):
    """As Intel has it: yaw, pitch down and roll in degrees, to a vector with z away from the camera."""

    def forward(self, head, right, left):
        yaw, down, roll = (head * math.pi / 180).unbind(1)
        yaw = yaw + roll + (left - right).mean((1, 2, 3)) / 255
        return torch.stack([down.cos() * yaw.sin(), -down.sin(), -down.cos() * yaw.cos()], 1)


@pytest.mark.parametrize("preset", ["mpiigaze-eyes", "intel"])
def test_a_model_of_eye_patches_and_pose_runs_in_the_tracker(tmp_path, preset):
    engine, settings = tmp_path / "a.onnx", Settings(target="tensorrt")
    if preset == "intel":
        example = torch.zeros(1, 3), torch.zeros(1, 3, 60, 60), torch.zeros(1, 3, 60, 60)
        names = ["head_pose_angles", "right_eye_image", "left_eye_image"]
        torch.onnx.export(
            TwoEyes(), example, tmp_path / "in.onnx", input_names=names, opset_version=17, dynamo=False
        )
        with pytest.raises(GazeError, match="for eye patches, give --preset"):
            import_onnx(tmp_path / "in.onnx", engine)
        record = import_onnx(tmp_path / "in.onnx", engine, Description(preset), settings).record
    else:
        record = export(OneEye(), engine, Description(preset), settings).record
    for shot in ("head_left", "head_down"):
        frame = _core.Frame(picture := portrait("a", shot))
        [face] = FaceFinder().find(frame)
        first, second = np.split(cut(record.input, frame, gaze_crop(record.input, face))[:, :-1], 2, axis=2)
        leans = [(eye[..., 30:] - eye[..., :30]).mean() for eye in (first, second)]
        added = (first - second).mean() / 255 if preset == "intel" else np.mean(leans)
        gaze = still(Tracker(engine), picture).gaze
        assert (
            angle_between((gaze.yaw, gaze.pitch), (face.pose.yaw + np.degrees(added), face.pose.pitch)) < 0.5
        )
