"""Traces a PyTorch module into an ONNX graph that carries its engine record."""

import io
import warnings
from collections.abc import Mapping, Sequence

import onnx
import torch

from gazesdk.engines.record import METADATA_KEY, PAST, Record, encode_record
from gazesdk_export.convert.graph import IR_VERSION, OPSET


def to_onnx(module: torch.nn.Module, record: Record) -> onnx.ModelProto:
    """The module must take the record's `input_shapes` and return its `output_shapes`, in their order."""
    inputs = {
        name: torch.zeros(1, *shape)
        for name, shape in zip(("image", PAST), record.input_shapes, strict=False)
    }
    model = traced(module.eval(), inputs, list(record.output_shapes))
    onnx.helper.set_model_props(model, {METADATA_KEY: encode_record(record)})
    return model


def traced(
    module: torch.nn.Module, inputs: Mapping[str, torch.Tensor], outputs: Sequence[str]
) -> onnx.ModelProto:
    content, examples = io.BytesIO(), tuple(inputs.values())
    with warnings.catch_warnings():
        # The tracing exporter is deprecated, but the newer one writes nothing below opset 18.
        warnings.simplefilter("ignore")
        if any(isinstance(part, torch.jit.ScriptModule) for part in module.modules()):
            module = torch.jit.trace(module, examples)  # type: ignore[no-untyped-call]  # the exporter cannot
        torch.onnx.export(
            module,
            examples,
            content,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {0: "batch"} for name in (*inputs, *outputs)},
            opset_version=OPSET,
            dynamo=False,
        )
    model = onnx.load_from_string(content.getvalue())
    model.ir_version = IR_VERSION
    return model
