import collections
import os

import cv2
import numpy as np
import onnx
import onnxruntime
import pytest
from ai_edge_litert.interpreter import Interpreter

from bundle.models import MODELS
from bundle.wheel import mediapipe_wheel
from gazesdk.engines.loading import bundled_file


@pytest.fixture(scope="module")
def wheel():
    try:
        return mediapipe_wheel(os.environ.get("GAZESDK_MEDIAPIPE_WHEEL", ""))
    except SystemExit as error:
        pytest.skip(str(error))


# Google's file has a fixed size. The wide detector is checked against the square one in test_pacing.py.
@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"face_detector_wide"}))
def test_installed_model_matches_googles_interpreter(name, wheel, face):
    model = MODELS[name]
    size, mean, deviation = (model.input[key] for key in ("width", "mean", "deviation"))
    picture = np.float32((cv2.resize(face[30:200, 40:210, ::-1], (size, size)) - np.array(mean)) / deviation)
    batch = np.stack([picture, picture[::-1]])
    session = onnxruntime.InferenceSession(str(bundled_file(f"{name}.onnx")))
    ours = session.run(list(model.tensors), {"image": batch.transpose(0, 3, 1, 2)})

    google = Interpreter(model_content=model.read(wheel))
    google.allocate_tensors()
    for row, image in enumerate(batch):
        google.set_tensor(google.get_input_details()[0]["index"], image[None])
        google.invoke()
        theirs = [google.get_tensor(output["index"]) for output in google.get_output_details()]
        theirs[0] = theirs[0][..., model.columns or slice(None)]
        for tensor, expected in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(tensor[row].ravel(), expected.ravel(), atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("name", MODELS)
def test_no_operator_breaks_the_blocked_layout(name):
    model = onnx.load(bundled_file(f"{name}.onnx"))
    onnx.checker.check_model(model, full_check=True)
    operators = collections.Counter(node.op_type for node in model.graph.node)
    assert operators["Conv"] > 30
    assert operators["PRelu"] == operators["Pad"] == 0


def test_another_wheel_is_refused(tmp_path):
    (tmp_path / "other.whl").write_bytes(b"not that wheel")
    with pytest.raises(SystemExit, match="sha256"):
        mediapipe_wheel(str(tmp_path / "other.whl"))
