"""Makes an engine of an ONNX file from elsewhere. It needs no PyTorch."""

import os
from collections.abc import Sequence
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]
from onnx import helper

from gazesdk.arrays import Tensor
from gazesdk.engines.onnx import one_line, open_session
from gazesdk.engines.plan import require_file
from gazesdk.engines.record import METADATA_KEY, decode_record
from gazesdk.errors import EngineError, InputError
from gazesdk_export.convert.description import (
    Description,
    shown_by,
)
from gazesdk_export.convert.foreign import Foreign, convert_foreign
from gazesdk_export.convert.graph import OPSET, Graph, opset_of, with_outputs
from gazesdk_export.convert.pipeline import Original, Settings, make_engine
from gazesdk_export.convert.report import Report
from gazesdk_export.convert.running import Outputs, forward_of

PER_CHANNEL_OPSET = 13  # the first with a scale for each filter
_CHECKPOINT = "a checkpoint: use gazesdk export"
OTHER_FILES = {
    b"PK": _CHECKPOINT,
    b"\x80": _CHECKPOINT,
    b"<?xml": "XML: convert OpenVINO's files to ONNX first",
}
QUANTISED = {"QuantizeLinear", "DequantizeLinear", "QLinearConv", "DynamicQuantizeLinear"}


def import_onnx(
    model: str | os.PathLike[str],
    out: str | os.PathLike[str],
    description: Description | None = None,
    settings: Settings | None = None,
) -> Report:
    """What `gazesdk import` does. An engine that gazesdk wrote needs no description."""
    path, given, settings = Path(model), description or Description(), settings or Settings()
    settings.validate(Path(out), [path])
    source = _load(path)
    size = source.ByteSize()
    try:
        session = open_session(source.SerializeToString())
    except EngineError as error:  # the file is whole, so it needs an operator or a version that is not there
        raise EngineError(
            f"ONNX Runtime cannot run {path}: {one_line(error.__cause__ or error)[:300]}"
        ) from error
    stored = {entry.key: entry.value for entry in source.metadata_props}.get(METADATA_KEY)
    if stored and not given.stated():
        record = decode_record(stored, str(path))
        if record.role != "gaze":
            raise InputError(f"{path} is a {record.role} engine, and only gaze engines can be imported")
        return make_engine(
            Original("Original", size, forward_of(source), "1"), source, record, Path(out), settings
        )

    _order_inputs(source, path)
    assumed = given.over(shown_by(_sides(source.graph.input[0])))
    inputs, outputs = (
        [value.name for value in values] for values in (source.graph.input, source.graph.output)
    )

    def run(tensors: Sequence[Tensor]) -> Outputs:
        if len(tensors) != len(inputs):
            raise InputError(
                f"{path} takes {', '.join(inputs)}, and the description gives it {len(tensors)} inputs: for "
                "eye patches, give --preset mpiigaze-eyes or intel, or --region, --eyes and --head-pose"
            )
        return dict(zip(outputs, session.run(outputs, dict(zip(inputs, tensors, strict=True))), strict=True))

    def graph(_: Sequence[Tensor], names: Sequence[str]) -> onnx.ModelProto:
        return _in_usable_opset(with_outputs(source, names), path, settings)

    foreign = Foreign("Original", path.name, size, run, graph)
    return convert_foreign(foreign, given, assumed, Path(out), settings, fixed=assumed.stated())


def _load(path: Path) -> onnx.ModelProto:
    require_file(path, "model")
    with path.open("rb") as file:
        if other := next(
            (kind for start, kind in OTHER_FILES.items() if file.peek(8).startswith(start)), None
        ):
            raise InputError(f"{path} is not an ONNX model but {other}")
    try:
        model = onnx.load(path, format="protobuf")
        onnx.checker.check_model(model)
    except DecodeError as error:
        raise InputError(f"{path} is truncated or is not an ONNX model: {one_line(error)[:200]}") from error
    except Exception as error:  # the checker's, or that of a missing file of weights
        raise InputError(f"{path} is not a whole and valid ONNX model: {one_line(error)[:200]}") from error
    is_reduced = any(node.op_type in QUANTISED for node in model.graph.node) or any(
        tensor.data_type == onnx.TensorProto.FLOAT16 for tensor in model.graph.initializer
    )
    if is_reduced:
        raise InputError(f"{path} is already INT8 or FP16: import its float original")
    return Graph(model).finish()  # old exporters list the weights among the inputs


def _sides(value: onnx.ValueInfoProto) -> list[int]:
    """0 stands for one that is free."""
    return [dim.dim_value for dim in value.type.tensor_type.shape.dim]


def _order_inputs(model: onnx.ModelProto, path: Path) -> None:
    """Pictures first, one named left before one named right, and then any pose."""
    inputs = model.graph.input
    inputs.sort(key=lambda value: (len(_sides(value)) != 4, "right" in value.name.lower()))
    sides = _sides(inputs[0]) if inputs else []
    is_float = all(value.type.tensor_type.elem_type == onnx.TensorProto.FLOAT for value in inputs)
    if not is_float or len(sides) != 4 or sides[0] > 1 or sides[1] not in (0, 1, 3):
        found = ", ".join(map(helper.printable_value_info, inputs))
        raise InputError(
            f"{path} must take float images, NCHW with a batch that is free or 1, but takes {found}"
        )


def _in_usable_opset(model: onnx.ModelProto, path: Path, settings: Settings) -> onnx.ModelProto:
    opset = opset_of(model)
    if opset >= PER_CHANNEL_OPSET and (opset <= OPSET or settings.target == "cpu"):
        return model
    try:
        return onnx.version_converter.convert_version(model, OPSET)
    except Exception as error:  # the converter raises whatever its C++ does
        raise EngineError(
            f"{path} cannot be taken from opset {opset} to {OPSET}: "
            f"export it with opset_version={OPSET} ({one_line(error)})"
        ) from error
