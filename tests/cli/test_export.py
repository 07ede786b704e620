import subprocess
import sys

import cv2
import pytest
import torch

from gazesdk_export.networks.binned import BinnedGazeNet
from gazesdk_export.networks.mobileone import MobileOne
from pictures import face_picture, scene, write_video


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("export")
    network = BinnedGazeNet(MobileOne("S0", fused=True), 90)
    heads = torch.nn.ModuleDict({"fc_yaw": network.heads[0], "fc_pitch": network.heads[1]})
    torch.save(network.backbone.state_dict() | heads.state_dict(), folder / "model.pt")
    torch.save({"encoder.weight": torch.zeros(2), "head.bias": torch.zeros(2)}, folder / "other.pt")
    (folder / "cut.pt").write_bytes((folder / "model.pt").read_bytes()[:5000])
    cv2.imwrite(str(folder / "empty.png"), scene())
    write_video(folder / "short.avi", [face_picture()] * 3)
    return folder


def test_it_prints_every_assumption_and_a_table(cli, folder, tmp_path):
    flags = "--input-size", "48x64", "--images", folder / "short.avi", "-o", tmp_path / "a.onnx"
    status, output, _ = cli("export", folder / "model.pt", *flags)
    assert status == 0
    for text in (
        "MobileGaze MobileOne-S0, fused",
        "48x64 [given]",
        "4°, 90 bins [preset gaze360, assumed from the bin count]",
        "0 (fc_yaw) [assumed]",
        "not checked",
        "Mean difference",
    ):
        assert text in output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.pt", "does not exist"),
        ("cut.pt", "truncated"),
        ("other.pt", "L2CS-Net (fc_yaw_gaze"),
        ("other.pt", "found 2 tensors under encoder, head"),
        ("model.pt --precision int8", "give --images"),
        ("model.pt --input-size big", "--input-size must be like"),
        ("model.pt --input-size 32 --images empty.png", "no face was found"),
        ("model.pt --input-size 32 --images short.avi --precision int8", "at least 12 faces"),
        ("model.pt -o model.pt", "it is also an input"),
        ("model.pt -o out.bin", "must end in .onnx or .engine"),
    ],
)
def test_bad_input_gives_one_line_and_no_file(cli, folder, monkeypatch, arguments, message):
    monkeypatch.chdir(folder)
    before = set(folder.iterdir())
    status, _, error = cli("export", "-o", "out.onnx", *arguments.split())
    assert (status, error.count("\n")) == (1, 1) and message in error
    assert set(folder.iterdir()) == before


def test_without_torch_it_names_the_cure(folder):
    code = "import sys; sys.modules['torch'] = None; from gazesdk.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "export", folder / "model.pt", "-o", folder / "out.onnx"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (
        1,
        "gazesdk: torch is not installed: pip install 'gazesdk[export]'\n",
    )
