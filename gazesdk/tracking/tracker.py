"""The SDK's front door."""

import os
import threading
from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gazesdk import checks
from gazesdk.arrays import Transform
from gazesdk.calibration import Calibration
from gazesdk.camera import Camera, lens_for
from gazesdk.engines.loading import Loader, engine_path
from gazesdk.errors import InputError
from gazesdk.face.describe import describe
from gazesdk.face.measuring import Instant
from gazesdk.face.sector_classifier import SectorClassifier
from gazesdk.frames import FrameFormat
from gazesdk.labelled import Labelled, boxes_labelled
from gazesdk.result import Result
from gazesdk.tracking.config import config_for
from gazesdk.tracking.gimbal import Gimbal
from gazesdk.tracking.multi_tracker import MultiTracker

MAX_FACES = 1024
SMALLEST_FACE = 16  # pixels
UNTIMED_FRAME_SECONDS = 1 / 30  # paces the searches, and nothing else, when frames have no timestamps

_Loadable = TypeVar("_Loadable", Camera, Calibration)


class Tracker:
    """Follows the faces in one stream of frames. Calls from several threads take turns.

    Args:
        engine: a gaze engine that gazesdk wrote; None for the bundled one.
        device: "cpu" or "cuda"; None is CUDA for a `.engine` file, else the CPU.
        max_faces: the most faces to follow at once.
        min_confidence: the least score, 0 to 1, at which a face is found and kept.
        min_face: the smallest face to search for, in pixels; without it, 8% of the frame's width.
        threads: CPU threads for each network.
        camera: the lens, or its file; without one, 60 degrees across the frame's longer side is assumed.
        calibration: one person's correction, or its file. It applies to the primary face.
        sectors: an engine from `gazesdk train sectors`, to give `face.sector` in place of the bundled one.
        color: the frames' layout: bgr, rgb, gray, nv12, yuyv, uyvy, or gray10 to gray16 for uint16.
        rotate: 0, 90, 180 or 270, the clockwise turn that sets a frame upright.
        mirror: swap left and right after that. Boxes and results are in the upright, unmirrored picture.
        int8: on a CPU, run the bundled eye network in INT8 with ONNX Runtime, and not in float in the core.
        people: also find people whose face is not in view.
        hands: watch for a hand at the ear, the mouth or the eyes, and give it as `face.hand`.
    """

    def __init__(
        self,
        engine: str | os.PathLike[str] | None = None,
        *,
        device: str | None = None,
        max_faces: int = 4,
        min_confidence: float = 0.5,
        min_face: float | None = None,
        threads: int = 1,
        camera: Camera | str | os.PathLike[str] | None = None,
        calibration: Calibration | str | os.PathLike[str] | None = None,
        sectors: str | os.PathLike[str] | None = None,
        color: str = "bgr",
        rotate: int = 0,
        mirror: bool = False,
        int8: bool = False,
        people: bool = False,
        hands: bool = False,
    ) -> None:
        path = None if engine is None else engine_path(engine, "engine")
        loader = Loader.choose(path, device, threads, int8)
        max_faces = checks.count(max_faces, "max_faces", MAX_FACES)
        min_confidence = checks.number(min_confidence, "min_confidence", 0, 1)
        if min_face is not None:
            min_face = checks.number(min_face, "min_face", SMALLEST_FACE, checks.MAX_FRAME_SIDE)
        self.frame_format = FrameFormat(color, rotate, mirror)
        camera = _given_or_loaded(camera, Camera, "camera")
        self._camera = camera and self.frame_format.upright_camera(camera)
        self._calibration = _given_or_loaded(calibration, Calibration, "calibration")

        config = config_for(
            max_faces, min_confidence, min_face, checks.flag(people, "people"), checks.flag(hands, "hands")
        )
        self._tracks = MultiTracker(config, loader, loader.open(path, "gaze") if path else None)
        self._finds_people = config.people
        self._sectors = None if sectors is None else SectorClassifier(sectors, device=device)
        self._lock = threading.Lock()
        self._clock = 0.0
        self._aim: Transform | None  # from directions in the world to the last frame's pixels
        self.reset()

    def infer(
        self,
        frame: NDArray[Any],
        timestamp: float | None = None,
        boxes: ArrayLike | None = None,
        gimbal: Gimbal | None = None,
        objects: Iterable[Labelled] = (),
    ) -> Result:
        """Measure every face in a frame.

        Args:
            frame: laid out as `color` says, with any strides. It is neither copied nor kept.
            timestamp: seconds, never less than the last. Without it nothing is smoothed.
            boxes: the caller's faces as (x0, y0, x1, y1), in place of detection.
            gimbal: the camera's angles and zoom in this frame.
            objects: what a detector found in this frame. With `people`, a head is sought in each "person".
        """
        image = self.frame_format.view(frame)
        size = image.size
        camera, aim = self._camera, None
        if gimbal is not None:
            if not isinstance(gimbal, Gimbal):
                raise InputError(f"gimbal must be a gazesdk.Gimbal, not {type(gimbal).__name__}")
            camera = gimbal.zoomed(camera, *size)
            aim = gimbal.to_pixels(camera)
        lens = lens_for(camera, *size)
        if timestamp is not None:
            timestamp = checks.number(timestamp, "timestamp")
        given = None if boxes is None else checks.boxes(boxes, *size)
        persons = boxes_labelled(objects, "person") if self._finds_people else []
        with self._lock:
            self._advance(timestamp, size)
            turn = None if aim is None or self._aim is None else aim @ np.linalg.inv(self._aim)
            at, self._aim = Instant(image, lens, self._clock, timestamp), aim
            if given is None:
                self._tracks.update(at, turn, persons)
            else:
                self._tracks.update_with_boxes(at, given)
            return self._result(timestamp, size)

    def _result(self, timestamp: float | None, size: tuple[int, int]) -> Result:
        faces, primary = [], None
        for track in self._tracks.visible:
            assert track.measurement
            is_primary = track is self._tracks.primary
            calibration = self._calibration if is_primary else None
            facts = track.id, track.box, track.score, track.measurement, track.hands.place
            faces.append(describe(*facts, size, calibration, self._sectors))
            primary = faces[-1] if is_primary else primary
        return Result((*faces,), primary, timestamp, self._tracks.skipped, size)

    def reset(self) -> None:
        """Forget all tracks, and the last timestamp. Ids are not used again."""
        with self._lock:
            self._last_timestamp: float | None = None
            self._frame_size = (0, 0)
            self._aim = None

    def _advance(self, timestamp: float | None, size: tuple[int, int]) -> None:
        last = self._last_timestamp
        if timestamp is None or last is None:
            self._clock += UNTIMED_FRAME_SECONDS
        elif timestamp < last:
            raise InputError(
                f"timestamp {timestamp} is before the last, {last}: call reset() for a new stream"
            )
        else:
            self._clock += timestamp - last
        if timestamp is not None:
            self._last_timestamp = timestamp
        if size != self._frame_size:
            self._tracks.reset(*size)
            self._frame_size = size


def _given_or_loaded(value: object, kind: type[_Loadable], name: str) -> _Loadable | None:
    if isinstance(value, str | os.PathLike):
        return kind.load(value)
    if value is None or isinstance(value, kind):
        return value
    raise InputError(f"{name} must be a gazesdk.{kind.__name__} or its file, not {type(value).__name__}")
