"""Tells the layout of an object detector's ONNX file, and decodes its output."""

import ast
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gazesdk.arrays import Tensor
from gazesdk.engines.onnx import one_line, open_session
from gazesdk.engines.record import RECORD_VERSION, Input, Layout, Objects, Record, Weights, WholeFrame
from gazesdk.errors import EngineError

FREE_SIDE = 640  # for a file that leaves its input's size open
PADDING = 114  # the grey that both families were trained with
STRIDES = (8, 16, 32), (8, 16, 32, 64)
BEST_ROWS = 6  # x0, y0, x1, y1, score and class
KNOWN = (
    "YOLOX's [1, cells, 5 + classes], or Ultralytics' [1, 4 + classes, cells], [1, 3 x cells, 5 + classes] "
    "or [1, objects, 6]"
)


class Candidates(NamedTuple):
    boxes: Tensor  # x0, y0, x1, y1 in the input's pixels
    scores: Tensor
    classes: NDArray[np.intp]


def inspect(path: Path) -> tuple[Record, list[str]]:
    """The record that the file lacks, from its shapes and one run; and the class names that it holds."""
    session = open_session(path)
    inputs, outputs = session.get_inputs(), session.get_outputs()
    shapes = [[tensor.shape for tensor in tensors] for tensors in (inputs, outputs)]
    unknown = f"{path} has an unknown detector layout, with inputs {shapes[0]} and outputs {shapes[1]}"
    if (len(inputs), len(outputs), len(inputs[0].shape) if inputs else 0) != (1, 1, 4):
        raise EngineError(f"{unknown}: it must take one image and give {KNOWN}")
    height, width = (size if isinstance(size, int) else FREE_SIDE for size in inputs[0].shape[2:])
    try:
        [output] = session.run(None, {inputs[0].name: np.zeros((1, 3, height, width), np.float32)})
    except Exception as error:  # ONNX Runtime's errors share no narrower base
        raise EngineError(f"{unknown}: it must take one float32 colour image: {one_line(error)}") from error
    layout = _layout_of(output, width, height)
    if layout is None:
        raise EngineError(f"{unknown}: it must give {KNOWN}")
    spec = Input(WholeFrame(), width, height, "rgb", (0, 0, 0), (255, 255, 255), PADDING)
    if layout.startswith("yolox"):
        spec = replace(spec, color="bgr", deviation=(1, 1, 1))
    rows = Objects(layout, outputs[0].name, output.shape[1:])
    record = Record(RECORD_VERSION, "detector", spec, rows, Weights(path.name, "unknown"))
    return record, _names(path, session.get_modelmeta().custom_metadata_map.get("names"))


def class_count(spec: Objects) -> int | None:
    """None when the layout does not show it."""
    if spec.layout == "best":
        return None
    return spec.shape[0] - 4 if spec.layout == "columns" else spec.shape[1] - 5


def _cells(width: int, height: int, count: int) -> Tensor | None:
    """Each cell's column, row and stride, if some set of strides gives this many."""
    for strides in STRIDES:
        if count == sum((height // stride) * (width // stride) for stride in strides):
            grids = [np.meshgrid(range(width // step), range(height // step), step) for step in strides]
            return np.concatenate([np.reshape(grid, (3, -1)).T for grid in grids]).astype(np.float32)
    return None


def _layout_of(output: Any, width: int, height: int) -> Layout | None:
    if not isinstance(output, np.ndarray) or output.ndim != 3 or output.dtype != np.float32:
        return None
    rows, columns = output.shape[1:]
    if columns > 5 and _cells(width, height, rows) is not None:
        # Decoded middles reach across the picture, and raw ones stay within a few cells of zero.
        return "yolox_decoded" if output[0, :, 0].max() > width / 2 else "yolox"
    if rows > 4 and _cells(width, height, columns) is not None:
        return "columns"
    if columns > 5 and rows % 3 == 0 and _cells(width, height, rows // 3) is not None:
        return "rows"
    classes = output[0, :, -1:]
    return "best" if columns == BEST_ROWS and (classes == np.abs(classes).round()).all() else None


def _names(path: Path, text: str | None) -> list[str]:
    """Ultralytics stores them as Python prints a dict."""
    try:
        names = ast.literal_eval(text or "[]")
        return [str(names[index]) for index in range(len(names))]
    except (ValueError, SyntaxError, TypeError, KeyError, RecursionError) as error:
        raise EngineError(f"the class names in {path} are damaged: {error!r}") from error


class Decoder:
    def __init__(self, spec: Objects, width: int, height: int) -> None:
        self._layout = spec.layout
        self._cells = _cells(width, height, spec.shape[0]) if spec.layout == "yolox" else None

    def __call__(self, output: Tensor, min_score: float) -> Candidates:
        if self._layout == "best":
            rows = output[output[:, 4] >= min_score]
            return Candidates(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.intp))
        if self._layout == "columns":
            rows, scores = output.T, output[4:].T
        else:
            rows, scores = output, output[:, 4:5] * output[:, 5:]
        best = scores.max(axis=1)
        kept = best >= min_score
        middles, sizes = rows[kept, :2], rows[kept, 2:4]
        if self._cells is not None:
            cells, strides = self._cells[kept, :2], self._cells[kept, 2:]
            middles, sizes = (middles + cells) * strides, np.exp(np.minimum(sizes, 20)) * strides
        boxes = np.hstack([middles - sizes / 2, middles + sizes / 2]).astype(np.float32)
        return Candidates(boxes, best[kept], scores[kept].argmax(axis=1))
