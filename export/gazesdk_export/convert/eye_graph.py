"""Opens an eye network's graph at its last features, and adds a linear correction of the gaze there."""

import hashlib
from pathlib import Path

import msgspec
import numpy as np
import onnx
from onnx import helper

from gazesdk.arrays import Tensor, Vector
from gazesdk.engines.convnet import Layer, fastest, layers_in
from gazesdk.engines.onnx import OnnxRunner
from gazesdk.engines.plan import require_file
from gazesdk.engines.record import METADATA_KEY, Angles, Bins, Record, encode_record
from gazesdk.engines.reference import EXPORT_KEY, LEAST_TOLERANCE, Precision, make_note, probes
from gazesdk.errors import InputError
from gazesdk_export.convert.graph import Graph, with_metadata
from gazesdk_export.convert.running import Outputs, forward_of, run_each
from gazesdk_export.convert.to_convnet import layer_of, rounded, widened, with_layers

LAST_WEIGHTS = "last.weight"  # of `EyeEngine`'s last layer, which reads the features
WEIGHTS, BIAS = "angles/weights", "angles/bias"


class EyeGraph:
    """Its layers stay as they are, in INT8 too, and so do the pupils, the eyes' state and `sigma`."""

    def __init__(self, path: Path) -> None:
        require_file(path, "engine")
        runner = OnnxRunner(path, threads=1)
        self.record = runner.record
        self._layers = None if fastest(runner) is runner else layers_in(runner.metadata)
        self._model = onnx.load(path, load_external_data=False)
        graph = Graph(self._model)
        if not (self.record.eye_state and graph.consumers[LAST_WEIGHTS]):
            raise InputError(f"{path} is not an eye network of gazesdk's, such as gazesdk train eyes writes")
        self._features = graph.consumers[LAST_WEIGHTS][0].input[0]
        self._count = graph.constants[LAST_WEIGHTS].shape[1]
        self.digest = hashlib.sha256(graph.constants[LAST_WEIGHTS].tobytes()).hexdigest()[
            :16
        ]  # of the network
        self.precision: Precision = (
            "int8" if any(n.op_type == "QuantizeLinear" for n in graph.nodes) else "fp32"
        )
        if isinstance(self.record.output, Bins):
            self._decode_bins(graph, self.record.output)
        tapped = Graph(self._model).finish()
        tapped.graph.output.append(onnx.ValueInfoProto(name=self._features))
        self._forward = forward_of(tapped)

    def read(self, crops: Tensor) -> tuple[Vector, Outputs]:
        """Each crop's features with a 1 after them, and its outputs."""
        outputs = run_each(self._forward, crops)
        return np.column_stack([outputs.pop(self._features), np.ones(len(crops))]), outputs

    def corrected(self, correction: Vector, record: Record) -> onnx.ModelProto:
        """An engine whose yaw and pitch have moved by the features times `correction`."""
        graph = Graph(self._model)
        weights = graph.constants[WEIGHTS].copy()
        weights[:, -self._count :] = rounded(weights[:, -self._count :] + correction[:-1].T)
        graph.constants |= {
            WEIGHTS: weights,
            BIAS: (graph.constants[BIAS] + correction[-1]).astype(np.float32),
        }
        model = with_metadata(graph.finish(), METADATA_KEY, encode_record(record))
        if self._layers:
            heads = self._layers.heads
            angles = map(self._angle_head, heads[:2], (0, 1), weights, graph.constants[BIAS])
            model = with_layers(model, msgspec.structs.replace(self._layers, heads=[*angles, *heads[2:]]))
        outputs = run_each(forward_of(model), probes(record.input))
        note = make_note(outputs, self.precision, "cpu", LEAST_TOLERANCE[self.precision])
        return with_metadata(model, EXPORT_KEY, msgspec.json.encode(note).decode())

    def _angle_head(self, head: Layer, axis: int, weights: Tensor, bias: float) -> Layer:
        """One row of the graph's angles, for the core. The correction moves the first bin's centre."""
        kernels, biases = head.arrays()
        count = (len(weights) - self._count) // 2
        first, second = weights[axis * count :][:2]
        rows: list[Tensor] = [
            widened(kernels[:count, 0, 0]),
            np.zeros(self._count, np.float32),
            weights[-self._count :],
        ]
        return layer_of(np.vstack(rows), np.append(biases[:count], [second - first, first + bias]), "binned")

    def _decode_bins(self, graph: Graph, bins: Bins) -> None:
        """One matrix takes the bins' chances to degrees, and the features, as yet, to nothing."""
        axes = bins.yaw, bins.pitch
        weights = np.zeros((2, bins.yaw.count + bins.pitch.count + self._count), np.float32)
        for row, (axis, start) in enumerate(zip(axes, (0, bins.yaw.count), strict=True)):
            weights[row, start : start + axis.count] = axis.sign * (
                axis.offset + axis.width * np.arange(axis.count)
            )
        chances = [f"{axis.name}/chances" for axis in axes]
        graph.constants |= {WEIGHTS: weights, BIAS: np.zeros(2, np.float32)}
        graph.nodes += [
            *(
                helper.make_node("Softmax", [axis.name], [name], axis=1)
                for axis, name in zip(axes, chances, strict=True)
            ),
            helper.make_node("Concat", [*chances, self._features], ["angles/inputs"], axis=1),
            helper.make_node("Gemm", ["angles/inputs", WEIGHTS, BIAS], ["angles"], transB=1),
        ]
        self._model = graph.finish()
        outputs = self._model.graph.output
        del outputs[:2]
        outputs.insert(0, helper.make_tensor_value_info("angles", onnx.TensorProto.FLOAT, ["batch", 2]))
        self.record = msgspec.structs.replace(self.record, output=Angles("degrees", 0, 1, 1))
