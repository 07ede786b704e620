"""Arguments that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gazesdk.engines.plan import is_plan
from gazesdk.scene import ObjectDetector
from gazesdk.tracking.tracker import Tracker

SourceNames = Annotated[
    list[str],
    Argument(
        metavar="SOURCE...",
        help="A video, an image, a folder of images, a camera (0, csi://0), a stream address or a GStreamer "
        "pipeline. Or many recordings, with --out-dir.",
    ),
]
Engine = Annotated[Path | None, Option(help="A gaze engine that gazesdk wrote, in place of the bundled one.")]
Device = Annotated[str | None, Option(help="cpu or cuda. Without it: cuda for a .engine file, else cpu.")]
MaxFaces = Annotated[int, Option(help="The most faces to follow at once.")]
MinConfidence = Annotated[float, Option(help="The least score, 0 to 1, at which a face is found and kept.")]
MinFace = Annotated[
    float | None, Option(help="The smallest face to search for, in pixels. Without it: 8% of the width.")
]
ObjectsFile = Annotated[
    Path | None, Option("--objects", help="An object detector: a YOLOX or Ultralytics ONNX file.")
]
Threads = Annotated[int, Option(help="CPU threads for each network.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print no progress and no summary.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
CameraFile = Annotated[
    Path | None, Option("--camera", help="The lens, as OpenCV's or ROS's calibration file.")
]
CalibrationFile = Annotated[
    Path | None, Option("--calibration", help="A person's correction, from `gazesdk calibrate`.")
]
Labelled = Annotated[Path, Argument(help="A folder with a labels.csv, or that file.")]
Pad = Annotated[
    tuple[int, int, int, int],
    Option(metavar="ABOVE BELOW LEFT RIGHT", min=0, max=4096, help="Pixels to add around tightly cut faces."),
]


@dataclass(frozen=True)
class Tracking:
    """`Tracker`'s keywords. A field added here reaches `track`, `monitor`, `bench` and their batches."""

    engine: Engine = None
    device: Device = None
    camera: CameraFile = None
    calibration: CalibrationFile = None
    max_faces: MaxFaces = 4
    min_confidence: MinConfidence = 0.5
    min_face: MinFace = None
    sectors: Annotated[Path | None, Option(help="An engine from `gazesdk train sectors`.")] = None
    threads: Threads = 1
    rotate: Annotated[int, Option(help="The clockwise turn that sets frames upright: 90, 180 or 270.")] = 0
    mirror: Annotated[bool, Option("--mirror", help="Swap left and right, after any turn.")] = False
    people: Annotated[bool, Option("--people", help="Also find people whose face is not in view.")] = False
    hands: Annotated[
        bool | None,
        Option("--hands/--no-hands", help="Watch for a hand at the face. On when watching a driver."),
    ] = None

    def open(self) -> Tracker:
        return Tracker(**vars(replace(self, hands=bool(self.hands))))

    def for_driver(self) -> "Tracking":
        return replace(self, hands=self.hands is not False)

    def detector(self, model: Path | None) -> ObjectDetector | None:
        """On the tracker's device. It takes frames that have been set upright."""
        device = "cuda" if self.needs_gpu else "cpu"
        return None if model is None else ObjectDetector(model, device=device, threads=self.threads)

    @property
    def files(self) -> dict[str, Path]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Path)}

    @property
    def needs_gpu(self) -> bool:
        return self.device.lower() == "cuda" if self.device else bool(self.engine and is_plan(self.engine))

    def portable(self) -> "Tracking":
        """The same, for a process that works in another folder."""
        absolute: dict[str, Any] = {name: path.absolute() for name, path in self.files.items()}
        return replace(self, **absolute)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer each field of a command's dataclass parameters as an option of its own."""
    own = inspect.signature(command).parameters
    groups = {
        name: inspect.signature(parameter.annotation).parameters
        for name, parameter in own.items()
        if is_dataclass(parameter.annotation) and callable(parameter.annotation)
    }

    @wraps(command)
    def flat(**given: Any) -> None:
        for name, fields in groups.items():
            given[name] = own[name].annotation(**{field: given.pop(field) for field in fields})
        command(**given)

    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name in own
        for parameter in (groups[name].values() if name in groups else [own[name]])
    ]
    vars(flat)["__signature__"] = inspect.Signature(parameters)
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat
