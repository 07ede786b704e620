"""What TensorRT's ONNX parser accepts in 8.6, the oldest release supported."""

from collections.abc import Iterator

import numpy as np
import onnx
from onnx import NodeProto, numpy_helper

from gazesdk_export.convert.graph import IR_VERSION, OPSET, WEIGHTED, Graph, attribute, opset_of

# From docs/operators.md of onnx-tensorrt 8.6, less those that are random or not in opset 17.
_OPERATORS = """
    Abs Acos Acosh Add And ArgMax ArgMin Asin Asinh Atan Atanh AveragePool BatchNormalization Cast Ceil Celu
    Clip Concat Constant ConstantOfShape Conv ConvTranspose Cos Cosh CumSum DepthToSpace DequantizeLinear
    Div Dropout Einsum Elu Equal Erf Exp Expand EyeLike Flatten Floor GRU Gather GatherElements GatherND
    Gemm GlobalAveragePool GlobalLpPool GlobalMaxPool Greater GreaterOrEqual GridSample HardSigmoid
    HardSwish Identity If InstanceNormalization IsInf IsNaN LRN LSTM LayerNormalization LeakyRelu Less
    LessOrEqual Log LogSoftmax Loop LpNormalization LpPool MatMul Max MaxPool Mean MeanVarianceNormalization
    Min Mod Mul Neg NonMaxSuppression NonZero Not OneHot Or PRelu Pad Pow QuantizeLinear RNN Range
    Reciprocal ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum ReduceSumSquare Relu Reshape Resize ReverseSequence RoiAlign Round Scan ScatterElements
    ScatterND Selu Shape Shrink Sigmoid Sign Sin Sinh Size Slice Softmax Softplus Softsign SpaceToDepth
    Split Sqrt Squeeze Sub Sum Tan Tanh ThresholdedRelu Tile TopK Transpose Trilu Unsqueeze Where Xor
"""
OPERATORS = frozenset(_OPERATORS.split())
CONSTANT_AXES = {"CumSum": 1, "Slice": 3, "Squeeze": 1, "Unsqueeze": 1}  # the input that must be a constant
RESIZE_GRIDS = (
    b"half_pixel",
    b"pytorch_half_pixel",
    b"tf_half_pixel_for_nn",
    b"asymmetric",
    b"align_corners",
)


def broken_rules(model: onnx.ModelProto) -> list[str]:
    """Empty for a graph that keeps them all."""
    graph = Graph(model)
    for node in graph.nodes:
        if node.op_type == "Constant" and node.attribute[0].name == "value":
            graph.constants[node.output[0]] = numpy_helper.to_array(node.attribute[0].t)
    broken = list(_model_rules(model))
    for node in graph.nodes:
        rules = _quantiser_rules if node.op_type.endswith("uantizeLinear") else _operator_rules
        broken += [f"{node.op_type} '{node.output[0]}' {rule}" for rule in rules(graph, node)]
    return broken


def _model_rules(model: onnx.ModelProto) -> Iterator[str]:
    if opset_of(model) > OPSET:
        yield f"opset {opset_of(model)} is newer than {OPSET}"
    if model.ir_version > IR_VERSION:
        yield f"IR version {model.ir_version} is newer than {IR_VERSION}"
    known = {
        "",
        *(value.name for value in model.graph.input),
        *(tensor.name for tensor in model.graph.initializer),
    }
    for node in model.graph.node:
        if not known.issuperset(node.input):
            yield f"{node.op_type} '{node.output[0]}' comes before its inputs"
        known.update(node.output)
    for value in (*model.graph.input, *model.graph.output):
        if value.type.tensor_type.elem_type != onnx.TensorProto.FLOAT:
            yield f"the tensor '{value.name}' is not float32, as the back end's buffers are"


def _operator_rules(graph: Graph, node: NodeProto) -> Iterator[str]:
    if node.op_type not in OPERATORS or node.domain not in ("", "ai.onnx"):
        yield "is not a supported operator"
    axes = node.input[CONSTANT_AXES.get(node.op_type, len(node.input)) :][:1]
    if any(name and name not in graph.constants for name in axes):
        yield "needs constant axes"
    if node.op_type == "MaxPool" and len(node.output) > 1:
        yield "cannot give indices"
    if node.op_type == "Einsum" and b"..." in attribute(node, "equation", b""):
        yield "cannot take an ellipsis"
    if node.op_type == "Resize":
        grid = attribute(node, "coordinate_transformation_mode", RESIZE_GRIDS[0])
        if attribute(node, "mode", b"nearest") not in (b"nearest", b"linear") or grid not in RESIZE_GRIDS:
            yield "has an unsupported mode"


def _quantiser_rules(graph: Graph, node: NodeProto) -> Iterator[str]:
    if len(node.input) < 3 or any(name not in graph.constants for name in node.input[1:]):
        yield "needs a constant scale and zero point"
        return
    scale, zero = (graph.constants[name] for name in node.input[1:])
    if zero.dtype != np.int8:
        yield f"must be int8, not {zero.dtype}"
    if zero.any() or zero.size != scale.size:
        yield "needs a zero point of 0 for each scale"
    if scale.dtype != np.float32 or not (np.isfinite(scale) & (scale > 0)).all():
        yield "needs positive float32 scales"
    consumer = graph.sole_consumer(node.output[0])
    if node.op_type == "QuantizeLinear":
        weights = graph.constants.get(node.input[0])
        if consumer is None or consumer.op_type != "DequantizeLinear":
            yield "must feed one DequantizeLinear"
        if scale.size > 1 and (weights is None or weights.shape[attribute(node, "axis", 1)] != scale.size):
            yield "may have several scales only for weights, one a filter"
        return
    if node.input[0] in graph.constants:
        yield "needs float weights and a QuantizeLinear before it"
    if consumer is None:
        yield "must feed one node"
    elif consumer.op_type in WEIGHTED and node.output[0] in consumer.input[2:]:
        yield "is a bias, which must stay float"
    elif consumer.op_type == "Conv" and scale.size > 1 and attribute(node, "axis", 1) != 0:
        yield "must scale a convolution's output channels"
