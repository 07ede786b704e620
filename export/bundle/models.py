"""Which of Google's models we convert, and the engine record of each."""

import json
import zipfile
from dataclasses import dataclass
from typing import Any

import onnx

from bundle.tflite_graph import read_graph
from bundle.to_onnx import convert


@dataclass(frozen=True)
class Model:
    path: str
    role: str
    input: dict[str, Any]
    output: dict[str, Any]
    tensors: dict[str, tuple[int, ...]]
    columns: tuple[int, ...] = ()  # of the first tensor, where not all are kept

    def read(self, wheel: zipfile.ZipFile) -> bytes:
        return wheel.read(f"mediapipe/modules/{self.path}.tflite")


def _square(region: dict[str, Any], size: int, mean: float, deviation: float) -> dict[str, Any]:
    # Without the exposure, these networks miss dark faces in dim frames.
    scaling = {"mean": [mean] * 3, "deviation": [deviation] * 3}
    return {"region": region, "width": size, "height": size, "color": "rgb", "auto_exposure": True, **scaling}


def _detector(path: str, size: int, grids: list[tuple[int, int]], height: int | None = None) -> Model:
    """`grids` lists cells per side and anchors per cell, as in MediaPipe's graph for the model.

    A detector is all convolutions, so it can be cut down to `height` rows, and runs that much faster.
    """
    height = height or size
    anchors = sum(cells * cells * per_cell for cells, per_cell in grids) * height // size
    return Model(
        f"face_detection/{path}",
        "detector",
        _square({"kind": "frame"}, size, 127.5, 127.5) | {"fill": 0, "height": height},
        {"kind": "anchors", "grids": grids, "rows_per_column": height / size},
        {"offsets": (anchors, 16), "logits": (anchors,)},
    )


MODELS = {
    "face_detector_near": _detector("face_detection_short_range", 128, [(16, 2), (8, 6)]),
    "face_detector_far": _detector("face_detection_full_range_sparse", 192, [(48, 1)]),
    "face_detector_wide": _detector("face_detection_full_range_sparse", 192, [(48, 1)], height=128),
    "face_mesh": Model(
        "face_landmark/face_landmark",
        "keypoints",
        _square({"kind": "level_face", "span": 1.5}, 192, 0, 255),
        {"kind": "mesh"},
        {"vertices": (468, 3), "presence": (1,)},
    ),
    # The wrist and the middle knuckle take the places of a face's eyes, so one decoder serves both.
    "palm_detector": Model(
        "palm_detection/palm_detection_lite",
        "detector",
        _square({"kind": "frame"}, 192, 0, 255) | {"fill": 0},
        {"kind": "anchors", "grids": [(24, 2), (12, 6)]},
        {"offsets": (2016, 16), "logits": (2016,)},
        columns=(*range(6), *range(8, 18)),
    ),
    "hand": Model(
        "hand_landmark/hand_landmark_lite",
        "keypoints",
        _square({"kind": "frame"}, 224, 0, 255) | {"fill": 0},
        {"kind": "hand"},
        {"points": (21, 3), "presence": (1,), "handedness": (1,), "world_points": (21, 3)},
    ),
}


def converted(model: Model, wheel: zipfile.ZipFile) -> onnx.ModelProto:
    engine = convert(
        read_graph(model.read(wheel)).with_height(model.input["height"]), model.tensors, model.columns
    )
    record = {
        "version": 1,
        "role": model.role,
        "input": model.input,
        "output": model.output,
        "weights": {"origin": f"Google MediaPipe 0.10.21, {model.path}.tflite", "licence": "Apache-2.0"},
    }
    onnx.helper.set_model_props(engine, {"gazesdk": json.dumps(record)})
    return engine
