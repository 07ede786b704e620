"""The networks that label real faces: Intel's, Google's and openpilot's, under Apache-2.0 or MIT."""

import math
import sys
import zipfile
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import onnxruntime
from ai_edge_litert.interpreter import Interpreter

from gazesdk import _core
from gazesdk.angles import angles_of
from gazesdk.arrays import Tensor, Transform, Vector
from gazesdk.face.keypoints import FOREHEAD, Landmarks

EYE_CORNERS = ((36, 39), (42, 45))  # the eye on the image's left first
MESH_VERTICES = 468  # Face Landmarker gives the irises after these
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


class _LiteModel:
    """A TFLite file inside a zip, such as a wheel or a task."""

    def __init__(self, archive: Path, name: str) -> None:
        with zipfile.ZipFile(archive) as files:
            self._model = Interpreter(model_content=files.read(name), num_threads=1)
        self._model.allocate_tensors()
        self._input = self._model.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._model.get_output_details()]

    def __call__(self, tensor: Tensor) -> list[Tensor]:
        self._model.set_tensor(self._input, tensor[None])
        self._model.invoke()
        return [self._model.get_tensor(index) for index in self._outputs]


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
        self._model = _LiteModel(mediapipe_wheel, "mediapipe/modules/iris_landmark/iris_landmark.tflite")
        self._cropper = _core.Cropper(self.SIZE, self.SIZE, "rgb", deviation=(255, 255, 255), precise=True)

    def read(self, frame: _core.Frame, fit: Landmarks, eye: int) -> tuple[Vector, float]:
        """The pupil and the gap between the lids, both in frame pixels."""
        crop = _around_eye(fit, eye, self.SPAN, self.SIZE)
        if eye:  # the network knows only the eye on the image's left
            crop = crop @ np.array([[-1, 0, self.SIZE], [0, 1, 0], [0, 0, 1]])
        outputs = self._model(self._cropper.cut(frame, crop).transpose(1, 2, 0))
        contour, iris = (output.reshape(-1, 3) for output in outputs)
        gap = (contour[self.LOWER_LID, 1] - contour[self.UPPER_LID, 1]).mean()
        return (crop @ [*iris[0, :2], 1])[:2], gap * math.hypot(crop[0, 0], crop[1, 0])


class Expression(NamedTuple):
    keypoints: Tensor  # 70x3 frame pixels
    blink: Tensor  # 0 to 1 for each eye, the image's left first


class LandmarkerTeacher:
    """Google's Face Landmarker. Its mesh follows an open mouth far better than Face Mesh does."""

    SIZE, SPAN = 256, 1.5
    BLINKS = 10, 9  # among the blendshapes
    # The vertices that the blendshape network reads: the outlines of the face and of its features.
    # fmt: off
    OUTLINES = (
        0, 1, 4, 5, 6, 7, 8, 10, 13, 14, 17, 21, 33, 37, 39, 40, 46, 52, 53, 54, 55, 58, 61, 63, 65, 66, 67,
        70, 78, 80, 81, 82, 84, 87, 88, 91, 93, 95, 103, 105, 107, 109, 127, 132, 133, 136, 144, 145, 146,
        148, 149, 150, *range(152, 156), *range(157, 164), 168, 172, 173, 176, 178, 181, 185, 191, 195, 197,
        234, 246, 249, 251, 263, 267, 269, 270, 276, *range(282, 286), 288, 291, 293, 295, 296, 297, 300, 308,
        310, 311, 312, 314, 317, 318, 321, 323, 324, 332, 334, 336, 338, 356, 361, 362, 365, 373, 374, 375,
        *range(377, 383), *range(384, 391), 397, 398, 400, 402, 405, 409, 415, 454, 466, *range(468, 478),
    )
    # fmt: on

    def __init__(self, task: Path) -> None:
        self._mesh = _LiteModel(task, "face_landmarks_detector.tflite")
        self._blendshapes = _LiteModel(task, "face_blendshapes.tflite")
        self._cropper = _core.Cropper(self.SIZE, self.SIZE, "rgb", deviation=(255, 255, 255), precise=True)

    def read(self, frame: _core.Frame, fit: Landmarks) -> Expression:
        crop = _core.face_crop(fit.keypoints, self.SIZE, self.SPAN, FOREHEAD)
        vertices = self._mesh(self._cropper.cut(frame, crop).transpose(1, 2, 0))[0].reshape(-1, 3)
        shapes = self._blendshapes(vertices[list(self.OUTLINES), :2])[0].ravel()
        keypoints = _core.mesh_to_keypoints(vertices[:MESH_VERTICES], crop)
        return Expression(keypoints, shapes[list(self.BLINKS)])


class OpenpilotTeacher:
    """comma.ai's driver-monitoring network, which has learnt from real cabins."""

    WIDTH, HEIGHT, FACE_WIDTH, FACE_ROW = 320, 640, 170, 300  # pixels
    SHUT, SUNGLASSES = slice(31, 33), 33

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        self._session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        self._cropper = _core.Cropper(self.WIDTH, self.HEIGHT, "bgr")

    def read(self, frame: _core.Frame, fit: Landmarks) -> tuple[float, float]:
        """The chances that the eyes are shut, and that they are behind sunglasses."""
        around = _core.face_crop(fit.keypoints, self.FACE_WIDTH, 1, 0)
        corner = np.subtract((self.WIDTH / 2, self.FACE_ROW), self.FACE_WIDTH / 2)
        crop = around @ np.array([[1, 0, -corner[0]], [0, 1, -corner[1]], [0, 0, 1]])
        picture = self._cropper.cut(frame, crop).transpose(1, 2, 0).astype(np.uint8, order="C")
        luma, chroma = np.split(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), [self.HEIGHT])
        quarters = [luma[row::2, column::2] for column in (0, 1) for row in (0, 1)]
        planes = np.stack([*quarters, *chroma.reshape(2, self.HEIGHT // 2, -1)])
        answer = self._session.run(None, {"input_img": (planes[None] / np.float32(128) - 1)})[0].ravel()
        return answer[self.SHUT].mean(), answer[self.SUNGLASSES]
