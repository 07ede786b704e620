import json
import os
import sys

import pytest

from gazesdk.device import board, diagnosis


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Writes files into what `doctor` takes for the root folder."""
    monkeypatch.setattr(board, "ROOT", tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


def findings(cli):
    status, out, _ = cli("doctor", "--json")
    return status, {finding["topic"]: finding for finding in json.loads(out)}


def test_a_bare_machine_passes_with_a_cure_for_each_gap(cli, root):
    status, found = findings(cli)
    assert (status, found["Self-test"]["status"], found["Camera"]["status"]) == (0, "ok", "missing")
    assert all(("cure" in finding) == (finding["status"] != "ok") for finding in found.values())
    assert "Cure: plug in a USB camera" in cli("doctor")[1]


@pytest.mark.parametrize(("major", "status", "jetpack"), [(35, "failed", 5), (36, "ok", 6), (39, "ok", 7)])
def test_reads_the_board_and_its_jetpack(root, major, status, jetpack):
    release = f"# R{major} (release), REVISION: 4.3, GCID: 1, BOARD: generic\n"
    root({"proc/device-tree/model": "Orin Nano\0", "etc/nv_tegra_release": release})
    model, found = board.check_board()
    assert model.detail.startswith("Orin Nano, ")
    assert (found.status, found.detail) == (status, f"{jetpack} (L4T {major}.4.3)")


def test_lists_each_camera_once_under_the_name_that_opens_it(root):
    nodes = [(0, "Webcam", 0), (1, "Webcam", 1), (2, "vi-output, imx219 9-0010", 0), (10, "Locked", 0)]
    for number, name, index in nodes:
        folder = f"sys/class/video4linux/video{number}"
        root({f"{folder}/name": f"{name}\n", f"{folder}/index": f"{index}\n"})
    root({"dev/video0": "", "dev/video2": ""})
    webcam, sensor, locked = board.check_cameras()
    assert (webcam.status, webcam.detail) == ("ok", "/dev/video0: Webcam")
    assert ("nvargus-daemon" in sensor.cure, "usermod" in locked.cure) == (True, True)
    root({"tmp/argus_socket": ""})
    assert list(board.check_cameras())[1].detail == "csi://0: vi-output, imx219 9-0010"


def test_no_opencv_fails_with_its_cure(cli, root, monkeypatch):
    root({"etc/nv_tegra_release": "# R36 (release), REVISION: 4.3"})
    monkeypatch.setitem(sys.modules, "cv2", None)
    status, found = findings(cli)
    assert (status, "--system-site-packages" in found["OpenCV"]["cure"]) == (1, True)


def test_a_tracker_that_sees_nothing_fails_the_self_test(cli, monkeypatch):
    monkeypatch.setattr("gazesdk.frames.FrameFormat.upright", lambda _, image: image * 0)
    status, found = findings(cli)
    assert (status, found["Self-test"]["status"]) == (1, "failed")


@pytest.mark.parametrize(("error", "status"), [(0, "ok"), (1, "failed")])
def test_the_gpu_is_compared_with_the_cpu(cli, monkeypatch, tmp_path, error, status):
    pytest.importorskip("onnx")
    from engines.gpu_double import VERSIONS, Machine

    Machine(monkeypatch, VERSIONS[1])
    monkeypatch.setenv("GAZESDK_CACHE", str(tmp_path))
    exact, shifts = diagnosis._angles, iter([0, 0, 0, error])  # the GPU's turn is the last
    monkeypatch.setattr(diagnosis, "_angles", lambda *given: exact(*given) + next(shifts))
    code, found = findings(cli)
    assert (code, found["GPU"]["status"], found["GPU test"]["status"]) == (error, "ok", status)
    assert list(tmp_path.glob("*.engine"))


def test_a_monochrome_csi_sensor_is_given_its_v4l2_address(root, monkeypatch):
    def enumerate_formats(camera, request, asked):
        codes = os.pread(camera.fileno(), 99, 0).split(b",")
        if (index := int.from_bytes(asked[:4], "little")) >= len(codes):
            raise OSError("EINVAL")
        return asked[:44] + codes[index] + asked[48:]  # struct v4l2_fmtdesc

    monkeypatch.setattr(board.fcntl, "ioctl", enumerate_formats)
    for number, codes in enumerate(["Y10 ,GREY", "RG10"]):
        folder = f"sys/class/video4linux/video{number}"
        root({f"{folder}/name": "vi-output, a", f"{folder}/index": "0", f"dev/video{number}": codes})
    mono, colour = board.check_cameras()
    assert (mono.status, mono.detail) == ("ok", "v4l2://0?format=GREY: vi-output, a")
    assert colour.detail.startswith("csi://0")
