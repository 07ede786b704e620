import os
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from gazesdk import GazeError, Tracker, _core
from gazesdk.angles import angle_between
from gazesdk.engines.loading import Loader, bundled_file
from gazesdk.engines.network import cropper_for
from gazesdk.engines.onnx import OnnxRunner
from gazesdk_export.data import face_crops, label_faces, real_bands
from gazesdk_export.data.augment import augmented
from gazesdk_export.data.bands import Bands
from gazesdk_export.data.dark_lenses import paint_dark_lenses
from gazesdk_export.data.portraits import fitted_portraits, photos_in
from gazesdk_export.data.redirect import redirected
from gazesdk_export.data.repaint import with_lids_lowered
from gazesdk_export.data.teacher_bias import unbiased_gaze
from gazesdk_export.data.teachers import Expression, IntelTeacher, LandmarkerTeacher, OpenpilotTeacher
from gazesdk_export.data.yawns import jaw_drop, yawning
from gazesdk_export.networks.bundled_engines import BandEngine
from gazesdk_export.networks.eye_net import HEIGHT, WIDTH, EyeNet
from gazesdk_export.training import bundling, loop, small_networks
from gazesdk_export.training.eye_losses import Recipe
from gazesdk_export.training.head_axes import facing_mean_shape
from network_runs import assert_runs_in_core
from pictures import PORTRAITS, portrait


class RandomTeacher:
    """Stands in for Intel's and the iris network."""

    def __init__(self, _):
        self.rng = np.random.default_rng(0)

    def gaze(self, frame, fit, head):
        return np.tile(self.rng.normal(0, 5, 2), (2, 1))

    def read(self, frame, fit, eye):
        return fit.keypoints[68 + eye, :2], 0.1 * fit.pose.eye_distance


def reading(answer):
    return lambda _: SimpleNamespace(read=lambda frame, fit: answer(fit))


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    path, photos = tmp_path_factory.mktemp("labelled") / "faces.npz", photos_in(PORTRAITS)
    parts = {path.with_stem("first"): photos[:20], path.with_stem("second"): photos[20:]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(label_faces, "IntelTeacher", RandomTeacher)
        patch.setattr(label_faces, "IrisTeacher", RandomTeacher)
        patch.setattr(
            label_faces, "LandmarkerTeacher", reading(lambda fit: Expression(fit.keypoints, np.zeros(2)))
        )
        patch.setattr(label_faces, "OpenpilotTeacher", reading(lambda fit: (0.7, 0)))
        for part, own in parts.items():
            label_faces.label_faces(own, label_faces.Teachers(*[path] * 4), 0, part)
    label_faces.join_labels(list(parts), path)
    assert np.load(path)["files"].tolist() == [photo.name for photo in photos]
    return path


def test_mirroring_the_band_negates_yaw_exactly():
    torch.manual_seed(0)
    network, bands = EyeNet().train(), 255 * torch.rand(3, 1, HEIGHT, WIDTH)
    plain, mirrored = network(bands), network(bands.flip(3))
    assert plain.yaw.std(0).min() > 1e-3
    torch.testing.assert_close(mirrored.yaw, plain.yaw.flip(1), atol=1e-3, rtol=0)
    torch.testing.assert_close(mirrored.pitch, plain.pitch, atol=1e-3, rtol=0)
    torch.testing.assert_close(
        mirrored.pupils[..., 0], WIDTH - plain.pupils[..., 0].flip(1), atol=1e-2, rtol=0
    )


def test_augmenting_moves_the_targets_with_the_picture():
    image, pupils = np.zeros((40, 72, 176), np.uint8), np.float32([[(52.5, 36.5), (124.5, 36.5)]] * 40)
    image[:, 35:38, 51:54] = image[:, 35:38, 123:126] = 200
    rightward, zeros = np.float32([(30, 0)] * 40), np.zeros((40, 2), np.float32)
    bands = Bands(image, rightward, zeros[:, 0], rightward, pupils, zeros, zeros, zeros, zeros)
    crops, moved = augmented(bands, np.zeros(40), np.random.default_rng(0))
    for crop, (first, second), gaze in zip(crops[:, 0], moved.pupils, moved.gaze, strict=True):
        peak = cv2.minMaxLoc(cv2.GaussianBlur(crop[:, : WIDTH // 2], (0, 0), 1.5))[3]
        np.testing.assert_allclose(np.add(peak, 0.5), first, atol=0.8)
        # A gaze along the line through the eyes stays along it.
        slope = np.degrees(np.arctan2(*(second - first)[::-1]))
        assert angle_between(gaze, _core.upright_angles(30, 0, slope)) < 0.01


@pytest.mark.parametrize("gaze", [(12, 0), (-8, 14), (0, -16)])
def test_redirecting_moves_the_iris_as_an_eyeball_would_and_leaves_the_corners(gaze):
    pupils = np.float32([(52.5, 36.5), (124.5, 36.5)])
    outlines = pupils[:, None] + np.float32([(-16, 0), (-6, -5), (6, -5), (16, 0), (6, 5), (-6, 5)])
    rows, columns = np.indices((72, 176)) + 0.5
    spots = [*pupils, *outlines[:, [0, 3]].reshape(4, 2) + [(-3, 0), (3, 0)] * 2]
    band = np.uint8(sum(200 * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / 1.5) for x, y in spots))
    turned, moved = redirected(band, outlines, pupils, np.array(gaze), np.random.default_rng(0))
    # A point 10.5 mm ahead of the eyeball's middle, at 72 pixels to 63 mm.
    expected = pupils + 12 * Rotation.from_euler("xy", [-gaze[1], gaze[0]], degrees=True).apply([0, 0, 1])[
        :2
    ] * (1, -1)
    np.testing.assert_allclose(moved, expected, atol=0.01)
    for x, y in [*expected, *spots[2:]]:
        near = turned * (np.hypot(columns - x, rows - y) < 4)
        np.testing.assert_allclose(
            [np.average(axis, weights=near) for axis in (columns, rows)], (x, y), atol=0.4
        )


def test_the_engine_gives_what_the_network_does():
    torch.manual_seed(0)
    network, bands = EyeNet().eval(), 255 * torch.rand(3, 1, HEIGHT, WIDTH)
    network.eye_head.weight.data *= 30
    outputs, (yaw, pitch, eyes, sigma) = network(bands), BandEngine(network)(bands)
    openness = outputs.openness.clamp(0, 1) * torch.sigmoid(-2 * outputs.shut)
    expected = torch.dstack([outputs.pupils, openness, outputs.visibility.sigmoid()])
    for given, wanted in zip(
        (yaw, pitch, eyes, sigma[:, 0].log()), (*outputs[:2], expected, outputs.log_sigma), strict=True
    ):
        torch.testing.assert_close(given, wanted, atol=1e-3, rtol=0)


def test_model_labels_overrule_the_teacher(labelled, tmp_path, monkeypatch):
    files = np.load(labelled)["files"]
    (tmp_path / "states.csv").write_text(
        f"file,state\n{files[0]},shut\n{files[1]},hidden\n{files[2]},unsure\n"
    )
    monkeypatch.setattr(real_bands, "STATES_FILE", tmp_path / "states.csv")
    bands = real_bands.read_labelled(labelled, None).bands
    assert bands.gaze_weight[:4].tolist() == [0, 0, 0, 1]
    assert bands.most_openness[:4, 0].tolist() == [0, 1, 1, 1]
    assert (bands.least_openness[:4, 0] > 0).tolist() == [False, False, False, True]
    assert bands.visible[1:3].max() == 0  # the teachers do not call the unsure one shut, so it cannot be read
    monkeypatch.setattr(real_bands, "MAYBE_SHUT", 0.3)  # now they do not settle it, and it teaches nothing
    assert real_bands.read_labelled(labelled, None).bands.visible_weight[2].max() == 0


def test_a_mirrored_face_keeps_its_keypoints_in_order(labelled):
    targets = face_crops.FaceCrops.read(labelled, labelled).batch(40, np.random.default_rng(0)).keypoints
    for left, right in ((0, 16), (17, 26), (36, 45), (48, 54), (68, 69)):
        assert (targets[:, left, 0] < targets[:, right, 0]).all()


def test_a_dropped_jaw_opens_the_mouth_and_a_smile_does_not(labelled):
    faces = np.load(labelled)
    image, shut = faces["face_image"][0], faces["face_keypoints"][0]
    _, dropped = yawning(image, shut, 0.3, np.random.default_rng(0))
    eyes = np.linalg.norm(shut[69] - shut[68])
    smiling = shut.copy()
    smiling[[60, 64], 0] = shut[62, 0] + np.array([-0.5, 0.5]) * eyes
    smiling[66] = shut[62] + (0, 0.2 * eyes, 0)
    assert jaw_drop(shut) < 0.1 and jaw_drop(smiling) < 0.05
    # The upper lip rises by a tenth of the fall, and a full yawn is 0.6 eye distances.
    assert jaw_drop(dropped) - jaw_drop(shut) == pytest.approx(0.33 / 0.6, abs=0.03)


def test_repainted_eyes_read_as_shut_or_hidden(labelled):
    faces, rng, network = (
        np.load(labelled),
        np.random.default_rng(0),
        OnnxRunner(bundled_file("eyes.onnx"), 1),
    )
    band, outlines = faces["image"][0], faces["outlines"][0]

    def state(image):
        network.inputs[:] = cropper_for(network.record.input).prepare(image[None, 16:56, 24:152])
        network.run(1)
        return network.outputs["eyes"][0, :, 2:].mean(axis=0)

    assert state(band) == pytest.approx((1, 1), abs=0.2)
    assert state(with_lids_lowered(band, outlines, 1, rng)) == pytest.approx((0, 1), abs=0.2)
    paint_dark_lenses(band, faces["pupils"][0], faces["image"][1], rng)
    assert state(band)[1] < 0.2


def test_the_teachers_bias_is_found_from_those_who_look_into_the_lens():
    rng = np.random.default_rng(0)
    head = rng.normal(0, (20, 10), (6000, 2))
    truth = np.where(rng.random((6000, 1)) < 0.25, 0, 0.8 * head + rng.normal((0, -6), 14, (6000, 2)))
    taught = truth + (1, -4) + 0.1 * head + rng.normal(0, 2, (6000, 2))
    error = unbiased_gaze(taught, head, np.ones(6000, bool)) - truth
    np.testing.assert_allclose(error.mean(axis=0), 0, atol=0.3)


def test_the_mean_face_is_recovered_from_turned_copies():
    shape = np.random.default_rng(0).normal(size=(70, 3))
    shape[68:] = (-1, 0, 0), (1, 0, 0)
    shape -= shape.mean(axis=0)
    turns = Rotation.from_rotvec(np.random.default_rng(1).normal(0.2, 0.3, (20, 3))).as_matrix()
    mean = facing_mean_shape(3 * shape @ turns.transpose(0, 2, 1) + 5, turns[:, :, 2])
    np.testing.assert_allclose(mean, shape / np.linalg.norm(shape), atol=1e-9)


def test_the_teacher_is_read_with_our_signs(shared):
    teacher = IntelTeacher(shared / "models" / "intel")
    fits = {path.stem: (frame, fit) for path, frame, fit in fitted_portraits(photos_in(PORTRAITS)[:11])}
    assert teacher.gaze(*fits["a_right"], np.zeros(2))[:, 0].min() > 15
    assert teacher.gaze(*fits["a_down"], np.zeros(2))[:, 1].max() < -10
    assert teacher.head(*fits["a_head_right"])[:, 0].min() > 10


def test_the_teachers_of_shut_eyes_see_them(shared):
    landmarker = LandmarkerTeacher(shared / "models/face_landmarker/face_landmarker.task")
    openpilot = OpenpilotTeacher(shared / "models/openpilot/dmonitoring_model.onnx")
    photos = [PORTRAITS / "a_ahead.jpg", PORTRAITS / "a_shut.jpg"]
    awake, asleep = (
        np.append(landmarker.read(frame, fit).blink, openpilot.read(frame, fit)[0])
        for _, frame, fit in fitted_portraits(photos)
    )
    assert awake.max() < 0.3 < asleep.min()


def test_the_teacher_leaves_no_usage_record_and_signals_work_after_it(shared, tmp_path):
    program = (
        "import gc, pathlib, signal, sys; from gazesdk_export.data.teachers import IntelTeacher;"
        "IntelTeacher(pathlib.Path(sys.argv[1])); gc.collect();"
        "signal.signal(signal.SIGINT, lambda *_: print('heard')); signal.raise_signal(signal.SIGINT)"
    )
    # OpenVINO reports nothing where CI is set.
    home = {"HOME": str(tmp_path), "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", program, shared / "models/intel"], env=home)
    assert printed == b"heard\n" and not (tmp_path / "intel").exists()


def fitted_line(checkpoint, fail_at=None):
    torch.manual_seed(0)
    model, calls = torch.nn.Sequential(torch.nn.Linear(4, 8), torch.nn.Linear(8, 1)), []

    def losses(rng):
        inputs = torch.from_numpy(rng.standard_normal((16, 4), np.float32))
        calls.append((model(inputs)[:, 0] - inputs.sum(1)).square().mean())
        return {"error": calls[-1] * (np.nan if len(calls) == fail_at else 1)}

    loop.train(model, losses, loop.Schedule(60, learning_rate=0.3), checkpoint)
    return model.state_dict(), calls


def test_training_learns_and_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "REPORT_STEPS", 20)
    unbroken, errors = fitted_line(tmp_path / "unbroken.pt")
    assert errors[-1] < errors[0] / 20
    with pytest.raises(GazeError, match="not finite at step 29"):
        fitted_line(tmp_path / "broken.pt", fail_at=30)
    resumed, errors = fitted_line(tmp_path / "broken.pt")
    assert len(errors) == 40
    torch.testing.assert_close(resumed, unbroken, atol=0, rtol=0)


def test_training_the_small_networks_writes_engines(labelled, tmp_path, monkeypatch):
    faces, ones = np.load(labelled), np.ones((33, 2), np.float32)
    shard = {name: faces[name] for name in ("image", "gaze", "head", "pupils")}
    np.savez(
        tmp_path / "shard_00000.npz",
        **shard,
        openness=ones,
        visible=ones,
        iris_visible=ones,
        aperture_mm=ones,
    )
    monkeypatch.setattr(small_networks, "SETTLING_BATCHES", 1)
    rounds = (loop.Schedule(2), Recipe()), (loop.Schedule(2, seed=1), Recipe((8, 16, 2, 8), doubt_kept=0))
    bundling.write_eyes(
        *small_networks.train_eyes(tmp_path, labelled, rounds, tmp_path), tmp_path / "eyes.onnx"
    )
    trained = small_networks.train_keypoints(labelled, labelled, loop.Schedule(2), tmp_path)
    bundling.write_keypoints(trained, tmp_path / "keypoints.onnx")
    assert abs(Tracker(tmp_path / "eyes.int8.onnx").infer(portrait("a", "ahead")).primary.gaze.yaw) < 10
    for name, role in (("keypoints", "keypoints"), ("eyes", "gaze")):
        assert_runs_in_core(tmp_path / f"{name}.onnx")
        assert Loader().open(tmp_path / f"{name}.onnx", role).record == Loader().bundled(name, role).record
