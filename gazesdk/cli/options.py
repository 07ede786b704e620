"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

SourceName = Annotated[
    str, Argument(help="A video, an image, a folder of images, a camera index or a stream address.")
]
Engine = Annotated[Path | None, Option(help="A gaze engine that gazesdk wrote, in place of the bundled one.")]
Device = Annotated[str | None, Option(help="cpu or cuda. Without it: cuda for a .engine file, else cpu.")]
MaxFaces = Annotated[int, Option(help="The most faces to follow at once.")]
MinConfidence = Annotated[float, Option(help="The least score, 0 to 1, at which a face is found and kept.")]
Threads = Annotated[int, Option(help="CPU threads for each network.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print no progress and no summary.")]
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
