import re
import shlex

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
import torch

import gazesdk
from engines.small_models import SIDE, faces_in, tiny_network, torch_angles, upstream_degrees, write_faces
from gazesdk import _core
from gazesdk.angles import angle_between
from gazesdk.engines.decoding import decode_batch
from gazesdk.engines.loading import bundled_file
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.reference import run_all

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return write_faces(tmp_path_factory.mktemp("faces"), 12)


def foreign_model(images, path, opset=17, names=("yaw", "pitch"), free=True):
    axes = {"input": {0: "N"}} if free else None
    example = (torch.zeros(1, 3, SIDE, SIDE),)
    options = {
        "input_names": ["input"],
        "output_names": list(names),
        "dynamic_axes": axes,
        "opset_version": opset,
    }
    torch.onnx.export(tiny_network(images), example, path, dynamo=False, **options)
    return path


@pytest.mark.parametrize("saving", [{"opset": 11, "free": False}, {"opset": 20, "names": ("pitch", "yaw")}])
def test_a_foreign_model_keeps_its_angles(cli, images, tmp_path, saving):
    model, out = foreign_model(images, tmp_path / "in.onnx", **saving), tmp_path / "out.onnx"
    assert cli("import", model, "--preset", "mobilegaze", "--target", "tensorrt", "-o", out)[0] == 0
    runner, crops = OnnxRunner(out, 1), faces_in(images).crops
    found = decode_batch(runner.record.output, run_all(runner, crops))
    assert angle_between(found, torch_angles(tiny_network(images), crops)).max() < 0.01
    assert "Gaze360" in runner.record.weights.licence


def test_a_bare_file_gives_tracker_a_command_that_works(cli, images, tmp_path, monkeypatch, face):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(gazesdk.EngineError) as refusal:
        gazesdk.Tracker(foreign_model(images, tmp_path / "my model.onnx"))
    command = shlex.split(re.search(r"gazesdk (import .*)", str(refusal.value))[1])
    assert cli(*command)[0] == 0
    assert gazesdk.Tracker(command[-1]).infer(face).primary.gaze.source == "eyes"


def test_an_engine_of_ours_needs_no_description(cli, images, tmp_path, face):
    out = tmp_path / "eyes.onnx"
    assert (
        cli(
            "import",
            bundled_file("eyes.onnx"),
            "--precision",
            "int8",
            "--images",
            images,
            "--no-check",
            "-o",
            out,
        )[0]
        == 0
    )
    ours, reduced = (gazesdk.Tracker(engine).infer(face).primary.gaze for engine in (None, out))
    assert angle_between((ours.yaw, ours.pitch), (reduced.yaw, reduced.pitch)) < 1.5
    status, _, error = cli("import", out, "-o", tmp_path / "again.onnx")
    assert status == 1 and "already INT8" in error


def test_bad_files_are_named(cli, images, tmp_path):
    model = foreign_model(images, tmp_path / "in.onnx")
    (tmp_path / "cut.onnx").write_bytes(model.read_bytes()[:999])
    nhwc = onnx.load(model)
    nhwc.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 448
    onnx.save(nhwc, tmp_path / "nhwc.onnx")
    for name, out, message in [
        ("in.onnx", "out.onnx", "give --bin-width and --bin-offset, or a --preset"),
        ("in.onnx", "in.onnx", "it is also an input"),
        ("cut.onnx", "out.onnx", "truncated"),
        ("nhwc.onnx", "out.onnx", "NCHW"),
    ]:
        status, _, error = cli("import", tmp_path / name, "-o", tmp_path / out)
        assert (status, error.count("\n")) == (1, 1) and message in error


def test_mobilegaze_in_tracker_matches_plain_numpy(cli, shared, tmp_path):
    model = shared / "models/mobilegaze_mobileone_s0.onnx"
    assert cli("import", model, "--preset", "mobilegaze", "-o", tmp_path / "out.onnx")[0] == 0
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    tracker, session = gazesdk.Tracker(tmp_path / "out.onnx"), onnxruntime.InferenceSession(model, options)
    differences = []
    for path in sorted((shared / "data/tablet/test").iterdir())[::6]:
        tracker.reset()
        frame = cv2.imread(str(path))
        face = tracker.infer(frame).primary
        if face.gaze.source != "eyes":
            continue
        x0, y0, x1, y1 = face.box
        top, levels = y0 - 0.29 * (y1 - y0), np.empty((3, 448, 448), np.float32)
        to_frame = [[(x1 - x0) / 448, 0, x0], [0, (y1 - top) / 448, top], [0, 0, 1]]
        _core.Cropper(448, 448, "rgb", precise=True).crop(_core.Frame(frame), to_frame, levels)
        scaled = (levels.T / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
        yaw, pitch = (
            upstream_degrees(z[0]) for z in session.run(None, {"input": np.float32(scaled.T[None])})
        )
        differences.append(angle_between((face.gaze.yaw, face.gaze.pitch), (-yaw, pitch)))
    assert len(differences) >= 6 and max(differences) < 0.1
