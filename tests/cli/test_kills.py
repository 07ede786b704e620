"""Every command is killed in mid-run: nothing earlier is lost, and no half-written file passes for whole."""

import json
import re
import stat
from pathlib import Path
from signal import SIGHUP, SIGINT, SIGKILL, SIGTERM

import cv2
import pytest

import gazesdk
from gazesdk.engines.loading import bundled_file
from gazesdk.io import open_source
from pictures import face_picture, portrait, write_video
from signalled import plug_in_gpu, run_signalled

pytestmark = pytest.mark.parametrize(
    "signal", [SIGKILL, SIGTERM, SIGINT, SIGHUP], ids=lambda signal: signal.name
)

EARLIER = b"earlier work\n"
INFER, SYNC = "gazesdk.Tracker.infer", "os.fsync"  # at the second, a file is written but not yet in place
STOP_FRAME = 12


@pytest.fixture(autouse=True)
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.avi", [face_picture()] * 30)
    (tmp_path / "out").mkdir()
    return Path("out")


def stop_over_earlier_files(command, signal, *when, **options):
    """Each out/NAME in the command exists beforehand. Gives the files that were kept beside them."""
    earlier = {Path(name) for name in re.findall(r"out/\S+", command)}
    for path in earlier:
        path.write_bytes(EARLIER)
    status, printed = run_signalled(command.partition("#")[0].split(), signal, *when, **options)
    assert status == (-SIGKILL if signal == SIGKILL else 130), printed
    assert "Traceback" not in printed and "Wrote" not in printed
    assert {path.read_bytes() for path in earlier} == {EARLIER}
    others = sorted(set(Path("out").iterdir()) - earlier)
    for path in others:
        assert re.match(r"\.\w+\.partial-" if signal == SIGKILL else r"\w+\.stopped-", path.name)
        assert signal == SIGKILL or path.name in printed
    return [] if signal == SIGKILL else others


def frames_in(path):
    if path.suffix in (".jsonl", ".csv"):
        assert path.read_text().endswith("\n")
        return len(path.read_text().splitlines()) - (path.suffix == ".csv")
    with open_source(path) as frames:
        return len(list(frames))


@pytest.mark.parametrize(("log", "video"), [("jsonl", "mp4"), ("csv", "avi")])
def test_track(signal, log, video):
    command = f"track clip.avi --out out/faces.{log} --video out/drawn.{video}"
    kept = stop_over_earlier_files(command, signal, INFER, STOP_FRAME)
    assert list(map(frames_in, kept)) == ([] if signal == SIGKILL else [STOP_FRAME] * 2)


def test_track_finishes_the_files_that_it_is_closing(signal, out):
    (log := out / "faces.jsonl").write_bytes(EARLIER)
    log.chmod(0o600)
    status, _ = run_signalled(["track", Path("clip.avi"), "--out", log], signal, SYNC)
    assert (status, frames_in(log)) == ((-SIGKILL, 1) if signal == SIGKILL else (0, 30))
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


def test_track_leaves_a_folder_of_whole_pictures(signal, out):
    Path("photos").mkdir()
    for name in "abc":
        cv2.imwrite(f"photos/{name}.png", face_picture())
    status, _ = run_signalled(["track", "photos", "--annotated", out], signal, SYNC, 2)
    assert (status, frames_in(out)) == ((-SIGKILL, 1) if signal == SIGKILL else (130, 2))


def test_monitor(signal):
    write_video(Path("asleep.avi"), [portrait("a", "ahead")] * 5 + [portrait("a", "shut")] * 25, rate=5)
    Path("events.jsonl").write_bytes(EARLIER)
    command = "monitor asleep.avi --events events.jsonl --report out/trip.html --video out/drawn.mp4"
    kept = stop_over_earlier_files(command, signal, INFER, 16)
    earlier, *lines = Path("events.jsonl").read_bytes().splitlines(keepends=True)
    events = [(event["event"], event["kind"]) for event in map(json.loads, lines)]
    assert (earlier, events[0]) == (EARLIER, ("start", "microsleep"))
    if signal != SIGKILL:
        video, report = kept
        assert (frames_in(video), events[-1]) == (16, ("end", "microsleep"))
        assert "eyes shut for 1 s" in report.read_text("utf-8")


def test_demo(signal):
    kept = stop_over_earlier_files(
        "demo --out out # out/drive.mp4 out/report.html", signal, INFER, STOP_FRAME
    )
    assert len(kept) == (0 if signal == SIGKILL else 2)


def test_calibrate(signal):
    gaze = gazesdk.Tracker().infer(face_picture()).primary.gaze
    cv2.imwrite("a.png", face_picture())
    Path("labels.csv").write_text(f"file,gaze_yaw,gaze_pitch\na.png,{gaze.yaw},{gaze.pitch}")
    assert stop_over_earlier_files("calibrate . --out out/ann.json", signal, SYNC) == []


def test_import(signal):
    Path("eyes.onnx").symlink_to(bundled_file("eyes.onnx"))
    assert stop_over_earlier_files("import eyes.onnx --out out/engine.onnx", signal, SYNC) == []


def test_export(signal):
    import torch

    from gazesdk_export.networks.binned import BinnedGazeNet
    from gazesdk_export.networks.mobileone import MobileOne

    network = BinnedGazeNet(MobileOne("S0", fused=True), 90)
    heads = torch.nn.ModuleDict({"fc_yaw": network.heads[0], "fc_pitch": network.heads[1]})
    torch.save(network.backbone.state_dict() | heads.state_dict(), "model.pt")
    assert stop_over_earlier_files("export model.pt --input-size 32 -o out/engine.onnx", signal, SYNC) == []


def test_build(signal):
    Path("eyes.onnx").symlink_to(bundled_file("eyes.onnx"))
    command = "build eyes.onnx --out out/eyes.engine"
    assert stop_over_earlier_files(command, signal, SYNC, prepare=plug_in_gpu) == []


def test_bench_prints_no_figures(signal):
    status, printed = run_signalled(["bench", "clip.avi", "--json"], signal, INFER, STOP_FRAME)
    assert (status, printed.strip()) == (130 if signal == SIGINT else -signal, "")
