"""The Apache-2.0 networks that label real faces: Intel's gaze and head pose, and Google's iris."""

import math
import sys
import zipfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from gazesdk import _core
from gazesdk.angles import angles_of
from gazesdk.arrays import Tensor, Transform, Vector
from gazesdk.face.keypoints import Landmarks

EYE_CORNERS = ((36, 39), (42, 45))  # the eye on the image's left first
MIRROR = np.array([-1.0, 1.0])  # yaw, pitch


@cache
def _openvino() -> Any:
    """Never freed: that would unload the stack that it gives to signals, and the next signal would crash."""
    # Importing it reports usage to its maker, unless this module is missing.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino

    return openvino.Core()


def intel_network(path: Path, exact: bool = True) -> Any:
    """Unless `exact`, OpenVINO picks the precision, which is bfloat16 where the CPU has it."""
    precision = {"INFERENCE_PRECISION_HINT": "f32"} if exact else {}
    return _openvino().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1, **precision})


def _mirrored(tensor: Tensor) -> Tensor:
    return np.ascontiguousarray(tensor[..., ::-1])


def _around_eye(fit: Landmarks, eye: int, span: float, size: int) -> Transform:
    first, second = fit.keypoints[list(EYE_CORNERS[eye]), :2]
    x, y = (first + second) / 2
    return _core.turned_crop(x, y, span * math.dist(first, second) / size, fit.pose.eye_slope, size, size)


class IntelTeacher:
    """Each answer has two rows of yaw and pitch in the levelled face: from the image and from its mirror."""

    SIZE = 60
    EYE_SPAN = 1.8
    HEAD_SPAN, HEAD_LIFT = 1.15, 0.35  # like the box of Intel's own detector

    def __init__(self, folder: Path) -> None:
        self._gaze = intel_network(folder / "gaze-estimation-adas-0002.xml")
        self._head = intel_network(folder / "head-pose-estimation-adas-0001.xml")
        self._cropper = _core.Cropper(self.SIZE, self.SIZE, "bgr", precise=True)

    def head(self, frame: _core.Frame, fit: Landmarks) -> Vector:
        crop = _core.face_crop(fit.keypoints, self.SIZE, self.HEAD_SPAN, self.HEAD_LIFT)
        face = self._cropper.cut(frame, crop)[None]
        answers = (self._head(tensor) for tensor in (face, _mirrored(face)))
        plain, mirrored = ([answer["angle_y_fc"].item(), -answer["angle_p_fc"].item()] for answer in answers)
        return np.array([plain, mirrored * MIRROR])

    def gaze(self, frame: _core.Frame, fit: Landmarks, head: Vector) -> Vector:
        left, right = (
            self._cropper.cut(frame, _around_eye(fit, eye, self.EYE_SPAN, self.SIZE))[None] for eye in (0, 1)
        )
        mirrored = self._angles(_mirrored(right), _mirrored(left), head * MIRROR)
        return np.array([self._angles(left, right, head), mirrored * MIRROR])

    def _angles(self, left: Tensor, right: Tensor, head: Vector) -> Vector:
        pose = np.array([[head[0], -head[1], 0]], np.float32)
        x, y, z = self._gaze({"left_eye_image": left, "right_eye_image": right, "head_pose_angles": pose})[0][
            0
        ]
        return np.array(angles_of(x, y, -z))


class IrisTeacher:
    SIZE = 64
    SPAN = 2.3
    LOWER_LID, UPPER_LID = slice(3, 6), slice(11, 14)  # the middle of each, among the contour's points

    def __init__(self, mediapipe_wheel: Path) -> None:
        with zipfile.ZipFile(mediapipe_wheel) as wheel:
            content = wheel.read("mediapipe/modules/iris_landmark/iris_landmark.tflite")
        self._model = Interpreter(model_content=content, num_threads=1)
        self._model.allocate_tensors()
        self._input = self._model.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._model.get_output_details()]
        self._cropper = _core.Cropper(self.SIZE, self.SIZE, "rgb", deviation=(255, 255, 255), precise=True)

    def read(self, frame: _core.Frame, fit: Landmarks, eye: int) -> tuple[Vector, float]:
        """The pupil and the gap between the lids, both in frame pixels."""
        crop = _around_eye(fit, eye, self.SPAN, self.SIZE)
        if eye:  # the network knows only the eye on the image's left
            crop = crop @ np.array([[-1, 0, self.SIZE], [0, 1, 0], [0, 0, 1]])
        self._model.set_tensor(self._input, self._cropper.cut(frame, crop)[None].transpose(0, 2, 3, 1))
        self._model.invoke()
        contour, iris = (self._model.get_tensor(index).reshape(-1, 3) for index in self._outputs)
        gap = (contour[self.LOWER_LID, 1] - contour[self.UPPER_LID, 1]).mean()
        return (crop @ [*iris[0, :2], 1])[:2], gap * math.hypot(crop[0, 0], crop[1, 0])
