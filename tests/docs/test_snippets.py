"""Runs each page's snippets from top to bottom, in a folder that holds the files that they name.

To use a new file in a page, add it to FILES. A command that cannot run here belongs in CANNOT_RUN.
"""

import ast
import csv
import json
import re
import runpy
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import can
import cv2
import numpy as np
import pytest
import torch
import typer

import gazesdk
from detectors import colour_detector
from gazesdk import io
from gazesdk.cli import _app, main
from gazesdk.driver import load_settings
from gazesdk_export.networks.binned import BinnedGazeNet
from gazesdk_export.networks.mobileone import MobileOne
from manual import INTERNAL, PAGES, ROOT, blocks, commands, prose
from pictures import PORTRAITS, noisy, portrait, write_video

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

DATA_SETS = "Gaze360", "MPIIFaceGaze"
CANNOT_RUN = {
    r"^gazesdk (track|monitor|setup|bench) (\d( |$)|\w+://|filesrc )": "needs a camera",
    r"^gazesdk build|\.engine\b|--device cuda|--compare": "needs a GPU",
    r"--ray ": "needs a Ray cluster",
    "|".join(DATA_SETS): "needs a large data set",
    r"ICT-FaceKit|eval heads": "needs ICT-FaceKit, a large download",
}
# Added to a command that starts so, since its stand-in model is untrained and its time is short.
HURRY = {
    "train l2cs": "--steps 2 --batch 4 --mixed off",
    "train mcgaze": "--steps 1 --batch 2 --mixed off",
    "train sectors": "--steps 20",
    "export L2CSNet": "--input-size 32 --faces 12 --no-check --budget 180",
    "bench": "--frames 10",
}
OUTPUTS = "-o", "--out", "--video", "--report", "--out-dir", "--heat-map", "--evidence"


def drive(path, awake=3, asleep=0, rate=10):
    shots = ["ahead"] * awake + ["shut"] * asleep
    write_video(path, [noisy(portrait("a", shot), 1, seed) for seed, shot in enumerate(shots)], rate)


def folder_of(path, name, make):
    (path / name).parent.mkdir(parents=True)
    make(path / name)


def labelled(path, shift=0, people="abc"):
    """Open-eyed portraits, as from a camera that is `shift` degrees from where their labels take it to be."""
    shutil.copytree(PORTRAITS, path)
    rows = ["file,subject,gaze_yaw,gaze_pitch,screen_x,screen_y"]
    for row in csv.DictReader((PORTRAITS / "labels.csv").read_text().splitlines()):
        yaw, pitch = float(row["gaze_yaw"]) + shift, float(row["gaze_pitch"]) - shift
        x, y = -600 * np.tan(np.radians([yaw, pitch]))  # on the screen of calibration.md
        if row["subject"] in people and not re.search("shut|wink|down", row["file"]):
            rows.append(f"{row['file']},{row['subject']},{yaw},{pitch},{0.5 + x / 310},{(y - 8) / 175}")
    (path / "labels.csv").write_text("\n".join(rows))


def viewers(path):
    shutil.copytree(PORTRAITS.with_name("viewers"), path)
    rows = "".join(f"sector_{sector}.jpg,{sector}\n" for sector in range(12))
    (path / "labels.csv").write_text("file,sector\n" + rows * 5)


def openpose(path):
    points = gazesdk.Tracker().infer(portrait("a", "head_left")).primary.keypoints
    face = np.column_stack([points, np.ones(70)]).ravel().tolist()
    path.write_text(json.dumps({"people": [{"face_keypoints_2d": face}]}))


def track_log(path):
    drive(path.with_suffix(".mp4"))
    assert main(["track", str(path.with_suffix(".mp4")), "--out", str(path)]) == 0


def rig(path):
    height, width = portrait("a", "ahead").shape[:2]
    lens = {"width": width, "height": height, "fx": 500, "fy": 500, "cx": width / 2, "cy": height / 2}
    places = [{"rotation": np.eye(3).tolist(), "translation": [x, 0, 0]} for x in (0, 500)]
    path.write_text(json.dumps([{"camera": lens, **place} for place in places]))


def checkpoint(path):
    """MobileGaze's smallest network, which export recognises as it does L2CS-Net's."""
    network = BinnedGazeNet(MobileOne("S0", fused=True), 90)
    heads = torch.nn.ModuleDict({"fc_yaw": network.heads[0], "fc_pitch": network.heads[1]})
    torch.save(network.backbone.state_dict() | heads.state_dict(), path)


class Tiny(torch.nn.Module):
    def __init__(self, *outputs):
        super().__init__()
        self.heads = torch.nn.ModuleList(torch.nn.Linear(3, count) for count in outputs)

    def forward(self, image):
        return tuple(head(image.mean((2, 3))) for head in self.heads)


def binned_onnx(path):
    example = (torch.zeros(1, 3, 448, 448),)
    torch.onnx.export(Tiny(90, 90), example, path, dynamo=False, output_names=["yaw", "pitch"])


def engine(path):
    binned_onnx(path.with_name("plain.onnx"))
    assert main(["import", str(path.with_name("plain.onnx")), "--preset", "l2cs", "-o", str(path)]) == 0


def picture(path, dtype=np.uint8, gain=1):
    cv2.imwrite(str(path), portrait("a", "ahead").astype(dtype) * gain)


def text(content):
    return lambda path: path.write_text(content)


FILES = {
    "drive.mp4": partial(drive, awake=30, asleep=18, rate=15),  # it ends in a microsleep
    "cabin.mp4": partial(drive, awake=12),
    **dict.fromkeys(["0001.mp4", "0002.mp4", "0003.mp4", "dvr.avi"], drive),
    "night.mp4": partial(drive, awake=46, rate=1),
    **dict.fromkeys(["flight.mp4", "room.mp4", "lesson.mp4", "first.mp4", "second.mp4"], drive),
    "trips/": lambda path: folder_of(path, "truck-7/monday.mp4", drive),
    "photo.jpg": picture,
    "photos/": lambda path: folder_of(path, "1.jpg", picture),
    "frames/": lambda path: folder_of(path, "1.png", partial(picture, dtype=np.uint16, gain=4)),
    "cabin.mjpeg": lambda path: path.write_bytes((PORTRAITS / "a_ahead.jpg").read_bytes() * 3),
    "motorway.jsonl": track_log,
    "events.csv": lambda path: path.write_text(blocks("score.md", "csv")[0][1]),
    "speed.csv": text("time,speed\n0,50\n1,80\n"),
    "camera.yaml": text("K: [600, 0, 320, 0, 600, 240, 0, 0, 1]\nD: [-0.2, 0.05, 0, 0]\n"),
    "anna/": partial(labelled, people="a"),
    "faces/": labelled,
    "my_camera/": partial(labelled, shift=6),
    "viewers/": viewers,
    "frame_keypoints.json": openpose,
    "rig.json": rig,
    "yolox_nano.onnx": lambda path: colour_detector(path, ["cup", "plant"], side=64),
    "L2CSNet_gaze360.pkl": checkpoint,
    "mobilegaze.onnx": binned_onnx,
    "model.pt2": lambda path: torch.export.save(
        torch.export.export(Tiny(2), (torch.zeros(1, 3, 224, 224),)), path
    ),
    "tuned.onnx": engine,
}


def obstacle(words):
    return next((why for pattern, why in CANNOT_RUN.items() if re.search(pattern, " ".join(words))), None)


def all_commands(page):
    return [words for _, script in blocks(page, "sh") for words in commands(script)]


def runs_here(words):
    return (words[0] == "gazesdk" or " ".join(words).startswith("python examples/")) and not obstacle(words)


@pytest.fixture
def vehicle(tmp_path, monkeypatch):
    """Stand-ins for a camera and a CAN adapter, and settings whose MQTT broker is down."""
    open_source, bus = io.open_source, can.Bus
    monkeypatch.setattr(
        io, "open_source", lambda name, **how: open_source("drive.mp4" if name == 0 else name, **how)
    )
    monkeypatch.setattr(can, "Bus", lambda channel, _, **options: bus(channel, "virtual", **options))
    with socket.socket() as broker:
        broker.bind(("127.0.0.1", 0))
        (tmp_path / "cab.toml").write_text(f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.getsockname()[1]}\n")
        yield


def run_command(words, monkeypatch):
    if words[0] == "python":
        monkeypatch.setattr(sys, "argv", words[1:])
        runpy.run_path(str(ROOT / words[1]), run_name="__main__")
        return
    line, arguments = " ".join(words[1:]), []
    for word in words[1:]:
        arguments += sorted(map(str, Path().glob(word))) if "*" in word else [word]
    arguments += " ".join(added for start, added in HURRY.items() if line.startswith(start)).split()
    assert main(arguments) == 0, line
    written = [name for flag, name in pairwise(words) if flag in OUTPUTS and name != "-"]
    assert [name for name in written if not Path(name).exists()] == [], line


def run_python(code, names):
    """Every statement must run: a loop over nothing would hide a mistake in its body."""
    reached = set()

    def trace(frame, event, _):
        if frame.f_code.co_filename != "<snippet>":
            return None
        reached.add(frame.f_lineno)
        return trace

    with ExitStack() as stack:
        stack.callback(sys.settrace, sys.gettrace())
        sys.settrace(trace)
        exec(compile(code, "<snippet>", "exec"), names)
    statements = {node.lineno for node in ast.walk(ast.parse(code)) if isinstance(node, ast.stmt)}
    assert statements <= reached, code


PYTHON = [(page, code) for page in PAGES for _, code in blocks(page, "python")]
RUNNABLE = sorted(
    {page for page, code in PYTHON if not obstacle([code])}
    | {page for page in PAGES if any(map(runs_here, all_commands(page)))}
)


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_page_runs(page, vehicle, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GAZESDK_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)
    named = "".join(code for _, code in blocks(page)).replace("open_source(0)", "drive.mp4")
    for name, make in FILES.items():
        if name in named:
            make(tmp_path / name)
    names = {}
    for language, code in blocks(page, "python", "sh"):
        if language == "python" and not obstacle([code]):
            run_python(code, names)
        elif language == "sh":
            for words in filter(runs_here, commands(code)):
                run_command(words, monkeypatch)


@pytest.mark.parametrize(
    "words",
    [words for page in PAGES for words in all_commands(page) if words[0] == "gazesdk" and obstacle(words)],
    ids=" ".join,
)
def test_a_command_that_cannot_run_here_is_valid(words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for data_set in DATA_SETS:
        Path(data_set).mkdir()
    command, arguments = typer.main.get_command(_app(words[1])), words[1:]
    while hasattr(command, "commands"):
        command = command.commands[arguments.pop(0)]
    assert command.make_context("gazesdk", arguments).args == []
    pytest.skip(f"parsed only: it {obstacle(words)}")


@pytest.mark.parametrize("code", [pytest.param(code, id=page) for page, code in PYTHON if obstacle([code])])
def test_python_that_cannot_run_here_imports_what_exists(code):
    imports = [node for node in ast.parse(code).body if isinstance(node, ast.Import | ast.ImportFrom)]
    exec(compile(ast.Module(imports, []), "<snippet>", "exec"), {})
    pytest.skip(f"imported only: it {obstacle([code])}")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)])
def test_the_other_blocks_are_well_formed(page, tmp_path):
    for language, code in blocks(page):
        assert language in ("python", "sh", "toml", "json", "csv", "text", "")
        if language == "sh":
            subprocess.run(["bash", "-n"], input=code, text=True, check=True)
        elif language == "toml":
            (tmp_path / "cab.toml").write_text(code, "utf-8")
            load_settings(tmp_path / "cab.toml")
        elif language == "json":
            assert json.loads(code)["version"] == 1
        elif language == "csv":
            assert len({len(row) for row in csv.reader(code.splitlines())}) == 1
    modules = re.findall(r"python -m (gazesdk[\w.]*)", "".join(code for _, code in blocks(page)))
    assert [module for module in modules if not find_spec(module)] == []


def test_every_option_in_the_prose_exists():
    def options(command):
        for inner in getattr(command, "commands", {}).values():
            yield from options(inner)
        for parameter in command.params:
            yield from (*parameter.opts, *parameter.secondary_opts)

    known = {*options(typer.main.get_command(_app(""))), "--help", "--nnodes", "--node-rank", "--master-addr"}
    unknown = {
        (page, option)
        for page in set(PAGES) - INTERNAL
        for option in re.findall(r"`(?:gazesdk [^`]*?)?(--[\w-]+)", prose(PAGES[page]))
        if option not in known
    }
    assert unknown == set()
