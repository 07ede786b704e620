"""Small ONNX files in the layouts of object detectors."""

import numpy as np
import onnx
from onnx import helper, numpy_helper

SIDE = 64  # of the input, which then has 8x8 + 4x4 + 2x2 cells
CELLS = 84


def write_graph(path, nodes, constants, names=None, side=SIDE):
    image = helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, side, side])
    output = helper.make_tensor_value_info("output0", onnx.TensorProto.FLOAT, None)
    stored = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "detector", [image], [output], stored)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    if names:
        helper.set_model_props(model, {"names": str(dict(enumerate(names)))})
    onnx.save(onnx.shape_inference.infer_shapes(model), path)
    return path


def constant_detector(path, output, names=None):
    """Gives `output` whatever it sees."""
    nodes = [
        helper.make_node("ReduceMean", ["images"], ["mean"], keepdims=0),
        helper.make_node("Mul", ["mean", "zero"], ["nothing"]),
        helper.make_node("Add", ["nothing", "rows"], ["output0"]),
    ]
    return write_graph(
        path, nodes, {"zero": np.array(0, np.float32), "rows": np.float32(output)[None]}, names
    )


def colour_detector(path, names, side=640):
    """Really looks: a box of 24 pixels on the reddest spot as class 0, and on the greenest as class 1."""
    filters = np.float32([[1, -0.5, -0.5], [-0.5, 1, -0.5]])[..., None, None]
    y, x = np.indices((side, side), np.float32).reshape(2, -1) + 0.5
    nodes = [
        helper.make_node("Conv", ["images", "filters"], ["purity"]),
        helper.make_node("Reshape", ["purity", "flat"], ["listed"]),
        helper.make_node("Mul", ["listed", "sharpness"], ["sharp"]),
        helper.make_node("Softmax", ["sharp"], ["weights"], axis=2),
        helper.make_node("MatMul", ["weights", "places"], ["boxes"]),
        helper.make_node("ReduceMax", ["listed"], ["scores"], axes=[2]),
        helper.make_node("Concat", ["boxes", "scores", "classes"], ["output0"], axis=2),
    ]
    constants = {
        "filters": filters,
        "flat": np.array([1, 2, -1]),
        "sharpness": np.array(40, np.float32),
        "places": np.column_stack([x - 12, y - 12, x + 12, y + 12]),
        "classes": np.float32([[[0], [1]]]),
    }
    return write_graph(path, nodes, constants, names, side)
