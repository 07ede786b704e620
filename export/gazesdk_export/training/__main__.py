"""The commands that make the bundled weights. docs/model-card.md gives them in order."""

from functools import partial
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import onnx
import torch
import typer

from gazesdk.engines.record import Record
from gazesdk.errors import GazeError
from gazesdk.files import atomic_path
from gazesdk_export.convert.to_onnx import to_onnx
from gazesdk_export.data.bands import read_renders
from gazesdk_export.data.face_crops import FaceCrops
from gazesdk_export.data.label_faces import label_faces
from gazesdk_export.data.real_bands import read_clutter, read_faces
from gazesdk_export.data.teachers import IntelTeacher, IrisTeacher
from gazesdk_export.networks import eye_net, keypoint_net
from gazesdk_export.training.eye_losses import batch_losses
from gazesdk_export.training.head_axes import fit_head_axes
from gazesdk_export.training.keypoint_losses import keypoint_losses
from gazesdk_export.training.loop import Schedule, train
from gazesdk_export.training.refitting import Refitter

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, no_args_is_help=True)

Portraits = Annotated[Path, typer.Argument(help="A folder of FairFace's JPEG files.", exists=True)]
Intel = Annotated[Path, typer.Option(help="The folder of Intel's .xml and .bin files.", exists=True)]
Faces = Annotated[Path, typer.Option(help="The file that `label` wrote.", exists=True)]
Out = Annotated[Path, typer.Option(help="The file to write.")]
Limit = Annotated[int | None, typer.Option(help="Use only this many images.")]
Checkpoint = Annotated[Path, typer.Option(help="Written as training goes; a rerun resumes from it.")]


@app.command()
def head_axes(portraits: Portraits, intel: Intel, out: Out, limit: Limit = None) -> None:
    """Learn the mean face that head pose is measured against."""
    fit_head_axes(portraits, IntelTeacher(intel), out, limit)


@app.command()
def label(
    portraits: Portraits,
    intel: Intel,
    wheel: Annotated[Path, typer.Option(help="The wheel of mediapipe 0.10.21.", exists=True)],
    out: Out,
    limit: Limit = None,
) -> None:
    """Have the teachers label real faces."""
    print(label_faces(portraits, IntelTeacher(intel), IrisTeacher(wheel), out, limit), "faces labelled")


@app.command()
def eyes(
    renders: Annotated[Path, typer.Option(help="The renderer's folder of shards.", exists=True)],
    faces: Faces,
    checkpoint: Checkpoint,
    out: Out,
    start_from: Annotated[
        Path | None,
        typer.Option(
            help="A first round's checkpoint, to go on from and to correct the labels.", exists=True
        ),
    ] = None,
    steps: int = 3000,
    learning_rate: float = 3e-3,
    seed: int = 0,
) -> None:
    """Train the eye network and write it as an engine."""
    torch.manual_seed(seed)
    model = eye_net.EyeNet()
    rendered, opinion = read_renders(renders), None
    if start_from:
        model.load_state_dict(torch.load(start_from, weights_only=True)["model_state_dict"])
        opinion = Refitter(model, rendered, faces).opinion()
    losses = partial(batch_losses, model, (rendered, read_faces(faces, opinion), read_clutter(faces)))
    train(model, losses, Schedule(steps, learning_rate, seed=seed), checkpoint)
    _write_engine(eye_net.EyeEngine(Refitter(model, rendered, faces).final()), eye_net.RECORD, out)


@app.command()
def keypoints(faces: Faces, checkpoint: Checkpoint, out: Out, steps: int = 12_000, seed: int = 0) -> None:
    """Train the keypoint network and write it as an engine."""
    torch.manual_seed(seed)
    crops = FaceCrops.read(faces)
    model = keypoint_net.KeypointNet(
        torch.from_numpy(crops.batch(1000, np.random.default_rng(seed))[1]).mean(0)
    )
    train(model, partial(keypoint_losses, model, crops), Schedule(steps, seed=seed), checkpoint)
    _write_engine(model, keypoint_net.RECORD, out)


def _write_engine(module: torch.nn.Module, record: Record, out: Path) -> None:
    with atomic_path(out) as partial_file:
        onnx.save(to_onnx(module, record), partial_file)


if __name__ == "__main__":
    cv2.setNumThreads(1)  # its pool would fight PyTorch's
    try:
        app()
    except GazeError as error:
        raise SystemExit(str(error)) from error
