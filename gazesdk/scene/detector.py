"""Runs an object detector that the user names."""

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gazesdk import _core, checks
from gazesdk.engines.loading import Loader, engine_path
from gazesdk.engines.plan import require_file
from gazesdk.engines.record import Objects
from gazesdk.errors import InputError
from gazesdk.files import read_text
from gazesdk.frames import FrameFormat
from gazesdk.scene.layouts import Decoder, class_count, inspect
from gazesdk.scene.objects import SceneObject

SAME_OBJECT_OVERLAP = 0.45  # as in YOLOX's own demo
MAX_CANDIDATES = 3000  # bounds the time on a file whose scores mean nothing


class ObjectDetector:
    """A YOLOX or Ultralytics detector's ONNX file, as its maker exported it.

    Args:
        labels: the classes' names. Without them: those in the file, else COCO's for 80 classes, else numbers.
        frame_format: a tracker's, for frames that are not upright BGR.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        device: str | None = None,
        threads: int = 1,
        min_score: float = 0.3,
        labels: Sequence[str] | None = None,
        frame_format: FrameFormat | None = None,
    ) -> None:
        path = engine_path(model, "an object detector")
        loader = Loader.choose(path, device, threads)
        self._min_score = checks.number(min_score, "min_score", 0.001, 1)
        self._format = frame_format or FrameFormat()
        require_file(path, "object detector")
        record, names = inspect(path)
        assert isinstance(record.output, Objects)
        self._input, self._output = record.input, record.output
        count = class_count(record.output)
        if labels is not None and (isinstance(labels, str) or count not in (None, len(labels))):
            raise InputError(f"labels must be a list of the {count} classes of {model}, not {labels!r}")
        coco = [name.strip() for name in read_text(Path(__file__).with_name("coco.txt")).split(",")]
        self._labels = dict(enumerate(labels or names or (coco if count == len(coco) else [])))
        self._decode = Decoder(record.output, record.input.width, record.input.height)
        self._network = loader.foreign(path, record)
        self._lock = threading.Lock()

    def detect(self, frame: NDArray[Any]) -> list[SceneObject]:
        """The objects in a frame, best first."""
        image, spec = self._format.view(frame), self._input
        scale = max(image.width / spec.width, image.height / spec.height)
        # YOLOX puts the picture at the top left of its input, and Ultralytics in the middle.
        corner = np.zeros(2)
        if not self._output.layout.startswith("yolox"):
            corner += (image.width - scale * spec.width) / 2, (image.height - scale * spec.height) / 2
        to_frame = np.array([[scale, 0, corner[0]], [0, scale, corner[1]], [0, 0, 1]])
        with self._lock:
            output = next(self._network.run(image, [to_frame]))[self._output.name]
            boxes, scores, classes = self._decode(output, self._min_score)
        placed = np.clip(boxes * scale + np.tile(corner, 2), 0, [image.width, image.height] * 2)
        best = np.argsort(-scores)[:MAX_CANDIDATES]
        # The core's rows end in two eyes, which objects lack.
        rows = np.column_stack([np.minimum(scores, 1), placed, np.zeros((len(scores), 4))])[best]
        things = [
            SceneObject(self._labels.get(kind, str(kind)), (x0, y0, x1, y1), score)
            for kind in np.unique(classes[best]).tolist()
            for score, x0, y0, x1, y1, *_ in _core.suppress(
                rows[classes[best] == kind], SAME_OBJECT_OVERLAP
            ).tolist()
            if x0 < x1 and y0 < y1
        ]
        return sorted(things, key=lambda thing: -thing.score)
