"""The real back-end code, against a strict double of each TensorRT release."""

import gc
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

import gazesdk
from detectors import constant_detector
from engines.gpu_double import VERSIONS, Machine
from engines.small_models import SMALL, tiny_network, write_faces
from gazesdk.engines.loading import Loader, bundled_engines, bundled_file
from gazesdk.engines.plan import read_plan
from gazesdk.scene import ObjectDetector
from gazesdk_export import Settings, export
from gazesdk_export.convert.tensorrt_rules import broken_rules
from gazesdk_export.networks.bundled_engines import BandEngine
from gazesdk_export.networks.eye_net import RECORD, EyeNet
from gazesdk_export.training.bundling import write_float
from pictures import scene

CROWD = scene(*[(110 + 210 * (i % 3), 110 + 220 * (i // 3), 210) for i in range(6)], size=(640, 440))


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    images = write_faces(folder / "faces")
    for precision, target in (
        ("fp32", "tensorrt"),
        ("fp16", "tensorrt"),
        ("int8", "tensorrt"),
        ("int8", "cpu"),
    ):
        settings = Settings(precision, target, images, budget=3, check=False)
        export(tiny_network(images), folder / f"{precision}-{target}.onnx", SMALL, settings)
    return folder


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Plugs in a GPU. Afterwards, everything must have been freed properly."""
    monkeypatch.setenv("GAZESDK_CACHE", str(tmp_path / "cache"))
    machines = []

    def plug_in(version=VERSIONS[1], **details):
        machines.append(Machine(monkeypatch, version, **details))
        return machines[-1]

    yield plug_in
    gc.collect()
    assert [(one.faults, one.pushes, len(one.memory)) for one in machines] == [([], 0, 0)] * len(machines)


def angles(tracker, frame):
    tracker.reset()
    faces = sorted(tracker.infer(frame).faces, key=lambda face: round(face.box[0] + 9 * face.box[1], -2))
    return np.array([(face.gaze.yaw, face.gaze.pitch, face.head.yaw, *face.box) for face in faces])


@pytest.mark.parametrize("path", bundled_engines(), ids=lambda path: path.stem)
def test_bundled_graphs_keep_tensorrts_rules(path):
    assert broken_rules(onnx.load(path)) == []


@pytest.mark.parametrize("version", VERSIONS)
def test_cuda_matches_the_cpu_with_faces_batched_and_buffers_made_once(machine, version):
    gpu = machine(version)
    tracker = gazesdk.Tracker(device="cuda", max_faces=6)
    made = gpu.allocations
    gpu.batches.clear()
    found = angles(tracker, CROWD)
    assert len(found) == 6
    np.testing.assert_allclose(found, angles(gazesdk.Tracker(max_faces=6), CROWD), atol=0.02)
    assert {4, 2} <= set(gpu.batches)
    assert gpu.allocations == made
    assert len(gpu.streams) == 1


@pytest.mark.parametrize("precision", ["fp32", "fp16", "int8"])
@pytest.mark.parametrize("version", VERSIONS)
def test_build_makes_a_plan_that_tracker_runs(machine, models, cli, tmp_path, face, version, precision):
    gpu = machine(version)
    model, plan = models / f"{precision}-tensorrt.onnx", tmp_path / "model.engine"
    assert cli("build", model, "-o", plan)[0] == 0
    assert gpu.builds == [{precision.upper()} - {"FP32"} if gpu.major == 8 else set()]
    np.testing.assert_allclose(
        angles(gazesdk.Tracker(plan), face), angles(gazesdk.Tracker(model), face), atol=0.3
    )


def test_several_trackers_run_and_are_dropped_on_any_thread(machine, face):
    gpu = machine()
    trackers = [gazesdk.Tracker(device="cuda") for _ in range(2)]
    expected = angles(trackers[0], face)
    with ThreadPoolExecutor(2) as pool:
        for found in pool.map(angles, trackers, [face] * 2):
            np.testing.assert_array_equal(found, expected)
        pool.submit(trackers.clear).result()
    gc.collect()
    assert len(gpu.streams) == 0


def test_plans_are_cached_by_model_gpu_and_version(machine, cli, tmp_path):
    def builds(*version, **details):
        gpu = machine(*version, **details)
        assert cli("build", "--people", "--hands")[0] == 0
        return len(gpu.builds)

    everything = len(bundled_engines())
    plain = machine()
    assert (cli("build")[0], len(plain.builds), builds()) == (0, everything - 3, 3)
    assert builds() == 0
    damaged = next((tmp_path / "cache").iterdir())
    damaged.write_bytes(damaged.read_bytes()[:-9])
    assert builds() == 1
    assert builds("10.13.0") == builds(gpu="Thor") == everything


def test_a_cache_that_cannot_be_written_is_reported_and_not_fatal(machine, tmp_path, face, caplog):
    machine()
    (tmp_path / "cache").write_text("a file")
    assert gazesdk.Tracker(device="cuda").infer(face).primary
    assert "set GAZESDK_CACHE" in caplog.text


@pytest.mark.parametrize("other", [{"version": "10.13.0"}, {"gpu": "Thor"}])
def test_a_plan_from_elsewhere_says_how_to_rebuild(machine, cli, tmp_path, other):
    machine()
    cli("build", bundled_file("eyes.onnx"), "-o", tmp_path / "eyes.engine")
    machine(**other)
    here = next(iter(other.values()))
    with pytest.raises(gazesdk.EngineError, match=rf"Orin.*10\.3\.0.*{here}.*gazesdk build eyes\.onnx"):
        gazesdk.Tracker(tmp_path / "eyes.engine")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda plan: plan[:-1], "truncated or damaged"),
        (lambda plan: plan[16:], "not a plan that gazesdk wrote"),
    ],
)
def test_a_damaged_plan_never_reaches_tensorrt(machine, cli, tmp_path, spoil, message):
    machine()
    plan = tmp_path / "eyes.engine"
    cli("build", bundled_file("eyes.onnx"), "-o", plan)
    plan.write_bytes(spoil(plan.read_bytes()))
    with pytest.raises(gazesdk.EngineError, match=message):
        gazesdk.Tracker(plan)
    with pytest.raises(gazesdk.EngineError, match="needs device 'cuda'"):
        gazesdk.Tracker(plan, device="cpu")


@pytest.mark.parametrize("distort", [lambda t: np.roll(t, 1, axis=-1), lambda t: t * np.nan])
def test_a_plan_that_misses_the_reference_is_not_written(machine, models, cli, tmp_path, distort):
    machine().distort = distort
    status, _, error = cli("build", models / "int8-tensorrt.onnx", "-o", tmp_path / "model.engine")
    assert status == 1 and "differs from the reference" in error
    assert list(tmp_path.iterdir()) == []


def test_int8_for_the_cpu_is_refused_with_the_cure(machine, models):
    machine()
    with pytest.raises(gazesdk.EngineError, match="--target tensorrt"):
        gazesdk.Tracker(models / "int8-cpu.onnx", device="cuda")


def test_export_builds_a_plan_where_there_is_a_gpu(machine, models, tmp_path, face):
    machine()
    export(tiny_network(models / "faces"), tmp_path / "direct.engine", SMALL, Settings(target="tensorrt"))
    expected = angles(gazesdk.Tracker(models / "fp32-tensorrt.onnx"), face)
    np.testing.assert_allclose(angles(gazesdk.Tracker(tmp_path / "direct.engine"), face), expected, atol=0.02)


@pytest.mark.parametrize(
    ("details", "absent", "message"),
    [
        ({}, "tensorrt", "tensorrt is missing.*JetPack"),
        ({}, "pycuda.driver", "pycuda is missing.*pip install pycuda"),
        ({"gpus": 0}, None, "no usable GPU"),
        ({"version": "8.5.2"}, None, "8.5.2 is too old"),
    ],
)
def test_case_20_a_gpu_that_is_not_there_says_so(machine, monkeypatch, details, absent, message):
    machine(**details)
    if absent:
        monkeypatch.setitem(sys.modules, absent, None)
    with pytest.raises(gazesdk.EngineError, match=f"device 'cuda' is not available: .*{message}"):
        gazesdk.Tracker(device="cuda")


def test_the_double_refuses_what_tensorrt_refuses(machine, cli, tmp_path):
    gpu = machine(VERSIONS[2])
    cli("build", bundled_file("eyes.onnx"), "-o", tmp_path / "eyes.engine")
    plan = read_plan(tmp_path / "eyes.engine")
    assert not hasattr(gpu.tensorrt.BuilderFlag, "FP16")
    with pytest.raises(gpu.driver.Error, match="no currently active context"):
        gpu.tensorrt.Runtime(None)
    context = gpu.driver.Device(0).retain_primary_context()
    context.push()
    execution = gpu.tensorrt.Runtime(None).deserialize_cuda_engine(plan.serialized).create_execution_context()
    assert not execution.set_input_shape("image", (5, *plan.record.input.shape))
    assert execution.set_input_shape("image", (1, *plan.record.input.shape))
    assert not execution.execute_async_v3(0)  # no address is set
    del execution
    context.pop()


def test_a_plan_with_a_plugin_loads_in_a_process_that_has_parsed_nothing(machine, cli, tmp_path, monkeypatch):
    """The first release's plans for TensorRT 8.6 hold one, and a user's network may."""
    gpu, plan = machine(VERSIONS[0]), tmp_path / "eyes.engine"
    monkeypatch.setattr(gpu.tensorrt, "OnnxParserFlag", SimpleNamespace(NATIVE_INSTANCENORM=None))
    write_float(BandEngine(EyeNet()), RECORD, plan.with_suffix(".onnx"))  # it standardises in its graph
    assert cli("build", plan.with_suffix(".onnx"))[0] == 0
    machine(VERSIONS[0])
    Loader("cuda").runner(plan, "gaze")
    machine(VERSIONS[0]).tensorrt.init_libnvinfer_plugins = lambda *_: False
    with pytest.raises(gazesdk.EngineError, match="could not load its plan"):
        Loader("cuda").runner(plan, "gaze")


def test_no_bundled_network_needs_a_plugin(machine, cli):
    machine(VERSIONS[0])
    assert cli("build", "--people", "--hands")[0] == 0
    (restarted := machine(VERSIONS[0])).tensorrt.init_libnvinfer_plugins = lambda *_: False
    assert (cli("build", "--people", "--hands")[0], restarted.builds) == (0, [])


@pytest.mark.parametrize(
    ("distort", "is_refused"),
    [
        (lambda rows: rows[:, [1, 0, 2, 3]], False),  # a near tie, the other way round
        (lambda rows: np.where(rows[..., 4:5] < 0.01, rows[..., [1, 0, 3, 2, 4, 5]], rows), False),  # the cut
        (lambda rows: rows[..., [1, 0, 3, 2, 4, 5]], True),
        (lambda rows: rows * [1, 1, 1, 1, 0.9, 1], True),
        (lambda rows: rows * np.nan, True),
    ],
)
def test_a_detectors_best_boxes_are_compared_in_any_order(machine, tmp_path, distort, is_refused):
    machine().distort = distort
    rows = [
        [2, 30, 9, 60, 0.8001, 0],
        [40, 5, 60, 20, 0.8, 1],
        [0, 50, 9, 60, 0.002, 0],
        [50, 0, 60, 9, 0.002, 2],
    ]
    model = constant_detector(tmp_path / "best.onnx", rows)
    with pytest.raises(gazesdk.EngineError, match="differs") if is_refused else nullcontext():
        ObjectDetector(model, device="cuda")


def test_bench_compares_the_devices(machine, cli):
    machine().distort = lambda tensor: time.sleep(0.01) or tensor
    report = json.loads(cli("bench", "--compare", "--frames", 3, "--json")[1])
    assert report["faster"] == "cpu"
    assert [report[device]["frames_with_face"] for device in ("cpu", "cuda")] == [3, 3]


def test_a_plans_header_of_the_first_release_opens():
    record, *rest = read_plan(Path(__file__).parents[1] / "data" / "released" / "header.engine")
    assert rest == ["eyes.onnx", "Orin (sm_87)", "10.3.0", 4, b"stands in for a plan"]
    assert (record.role, record.input.shape, record.output.yaw.count) == ("gaze", (1, 40, 128), 60)


def test_people_and_hands_run_on_cuda(machine, face):
    machine(VERSIONS[0])
    on_gpu = gazesdk.Tracker(device="cuda", people=True, hands=True)
    on_cpu = gazesdk.Tracker(people=True, hands=True)
    np.testing.assert_allclose(angles(on_gpu, face), angles(on_cpu, face), atol=0.02)
