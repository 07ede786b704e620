import gc
import json

import cv2
import numpy as np
import pytest
from skimage import data

import gazesdk
from detectors import CELLS, colour_detector, constant_detector
from engines.gpu_double import VERSIONS, Machine
from gazesdk.scene import ObjectDetector
from pictures import PORTRAITS, face_picture, write_video

FRAME = np.zeros((320, 640, 3), np.uint8)  # ten times the input's width, and half as high


def rows_of(layout):
    """One object of class 1, found twice, from (12, 20) to (28, 28) of the input; and a faint one."""
    if layout == "best":
        return [[12, 20, 28, 28, 0.72, 1], [0, 0, 9, 9, 0.1, 0]]
    rows = np.zeros((3 * CELLS if layout == "rows" else CELLS, 8))
    rows[[18, 19, 40], 4:7] = [0.9, 0, 0.8], [0.7, 0, 0.8], [0.5, 0.2, 0]
    if layout == "yolox":  # cells 18 and 19 are at columns 2 and 3 of row 2, with a stride of 8
        rows[[18, 19], :4] = [0.5, 1, np.log(2), 0], [-0.5, 1, np.log(2), 0]
        return rows
    rows[:, :4] = 60, 60, 4, 4
    rows[[18, 19], :4] = 20, 24, 16, 8
    return np.hstack([rows[:, :4], rows[:, 4:5] * rows[:, 5:]]).T if layout == "columns" else rows


@pytest.mark.parametrize(
    ("layout", "top"), [("yolox", 200), ("yolox_decoded", 200), ("columns", 40), ("rows", 40), ("best", 40)]
)
def test_layouts(tmp_path, layout, top):
    model = constant_detector(tmp_path / "model.onnx", rows_of(layout), ["cat", "kite", "cup"])
    [thing] = ObjectDetector(model).detect(FRAME)
    assert (thing.label, thing.score) == ("kite", pytest.approx(0.72))
    assert thing.box == pytest.approx((120, top, 280, top + 80), abs=0.01)


def test_class_names(tmp_path):
    model = constant_detector(tmp_path / "model.onnx", rows_of("yolox"))
    assert ObjectDetector(model).detect(FRAME)[0].label == "1"
    assert ObjectDetector(model, labels=["a", "b", "c"]).detect(FRAME)[0].label == "b"
    with pytest.raises(gazesdk.InputError, match="the 3 classes"):
        ObjectDetector(model, labels=["a"])


def test_ultralytics_gets_rgb_from_0_to_1_in_the_middle_of_its_input(tmp_path):
    frame = cv2.circle(np.full((360, 1280, 3), 90, np.uint8), (900, 100), 20, (0, 0, 204), -1)
    [thing] = ObjectDetector(colour_detector(tmp_path / "model.onnx", ["red", "green"])).detect(frame)
    assert (thing.label, thing.score) == ("red", pytest.approx(0.8, abs=0.01))
    assert thing.box == pytest.approx((876.5, 76.5, 924.5, 124.5), abs=1)


@pytest.mark.parametrize("shape", [(1000,), (50, 9), (CELLS, 4), (2, CELLS, 8)])
def test_an_unknown_layout_is_named(tmp_path, shape):
    with pytest.raises(gazesdk.EngineError, match=r"unknown detector layout.*YOLOX"):
        ObjectDetector(constant_detector(tmp_path / "model.onnx", np.zeros(shape)))


def test_nan_from_the_model_is_no_object(tmp_path):
    rows = rows_of("columns")
    rows[0, 18] = rows[5, 19] = np.nan
    assert ObjectDetector(constant_detector(tmp_path / "model.onnx", rows)).detect(FRAME) == []


def test_a_detector_runs_on_a_double_of_tensorrt(tmp_path, monkeypatch):
    monkeypatch.setenv("GAZESDK_CACHE", str(tmp_path / "cache"))
    machine = Machine(monkeypatch, VERSIONS[1])
    model = constant_detector(tmp_path / "model.onnx", rows_of("columns"))
    for _ in ("built", "cached"):
        assert ObjectDetector(model, device="cuda").detect(FRAME) == ObjectDetector(model).detect(FRAME) != []
    gc.collect()
    assert not machine.faults and len(list((tmp_path / "cache").iterdir())) == 1


def test_real_yolox(shared):
    detector = ObjectDetector(shared / "models/yolox_nano.onnx")
    assert detector.detect(data.chelsea()[..., ::-1])[0].label == "cat"
    cup = next(thing for thing in detector.detect(data.coffee()[..., ::-1]) if thing.label == "cup")
    assert cup.box == pytest.approx((170, 18, 412, 300), abs=30)


def test_track_writes_and_draws_cones_and_targets(cli, tmp_path):
    head = cv2.resize(cv2.imread(str(PORTRAITS.with_name("viewers") / "sector_0.jpg")), (80, 80))
    frame = np.full((360, 640, 3), 120, np.uint8)
    frame[140:220, 200:280] = head
    cv2.circle(frame, (500, 185), 12, (0, 0, 255), -1)
    cv2.circle(frame, (60, 185), 12, (0, 255, 0), -1)
    video, model = (
        write_video(tmp_path / "in.avi", [frame] * 6),
        colour_detector(tmp_path / "m.onnx", ["ball", "bush"]),
    )
    out, drawn = tmp_path / "out.jsonl", tmp_path / "drawn.avi"
    assert cli("track", video, "--min-face", 32, "--objects", model, "-o", out, "--video", drawn)[0] == 0
    last = json.loads(out.read_text().splitlines()[-1])
    assert {thing["label"] for thing in last["objects"]} == {"ball", "bush"}
    assert [(target["label"], target["dwell"]) for target in last["faces"][0]["targets"]] == [("ball", 0.2)]
    picture = cv2.VideoCapture(str(drawn)).read()[1].astype(int)
    assert np.ptp(picture[195, 400]) > 20 > np.ptp(picture[195, 130])
    for arguments, message in [
        (("--objects", model, "-o", tmp_path / "out.csv"), "write a .jsonl"),
        (("--objects", video), "not an ONNX"),
        (("--objects", tmp_path / "none.onnx"), "none.onnx"),
    ]:
        status, _, error = cli("track", video, *arguments)
        assert status == 1 and message in error and error.count("\n") == 1


@pytest.mark.parametrize(("box", "alerts"), [((40, 22, 48, 36), True), ((2, 50, 10, 62), False)])
def test_the_monitor_sees_a_phone_at_the_face(cli, tmp_path, box, alerts):
    video = write_video(tmp_path / "in.avi", [face_picture()] * 30, rate=10)
    model = constant_detector(tmp_path / "model.onnx", [[*box, 0.9, 0]], ["cell phone"])
    status, printed, _ = cli("monitor", video, "--forward", 0, 0, "--objects", model)
    assert (status, "a phone held at the face" in printed) == (0, alerts)
