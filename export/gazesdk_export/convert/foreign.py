"""Fits someone else's model, with its own inputs and outputs, to an engine's record."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx
from numpy.typing import ArrayLike, NDArray
from onnx import helper

from gazesdk.arrays import Tensor
from gazesdk.engines.onnx import one_line
from gazesdk.engines.record import METADATA_KEY, Angles, Bins, Record, encode_record
from gazesdk.engines.reference import probes
from gazesdk.errors import GazeError, InputError
from gazesdk_export.convert.assumptions import assumptions
from gazesdk_export.convert.description import (
    Description,
    completed,
    input_of,
    other_head,
    record_of,
    yaw_index,
)
from gazesdk_export.convert.feeding import Feed, Pass, passes_for
from gazesdk_export.convert.graph import Graph, with_metadata
from gazesdk_export.convert.outputs import Pick, gaze_picks
from gazesdk_export.convert.pipeline import Original, Settings, make_engine
from gazesdk_export.convert.report import Report
from gazesdk_export.convert.running import Outputs

Sources = dict[str, list[Pick]]  # what makes up each of the record's tensors


class Foreign(NamedTuple):
    kind: str  # its row in the report
    origin: str
    size: int
    run: Callable[[Sequence[Tensor]], Outputs]
    # From example inputs and the names of outputs, a graph that takes and gives those in that order.
    graph: Callable[[Sequence[Tensor], Sequence[str]], onnx.ModelProto]


def convert_foreign(
    model: Foreign,
    given: Description,
    assumed: Description,
    out: Path,
    settings: Settings,
    fixed: Sequence[str] = (),
) -> Report:
    """`assumed` is what was `given`, with whatever the model suggested. `fixed` names what it dictates."""
    known = completed(assumed)
    spec = input_of(known)
    passes = passes_for(known, spec)
    example = passes[0].inputs(probes(spec, 1))
    try:
        sizes = {name: np.size(tensor) for name, tensor in model.run(example).items()}
    except GazeError:
        raise
    except Exception as error:  # the model's own code runs here, or ONNX Runtime's
        shapes = " and ".join(str(list(tensor.shape)) for tensor in example)
        raise InputError(f"{model.origin} fails on an input of {shapes}: {one_line(error)[-300:]}") from error
    picks = gaze_picks(known, sizes)
    names = [pick.name for pick in picks]
    record = record_of(known, spec, names, [len(pick.values) for pick in picks], model.origin)
    for line in assumptions(given, assumed, record, names, fixed):
        settings.console.print(line)
    if unused := [name for name in sizes if name not in names]:
        settings.console.print(f"The gaze is in {', '.join(names)}. Left out: {', '.join(unused)}")
    sources = dict.fromkeys(record.output_shapes, picks)
    if isinstance(record.output, Bins):
        head = yaw_index(known, names)
        sources = {"yaw": [picks[head]], "pitch": [picks[1 - head]]}

    def forward(batch: Tensor, _past: Tensor | None = None) -> Outputs:
        total = {name: np.zeros((1, *shape), np.float32) for name, shape in record.output_shapes.items()}
        for each in passes:
            found = model.run(each.inputs(batch))
            for name, parts in sources.items():
                row = np.hstack([found[part.name].reshape(1, -1)[:, part.values] for part in parts])
                order, signs = _mirroring(record, name, each.mirrored)
                total[name] += row[:, order] * signs / len(passes)
        return total

    needed = {name: sizes[name] for name in names}
    engine = _Builder(model.graph(example, list(needed)), record).build(passes, sources, needed)
    original = Original(model.kind, model.size, forward, other_head(known, names))
    return make_engine(original, engine, record, out, settings)


def _mirroring(record: Record, name: str, mirrored: bool) -> tuple[NDArray[np.int64], Tensor]:
    """The order and the signs that turn an answer for a mirrored picture into one for the picture."""
    output, [count] = record.output, record.output_shapes[name]
    order, signs = np.arange(count), np.ones(count, np.float32)
    if mirrored and not isinstance(output, Bins):
        signs[output.yaw_index if isinstance(output, Angles) else 0] = -1
    elif mirrored and isinstance(output, Bins) and name == output.yaw.name:
        order = (round(-2 * output.yaw.offset / output.yaw.width) - order).clip(0, count - 1)
    return order, signs


class _Builder:
    """Puts the model between the engine's input and its outputs, once for each pass. Weights are shared."""

    def __init__(self, model: onnx.ModelProto, record: Record) -> None:
        # The model's own names may be ours with another meaning.
        self._model, self._record = onnx.compose.add_prefix(model, "model/"), record
        self._graph = Graph(self._model)
        self._own_nodes, self._graph.nodes = self._graph.nodes, []

    def build(self, passes: Sequence[Pass], sources: Sources, sizes: dict[str, int]) -> onnx.ModelProto:
        """`sizes` has the model's outputs, in its order."""
        answers: dict[str, list[str]] = {name: [] for name in sources}
        for number, each in enumerate(passes):
            outputs = self._run([self._feed(feed) for feed in each.feeds] or ["image"], "/again" * number)
            rows = {
                name: self._add("Reshape", output, np.array([-1, size]))
                for (name, size), output in zip(sizes.items(), outputs, strict=True)
            }
            for name, picks in sources.items():
                parts = [self._taken(rows[pick.name], pick.values, sizes[pick.name]) for pick in picks]
                row = self._add("Concat", *parts, axis=1) if parts[1:] else parts[0]
                order, signs = _mirroring(self._record, name, each.mirrored)
                row = self._taken(row, order.tolist(), len(order))
                answers[name].append(self._add("Mul", row, signs / len(passes)) if passes[1:] else row)
        for name, parts in answers.items():
            self._graph.nodes.append(helper.make_node("Add" if parts[1:] else "Identity", parts, [name]))

        graph, record = self._model.graph, self._record
        batch = graph.input[0].type.tensor_type.shape.dim[0].dim_value or "batch"
        for values, shapes in (
            (graph.input, {"image": record.input.shape}),
            (graph.output, record.output_shapes),
        ):
            del values[:]
            for name, shape in shapes.items():
                values.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [batch, *shape]))
        self._graph.outputs = list(sources)
        return with_metadata(self._graph.finish(), METADATA_KEY, encode_record(record))

    def _run(self, inputs: list[str], mark: str) -> list[str]:
        own_inputs = [value.name for value in self._model.graph.input]
        names = {name: name + mark for name in (*own_inputs, *self._graph.producers) if name}
        for source, name in zip(inputs, own_inputs, strict=True):
            self._graph.nodes.append(helper.make_node("Identity", [source], [names[name]]))
        for own in self._own_nodes:
            node = onnx.NodeProto.FromString(own.SerializeToString())
            node.ClearField("name")
            for tensors in (node.input, node.output):
                tensors[:] = [names.get(name, name) for name in tensors]
            self._graph.nodes.append(node)
        return [names.get(value.name, value.name) for value in self._model.graph.output]

    def _feed(self, feed: Feed) -> str:
        part = self._add("Gather", self._add("Gather", "image", feed.rows, axis=2), feed.columns, axis=3)
        if feed.factors is None:
            return part
        first_channel = self._add("Gather", part, np.array([0]), axis=1)
        return self._add("Mul", self._add("Flatten", first_channel), feed.factors)

    def _taken(self, row: str, values: Sequence[int], size: int) -> str:
        return (
            row if list(values) == list(range(size)) else self._add("Gather", row, np.array(values), axis=1)
        )

    def _add(self, operator: str, *inputs: str | ArrayLike, axis: int | None = None) -> str:
        output = f"adapter/{len(self._graph.nodes)}"
        names = [
            each if isinstance(each, str) else self._graph.constant(f"{output}/values", each)
            for each in inputs
        ]
        self._graph.nodes.append(helper.make_node(operator, names, [output], axis=axis))
        return output
