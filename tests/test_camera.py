import json

import cv2
import numpy as np
import pytest

from gazesdk import Camera, GazeError, Tracker
from pictures import scene

MATRIX = np.array([[600.5, 0, 320.25], [0, 601.5, 239.75], [0, 0, 1]])
DISTORTION = (-0.25, 0.125, 1e-05, -0.002, 0.0)
EXPECTED = Camera(640, 480, 600.5, 601.5, 320.25, 239.75, DISTORTION)
ROS = """image_width: 640
image_height: 480
camera_name: cabin
camera_matrix:
  rows: 3
  cols: 3
  data: [600.5, 0, 320.25, 0, 601.5, 239.75, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.25, 0.125, 1e-05, -0.002, 0]
"""


def loaded(tmp_path, text):
    (tmp_path / "camera.yaml").write_bytes(text.encode())
    return Camera.load(tmp_path / "camera.yaml")


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_reads_what_opencv_writes(tmp_path, suffix):
    storage = cv2.FileStorage(str(tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("camera_matrix", MATRIX)
    storage.write("distortion_coefficients", np.array([DISTORTION]).T)
    storage.release()
    assert Camera.load(tmp_path / f"camera.{suffix}") == EXPECTED


@pytest.mark.parametrize(
    "text", [ROS, "\ufeff" + ROS.replace("\n", "\r\n"), ROS.replace("image_w", "Image_W"), ROS + "---\n"]
)
def test_reads_ros(tmp_path, text):
    assert loaded(tmp_path, text) == EXPECTED


def test_reads_tabs(tmp_path):
    assert loaded(tmp_path, ROS.replace("  ", "\t")) == EXPECTED


def test_reads_a_fisheye(tmp_path):
    assert loaded(tmp_path, ROS.replace("plumb_bob", "equidistant").replace("-0.002, 0]", "-0.002]")).fisheye


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no named fields"),
        (ROS + 'note: "\\U99999999"', "not an OpenCV or ROS"),
        pytest.param(ROS + "#" * 2**20, "over 1 MB", id="large"),
        ("a: [", "not an OpenCV or ROS"),
        (ROS.replace("camera_matrix", "matrix"), "no camera_matrix"),
        (ROS.replace("image_width", "wide"), "no image_width"),
        (ROS.replace("600.5, ", ""), "8 numbers, not 9"),
        (ROS.replace("600.5", "six"), "not a list of numbers"),
        (ROS.replace("600.5", "0"), "fx"),
        (ROS.replace("640", "nan"), "width"),
        (ROS.replace("plumb_bob", "omni"), "distortion_model"),
    ],
)
def test_a_bad_file_names_its_cause(tmp_path, text, cause):
    with pytest.raises(GazeError, match=cause):
        loaded(tmp_path, text)


def test_field_of_view():
    assert Camera.from_field_of_view(1000, 500, 90).fx == pytest.approx(500)


@pytest.mark.parametrize("suffix", ["yml", "xml"])
def test_reads_opencvs_interactive_tool(tmp_path, suffix):
    storage = cv2.FileStorage(str(tmp_path / f"camera.{suffix}"), cv2.FILE_STORAGE_WRITE)
    storage.startWriteStruct("cameraResolution", cv2.FileNode_SEQ | cv2.FileNode_FLOW)
    for side in (640, 480):
        storage.write("", side)
    storage.endWriteStruct()
    storage.write("cameraMatrix", MATRIX)
    storage.write("dist_coeffs", np.array([DISTORTION]))
    storage.release()
    assert Camera.load(tmp_path / f"camera.{suffix}") == EXPECTED


def test_reads_rows_with_no_frame_size_for_frames_that_fit(tmp_path):
    camera = loaded(tmp_path, json.dumps({"mtx": MATRIX.tolist(), "dist": [DISTORTION]}))
    frame = scene((200, 200, 260), size=(640, 480))
    found, expected = (Tracker(camera=each).infer(frame).to_dict() for each in (camera, EXPECTED))
    assert found == expected and found["faces"]
    with pytest.raises(GazeError, match=r"800x600.*add its image_width"):
        Tracker(camera=camera).infer(scene(size=(800, 600)))
    with pytest.raises(GazeError, match="transposed"):
        loaded(tmp_path, json.dumps({"mtx": MATRIX.T.tolist(), "dist": [DISTORTION]}))
