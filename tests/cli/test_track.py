import csv
import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

import gazesdk
from gazesdk.io import Frame, open_source
from gazesdk.io.logs import open_log
from gazesdk.io.pictures import open_video
from pictures import scene, write_video


@pytest.fixture
def video(tmp_path):
    frames = [scene((200 + 3 * n, 180, 260)) for n in range(36)] + [scene()] * 4
    return write_video(tmp_path / "clip.avi", frames)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_writes_a_line_per_frame_as_python_gives_it(cli, video, tmp_path):
    status, out, err = cli("track", video, "--out", tmp_path / "faces.jsonl")
    tracker = gazesdk.Tracker()
    with open_source(video) as frames:
        expected = [{"frame": f.number} | tracker.infer(f.image, f.timestamp).to_dict() for f in frames]
    assert (status, out, lines(tmp_path / "faces.jsonl")) == (0, "", expected)
    assert "40 frames" in err
    assert "Frames with a face: 36. Faces followed: 1." in err


def test_csv_holds_the_same_figures(cli, video, tmp_path):
    cli("track", video, "--out", tmp_path / "faces.CSV")
    status, out, err = cli("track", video, "--out", "-", "--quiet")
    rows = list(csv.DictReader((tmp_path / "faces.CSV").read_text().splitlines()))
    face = json.loads(out.splitlines()[7])["faces"][0]
    assert (status, err, len(rows), rows[-1]["id"], rows[7]["timestamp"]) == (0, "", 40, "", "0.28")
    cells = [
        float(rows[7][name])
        for name in ("gaze_yaw", "head_roll", "y1", "vector_z", "eyes_left", "viewing_yaw")
    ]
    assert cells == [
        face["gaze"]["yaw"],
        face["head"]["roll"],
        face["box"][3],
        face["gaze"]["vector"][2],
        face["eyes"]["left"],
        face["viewing"]["yaw"],
    ]


def test_a_folder_is_tracked_picture_by_picture(cli, tmp_path, face):
    for name in ("=1+1.png", "b.png"):
        cv2.imwrite(str(tmp_path / name), face)
    assert cli("track", tmp_path, "--out", tmp_path / "faces.csv", "--annotated", tmp_path / "drawn")[0] == 0
    first, second = csv.DictReader((tmp_path / "faces.csv").read_text().splitlines())
    assert (first["file"], second["file"]) == ("./=1+1.png", "b.png")  # no formula for a spreadsheet to run
    assert first["gaze_yaw"] == second["gaze_yaw"]
    assert first["id"] != second["id"]
    assert cv2.absdiff(cv2.imread(str(tmp_path / "drawn" / "b.png")), face).any()


@pytest.mark.parametrize("suffix", [".mp4", ".avi"])
def test_writes_an_annotated_video(cli, video, tmp_path, suffix):
    assert cli("track", video, "--annotated", tmp_path / f"drawn{suffix}")[0] == 0
    with open_source(tmp_path / f"drawn{suffix}") as drawn, open_source(video) as plain:
        changes = [cv2.absdiff(a.image, b.image).max() for a, b in zip(drawn, plain, strict=True)]
    assert min(changes[:36]) > 100 > max(changes[37:])


def test_an_annotated_video_keeps_real_time(tmp_path):
    with open_video(tmp_path / "uneven.avi", 10) as write:
        for number, seconds in enumerate([7.0, 7.1, 7.5, 7.51, 7.6]):
            picture = np.full((32, 32, 3), 50 * number, np.uint8)
            write(Frame(picture, seconds, number), picture)
    with open_source(tmp_path / "uneven.avi") as frames:
        assert [round(frame.image.mean() / 50) for frame in frames] == [0, 1, 1, 1, 1, 2, 4]


def test_an_image_is_answered_in_words(cli, tmp_path, face):
    cv2.imwrite(str(tmp_path / "face.png"), face)
    assert "Face 0: gaze yaw" in cli("track", tmp_path / "face.png")[2]
    assert [path.name for path in tmp_path.iterdir()] == ["face.png"]


def test_a_broken_video_keeps_its_lines(cli, video, tmp_path):
    video.write_bytes(video.read_bytes()[: video.stat().st_size // 2])
    status, _, err = cli("track", video, "--out", tmp_path / "faces.jsonl")
    kept = lines(tmp_path / "faces.jsonl")
    assert status == 1
    assert len(kept) > 10
    assert f"breaks off after frame {kept[-1]['frame']}" in err.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.mp4 --out old.jsonl", "does not exist"),
        ("old.jsonl", "not a video"),
        ("clip.avi --annotated clip.avi", "also an input"),
        ("clip.avi --annotated link.avi", "also an input"),
        ("clip.avi --out old.jsonl --annotated old.jsonl", "another output"),
        ("clip.avi --out old.jsonl --annotated out.gif", ".mp4"),
        ("clip.avi --out out.txt", ".jsonl or .csv"),
        ("clip.avi --out nowhere/out.csv", "No such file"),
        ("clip.avi --out old.jsonl --engine old.onnx", "does not exist"),
        ("clip.avi --max-faces 0", "max_faces"),
        ("clip.avi --max-faces some", "--max-faces"),
        ("clip.avi --fast", "--fast"),
        (". --annotated .", "also an input"),
    ],
)
def test_bad_input_gets_one_line_and_loses_nothing(cli, video, tmp_path, monkeypatch, face, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "old.jsonl").write_text("earlier work")
    (tmp_path / "link.avi").symlink_to(video)
    cv2.imwrite("face.png", face)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, err = cli("track", *arguments.split())
    assert status != 0
    assert cause in err.splitlines()[-1]
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_the_real_command_prints_only_the_cause(tmp_path):
    (tmp_path / "clip.mp4").write_text("not a video")
    run = subprocess.run(
        [sys.executable, "-m", "gazesdk", "track", "clip.mp4"], cwd=tmp_path, capture_output=True, text=True
    )
    assert (run.returncode, run.stderr) == (1, "gazesdk: clip.mp4 is damaged or is not a video\n")


def test_a_failing_device_leaves_the_earlier_log(cli, video, tmp_path, monkeypatch):
    def infer(_, image, timestamp, objects):
        if timestamp > 0.1:
            raise gazesdk.EngineError("the GPU is lost")
        return gazesdk.Result((), None, timestamp, 0, (9, 9))

    monkeypatch.setattr(gazesdk.Tracker, "infer", infer)
    (out := tmp_path / "faces.jsonl").write_text("earlier work")
    status, _, err = cli("track", video, "--out", out)
    [kept] = tmp_path.glob("faces.stopped-*.jsonl")
    assert (status, out.read_text(), len(lines(kept))) == (1, "earlier work", 3)
    assert err.strip() == f"gazesdk: the GPU is lost; what was done is in {kept}"


@pytest.mark.parametrize("command", ["track", "monitor"])
def test_a_turned_and_mirrored_camera_is_drawn_upright(cli, tmp_path, command):
    upright = scene((200, 180, 260))
    drawn = []
    for name, image, options in [
        ("plain", upright, []),
        ("mounted", np.rot90(upright[:, ::-1]).copy(), ["--rotate", 90, "--mirror"]),
    ]:
        source, video = write_video(tmp_path / f"{name}.avi", [image] * 3), tmp_path / f"{name}-drawn.avi"
        assert cli(command, source, "--video", video, *options)[0] == 0
        with open_source(video) as frames:
            drawn.append(next(iter(frames)).image)
    assert cv2.absdiff(*drawn).mean() < 3 < cv2.absdiff(drawn[0][:, ::-1].copy(), drawn[1]).mean()


def test_a_closed_pipe_costs_no_other_output(video, tmp_path):
    command = [sys.executable, "-m", "gazesdk", "track", video, "--out", "-", "--video", tmp_path / "a.avi"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.close()
        assert process.stderr.read().strip() == "gazesdk: cannot write standard output: Broken pipe"
    with open_source(tmp_path / "a.avi") as frames:
        assert (process.returncode, len(list(frames))) == (1, 40)


@pytest.mark.parametrize(
    ("size", "log", "drawn", "lost"),
    [("400k", "disk/a.jsonl", "disk/a.avi", "a.avi"), ("16k", "disk/a.jsonl", "a.avi", "a.jsonl")],
)
def test_a_full_disk_costs_one_output_and_names_it(video, tmp_path, size, log, drawn, lost):
    (tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size={size} none disk || exit 77; "$@"; s=$?; cp -r disk/. .; exit $s'
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], cwd=tmp_path).returncode:
        pytest.skip("needs the right to mount a small file system")
    command = [sys.executable, "-m", "gazesdk", "track", video, "--out", log, "--video", drawn]
    run = subprocess.run([*unshare, *command], cwd=tmp_path, capture_output=True, text=True)
    [message], [kept] = run.stderr.strip().splitlines(), {"a.jsonl", "a.avi"} - {lost}
    assert (run.returncode, lost in message, kept in message) == (1, True, False), message
    assert [path.name for path in tmp_path.glob("*a.*")] == [kept]
    assert len(lines(tmp_path / kept) if kept == "a.jsonl" else list(open_source(tmp_path / kept))) == 40


def test_a_video_keeps_the_shape_of_a_picture_of_another(tmp_path):
    with open_video(tmp_path / "a.avi", 10) as write:
        for number, width in enumerate([64, 32]):
            picture = np.full((32, width, 3), 200, np.uint8)
            write(Frame(picture, number / 10, number), picture)
    row = list(open_source(tmp_path / "a.avi"))[1].image[16, :, 0]
    assert np.flatnonzero(row > 100).tolist() == list(range(16, 48))


def test_csv_ends_with_the_newer_columns_and_takes_a_head_with_no_face(tmp_path, face):
    line = gazesdk.Tracker().infer(face).to_dict()
    line["faces"][0] |= {
        "viewing": None,
        "hand": "ear",
        "head": line["faces"][0]["head"] | {"source": "body"},
    }
    with open_log(tmp_path / "a.csv") as write:
        write(Frame(face, None, 0), gazesdk.Result.from_dict(line))
    assert (tmp_path / "a.csv").read_text().endswith(",,,body,ear\n")


def test_a_picture_on_its_side_gets_advice(cli, tmp_path, face):
    cv2.imwrite(str(tmp_path / "face.png"), np.rot90(face))
    assert "--rotate 90" in cli("track", tmp_path / "face.png")[2]
